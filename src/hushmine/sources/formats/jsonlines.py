"""JSON Lines: on each line an object, which is a row, or an array, which is a basket."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from hushmine.sources.cells import column_of, quoted
from hushmine.sources.chunks import Chunk, RowError, Sheet
from hushmine.sources.formats.textfile import Block, TextFile

_KEY_BYTES = 2**22
_LIST_COLUMN = "items"


class JsonLinesSheet(Sheet):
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
        rows = _rows(self.block.data, limit)
        for key in _keys(rows):
            if key not in self.names:
                raise RowError(
                    f"it has the key {quoted(key)}, which the first rows lack. "
                    "Give the first row that key too, with null.",
                    next(place for place, row in enumerate(rows) if key in row),
                )
        return pl.DataFrame(
            {name: column_of([row.get(key) for row in rows]) for key, name in self.names.items()}
        )


def _rows(data: bytes, limit: int | None) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for line in islice(filter(bytes.strip, data.split(b"\n")), limit):
        try:
            row = _row(line)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            problem = f"it is not one JSON object or array ({error}). Put one row on each line."
            raise RowError(problem, len(rows)) from None
        if isinstance(row, list) and any(isinstance(item, dict | list) for item in row):
            raise RowError("it holds several rows. Put one row on each line.", len(rows))
        rows.append(row if isinstance(row, dict) else {_LIST_COLUMN: row})
    return rows


def _row(line: bytes) -> dict[str, Any] | list[Any]:
    # Python writes NaN for a missing number, which strict JSON does not allow.
    row = json.loads(line) if b"NaN" in line else msgspec.json.decode(line)
    if not isinstance(row, dict | list):
        raise ValueError("it is a single value")
    return row


def _keys(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(rows)))
