"""SPSS, SAS and Stata files. Value labels are levels, and declared missing values are gaps."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from hushmine.errors import InputError, missing_extra
from hushmine.sources.cells import as_names, mixed
from hushmine.sources.chunks import Chunk, FrameChunk, Sheet, first_line, named
from hushmine.sources.formats.stored import StoredFile
from hushmine.text import value_name

try:
    import pyreadstat
except ImportError:
    raise missing_extra("Reading SPSS, SAS or Stata files", "stats") from None

_READERS: dict[str, tuple[str, Any]] = {
    ".sav": ("SPSS", pyreadstat.read_sav),
    ".zsav": ("SPSS", pyreadstat.read_sav),
    ".dta": ("Stata", pyreadstat.read_dta),
    ".sas7bdat": ("SAS", pyreadstat.read_sas7bdat),
    ".xpt": ("SAS transport", pyreadstat.read_xport),
}
_ERRORS = (
    pyreadstat.ReadstatError,
    pyreadstat.PyreadstatError,
    ValueError,
    OverflowError,
    TypeError,
)


class StatisticalSheet(Sheet):
    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        self.name = file.name
        self.form, read = _READERS[file.suffix]
        try:
            values, about = read(
                io.BytesIO(file.whole()), encoding=encoding, output_format="polars"
            )
            labels = about.variable_value_labels or _catalog_labels(file, about, encoding)
        except _ERRORS as error:
            raise InputError(
                f"{file.name} cannot be read as {self.form} ({first_line(error)}). "
                "Export it again, or name its encoding with --encoding."
            ) from None
        self.columns = values.columns
        columns, categories = [], set()
        for place, column in enumerate(values):
            column, is_category = _labelled(column, labels.get(column.name, {}))
            columns.append(column)
            if is_category:
                categories.add(place)
        self._rows, self.categories = pl.DataFrame(columns), categories

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        yield FrameChunk(named(self._rows, names))


def _catalog_labels(file: StoredFile, about: Any, encoding: str | None) -> Mapping[str, Any]:
    """SAS keeps value labels in a catalog, which is looked for beside the file."""
    if file.suffix != ".sas7bdat" or file.member:
        return {}
    path = file.stamp.path
    for catalog in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
        if catalog.is_file():
            formats = pyreadstat.read_sas7bcat(catalog, encoding=encoding, output_format="dict")[1]
            used = about.variable_to_label.items()
            return {column: formats.value_labels.get(name, {}) for column, name in used}
    return {}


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
