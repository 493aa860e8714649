"""Parquet and Feather files, and the Arrow types that they share with frames."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.chunks import POLARS_ERRORS, Chunk, Sheet, first_line, named
from hushmine.sources.formats.stored import StoredFile

Format = Literal["Parquet", "Feather"]

WIDEST_DECIMAL = 38
# Smaller slices would decode the same row group many times over.
_LEAST_BYTES = 2**25

# Polars panics at a time zone such as +05:30, and this is its only switch for that.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")


@dataclass(frozen=True)
class _File:
    stored: StoredFile
    format: Format
    unpacked: bytes | None

    @contextmanager
    def scan(self) -> Iterator[pl.LazyFrame]:
        stamp = self.stored.stamp
        stamp.check()
        scan = pl.scan_parquet if self.format == "Parquet" else pl.scan_ipc
        try:
            yield scan(self.unpacked or stamp.path, glob=False, hive_partitioning=False)
        except POLARS_ERRORS as error:
            stamp.check()
            raise InputError(
                f"{self.stored.name} cannot be read as {self.format} ({first_line(error)}). "
                "Export it again."
            ) from None
        stamp.check()


class ArrowSheet(Sheet):
    def __init__(self, stored: StoredFile, form: Format) -> None:
        self.name, self.form = stored.name, form
        self._file = _File(stored, form, stored.whole() if stored.compression else None)
        with self._file.scan() as scan:
            schema = scan.collect_schema()
            self._height: int = scan.select(pl.len()).collect().item()
        self.columns = [name for name, kind in schema.items() if not _is_too_wide(kind)]
        self._written = tuple(self.columns)
        self.warnings = [
            f"column {name!r} is skipped: its decimals may have over {WIDEST_DECIMAL} digits. "
            "To use it, export it as floating-point numbers"
            for name in schema
            if name not in self.columns
        ]

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        step = max(size, _LEAST_BYTES) // (8 * len(names))
        for first in range(0, self._height, step):
            yield _ArrowChunk(self._file, first, step, self._written, tuple(names))


@dataclass(frozen=True)
class _ArrowChunk(Chunk):
    file: _File
    first: int
    height: int
    written: tuple[str, ...]
    names: tuple[str, ...]

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        with self.file.scan() as scan:
            if len(self.written) < len(scan.collect_schema()):
                scan = scan.select(pl.selectors.by_name(self.written))
            rows = scan.slice(self.first, min(limit or self.height, self.height)).collect()
        return named(with_plain_types(rows), self.names)


def _is_too_wide(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.Decimal) and (kind.precision or 0) > WIDEST_DECIMAL


def with_plain_types(rows: pl.DataFrame) -> pl.DataFrame:
    """Extension types as what they store, and times in a zone that Polars lacks as UTC."""
    changed = []
    for name, kind in rows.schema.items():
        if isinstance(kind, pl.BaseExtension):
            changed.append(rows[name].ext.storage())
        elif isinstance(kind, pl.Datetime) and (kind.time_zone or "").startswith(("+", "-")):
            changed.append(rows[name].to_physical().cast(pl.Datetime(kind.time_unit)))
        elif kind == pl.Float16:
            changed.append(rows[name].cast(pl.Float64))
    return rows.with_columns(changed) if changed else rows
