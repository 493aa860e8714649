"""One chunk as baskets, in each layout that has a basket to a row."""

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

_AMOUNTS = {word: str(1 - place) for pair in FLAG_WORDS for place, word in enumerate(pair)}


def baskets_in(plan: BasketPlan, chunk: Chunk) -> tuple[RawBaskets, int]:
    """The baskets, and the number of rows that they came from."""
    if isinstance(chunk, DelimitedChunk) and plan.columns is None:
        return _lines(plan, chunk.data, chunk.separator)
    frame = chunk.frame()
    names = frame.columns[plan.skip_first :] if plan.columns is None else plan.columns
    columns = [frame.get_column(name) for name in names if name in frame]
    if plan.layout == "onehot":
        holders = [_holders(column, plan) for column in columns]
        found = raw.from_holders(holders, [column.name for column in columns], frame.height)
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


def _holders(column: pl.Series, plan: BasketPlan) -> Array:
    """The rows that hold a one-hot column's item."""
    if column.dtype == pl.Boolean:
        return column.arg_true().to_numpy()
    amounts = column.cast(pl.Float64, strict=False) if _castable(column) else None
    if amounts is None or amounts.null_count() > column.null_count() or plan.missing:
        text = present(column, plan.missing)
        values = text.drop_nulls().unique()
        words = values.str.to_lowercase().replace(_AMOUNTS)
        # Only the sign matters, so either decimal mark will do.
        meant = parse(words, ".").fill_null(parse(words, ","))
        amounts = text.replace_strict(
            values, meant.fill_null(-1), default=None, return_dtype=pl.Float64
        )
    amounts = amounts.fill_nan(None)
    if len(wrong := ((amounts < 0) | amounts.is_infinite()).arg_true()):
        raise RowError(
            f"column {column.name!r} holds {quoted(as_text(column)[wrong[0]])}, which is neither "
            "true, false nor a quantity. Mend it, name it with --na, or --exclude the column.",
            wrong[0],
        )
    return (amounts > 0).arg_true().to_numpy()


def _castable(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.String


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
