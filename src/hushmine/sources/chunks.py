"""What every kind of source provides: sheets, which are cut into chunks of rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import Grid as Grid
from hushmine.sources.cells import unmixed_frame

HEAD_ROWS = 300
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


class RowError(InputError):
    """A fault in one row of a chunk. Only the caller knows where the chunk starts."""

    def __init__(self, problem: str, row: int = 0) -> None:
        super().__init__(problem)
        self.row = row

    def at(self, origin: str, above: int = 0) -> InputError:
        """The error for people, who count rows from 1 as a spreadsheet does."""
        return InputError(f"{origin}, row {above + self.row + 1}: {self}")


class Chunk(ABC):
    """Some rows of a sheet. It can be sent to another process, and read more than once."""

    @abstractmethod
    def frame(self, limit: int | None = None) -> pl.DataFrame:
        """One row for each record, blank ones included. With a limit, only the first few."""

    def cells(self, limit: int | None = None) -> pl.DataFrame:
        """As `frame`, but numbers that stand beside text stay typed, in `MIXED` columns."""
        return self.frame(limit)


@dataclass(frozen=True)
class FrameChunk(Chunk):
    rows: pl.DataFrame

    def frame(self, limit: int | None = None) -> pl.DataFrame:
        return unmixed_frame(self.cells(limit))

    def cells(self, limit: int | None = None) -> pl.DataFrame:
        return self.rows if limit is None else self.rows.head(limit)


class Sheet(ABC):
    """One file, worksheet, query or frame."""

    name: str
    form: str = ""
    """How it is stored, in words."""
    columns: Sequence[str] | None = None
    """The column names, if the format states them. Otherwise they are looked for in `head`."""
    head: Grid
    separator: str | None = None
    runs_queries: bool = False
    quotes_row_names: bool = False
    """Whether rows have quotes around their first field, as R writes them."""
    categories: Collection[int] = ()
    """The places of columns that the format declares to be categories."""
    detected: Mapping[str, Any] = MappingProxyType({})
    """What was found out on opening it, as values for the `ReadOptions` of these names."""
    warnings: Sequence[str] = ()
    advice: str = ""
    """What to add to any error about it."""

    @abstractmethod
    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        """The rows below the first `start`, under these names, about `size` bytes at a time."""


class FrameSheet(Sheet):
    def __init__(self, name: str, rows: pl.DataFrame, columns: Sequence[str] | None) -> None:
        self.name, self.columns, self._rows = name, columns, rows

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        yield FrameChunk(named(self._rows.slice(start), names))


class Stamp(NamedTuple):
    """A file as it was when first opened."""

    path: Path
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        status = path.stat()
        return cls(path.absolute(), status.st_size, status.st_mtime_ns)

    def check(self) -> None:
        if not self.path.exists():
            raise InputError(
                f"{self.path} cannot be found any more. "
                "With --scheduler, every worker must see it under this path."
            )
        if Stamp.of(self.path) != self:
            raise InputError(f"{self.path} changed while it was in use. Run the command again.")


def named(rows: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    """The same columns under new names."""
    renamed = rows.clone()
    renamed.columns = list(names)
    return renamed


def text_frame(rows: Sequence[Sequence[str | None]], names: Sequence[str]) -> pl.DataFrame:
    """Rows that all have one cell for each name."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pl.DataFrame(
        [pl.Series(name, cells, pl.String) for name, cells in zip(names, columns, strict=True)]
    )


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")
