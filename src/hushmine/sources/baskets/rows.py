"""One chunk as baskets, in each layout that has a basket to a row."""

from itertools import groupby

import numpy as np
import polars as pl

from hushmine.data import Array
from hushmine.sources.baskets import raw
from hushmine.sources.baskets.layouts import FLAG_WORDS
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.cells import NO_NAME, as_text, blank_rows, quoted
from hushmine.sources.chunks import Chunk, RowError
from hushmine.sources.formats.delimited import DelimitedChunk, records
from hushmine.sources.numbers import parse, present

_BATCH_CELLS = 2**22
_AMOUNTS = {word: str(1 - place) for pair in FLAG_WORDS for place, word in enumerate(pair)}


def baskets_in(plan: BasketPlan, chunk: Chunk) -> tuple[RawBaskets, int]:
    """The baskets, and the number of rows that they came from."""
    if isinstance(chunk, DelimitedChunk) and plan.columns is None:
        return _lines(plan, chunk.data, chunk.separator)
    frame = chunk.frame()
    names = frame.columns[plan.skip_first :] if plan.columns is None else plan.columns
    by_name = frame.to_dict()
    columns = [by_name[name] for name in names if name in by_name]
    if plan.layout == "onehot":
        found = _one_hot(columns, plan)
    else:
        found = raw.from_pairs(*_occurrences(columns, plan), frame.height)
    if plan.has_blank_rows:
        found = found._replace(offsets=found.offsets[np.append(~blank_rows(frame), True)])
    return found, frame.height


def numbered(text: pl.Series) -> tuple[Array, list[str]]:
    """Text without nulls, as numbers for its distinct values."""
    values = text.unique(maintain_order=True)
    return text.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int32), values.to_list()


def _lines(plan: BasketPlan, data: bytes, separator: str) -> tuple[RawBaskets, int]:
    if b'"' not in data and not plan.split:
        return raw.from_text(data, separator, plan.skip_first)
    rows = list(records(data, separator))
    baskets = [row[plan.skip_first :] for row in rows if any(map(str.strip, row))]
    if plan.split:
        baskets = [",".join(cells).split(",") for cells in baskets]
    return raw.from_lists(baskets), len(rows)


def _one_hot(columns: list[pl.Series], plan: BasketPlan) -> RawBaskets:
    """Neighboring columns of one type are read as one long column, since there may be thousands."""
    height = len(columns[0])
    batch = 1 + _BATCH_CELLS // (1 + height)
    held, first = [], 0
    for _, alike in groupby(enumerate(columns), lambda entry: (entry[0] // batch, entry[1].dtype)):
        run = [column for _, column in alike]
        cells = pl.concat(run)
        amounts = _amounts(cells, plan)
        if len(wrong := ((amounts < 0) | amounts.is_infinite()).arg_true()):
            place, row = divmod(wrong[0], height)
            raise RowError(
                f"column {run[place].name!r} holds {quoted(as_text(run[place])[row])}, which is "
                "neither true, false nor a quantity. Mend it, name it with --na, or --exclude it.",
                row,
            )
        held.append((amounts > 0).arg_true().to_numpy().astype(np.int64) + first * height)
        first += len(run)
    codes, rows = np.divmod(np.concatenate(held), max(1, height))
    return raw.from_pairs(rows, codes, [column.name for column in columns], height)


def _amounts(cells: pl.Series, plan: BasketPlan) -> pl.Series:
    """Null for a missing value, and below zero for one that means nothing."""
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.Float32)
    if cells.dtype.is_numeric() and not plan.missing:
        return cells.cast(pl.Float64).fill_nan(None)
    text = cells if cells.dtype == pl.String else as_text(cells)
    values = text.unique().drop_nulls()
    words = present(values, plan.missing).str.to_lowercase().replace(_AMOUNTS).fill_null("0")
    # Only the sign matters, so either decimal mark will do.
    meant = parse(words, ".").fill_null(parse(words, ",")).fill_nan(None).fill_null(-1)
    return meant.gather(text.cast(pl.Enum(values)).to_physical())


def _occurrences(columns: list[pl.Series], plan: BasketPlan) -> tuple[Array, Array, list[str]]:
    rows, codes = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    items: list[str] = []
    for column in columns:
        cells = as_text(column).str.split(",") if plan.split else column
        places = np.arange(len(cells))
        if cells.dtype in (pl.List, pl.Array):
            cells = cells.arr.to_list() if cells.dtype == pl.Array else cells
            places = np.repeat(places, cells.list.len().fill_null(0).to_numpy())
            cells = cells.explode(empty_as_null=False, keep_nulls=False)
        text = as_text(cells)
        given = text.is_not_null()
        if plan.layout == "table":
            given &= ~text.is_in([*NO_NAME, *plan.missing]).fill_null(True)
        numbers, values = numbered(text.filter(given))
        rows.append(places[given.to_numpy()])
        codes.append(numbers + len(items))
        items += (
            [f"{column.name}={value}" for value in values] if plan.layout == "table" else values
        )
    return np.concatenate(rows), np.concatenate(codes), items
