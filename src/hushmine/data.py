"""A member's rows as job programs see them, wherever they are kept."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from hushmine.errors import InputError
from hushmine.text import canonical, value_name

if TYPE_CHECKING:
    import polars as pl

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = NDArray[Any]

Part_co = TypeVar("Part_co", covariant=True)
Part = TypeVar("Part")
R = TypeVar("R")

BOOLEAN_LEVELS = ("false", "true")
NO_KEY = 0
"""What `Table.keys` gives for a blank cell."""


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

    def paired(self, extras: Sequence[R]) -> "Shard[tuple[Part_co, R]]":
        """Each part together with a value of its own. As cheap as `view`."""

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

    def paired(self, extras: Sequence[R]) -> "MemoryShard[tuple[Part, R]]":
        return MemoryShard(list(zip(self.parts, extras, strict=True)))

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
    """Numbers and categories, with gaps. Ids and free text are never among its columns."""

    name: str
    """What local messages call the source. It never holds a password."""
    columns: tuple[str, ...]
    count: int
    """The number of rows."""
    rows: Shard[Floats]
    """C-contiguous float64, and perhaps the user's own array. NaN is a gap, a category holds
    the index of its level, and nothing is infinite."""
    index: Callable[[], Iterator[RowIndex]] = field(repr=False)
    """One `RowIndex` for each part of `rows`."""
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict, repr=False)
    """Each category's levels at this member, sorted by canonical name. Male and male are two."""
    may_have_gaps: bool = False
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Rows that a selection left out, by cause."""
    empty: frozenset[str] = frozenset()
    """Columns with no value at this member. Another member may hold either type in them."""
    booleans: frozenset[str] = frozenset()
    """Columns that hold 0 for false and 1 for true, whether as numbers or as a category."""
    widths: Mapping[str, int] = field(default_factory=dict)
    """The digits of numbers that the source fills with zeros, as in 007."""
    first_row: int = 1
    """The source's own number for the first row of `index`."""
    skipped: Mapping[str, str] = field(default_factory=dict)
    """The source's other columns, each with the reason."""
    skipped_keys: Callable[[str], Shard[Ints]] | None = field(default=None, repr=False)

    @property
    def numbers(self) -> tuple[str, ...]:
        """The numeric columns that hold anything."""
        others = self.empty.union(self.levels)
        return tuple(name for name in self.columns if name not in others)

    def spell(self, column: str, value: float) -> str:
        """A value of `rows`, other than a gap, as the name of a level."""
        if column in self.booleans:
            return BOOLEAN_LEVELS[int(value)]
        if column in self.levels:
            return self.levels[column][int(value)]
        return value_name(value).zfill(self.widths.get(column, 0))

    def keys(self, column: str) -> Shard[Ints]:
        """For each row as read, a hash of its value in any column of the source, ids included."""
        if self.skipped_keys and canonical(column) in map(canonical, self.skipped):
            return self.skipped_keys(column)
        one = self.select([column])
        return one.rows.view(partial(_keys, one.levels.get(column)))

    def select(self, columns: Sequence[str]) -> "Table":
        """The same rows under the given columns, matched by name."""
        position = {canonical(name): place for place, name in enumerate(self.columns)}
        if missing := [name for name in columns if canonical(name) not in position]:
            raise self._lacks(missing)
        places = [position[canonical(name)] for name in columns]
        old = {name: self.columns[place] for name, place in zip(columns, places, strict=True)}
        rows = self.rows
        if places != list(range(len(self.columns))):
            rows = rows.view(partial(np.take, indices=places, axis=1))
        return replace(
            self,
            columns=tuple(columns),
            rows=rows,
            levels={name: self.levels[old[name]] for name in old if old[name] in self.levels},
            empty=frozenset(name for name in old if old[name] in self.empty),
            booleans=frozenset(name for name in old if old[name] in self.booleans),
            widths={name: self.widths[old[name]] for name in old if old[name] in self.widths},
        )

    def _lacks(self, missing: Sequence[str]) -> InputError:
        lack = f"has no column {', '.join(map(repr, missing))}"
        advice = "Use --rename OLD=NEW if one has another name."
        for name, reason in self.skipped.items():
            if canonical(name) == canonical(missing[0]):
                advice = f"{name!r} was skipped ({reason}); --columns or --type brings it in."
        return InputError(
            f"{self.name} {lack}. Its columns are {', '.join(self.columns)}. {advice}",
            public=f"its data {lack}",
        )


def _keys(levels: Sequence[str] | None, rows: Floats) -> Ints:
    values, places = np.unique(rows[:, 0], return_inverse=True)
    hashes = np.full(len(values), NO_KEY, np.int64)
    for place, value in enumerate(values[~np.isnan(values)].tolist()):
        name = canonical(levels[int(value)]) if levels else value_name(value)
        digest = hashlib.blake2b(name.encode(), digest_size=8).digest()
        hashes[place] = int.from_bytes(digest, signed=True)
    return hashes[places]


class BasketPart(NamedTuple):
    """Basket `b` holds `items[offsets[b]:offsets[b + 1]]`, in any order, none of them twice."""

    offsets: Ints
    items: NDArray[np.int32]


class RowChoice(NamedTuple):
    """What a selection asks of the rows that baskets are read from."""

    numbers: tuple[str, ...]
    texts: tuple[str, ...]
    select: Callable[[Table], Table]
    """From a table of `numbers` and `texts`: the rows to keep, and the columns that hold items."""
    categories: tuple[str, ...]
    """Columns whose levels become the items `column=level`."""
    drops_gaps: bool
    person: str | None
    keeps_places: bool = False
    """Whether a row that is not kept stays, without its items."""
    is_summed: bool = False
    """Whether `Reread.checksum` is wanted."""


class Reread(NamedTuple):
    baskets: "Baskets"
    people: Shard[Ints]
    """For each part, a hash of each basket's person, or `NO_KEY`."""
    left_out: Mapping[str, int]
    """Rows, by cause."""
    joins_rows: bool
    """Whether a basket is made of several rows."""
    checksum: int = 0
    """Of every cell that a selection could name, and of the items beside it, in any row order."""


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
    columns: tuple[str, ...] = ()
    """The source's columns that a selection may test. Ids and free text are never among them."""
    ids: tuple[str, ...] = ()
    """Its other columns, which a selection may name only as the person."""
    unshared: tuple[str, ...] = ()
    """Those that --columns left out. A local job may test them, but they are never offered."""
    item_columns: tuple[str, ...] = ()
    blanks: Mapping[str, int] = field(default_factory=dict, repr=False)
    """How many cells of each of `item_columns` say neither yes nor no, before any selection."""
    numbers: Mapping[str, int] = field(default_factory=dict, repr=False)
    """Of a table: how many different numbers each column holds."""
    left_out: Mapping[str, int] = field(default_factory=dict)
    """Baskets that a selection left out, by cause. Under `person`, this and `blanks` are empty,
    since one person could move them by any amount."""
    reread: Callable[[RowChoice], Reread] | None = field(default=None, repr=False, compare=False)
    """Few jobs need the other columns, so those read the source again."""


Data = Table | Baskets
Kind = Literal["table", "baskets"]
