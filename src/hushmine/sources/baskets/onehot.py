"""The one-hot layout: which columns are items, and which of their cells mean "held"."""

from itertools import groupby

import numpy as np
import polars as pl

from hushmine.sources.baskets import raw
from hushmine.sources.baskets.evidence import FLAG_WORDS, Column, Glimpse, is_key_name, wanted
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.cells import as_text, quoted
from hushmine.sources.chunks import RowError
from hushmine.sources.columns import holds_no_items
from hushmine.sources.header import filled, reach
from hushmine.sources.numbers import looks_numeric, parse, present
from hushmine.sources.options import ReadOptions
from hushmine.sources.source import Source
from hushmine.sources.tables.summaries import is_plain

_BATCH_CELLS = 2**22
_AMOUNTS = {word: str(1 - place) for pair in FLAG_WORDS for place, word in enumerate(pair)}


def is_one_hot(source: Source, seen: Glimpse) -> bool:
    columns = _less_keys_and_totals(source, seen)
    if not any(column.values for column in columns):
        return False
    if len(columns) == 1 and any(c.repeats for c in seen.columns if c not in columns):
        return False
    odd = [column for column in columns if not column.is_flags]
    if not odd:
        if all(column.is_bits for column in columns):
            return bool(seen.names) or len(columns) > 2
        is_truth = all(value.lower() in ("true", "false") for c in columns for value in c.values)
        return (is_truth and len(columns) > 2) or bool(
            seen.names and (is_truth or len(columns) > 1)
        )
    if not seen.names or len(columns) < 2:
        return False
    height = len(seen.regular)
    # A few stray cells are then reported by row, which is more use than a question.
    if all(5 * sum(not Column("", (cell,)).is_bits for cell in c.cells) <= height for c in odd):
        return all(c.is_flags or any(Column("", (v,)).is_bits for v in c.values) for c in odd)
    # Quantities: no item is in every basket, and many cells are empty.
    if not all(column.is_amounts and column.zeros for column in odd):
        return False
    rows = list(map(list, zip(*(column.cells for column in columns), strict=True)))
    blanks = sum(row.count("") for row in rows)
    is_padded = all(filled(row) == reach(row) for row in rows)
    zeros = sum(column.zeros for column in columns) - is_padded * blanks
    return 4 * zeros >= height * len(columns) and not (odd[0] is columns[0] and odd[0].is_in_runs)


def item_columns(source: Source, seen: Glimpse) -> list[Column]:
    columns = _less_keys_and_totals(source, seen)
    if source.options.columns:
        return columns
    has_flags = 2 * sum(column.is_flags for column in columns) > len(columns)

    def is_item(column: Column) -> bool:
        if column.is_flags:
            return True
        if has_flags and len(column.cells) >= 8 and column.is_amounts and column.is_distinct:
            return False
        fitting = [c for c in column.cells if c and (c.lower() in _AMOUNTS or looks_numeric(c))]
        is_measurement = has_flags and not any(Column("", (c,)).is_bits for c in fitting)
        return 2 * len(fitting) >= filled(list(column.cells)) and not (
            is_measurement and not column.zeros
        )

    return list(filter(is_item, columns))


def _less_keys_and_totals(source: Source, seen: Glimpse) -> list[Column]:
    columns = wanted(seen.columns, source)
    if source.options.columns:
        return columns
    columns = [c for c in columns if not (seen.names and holds_no_items(c.name)) or c.name == "x0"]
    odd = [column for column in columns if not column.is_flags]
    flags = [column for column in columns if column.is_flags]
    totals = [c for c in odd if c.is_numeric and (is_plain(c.name) or _adds_up(c, flags, odd))]
    odd = [column for column in odd if column not in totals]

    def is_key(column: Column) -> bool:
        if column.is_dates or is_key_name(column.name):
            return True
        if not column.is_numeric:
            return column.is_distinct and (column is seen.columns[0] or column.identifies)
        if not (column.is_distinct and column.is_serial):
            return False
        height, is_first = len(column.cells), column is seen.columns[0]
        if sum(other.is_numeric and not other.is_distinct for other in odd):
            return is_first and (height >= 10 or (column.rises and height > 2))
        return column.rises or height > 4 or min(column.numbers) > 9

    keys = [column for column in odd if is_key(column)]
    return [column for column in columns if column not in keys and column not in totals]


