"""SPSS, SAS and Stata files. Value labels are levels, and declared missing values are gaps."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import polars as pl

from hushmine.errors import InputError, missing_extra
from hushmine.sources.cells import as_names, mixed
from hushmine.sources.chunks import Chunk, FrameChunk, Sheet, named
from hushmine.sources.formats.stored import StoredFile
from hushmine.text import value_name

_READERS = {
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS transport", "read_xport"),
}


class StatisticalSheet(Sheet):
    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        if find_spec("pyreadstat") is None:
            raise missing_extra("Reading SPSS, SAS or Stata files", "stats")
        self.name = file.name
        self.form, reader = _READERS[file.suffix]
        command = [sys.executable, "-P", "-m", f"{__package__}.readstat"]
        command += [reader, encoding or "", _catalog(file)]
        done = subprocess.run(command, input=file.whole(), capture_output=True, check=False)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            reason = said.partition(": ")[2] or "it is damaged"
            raise InputError(
                f"{file.name} cannot be read as {self.form} ({reason}). "
                "Export it again, or name its encoding with --encoding."
            )
        pairs, _, arrow = done.stdout.partition(b"\n")
        labels, values = json.loads(pairs), pl.read_ipc(arrow)
        self.columns = values.columns
        columns, categories = [], set()
        for place, column in enumerate(values):
            column, is_category = _labelled(column, dict(labels.get(column.name, ())))
            columns.append(column)
            if is_category:
                categories.add(place)
        self._rows, self.categories = pl.DataFrame(columns), categories

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        yield FrameChunk(named(self._rows, names))


def _catalog(file: StoredFile) -> str:
    """SAS keeps value labels in a catalog, which is looked for beside the file."""
    if file.suffix != ".sas7bdat" or file.member:
        return ""
    path = file.stamp.path
    catalogs = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat"))
    return next((str(catalog) for catalog in catalogs if catalog.is_file()), "")


def _labelled(column: pl.Series, labels: Mapping[Any, str]) -> tuple[pl.Series, bool]:
    """The column with both its labels and its codes, and whether it is a category.

    An age with a label for 99 alone is a number. So is a scale with labels only at its ends.
    """
    if not labels or not (column.dtype.is_numeric() or column.dtype == pl.String):
        return column, False
    codes = as_names(column)
    by_code = {value_name(code): label for code, label in labels.items() if label.strip()}
    names = codes.replace(by_code)
    if column.dtype == pl.String:
        return names, True
    present = codes.drop_nulls().unique()
    return mixed(names, column), 2 * present.is_in(list(by_code)).sum() > len(present)
