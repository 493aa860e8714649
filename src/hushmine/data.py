"""A member's rows as job programs see them, wherever they are kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushmine.errors import InputError
from hushmine.text import canonical

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]

Part_co = TypeVar("Part_co", covariant=True)
Part = TypeVar("Part")
R = TypeVar("R")


class Shard(Protocol[Part_co]):
    """One member's data in one or more parts: in memory, read in chunks, or on Dask workers.

    Functions given to a shard may run in another process, and more than once. So they are pure,
    and are module-level functions or `functools.partial`s of them. Parts may be empty.
    """

    def map(self, function: Callable[[Part_co], R]) -> Iterator[R]:
        """Bring `function` of each part to the caller, in the parts' order."""

    def derive(self, function: Callable[[Part_co], R]) -> "Shard[R]":
        """Compute `function` of each part, and keep it where the part is for repeated use."""

    def view(self, function: Callable[[Part_co], R]) -> "Shard[R]":
        """As `derive`, for a cheap function whose results are not worth storing."""

    def regroup(self, destination: Callable[[Floats], Ints], parts: int) -> "Shard[Floats]":
        """Move each row of these 2-D parts to the new part that `destination` gives it."""


@dataclass(frozen=True)
class MemoryShard(Shard[Part]):
    parts: Iterable[Part]
    """Can be gone through more than once."""

    def map(self, function: Callable[[Part], R]) -> Iterator[R]:
        return map(function, self.parts)

    def derive(self, function: Callable[[Part], R]) -> "MemoryShard[R]":
        return MemoryShard(list(self.map(function)))

    view = derive

    def regroup(
        self: "MemoryShard[Any]", destination: Callable[[Floats], Ints], parts: int
    ) -> "MemoryShard[Floats]":
        if parts == 1:
            return MemoryShard([gather(*self.parts)])
        chosen = [_row_numbers(rows, destination, parts) for rows in self.parts]
        return MemoryShard(_Regrouped(self.parts, chosen))


@dataclass(frozen=True)
class _Regrouped:
    """Copies each new part only while it is in use, so the data is never in memory twice."""

    old_parts: Iterable[Floats]
    row_numbers: Sequence[Sequence[Ints]]

    def __iter__(self) -> Iterator[Floats]:
        for chosen in zip(*self.row_numbers, strict=True):
            yield gather(*map(partial(np.take, axis=0), self.old_parts, chosen))


def add_up(shard: Shard[Part], function: Callable[[Part], Array]) -> Array:
    """The total of `function` over a shard that has at least one part."""
    return reduce(np.add, shard.map(function))


def scatter(rows: Floats, destination: Callable[[Floats], Ints], parts: int) -> list[Floats]:
    """The first half of `regroup`: one part's rows, by the part that they go to."""
    if parts == 1:
        return [rows]
    return [rows.take(chosen, axis=0) for chosen in _row_numbers(rows, destination, parts)]


def _row_numbers(rows: Floats, destination: Callable[[Floats], Ints], parts: int) -> list[Ints]:
    targets = destination(rows)
    order = np.argsort(targets.astype(np.min_scalar_type(parts)), kind="stable")
    edges = np.cumsum(np.bincount(targets, minlength=parts))[:-1]
    return np.split(order, edges)


def gather(*pieces: Floats) -> Floats:
    """The second half of `regroup`."""
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


class RowIndex(NamedTuple):
    """Where one part's usable rows stood in the source."""

    usable: NDArray[np.bool_]
    """One flag for each input row."""
    ids: "pl.Series | None"
    """One id for each input row, named after its column."""


@dataclass(frozen=True)
class Table:
    name: str
    """What local messages call the source. It never holds a password."""
    columns: tuple[str, ...]
    count: int
    """The number of usable rows."""
    rows: Shard[Floats]
    """The usable rows: finite, C-contiguous float64. They may be the user's own array."""
    index: Callable[[], Iterator[RowIndex]] = field(repr=False)
    """One `RowIndex` for each part of `rows`."""

    def select(self, columns: Sequence[str]) -> "Table":
        """The same usable rows under the given columns, matched by name."""
        position = {canonical(name): place for place, name in enumerate(self.columns)}
        if missing := [name for name in columns if canonical(name) not in position]:
            lack = f"has no numeric column {', '.join(map(repr, missing))}"
            raise InputError(
                f"{self.name} {lack}. Its columns are {', '.join(self.columns)}. "
                "Use --rename OLD=NEW if one has another name.",
                public=f"its data {lack}",
            )
        places = [position[canonical(name)] for name in columns]
        if places == list(range(len(self.columns))):
            return replace(self, columns=tuple(columns))
        taken = self.rows.view(partial(np.take, indices=places, axis=1))
        return replace(self, columns=tuple(columns), rows=taken)


class BasketPart(NamedTuple):
    """Basket `b` holds `items[offsets[b]:offsets[b + 1]]`, in any order, none of them twice."""

    offsets: Ints
    items: NDArray[np.int32]


@dataclass(frozen=True)
class Baskets:
    name: str
    """What local messages call the source. It never holds a password."""
    count: int
    """The number of baskets, empty ones included."""
    keys: Sequence[str]
    """Each item number's `text.canonical` name; all differ."""
    spellings: Sequence[str]
    """Each item number's commonest spelling at this member."""
    parts: Shard[BasketPart]
    case_sensitive: bool = False


Data = Table | Baskets
Kind = Literal["table", "baskets"]
