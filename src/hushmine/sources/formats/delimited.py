"""CSV, TSV and FIMI files."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import polars as pl

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.chunks import (
    HEAD_ROWS,
    POLARS_ERRORS,
    Chunk,
    Grid,
    RowError,
    Sheet,
    text_frame,
)
from hushmine.sources.formats.separators import likeliest_separator, quotes_are_regular
from hushmine.sources.formats.textfile import Block, TextFile, not_text, occurrences
from hushmine.sources.options import ReadOptions
from hushmine.text import counted

# The earlier ones are rarer inside a field, so they win a tie.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_HEAD_BYTES = 2**18

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))


class DelimitedSheet(Sheet):
    def __init__(self, file: TextFile, suffix: str, options: ReadOptions, usual: str | None):
        """`usual` is the separator of the source's other files."""
        self.name, self._file = file.name, file
        first = next(file.blocks(_HEAD_BYTES), None)
        self._top = first.data if first else b""
        if b"\0" in self._top.partition(b"\n")[0].rstrip(b"\0\r"):
            raise not_text(self.name)
        if self._top.startswith(b"```"):
            raise InputError(f"{self.name} starts with a code fence. Remove the ``` lines.")
        self.separator: str = options.separator or likeliest_separator(
            self._top.decode(), suffix, options, usual
        )
        marks = _SEPARATORS.get(self.separator, repr(self.separator))
        self.form = f"{file.encoding.upper()} text, separated by {marks}".removeprefix("UTF-8 ")
        self.detected = {"delimiter": self.separator}
        self.quotes_row_names = self._top.rstrip().rpartition(b"\n")[2].startswith(b'"')

    @cached_property
    def head(self) -> Grid:  # type: ignore[override]
        try:
            rows = islice(records(self._top, self.separator), HEAD_ROWS)
            return [[cell.strip() for cell in row] for row in rows]
        except RowError as error:
            raise error.at(self.name) from None

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        skip = _length_of_records(self._top, self.separator, start)
        for block in self._file.blocks(max(size, skip)):
            yield DelimitedChunk(block, skip, self.separator, tuple(names))
            skip = 0

    def at_once(
        self,
        start: int,
        names: Sequence[str],
        numeric: Collection[str],
        decimal: str | None,
        cells: int,
    ) -> pl.DataFrame | None:
        """A large, clean file of about this many cells at most, parsed where it lies.

        That saves copying its bytes. Anything irregular gives None, and is left to the chunks.
        """
        file = self._file
        lines = self._top.count(b"\n") * file.stamp.size / len(self._top)
        if file.stamp.size < 2 * len(self._top) or lines * len(names) > cells:
            return None
        skip = _length_of_records(self._top, self.separator, start)
        # Text that a number column would choke on needs no search.
        unwanted = [b'"'] * (len(numeric) < len(names)) + [b"."] * (decimal == ",")
        if self.separator == " " or not file.is_plain(self._top[:skip], unwanted):
            return None
        types = dict.fromkeys(numeric, pl.Float64 if decimal else pl.Int64)
        above = self._top.count(b"\n", 0, skip)
        rows = _parsed(file.stamp.path, self.separator, names, types, decimal == ",", above)
        file.stamp.check()
        return None if rows is None or rows.to_series(-1).has_nulls() else rows


@dataclass(frozen=True)
class DelimitedChunk(Chunk):
    block: Block
    skip: int
    """The bytes of titles and header."""
    separator: str
    names: tuple[str, ...]

    @property
    def data(self) -> bytes:
        return self.block.data[self.skip :]

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        block = self.block if limit is None else self.block.start(self.skip + _HEAD_BYTES)
        data = block.data[self.skip :]
        rows = self._by_polars(data, {}, decimal_comma=False)
        if rows is None:
            rows = self._by_python(data)
        return rows if limit is None else rows.head(limit)

    def typed_frame(self, numeric: Collection[str], decimal: str | None) -> pl.DataFrame:
        """As `frame`, but quicker where the `numeric` columns hold nothing but plain numbers."""
        data = self.data
        # Polars would take the point in 1.234,5 or in 1.234 for a decimal mark.
        if decimal != "," or b"." not in data:
            types = dict.fromkeys(numeric, pl.Float64 if decimal else pl.Int64)
            rows = self._by_polars(data, types, decimal_comma=decimal == ",")
            if rows is not None:
                return rows
        return self.frame()

    def _by_polars(
        self, data: bytes, types: Mapping[str, type[pl.DataType]], *, decimal_comma: bool
    ) -> pl.DataFrame | None:
        """None unless the text is regular, since Polars guesses where it is not."""
        if not quotes_are_regular(data, self.separator):
            return None
        rows = _parsed(data, self.separator, self.names, types, decimal_comma)
        if rows is None:
            return None
        if self.separator == " " and any(column.has_nulls() for column in rows):
            return None
        return None if self._has_short_rows(data, rows) else rows

    def _has_short_rows(self, data: bytes, rows: pl.DataFrame) -> bool:
        if not rows.to_series(-1).has_nulls():
            return False
        inside = sum(
            column.str.count_matches(self.separator, literal=True).sum()
            for column in rows
            if column.dtype == pl.String
        )
        blank = rows.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        full = [(rows.width - 1) * height for height in (rows.height, rows.height - blank)]
        return occurrences(data, self.separator) - inside not in full

    def _by_python(self, data: bytes) -> pl.DataFrame:
        width = len(self.names)
        rows: list[Sequence[str | None]] = []
        for place, row in enumerate(records(data, self.separator)):
            if len(row) != width:
                if not any(map(str.strip, row)):
                    row = [""] * width
                elif len(row) < width or any(map(str.strip, row[width:])):
                    raise RowError(self._wrong_width(len(row)), place)
            rows.append([cell or None for cell in row[:width]])
        return text_frame(rows, self.names)

    def _wrong_width(self, fields: int) -> str:
        advice = "Mend or remove the row, or check --delimiter."
        if self.separator == "," and fields > len(self.names):
            advice += " A comma inside a value needs quotes around it, or --decimal ','."
        return f"it has {counted(fields, 'field')}, where the table has {len(self.names)}. {advice}"


def _parsed(
    text: bytes | Path,
    separator: str,
    names: Sequence[str],
    types: Mapping[str, type[pl.DataType]],
    decimal_comma: bool,
    skip_lines: int = 0,
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            skip_lines=skip_lines,
            schema={name: types.get(name, pl.String) for name in names},
            decimal_comma=decimal_comma,
            glob=False,
        )
    except POLARS_ERRORS:
        return None


def records(data: bytes, separator: str) -> Iterator[list[str]]:
    """Each record's fields, exactly but slowly."""
    place = 0
    try:
        for row in _reader(_lines(data), separator):
            yield row
            place += 1
    except csv.Error:
        raise RowError("a quote is opened and not closed where the field ends.", place) from None


def _lines(data: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(data))


def _reader(lines: Iterator[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    elif separator != "\t":
        padded = re.compile(rf'((?:^|{re.escape(separator)}) *+"(?:[^"]|"")*+") *')
        lines = (padded.sub(r"\1", line) if '" ' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _length_of_records(data: bytes, separator: str, count: int) -> int:
    stream = io.BytesIO(data)
    for _ in islice(_reader(map(bytes.decode, stream), separator), count):
        pass
    return stream.tell()