def _adds_up(column: Column, flags: list[Column], odd: list[Column]) -> bool:
    """Whether each of its cells counts the row's items."""
    if len(flags) < 2 or len(odd) > 4:
        return False
    rows = zip(*(flag.cells for flag in flags), strict=True)
    sums = (
        sum(_AMOUNTS.get(cell.lower(), cell[:1]) == "1" and cell != "" for cell in row)
        for row in rows
    )
    return all(
        cell.partition(".")[0] == str(held) for cell, held in zip(column.cells, sums, strict=True)
    )


def baskets_in(columns: list[pl.Series], options: ReadOptions) -> tuple[RawBaskets, list[int]]:
    """The baskets, and each column's blanks.

    Neighboring columns of one type are read as one long column, since there may be thousands.
    """
    height = len(columns[0])
    batch = 1 + _BATCH_CELLS // (1 + height)
    held, runs, first = [], [], 0

    def kind(entry: tuple[int, pl.Series]) -> tuple[int, pl.DataType, tuple[str, ...]]:
        place, column = entry
        return (
            place // batch,
            column.dtype,
            options.marks(column.name) if options.na_in else options.na,
        )

    for (_, _, marks), alike in groupby(enumerate(columns), kind):
        run = [column for _, column in alike]
        amounts = _amounts(pl.concat(run), marks)
        if len(wrong := ((amounts < 0) | amounts.is_infinite()).arg_true()):
            place, row = divmod(wrong[0], height)
            raise RowError(
                f"column {run[place].name!r} holds {quoted(as_text(run[place])[row])}, which is "
                "neither true, false nor a quantity. Mend it, name it with --na, or --exclude it.",
                row,
            )
        held.append((amounts > 0).arg_true().to_numpy().astype(np.int64) + first * height)
        runs.append(amounts)
        first += len(run)
    codes, rows = np.divmod(np.concatenate(held), max(1, height))
    found = raw.from_pairs(rows, codes, [column.name for column in columns], height)
    return found, _blanks(runs, len(columns), height)


def _blanks(runs: list[pl.Series], width: int, height: int) -> list[int]:
    """In a row that says no nowhere, a blank is its way to say so. Jobs pool these counts, so
    each row must decide for itself."""
    if not any(amounts.has_nulls() for amounts in runs):
        return [0] * width
    says_no = np.zeros(height, np.bool_)
    for amounts in runs:
        says_no |= (amounts == 0).fill_null(False).to_numpy().reshape(-1, height).any(axis=0)
    gaps = (amounts.is_null().to_numpy().reshape(-1, height) for amounts in runs)
    return [count for gap in gaps for count in np.count_nonzero(gap[:, says_no], axis=1).tolist()]


def _amounts(cells: pl.Series, marks: tuple[str, ...]) -> pl.Series:
    """Null for a missing value, and below zero for one that means nothing."""
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.Float32)
    if cells.dtype.is_numeric() and not marks:
        return cells.cast(pl.Float64).fill_nan(None)
    text = cells if cells.dtype == pl.String else as_text(cells)
    values = text.unique().drop_nulls()
    words = present(values, marks).str.to_lowercase().replace(_AMOUNTS)
    # Only the sign matters, so either decimal mark will do.
    meant = parse(words, ".").fill_null(parse(words, ",")).fill_nan(None).fill_null(-1)
    return meant.set(words.is_null(), None).gather(text.cast(pl.Enum(values)).to_physical())
