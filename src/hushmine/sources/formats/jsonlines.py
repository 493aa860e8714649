"""JSON, as lines or as one array. An object is a row, and an array of values is a basket."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import column_of, quoted, unmixed_frame
from hushmine.sources.chunks import Chunk, FrameSheet, RowError, Sheet
from hushmine.sources.formats.textfile import Block, TextFile

_KEY_BYTES = 2**22
_START_BYTES = 2**12
_ARRAY_OF_ROWS = re.compile(r"\ufeff?\s*\[\s*[{\[]")
_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
_LIST_COLUMN = "items"


def json_sheet(file: TextFile) -> Sheet:
    start = file.stored.start(_START_BYTES).decode(file.encoding, "ignore")
    if not _ARRAY_OF_ROWS.match(start):
        return _JsonLinesSheet(file)
    try:
        rows = _decoded(file.stored.whole().decode(file.encoding).removeprefix("\ufeff").encode())
        rows = [_as_row(row, place) for place, row in enumerate(rows)]
    except RowError as error:
        raise error.at(file.name) from None
    except _ERRORS as error:
        raise InputError(f"{file.name} is not one JSON array ({error}).") from None
    keys = _keys(rows)
    sheet = FrameSheet(file.name, _frame(rows, dict(zip(keys, keys, strict=True))), keys)
    sheet.form = "a JSON array"
    return sheet


class _JsonLinesSheet(Sheet):
    form = "JSON Lines"

    def __init__(self, file: TextFile) -> None:
        self.name, self._file = file.name, file
        top = b"".join(block.data for block in islice(file.blocks(_KEY_BYTES), 1))
        try:
            self.columns: Sequence[str] = _keys(_rows(top, None))
        except RowError as error:
            raise error.at(self.name) from None

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        for block in self._file.blocks(size):
            yield _JsonChunk(block, dict(zip(self.columns, names, strict=True)))


@dataclass(frozen=True)
class _JsonChunk(Chunk):
    block: Block
    names: dict[str, str]
    """The column that each key fills."""

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        return unmixed_frame(self.cells(limit))

    def cells(self, limit: int | None = None) -> pl.DataFrame:
        rows = _rows(self.block.data, limit)
        for key in _keys(rows):
            if key not in self.names:
                raise RowError(
                    f"it has the key {quoted(key)}, which the first rows lack. "
                    "Give the first row that key too, with null.",
                    next(place for place, row in enumerate(rows) if key in row),
                )
        return _frame(rows, self.names)


def _frame(rows: list[dict[str, Any]], names: dict[str, str]) -> pl.DataFrame:
    columns = {name: column_of([row.get(key) for row in rows]) for key, name in names.items()}
    return pl.DataFrame(columns)


def _rows(data: bytes, limit: int | None) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for line in islice(filter(bytes.strip, data.split(b"\n")), limit):
        try:
            row = _decoded(line)
        except _ERRORS as error:
            problem = f"it is not one JSON object or array ({error}). Put one row on each line."
            raise RowError(problem, len(rows)) from None
        rows.append(_as_row(row, len(rows)))
    return rows


def _decoded(text: bytes) -> Any:
    # Python writes NaN and Infinity, which strict JSON does not allow.
    return json.loads(text) if b"NaN" in text or b"Infinity" in text else msgspec.json.decode(text)


def _as_row(value: Any, place: int) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if not isinstance(value, list):
        raise RowError("it is a single value, not a JSON object or array.", place)
    if any(isinstance(item, dict | list) for item in value):
        raise RowError("it holds several rows. Put one row on each line.", place)
    return {_LIST_COLUMN: value}


def _keys(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))
