"""Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import fastexcel
import polars as pl

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.cells import as_grid, listed
from hushmine.sources.chunks import (
    HEAD_ROWS,
    Chunk,
    FrameChunk,
    RowError,
    Sheet,
    first_line,
    named,
)
from hushmine.text import canonical

_COVER_ROWS = 10


class ExcelSheet(Sheet):
    def __init__(self, path: Path, wanted: str | None) -> None:
        self.name = str(path)
        try:
            _check_size(path)
            book = fastexcel.read_excel(path.read_bytes())
            title = _title(book, wanted, self.name)
            self._rows = _cells(book, title)
        except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
            raise InputError(
                f"{path} cannot be read as a workbook ({first_line(error)}). "
                "Save it again without a password, or unpack it if it is an archive."
            ) from None
        self.head = as_grid(self._rows.head(HEAD_ROWS))
        self.form = f"sheet {title!r}"
        if wanted is None and len(book.sheet_names) > 1:
            self.form += f" (--sheet chooses among {listed(book.sheet_names)})"

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        rows = self._rows.slice(start)
        for column in rows.get_columns()[len(names) :]:
            if len(filled := (column.str.strip_chars() != "").arg_true()):
                problem = "it has a cell beyond the last named column. Name or clear that column."
                raise RowError(problem, filled[0])
        spare = {f"+{place}": pl.lit(None, pl.String) for place in range(rows.width, len(names))}
        yield FrameChunk(named(rows[:, : len(names)].with_columns(**spare), names))


def _check_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > limits.MAX_WORKBOOK_BYTES:
                raise InputError(
                    f"{path} unpacks to over {limits.MAX_WORKBOOK_BYTES >> 20:,} MB. "
                    "Save the sheet as CSV."
                )


def _title(book: fastexcel.ExcelReader, wanted: str | None, name: str) -> str:
    """The sheet that was asked for, or the first visible one that is more than a cover note."""
    if wanted is not None:
        for title in book.sheet_names:
            if canonical(title) == canonical(wanted):
                return title
        raise InputError(
            f"{name} has no sheet {wanted!r}. Its sheets are {listed(book.sheet_names)}."
        )
    heights = {}
    for title in book.sheet_names:
        sheet = book.load_sheet(title, header_row=None, n_rows=_COVER_ROWS + 1)
        if sheet.visible == "visible" and sheet.total_height:
            if sheet.total_height > _COVER_ROWS or min(sheet.total_height, sheet.width) > 1:
                return title
            heights[title] = sheet.total_height
    if not heights:
        raise InputError(f"{name} is empty.")
    return max(heights, key=heights.__getitem__)


def _cells(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    """Every cell as text. The reader's own text rounds numbers, so those are written anew."""
    texts = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
