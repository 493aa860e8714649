"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from hushmine.errors import InputError
from hushmine.sources.cells import as_text, cell_text, column_of
from hushmine.sources.chunks import (
    HEAD_ROWS,
    Chunk,
    FrameChunk,
    RowError,
    Sheet,
    first_line,
)
from hushmine.sources.formats.stored import StoredFile, check_whole
from hushmine.text import canonical, listed

_Rows = list[list[Any]]
"""Typed cells, where an empty one, or one with an error such as #N/A, is ''."""

_COVER_ROWS = 10
_CONTENTS_ROWS = 60
_COVER_TITLE = re.compile(
    r"(?:table of )?contents?|toc|index|cover(?: sheet| page)?|read ?me|about|notes?|info|"
    r"instructions|legend|code ?book|(?:data )?dictionary|metadata|inhalt(?:sverzeichnis)?"
)
_MAX_CELLS = 2**26


class ExcelSheet(Sheet):
    def __init__(self, file: StoredFile, wanted: str | None) -> None:
        self.name, content = file.name, file.whole()
        try:
            _check_size(file.name, content)
            book = CalamineWorkbook.from_filelike(io.BytesIO(content))
            if wanted is None:
                title, self._rows = _first_with_data(book, content, self.name)
            else:
                title = _title(book, wanted, self.name)
                self._rows = _cells(book, title, content, self.name)
        except (CalamineError, zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise InputError(
                f"{file.name} cannot be read as a workbook ({first_line(error)}). "
                "Open it and save it again, without a password."
            ) from None
        self.head = [[cell_text(cell).strip() for cell in row] for row in self._rows[:HEAD_ROWS]]
        self.form, self.detected = f"sheet {title!r}", {"sheet": title}
        if wanted is None and len(book.sheet_names) > 1:
            choice = f"--sheet chooses among {listed(book.sheet_names)}"
            self.form += f" ({choice})"
            self.advice = f"Sheet {title!r} was read; {choice}."

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        rows = self._rows[start:]
        columns = [
            column_of([None if cell == "" else cell for cell in cells])
            for cells in zip(*rows, strict=True)
        ]
        for column in columns[len(names) :]:
            if len(filled := as_text(column).is_not_null().arg_true()):
                problem = "it has a cell beyond the last named column. Name or clear that column."
                raise RowError(problem, filled[0])
        columns += [column_of([None] * len(rows))] * (len(names) - len(columns))
        yield _CellChunk(pl.DataFrame(dict(zip(names, columns, strict=False))))


class _CellChunk(FrameChunk):
    def frame(self, limit: int | None = None) -> pl.DataFrame:
        """As text, like the cells of `head`."""
        return pl.DataFrame(list(map(as_text, self.cells(limit))))


def _check_size(name: str, content: bytes) -> None:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_whole(name, sum(entry.file_size for entry in archive.infolist()))


def _title(book: CalamineWorkbook, wanted: str, name: str) -> str:
    for title in book.sheet_names:
        if canonical(title) == canonical(wanted):
            return title
    raise InputError(f"{name} has no sheet {wanted!r}. Its sheets are {listed(book.sheet_names)}.")


def _first_with_data(book: CalamineWorkbook, content: bytes, name: str) -> tuple[str, _Rows]:
    """The first visible sheet that is more than a cover note or a list of contents."""
    covers = {}
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
            rows = _cells(book, sheet.name, content, name)
            if rows and not _is_cover(sheet.name, rows, book.sheet_names):
                return sheet.name, rows
            covers[sheet.name] = rows
    if not any(covers.values()):
        raise InputError(f"{name} is empty.")
    return max(covers.items(), key=lambda cover: len(cover[1]))


def _is_cover(title: str, rows: _Rows, titles: list[str]) -> bool:
    if _COVER_TITLE.fullmatch(canonical(title)):
        return True
    if len(rows) > _CONTENTS_ROWS:
        return False
    filled = [row for row in rows if any(cell != "" for cell in row)]
    if len(filled) <= _COVER_ROWS and min(len(filled), len(rows[0])) < 2:
        return True
    others = set(map(canonical, titles)) - {canonical(title)}
    # The first row may well be a header, with a column for each of the other sheets.
    named = others.intersection(canonical(str(cell)) for row in filled[1:] for cell in row)
    has_fractions = any(isinstance(cell, float) and cell % 1 for row in filled for cell in row)
    return 2 * len(named) > len(others) and not has_fractions


def _cells(book: CalamineWorkbook, title: str, content: bytes, name: str) -> _Rows:
    """From the sheet's first row and its first column in use. A merged cell fills its column."""
    is_open_document = b"opendocument" in content[:100]
    sheet = book.get_sheet_by_name(title, load_merged_cells=not is_open_document)
    if sheet.start is None:
        return []
    top, left = sheet.start
    if (top + sheet.height) * sheet.width > _MAX_CELLS:
        raise InputError(f"{name}: sheet {title!r} spans too many cells. Save it as CSV.")
    rows: _Rows = [[""] * sheet.width for _ in range(top)]
    rows += sheet.to_python()
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first < len(rows) and 0 <= column - left < sheet.width:
            for row in rows[first + 1 : last + 1]:
                row[column - left] = rows[first][column - left]
    return rows
