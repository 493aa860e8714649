"""One source as a whole: its sheets, under one set of column names."""

from collections.abc import Collection, Iterator
from copy import copy
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.cells import MIXED, as_text, mixed
from hushmine.sources.chunks import Chunk, FrameChunk, FrameSheet, RowError, Sheet
from hushmine.sources.columns import clean_names, is_unnamed
from hushmine.sources.formats.delimited import DelimitedSheet
from hushmine.sources.header import Top, find_top, require_row_names
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.text import canonical, counted, listed

SAMPLE_ROWS = 1000
_LOCAL_BYTES = 2**22
_WIDE_BYTES = 2**24
_DASK_BYTES = 2**25


class Placed(NamedTuple):
    """A chunk, and the sheet that it comes from."""

    chunk: Chunk
    sheet: str
    above: int
    """The sheet's rows above its data."""


class RowCounter:
    """Numbers rows as a spreadsheet would, given each chunk's height in turn."""

    def __init__(self) -> None:
        self._passed: dict[str, int] = {}

    def add(self, sheet: str, height: int) -> None:
        self._passed[sheet] = self._passed.get(sheet, 0) + height

    def located(self, error: RowError, sheet: str, above: int) -> InputError:
        return error.at(sheet, above + self._passed.get(sheet, 0))


