"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.chunks import POLARS_ERRORS, Chunk, Sheet, Stamp, first_line, named

# Smaller slices would decode the same row group many times over.
_LEAST_BYTES = 2**25


class ParquetSheet(Sheet):
    form = "Parquet"

    def __init__(self, path: Path) -> None:
        self.name, self._stamp = str(path), Stamp.of(path)
        with _scanned(self._stamp) as scan:
            self.columns = scan.collect_schema().names()
            self._height: int = scan.select(pl.len()).collect().item()

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        step = max(size, _LEAST_BYTES) // (8 * len(names))
        for first in range(0, self._height, step):
            yield _ParquetChunk(self._stamp, first, step, tuple(names))


@dataclass(frozen=True)
class _ParquetChunk(Chunk):
    stamp: Stamp
    first: int
    height: int
    names: tuple[str, ...]

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        with _scanned(self.stamp) as scan:
            rows = scan.slice(self.first, min(limit or self.height, self.height)).collect()
        return named(rows, self.names)


@contextmanager
def _scanned(stamp: Stamp) -> Iterator[pl.LazyFrame]:
    stamp.check()
    try:
        yield pl.scan_parquet(stamp.path, glob=False, hive_partitioning=False)
    except POLARS_ERRORS as error:
        stamp.check()
        raise InputError(
            f"{stamp.path} cannot be read as Parquet ({first_line(error)}). Export it again."
        ) from None
    stamp.check()
