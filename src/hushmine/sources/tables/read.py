"""A source as a table: rows of finite numbers, and where each stood."""

import math
from collections import Counter
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.data import Array, Floats, RowIndex, Table
from hushmine.errors import InputError
from hushmine.sources.cells import as_text, blank_rows, listed, quoted
from hushmine.sources.chunks import Chunk, RowError
from hushmine.sources.formats.delimited import DelimitedChunk
from hushmine.sources.numbers import has_mark, parse, present
from hushmine.sources.reading import Reading
from hushmine.sources.shards import spill
from hushmine.sources.shards.placement import Parsed, parse_all
from hushmine.sources.source import Source, stacked
from hushmine.sources.tables.plan import (
    TablePlan,
    Unsettled,
    contradicts,
    first_values,
    plan_table,
    values_throughout,
)
from hushmine.text import counted

_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale")
_TRUTH = {"true": "1", "false": "0"}


class _Piece(NamedTuple):
    """Still in columns, so that the rows are laid out only once."""

    numbers: pl.DataFrame
    where: RowIndex


class _Part(NamedTuple):
    rows: Floats
    where: RowIndex


class _Tally(NamedTuple):
    rows: Counter[str]
    gaps: Counter[str]
    """Missing values by column."""

    def add(self, other: "_Tally") -> None:
        self.rows.update(other.rows)
        self.gaps.update(other.gaps)


def table_from(source: Source) -> Table:
    """The plan comes from the first rows. If they prove too few, it is made again from all."""
    facts, warnings = source.reading.facts, source.reading.warnings
    before = len(facts), len(warnings)
    try:
        return _read(source, plan_table(source, first_values(source), source.reading, final=False))
    except Unsettled:
        del facts[before[0] :], warnings[before[1] :]
    return _read(source, plan_table(source, values_throughout(source), source.reading, final=True))


