"""Chunks of a source as parts of a table, by a plan. All of this may run on a Dask worker."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.data import Floats, Ints, RowIndex
from hushmine.sources.cells import as_text, blank_rows, unmixed
from hushmine.sources.chunks import Chunk, RowError
from hushmine.sources.formats.delimited import DelimitedChunk
from hushmine.sources.shards.placement import Parsed
from hushmine.sources.source import stacked
from hushmine.sources.tables.plan import TablePlan, Unsettled, contradicts
from hushmine.sources.tables.summaries import Found, rows_without_data
from hushmine.sources.tables.values import keys_of, levels_of, numbers_of
from hushmine.text import canonical

Levels = Mapping[int, Sequence[str]]
"""The levels of each category, by the place of its column."""


class Piece(NamedTuple):
    """Still in columns, so that the rows are laid out only once."""

    columns: pl.DataFrame
    levels: Levels
    where: RowIndex
    keys: dict[str, Ints]


class Part(NamedTuple):
    rows: Floats
    levels: Levels
    """Of this part alone."""
    where: RowIndex
    keys: dict[str, Ints]


@dataclass
class Tally:
    rows: int = 0
    blank: int = 0
    trailing: int = 0
    """Blank rows at the very end."""
    gaps: Counter[str] = field(default_factory=Counter)
    levels: dict[int, set[str]] = field(default_factory=dict)
    others: Found = field(default_factory=Found)

    def add(self, later: "Tally") -> None:
        is_blank = not (later.rows or later.others.headers or later.others.summaries)
        self.trailing = later.trailing + (self.trailing if is_blank else 0)
        self.rows += later.rows
        self.blank += later.blank
        self.gaps.update(later.gaps)
        self.others.add(later.others)
        for place, names in later.levels.items():
            self.levels.setdefault(place, set()).update(names)


def parse(plan: TablePlan, chunk: Chunk) -> Parsed[Piece, Tally]:
    if isinstance(chunk, DelimitedChunk):
        frame = chunk.typed_frame(plan.plain, plan.decimal)
    else:
        frame = chunk.cells()
    if contradicts(plan, frame):
        raise Unsettled("")
    tally, height = Tally(), frame.height
    blank = blank_rows(frame) if plan.has_blank_rows else np.zeros(height, np.bool_)
    tally.blank = int(blank.sum())
    tally.trailing = height if blank.all() else int(blank[::-1].argmin())
    is_data = ~blank
    if plan.has_blank_rows:
        others, tally.others = rows_without_data(
            frame, plan.types, plan.decimal or ".", plan.summary_labels
        )
        is_data &= ~others
    where = RowIndex(is_data, None)
    if plan.id is not None:
        # Labels find their rows by id then, and need no line for a blank row.
        ids = unmixed(_column(frame, plan.id))
        where = RowIndex(is_data[~blank], ids.filter(~blank) if tally.blank else ids)
    if not is_data.all():
        frame = frame.filter(is_data)
    try:
        columns, levels = _columns(frame, plan, tally)
    except RowError as fault:
        raise RowError(str(fault), int(np.flatnonzero(is_data)[fault.row])) from None
    keyed = [name for name in plan.keyed if name != plan.id]
    keys = {name: keys_of(_column(frame, name), plan.marks[name]) for name in keyed}
    tally.rows = frame.height
    tally.levels = {place: set(names) for place, names in levels.items()}
    size = 8 * frame.height * (columns.width + len(keys)) + height
    if where.ids is not None:
        size += 16 * height + int(where.ids.estimated_size())
    return Parsed(Piece(columns, levels, where, keys), size, height, tally)


def _column(frame: pl.DataFrame, name: str) -> pl.Series:
    """Only some files of a source may have an unnamed column."""
    return frame[name] if name in frame else pl.Series(name, dtype=pl.String).clear(frame.height)


def _columns(frame: pl.DataFrame, plan: TablePlan, tally: Tally) -> tuple[pl.DataFrame, Levels]:
    columns, faults = [], []
    levels: dict[int, Sequence[str]] = {}
    for place, name in enumerate(plan.used):
        try:
            if plan.types[name] == "category":
                column, levels[place] = levels_of(_column(frame, name), plan)
            else:
                column = numbers_of(_column(frame, name), plan)
            # A finite sum clears a column in one quick pass.
            if column.has_nulls() or not math.isfinite(column.sum()):
                tally.gaps[name] = int(count_gaps(column.to_numpy()[:, None], [name])[0])
            columns.append(column)
        except RowError as fault:
            faults.append(fault)
    if faults:
        raise min(faults, key=attrgetter("row"))
    return pl.DataFrame(columns), levels


def count_gaps(rows: Floats, names: Sequence[str]) -> Ints:
    """The NaNs of each column. An infinite value is an error."""
    if np.isfinite(rows).all():
        return np.zeros(len(names), np.int64)
    if len(infinite := np.argwhere(np.isinf(rows))):
        row, column = infinite[0]
        raise RowError(
            f"column {names[column]!r} holds {rows[row, column]}, which is not a finite number. "
            "Mend it, or name it with --na if it means a missing value.",
            int(row),
        )
    return np.asarray(np.isnan(rows).sum(axis=0))


def in_order(names: set[str]) -> tuple[str, ...]:
    return tuple(sorted(names, key=lambda name: (canonical(name), name)))


def merge(pieces: list[Piece]) -> Part:
    rows = pl.concat(piece.columns for piece in pieces).to_numpy(order="c", writable=True)
    rows = np.ascontiguousarray(rows)
    levels = {
        place: in_order({name for piece in pieces for name in piece.levels[place]})
        for place in pieces[0].levels
    }
    start = 0
    for piece in pieces:
        _recode(rows[start : start + piece.columns.height], piece.levels, levels)
        start += piece.columns.height
    usable = np.concatenate([piece.where.usable for piece in pieces])
    ids = [piece.where.ids for piece in pieces if piece.where.ids is not None]
    keys = {name: np.concatenate([piece.keys[name] for piece in pieces]) for name in pieces[0].keys}
    return Part(rows, levels, RowIndex(usable, stacked(ids) if ids else None), keys)


def rows_under(levels: Levels, part: Part) -> Floats:
    """The part's rows, with each category numbered as in the whole source."""
    if part.levels == levels:
        return part.rows
    rows = part.rows.copy()
    _recode(rows, part.levels, levels)
    return rows


def _recode(rows: Floats, old: Levels, new: Levels) -> None:
    for place, names in old.items():
        position = {name: code for code, name in enumerate(new[place])}
        codes = np.array([*(position[name] for name in names), np.nan])
        rows[:, place] = codes[np.nan_to_num(rows[:, place], nan=-1).astype(np.intp)]


def index_of(part: Part) -> RowIndex:
    """Ids are tidied only here, since most runs never write them."""
    usable, ids = part.where
    return RowIndex(usable, ids if ids is None or ids.dtype.is_integer() else as_text(ids))


def keys_in(name: str, marks: tuple[str, ...], part: Part) -> Ints:
    """Of the id column, or of another that was skipped."""
    if name in part.keys:
        return part.keys[name]
    usable, ids = part.where
    assert ids is not None
    return keys_of(ids.filter(usable), marks)
