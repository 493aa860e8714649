"""One column of a chunk as numbers, as levels, or as hashes."""

import numpy as np
import polars as pl

from hushmine.data import NO_KEY, Ints
from hushmine.sources.cells import NO_NAME, NO_NUMBER, as_names, as_text, quoted, split_cells
from hushmine.sources.chunks import RowError
from hushmine.sources.numbers import coded_marks, has_mark, parse, present
from hushmine.sources.tables.plan import TablePlan, Unsettled
from hushmine.text import value_name

_TRUTH = {"true": "1", "false": "0"}
_GAPS_AMONG_NAMES = [*NO_NAME, "."]


def numbers_of(column: pl.Series, plan: TablePlan) -> pl.Series:
    """Floats, with null or NaN for a gap."""
    marks = plan.marks[column.name]
    if column.dtype == pl.Float64 and not marks:
        return column
    text, typed = split_cells(column)
    if typed.dtype.is_numeric() or typed.dtype in (pl.Boolean, pl.Null):
        numbers = typed.cast(pl.Float64)
        if len(text):
            written = _from_text(text, plan)
            numbers = numbers.fill_null(written) if len(numbers) else written
    else:
        numbers = _from_text(as_text(column), plan)
    if marks:
        numbers = numbers.set(
            numbers.is_in(coded_marks(marks, plan.decimal)).fill_null(False), None
        )
    return numbers


def _from_text(column: pl.Series, plan: TablePlan) -> pl.Series:
    if plan.decimal != "." or plan.types[column.name] != "number":
        return _from_any_text(column, plan)
    # Usually only a few cells are anything but plain numbers.
    numbers = column.cast(pl.Float64, strict=False)
    is_odd = numbers.is_null() | (numbers.is_infinite() & bool(plan.marks[column.name]))
    places = (is_odd & column.is_not_null()).arg_true()
    try:
        return numbers.scatter(places, _from_any_text(column.gather(places), plan))
    except RowError as fault:
        raise RowError(str(fault), places[fault.row]) from None


def _from_any_text(column: pl.Series, plan: TablePlan) -> pl.Series:
    kind = plan.types[column.name]
    text = present(column, plan.marks[column.name])
    if kind == "boolean":
        numbers = as_names(text).str.to_lowercase().replace(_TRUTH).cast(pl.Float64, strict=False)
        wrong = text.is_not_null() & ~numbers.is_in([0.0, 1.0]).fill_null(False)
    else:
        if plan.decimal is None and (has_mark(text) & text.str.contains("[0-9]")).any():
            raise Unsettled("")
        numbers = parse(text, plan.decimal or ".")
        odd_scale = (text.str.ends_with("%") != (kind == "percent")) & (numbers != 0)
        wrong = text.is_not_null() & (numbers.is_null() | odd_scale)
    if wrong.any():
        row = wrong.arg_true()[0]
        raise RowError(_complaint(column.name, text[row], numbers[row] is not None, plan), row)
    return numbers


def _complaint(name: str, value: str, is_number: bool, plan: TablePlan) -> str:
    start = f"column {name!r} holds {quoted(value)}"
    if plan.types[name] == "boolean":
        return f"{start}, which is neither true nor false. Mend it, or name it with --na."
    if is_number:
        return f"{start}, but only some of its numbers have a % sign. Write them all alike."
    if parse(pl.Series([value]), "." if plan.decimal == "," else ",").count():
        return (
            f"{start}, but the decimal mark is taken to be {plan.decimal or '.'!r}. "
            "Write all numbers alike, or name the mark with --decimal."
        )
    return (
        f"{start}, which is not a number. Mend it, name it with --na if it means a missing value, "
        "or leave the column out with --exclude. "
        f"If it holds categories, use --type '{name}=category'."
    )


def levels_of(column: pl.Series, plan: TablePlan) -> tuple[pl.Series, list[str]]:
    """Each cell's place in a list of levels, as a float; and that list."""
    is_declared = column.dtype in (pl.Categorical, pl.Enum)
    cells = column if column.dtype == pl.String else as_text(column)
    written = cells.drop_nulls().unique()
    spelled = written.str.strip_chars("\0")  # Some exports fill their fields with these.
    if plan.decimal == ",":
        spelled = spelled.str.replace(r"^(\s*-?[0-9]+),([0-9]+\s*)$", "${1}.${2}")
    marks = set(as_names(pl.Series(plan.marks[column.name], dtype=pl.String)).str.to_lowercase())
    gaps = () if is_declared else _GAPS_AMONG_NAMES
    places: dict[str, int] = {}
    codes = [
        None
        if name is None or name in gaps or name.lower() in marks
        else places.setdefault(name, len(places))
        for name in as_names(spelled)
    ]
    positions = cells.cast(pl.Enum(written)).to_physical()
    return pl.Series(column.name, codes, pl.Float64).gather(positions), list(places)


def keys_of(column: pl.Series, marks: tuple[str, ...] = ()) -> Ints:
    """A hash of each value, whatever its letter case and however it was stored."""
    names = as_names(column).str.to_lowercase()
    gaps = names.is_in([*NO_NUMBER, *(value_name(mark).lower() for mark in marks)])
    hashes = names.hash(seed=0).to_numpy().view(np.int64)
    return np.where(gaps.fill_null(True).to_numpy(), NO_KEY, hashes)