class Source:
    def __init__(self, sheets: list[Sheet], options: ReadOptions, reading: Reading) -> None:
        self.name, self.options, self.reading = reading.name, options, reading
        for sheet in sheets:
            if options.skip_rows and sheet.columns is None:
                sheet.head = [[] for _ in range(options.skip_rows)] + sheet.head[
                    options.skip_rows :
                ]
        self.sheets = [sheet for sheet in sheets if _holds_anything(sheet)]
        if not self.sheets:
            raise InputError(f"{self.name} is empty.")
        self.first = self.sheets[0]
        self.has_blank_rows = self.first.columns is None
        """Whether a row of empty cells is just a gap, as it is in text and in workbooks."""
        self.in_memory = len(sheets) == 1 and isinstance(self.first, FrameSheet)
        self.names: list[str] = []
        self.categories: set[str] = set()
        """The columns that the format declares to be categories."""
        self._tops: list[Top] = []
        self._layouts: list[tuple[Sheet, int, list[str]]] = []
        self._begun: Iterator[Placed] | None = None
        files = f"{counted(len(sheets), 'file')}, the first " if len(sheets) > 1 else ""
        if self.first.form:
            reading.facts.insert(0, f"read as {files}{self.first.form}")
        reading.warnings += dict.fromkeys(note for sheet in self.sheets for note in sheet.warnings)

    def again(self) -> "Source":
        """For another pass, which leaves the first one's account as it is."""
        other = copy(self)
        other.reading, other._begun = Reading(self.name), None
        return other

    def detected(self) -> dict[str, Any]:
        """What was found out and holds for all sheets, as values for `ReadOptions`."""
        found = [dict(sheet.detected) for sheet in self.sheets]
        for own, sheet, top in zip(found, self.sheets, self._tops, strict=False):
            if sheet.columns is None:
                own |= {
                    "header": top.names is not None,
                    "skip_rows": top.titles,
                    "units_rows": top.units,
                }
        values = {name: {own[name] for own in found if name in own} for name in chain(*found)}
        return {name: alike.pop() for name, alike in values.items() if len(alike) == 1}

    @property
    def first_row(self) -> int:
        """The first row of data, as a spreadsheet numbers it; 1 if there are several files."""
        return 1 + (self._layouts[0][1] if len(self._layouts) == 1 else 0)

    def name_columns(self) -> None:
        """Take it as a table: find each sheet's header, and match the columns by name."""
        if self.names:
            return
        header = self.options.header
        self._layouts, self._tops, self._begun = [], [], None
        for sheet in self.sheets:
            top = top_of(sheet, header, self.options.skip_rows, self.options.units_rows)
            if top.row_names:
                require_row_names(sheet, top)
            self._tops.append(top)
            if top.width > limits.MAX_FIELDS:
                raise InputError(f"{sheet.name} has over {limits.MAX_FIELDS:,} columns.")
            written = top.names or [f"x{place}" for place in range(top.width)]
            names = clean_names(written, self.options, sheet.name)
            if sheet is self.first:
                self.names, header = names, top.names is not None
                self.categories = {names[place] for place in sheet.categories}
                self._describe(top)
            self._layouts.append((sheet, top.start, self._matched(names, sheet.name)))

    def take_rows(self, starts: list[int]) -> None:
        """Take it as rows of any length, below each sheet's first `starts`."""
        self.names, self._layouts, self._tops, self._begun = [], [], [], None
        for sheet, start in zip(self.sheets, starts, strict=True):
            width = max(map(len, sheet.head) if sheet.columns is None else [len(sheet.columns)])
            self._layouts.append((sheet, start, [f"x{place}" for place in range(width)]))

    def chunks(self, size: int | None = None) -> Iterator[Placed]:
        begun, self._begun = self._begun, None
        default = _DASK_BYTES if self.options.scheduler else _LOCAL_BYTES
        # Each column of each chunk has a cost of its own, so wide tables get larger chunks.
        return begun or self._cut(
            size or max(default, min(_WIDE_BYTES, len(self.names) * _LOCAL_BYTES // 32))
        )

    def parse_at_once(self, numeric: Collection[str], decimal: str | None, cells: int) -> None:
        """Make the next pass a single chunk, if the source is one clean text file that fits."""
        (sheet, start, names), *others = self._layouts
        if isinstance(sheet, DelimitedSheet) and not others and not self.options.scheduler:
            rows = sheet.at_once(start, names, numeric, decimal, cells)
            if rows is not None:
                self._begun = iter([Placed(FrameChunk(rows), sheet.name, start)])

    def sample(self, *, typed: bool = False) -> pl.DataFrame:
        """The first rows. The next pass carries on from here, so a query runs only once."""
        rest, seen, frames = self.chunks(), [], []
        for placed, rows in self.frames(rest, SAMPLE_ROWS, typed=typed):
            seen.append(placed)
            frames.append(rows)
            if sum(map(len, frames)) >= SAMPLE_ROWS // 10:
                break
        self._begun = chain(seen, rest)
        if not any(map(len, frames)):
            raise InputError(f"{self.name} has column names but no rows.")
        stack = _stacked_cells if typed else stacked
        return pl.DataFrame([stack([rows[name] for rows in frames]) for name in self.names])

    def frames(
        self, chunks: Iterator[Placed], limit: int | None = None, *, typed: bool = False
    ) -> Iterator[tuple[Placed, pl.DataFrame]]:
        counter = RowCounter()
        for placed in chunks:
            try:
                rows = placed.chunk.cells(limit) if typed else placed.chunk.frame(limit)
            except RowError as error:
                raise counter.located(error, placed.sheet, placed.above) from None
            counter.add(placed.sheet, rows.height)
            if absent := set(self.names).difference(rows.columns):
                rows = rows.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
            yield placed, rows

    def _cut(self, size: int) -> Iterator[Placed]:
        for sheet, start, names in self._layouts:
            try:
                for chunk in sheet.chunks(start, names, size):
                    yield Placed(chunk, sheet.name, start)
            except RowError as error:
                raise error.at(sheet.name, start) from None

    def _matched(self, names: list[str], origin: str) -> list[str]:
        own = {canonical(name): name for name in self.names}
        theirs = {canonical(name): name for name in names}
        odd = [(own | theirs)[key] for key in sorted(own.keys() ^ theirs.keys())]
        if odd := [name for name in odd if not is_unnamed(name)]:
            raise InputError(
                f"{origin} and {self.first.name} differ in their columns: only one has "
                f"{listed(odd)}. The files of one source need the same columns."
            )
        return [own.get(canonical(name), name) for name in names]

    def _describe(self, top: Top) -> None:
        known = set(map(canonical, self.names))
        if absent := [old for old, new in self.options.rename if canonical(new) not in known]:
            self.reading.facts.append(f"--rename found no column called {listed(absent)}")
        if self.first.columns is not None:
            return
        if titles := sum(map(any, self.first.head[: top.titles])):
            self.reading.facts.append(f"passed over {counted(titles, 'title row')}")
        for row in self.first.head[top.start - top.units : top.start]:
            cells = listed([cell for cell in row if cell])
            self.reading.facts.append(f"passed over a row of units or names: {cells}")
        if top.names and self.options.header is None and all(map(str.isdigit, top.names)):
            self.reading.warnings.append("the first row names the columns. If not, use --no-header")
        if top.names is None:
            self.reading.headerless = True
            self.reading.facts.append(
                "the first row is data, so the columns are called x0, x1, ... (or use --header)"
            )


def top_of(
    sheet: Sheet, header: bool | None, titles: int | None = None, units: int | None = None
) -> Top:
    if sheet.columns is None:
        return find_top(sheet.head, header, titles, units)
    return Top(0, list(sheet.columns), len(sheet.columns))


def stacked(pieces: list[pl.Series]) -> pl.Series:
    """One column from pieces whose types may differ from file to file."""
    types = {piece.dtype for piece in pieces if piece.count()} or {pieces[0].dtype}
    if len(types) > 1:
        if not all(kind.is_numeric() for kind in types):
            return pl.concat(map(as_text, pieces))
        types = {pl.Float64()}
    (kind,) = types
    return pl.concat(
        piece
        if piece.dtype == kind
        else piece.cast(kind)
        if piece.count()
        else pl.Series(piece.name, [None] * len(piece), kind)
        for piece in pieces
    )


def _stacked_cells(pieces: list[pl.Series]) -> pl.Series:
    """As `stacked`, but numbers do not turn into text."""
    if all(piece.dtype == pieces[0].dtype for piece in pieces):
        return pl.concat(pieces)
    types = {piece.dtype for piece in pieces if piece.count()}
    if MIXED not in types and len({kind.is_numeric() for kind in types}) < 2:
        return stacked(pieces)
    return pl.concat(map(_as_mixed, pieces))


def _as_mixed(column: pl.Series) -> pl.Series:
    if column.dtype == MIXED:
        return column
    numbers = (
        column if column.dtype.is_numeric() else pl.Series(dtype=pl.Float64).clear(len(column))
    )
    return mixed(as_text(column), numbers)


def _holds_anything(sheet: Sheet) -> bool:
    return any(map(any, sheet.head)) if sheet.columns is None else bool(sheet.columns)