def _read(source: Source, plan: TablePlan) -> Table:
    if not (plan.missing or plan.percent):
        source.parse_at_once(plan.used, plan.decimal, spill.MEMORY_BYTES // 8)
    tally = _Tally(Counter(), Counter())
    parts = parse_all(source, partial(_parse, plan), tally.add, _merge)
    report_rows(source.reading, tally.rows["usable"], tally.rows["input"], tally.gaps)
    if tally.rows["blank"]:
        source.reading.facts.append(f"passed over {counted(tally.rows['blank'], 'empty row')}")
    if tally.rows["totals"]:
        source.reading.warnings.append("a last row of totals is left out")
    rows, index = parts.view(attrgetter("rows")), partial(parts.map, _index)
    return Table(source.name, plan.used, tally.rows["usable"], rows, index)


def report_rows(reading: Reading, usable: int, total: int, gaps: Counter[str]) -> None:
    where = listed([f"{count:,} in {name}" for name, count in gaps.most_common() if count])
    if not total:
        raise InputError(f"{reading.name} has no rows.")
    if not usable:
        raise InputError(
            f"{reading.name} has no usable row: each has a missing value ({where}). "
            "Leave out the emptiest columns with --exclude."
        )
    fact = counted(usable, "usable row")
    if usable < total:
        fact += f"; left out {counted(total - usable, 'row')} with missing values ({where})"
    reading.facts.append(fact)
    if 2 * usable < total:
        reading.warnings.append(
            "most rows are left out. To keep them, --exclude a column with gaps"
        )


def _parse(plan: TablePlan, chunk: Chunk) -> Parsed[_Piece, _Tally]:
    if isinstance(chunk, DelimitedChunk) and not (plan.missing or plan.percent):
        frame = chunk.typed_frame(plan.used, plan.decimal)
    else:
        frame = chunk.frame()
    if contradicts(plan, frame):
        raise Unsettled("")
    numbers, faults = [], []
    for name in plan.used:
        try:
            numbers.append(_numbers(frame.get_column(name), plan))
        except RowError as fault:
            faults.append(fault)
    if faults:
        raise min(faults, key=attrgetter("row"))
    rows = pl.DataFrame(numbers)
    usable = np.ones(rows.height, np.bool_)
    # A finite sum clears a column in one quick pass.
    if gappy := [c.name for c in numbers if c.has_nulls() or not math.isfinite(c.sum())]:
        usable = complete_rows(rows[gappy].to_numpy(), tuple(gappy))
    tally = _Tally(Counter(), Counter())
    ids = None if plan.id is None else _ids(frame, plan.id)
    if plan.has_blank_rows and (last := _row_of_totals(frame)) is not None:
        usable[last], tally.rows["totals"] = False, 1
    if not usable.all():
        kept = ~blank_rows(frame) if plan.has_blank_rows else np.ones(len(rows), np.bool_)
        tally.rows["blank"] = len(rows) - int(kept.sum())
        gaps = np.isnan(rows.filter(kept & ~usable).to_numpy()).sum(axis=0).tolist()
        tally.gaps.update(dict(zip(plan.used, gaps, strict=True)))
        rows, usable = rows.filter(usable), usable[kept]
        ids = None if ids is None else ids.filter(kept)
    tally.rows.update(usable=len(rows), input=len(usable) - tally.rows["totals"])
    size = (
        8 * rows.height * rows.width
        + len(usable)
        + (0 if ids is None else 16 * len(ids) + int(ids.estimated_size()))
    )
    return Parsed(_Piece(rows, RowIndex(usable, ids)), size, frame.height, tally)


def complete_rows(rows: Floats, names: tuple[str, ...]) -> Array:
    """Which rows have no NaN. An infinite value is an error."""
    finite = np.isfinite(rows)
    if finite.all():
        return np.ones(len(rows), np.bool_)
    if len(infinite := np.argwhere(np.isinf(rows))):
        row, column = infinite[0]
        raise RowError(
            f"column {names[column]!r} holds {rows[row, column]}, which is not a finite number. "
            "Mend it, or leave such rows out with --na.",
            int(row),
        )
    return np.asarray(finite.all(axis=1))


def _numbers(column: pl.Series, plan: TablePlan) -> pl.Series:
    if column.dtype == pl.Float64 and not plan.missing:
        return column
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        numbers = column.cast(pl.Float64)
        if not plan.missing:
            return numbers
        marks = parse(pl.Series([mark.strip() for mark in plan.missing]), ".").drop_nulls()
        return numbers.set(numbers.is_in(marks.to_list()).fill_null(False), None)
    if plan.decimal == "." and column.dtype == pl.String and not (plan.missing or plan.percent):
        # Usually only a few cells are anything but plain numbers.
        numbers = column.cast(pl.Float64, strict=False)
        places = (numbers.is_null() & column.is_not_null()).arg_true()
        try:
            return numbers.scatter(places, _from_text(column.gather(places), plan))
        except RowError as fault:
            raise RowError(str(fault), places[fault.row]) from None
    return _from_text(column, plan)


def _from_text(column: pl.Series, plan: TablePlan) -> pl.Series:
    text = present(column, plan.missing)
    if plan.decimal is None and has_mark(text).any():
        raise Unsettled("")
    numbers = parse(text, plan.decimal or ".")
    if not numbers.count() and text.str.to_lowercase().drop_nulls().is_in(list(_TRUTH)).all():
        numbers = text.str.to_lowercase().replace(_TRUTH).cast(pl.Float64)
    odd_scale = (text.str.ends_with("%") != (column.name in plan.percent)) & (numbers != 0)
    wrong = text.is_not_null() & (numbers.is_null() | odd_scale)
    if wrong.any():
        row = wrong.arg_true()[0]
        raise RowError(_complaint(column.name, text[row], numbers[row] is not None, plan), row)
    if plan.missing:
        marks = parse(pl.Series([mark.strip() for mark in plan.missing]), plan.decimal or ".")
        numbers = numbers.set(numbers.is_in(marks.drop_nulls().to_list()).fill_null(False), None)
    return numbers


def _complaint(name: str, value: str, is_number: bool, plan: TablePlan) -> str:
    start = f"column {name!r} holds {quoted(value)}"
    if is_number:
        return f"{start}, but only some of its numbers have a % sign. Write them all alike."
    if parse(pl.Series([value]), "." if plan.decimal == "," else ",").count():
        return (
            f"{start}, but the decimal mark is taken to be {plan.decimal or '.'!r}. "
            "Write all numbers alike, or name the mark with --decimal."
        )
    return (
        f"{start}, which is not a number. Mend it, name it with --na if it means a missing value, "
        "or leave the column out with --exclude."
    )


def _ids(frame: pl.DataFrame, name: str) -> pl.Series:
    return frame[name] if name in frame else pl.Series(name, dtype=pl.String).clear(frame.height)


def _index(part: _Part) -> RowIndex:
    """Ids are tidied only here, since most runs never write them."""
    usable, ids = part.where
    return RowIndex(usable, ids if ids is None or ids.dtype.is_integer() else as_text(ids))


def _row_of_totals(frame: pl.DataFrame) -> int | None:
    """The last row, if its first cell says Total and no other row's does."""
    labels = frame.to_series(0)
    if labels.dtype != pl.String or not labels.count():
        return None
    last: int = labels.is_not_null().arg_true()[-1] if labels[-1] is None else len(labels) - 1
    word = labels[last].strip().rstrip(":").lower()
    if word not in _TOTALS or (labels == labels[last]).sum() > 1:
        return None
    return last


def _merge(pieces: list[_Piece]) -> _Part:
    rows = pl.concat(piece.numbers for piece in pieces).to_numpy(order="c", writable=True)
    usable = np.concatenate([piece.where.usable for piece in pieces])
    ids = [piece.where.ids for piece in pieces if piece.where.ids is not None]
    return _Part(np.ascontiguousarray(rows), RowIndex(usable, stacked(ids) if ids else None))
