"""Putting one chunk's rows to a job's selection, as a small table of the columns that it names."""

from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine import limits
from hushmine.checksum import total_of
from hushmine.data import Array, Ints, MemoryShard, RowChoice, RowIndex, Table
from hushmine.sources.baskets.cells import levels_in, numbers_in
from hushmine.sources.baskets.cleaning import Tally
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.tables.values import keys_of


class Chosen(NamedTuple):
    kept: Array
    frame: pl.DataFrame
    """Every row, with a gap for each item that the selection calls invalid."""
    added: list[pl.Series]
    """For each of the selection's categories, each row's item `column=level`."""
    people: Ints


def chosen(choice: RowChoice, plan: BasketPlan, frame: pl.DataFrame, tally: Tally) -> Chosen:
    kept, added = np.ones(frame.height, np.bool_), []
    people = np.zeros(frame.height, np.int64)
    if choice.is_summed:
        names = (*plan.columns, *plan.conditions, *plan.ids) if plan.columns else frame.columns
        cells = choice._replace(numbers=(), texts=tuple(dict.fromkeys(names)))
        tally.checksum = total_of(_as_table(cells, plan, frame))
    if choice.person:
        people = keys_of(frame[choice.person], plan.options.marks(choice.person))
    complete = ~_has_gaps(plan, frame) if choice.drops_gaps else kept.copy()
    if choice.numbers or choice.texts:
        table = choice.select(_as_table(choice, plan, frame))
        kept = next(table.index()).usable
        tally.left_out.update(table.left_out)
        values = np.full((frame.height, len(table.columns)), np.nan)
        values[kept] = next(table.rows.map(np.asarray))
        for name, own in zip(table.columns, values.T, strict=True):
            is_blanked = np.isnan(own)
            if name in choice.categories:
                added.append(_items(name, table.levels[name], own))
                is_blanked[:] = True
            frame = frame.with_columns(
                pl.when(~pl.Series(is_blanked)).then(frame[name]).alias(name)
            )
    tally.leave_out("missing", kept, ~complete)
    return Chosen(kept, frame, added, people)


def _as_table(choice: RowChoice, plan: BasketPlan, frame: pl.DataFrame) -> Table:
    columns = [numbers_in(frame[name], plan.options).to_numpy() for name in choice.numbers]
    levels = {}
    for name in choice.texts:
        codes, names = levels_in(frame[name], plan.options)
        columns.append(np.where(codes < 0, np.nan, codes))
        levels[name] = tuple(names)
    index = [RowIndex(np.ones(frame.height, np.bool_), None)]
    names, rows = [*choice.numbers, *choice.texts], MemoryShard([np.column_stack(columns)])
    return Table("", tuple(names), frame.height, rows, index.__iter__, levels, may_have_gaps=True)


def _has_gaps(plan: BasketPlan, frame: pl.DataFrame) -> Array:
    """Among a row's items, where each has a column of its own."""
    gaps = np.zeros(frame.height, np.bool_)
    if plan.layout != "basket":
        for name in plan.columns or ():
            gaps |= levels_in(frame[name], plan.options)[0] < 0
    return gaps


def _items(column: str, levels: tuple[str, ...], codes: Array) -> pl.Series:
    # To refuse a name as too long would tell the other members that some row has it.
    items = [f"{column}={level}" for level in levels]
    short = [item if 3 * len(item.encode()) <= limits.MAX_ITEM_BYTES else None for item in items]
    places = np.nan_to_num(codes, nan=len(levels)).astype(np.int64)
    return pl.Series(column, [*short, None], pl.String).gather(places)
