"""Cells as text, and the marks for a missing value."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from hushmine.data import Array
from hushmine.errors import InputError
from hushmine.text import value_name

Grid = list[list[str]]
"""Rows of trimmed text, where an empty cell is ''."""

# Among numbers, in any letter case.
NO_NUMBER = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "none", "?", "\\n", "."]
)
# Among names, only as programs write them: Na is sodium, and None may be an answer.
NO_NAME = frozenset(["", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?", "\\N"])

# A column that holds typed numbers beside text: every cell as text, and the numbers as they are.
MIXED = pl.Struct({"cell as text": pl.String, "cell as number": pl.Float64})

_NO_VALUES = pl.Series(dtype=pl.Null)
_NO_TEXT = pl.Series(dtype=pl.String)
_EXACT_INTEGERS = 2**53
_SHOWN_CHARACTERS = 60


def cell_text(value: Any) -> str:
    """A Python value as text. 3.0 is '3', since a gap turns a column of integers into floats."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | Decimal):
        if math.isnan(value):
            return ""
        if abs(_float(value)) < _EXACT_INTEGERS and value == int(value):
            return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def as_text(column: pl.Series) -> pl.Series:
    """A column as trimmed text, written as `cell_text` writes it. An empty cell is null."""
    column = unmixed(column)
    if column.dtype.is_float() or column.dtype.is_decimal():
        column = column.cast(pl.String).str.replace(r"\.0+$", "").replace("NaN", None)
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        column = pl.Series(column.name, list(map(cell_text, column.to_list())), pl.String)
    text = column.cast(pl.String).str.strip_chars()
    empty = text == ""
    return text.set(empty.fill_null(False), None) if empty.any() else text


def as_names(column: pl.Series) -> pl.Series:
    """A column as items or levels: `value_name` of each cell, and null for an empty one."""
    text = as_text(column)
    if column.dtype.is_float():
        odd = text.filter(text.str.contains("[.e]|^-0$")).unique()
        names = [value_name(float(value)) for value in odd]
    else:
        odd = text.filter(text.str.contains(r"^-?[0-9]*\.[0-9]+$")).unique()
        names = list(map(value_name, odd))
    return text.replace(odd, pl.Series(names)) if names else text


def mixed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    columns = dict(zip(MIXED.to_schema(), (text, numbers.cast(pl.Float64)), strict=True))
    return pl.DataFrame(columns).to_struct(text.name)


def is_mixed(column: pl.Series) -> bool:
    return isinstance(kind := column.dtype, pl.Struct) and kind == MIXED


def unmixed(column: pl.Series) -> pl.Series:
    return column.struct[0].alias(column.name) if is_mixed(column) else column


def split_cells(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells held as text, and the typed ones. Each is as long as the column, or empty."""
    if is_mixed(column):
        numbers = column.struct[1].alias(column.name)
        return unmixed(column).set(numbers.is_not_null(), None), numbers
    if column.dtype == pl.String:
        return column, _NO_VALUES.alias(column.name)
    return _NO_TEXT.alias(column.name), column


def as_grid(rows: pl.DataFrame) -> Grid:
    columns = (as_text(column).fill_null("").to_list() for column in rows)
    return list(map(list, zip(*columns, strict=True)))


def unmixed_frame(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(list(map(unmixed, rows))) if any(map(is_mixed, rows)) else rows


def blank_rows(frame: pl.DataFrame) -> Array:
    blank = np.ones(frame.height, np.bool_)
    for column in frame:
        places = np.flatnonzero(blank)
        if not len(places):
            break
        cells = unmixed(column if len(places) == len(column) else column.gather(places))
        blank[places] = (as_text(cells) if cells.dtype == pl.String else cells).is_null().to_numpy()
    return blank


def column_of(values: Sequence[Any]) -> pl.Series:
    """Python values as one column: typed if they all fit one type, else mixed, or text."""
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds == {bool}:
            return pl.Series(values, dtype=pl.Boolean)
        if kinds == {int}:
            return pl.Series(values, dtype=pl.Int64)
        if kinds == {float}:
            return pl.Series(values, dtype=pl.Float64)
        if kinds <= {str}:
            return pl.Series(values, dtype=pl.String)
    except (TypeError, OverflowError):
        pass  # An integer beyond 64 bits keeps its digits as text.
    except UnicodeError:
        raise InputError("The data holds text that is not valid Unicode.") from None
    if kinds and all(
        kind.__name__ in ("list", "tuple", "set", "frozenset", "ndarray") for kind in kinds
    ):
        lists = [None if held is None else list(map(cell_text, held)) for held in values]
        return pl.Series(lists, dtype=pl.List(pl.String))
    numeric = {kind for kind in kinds - {bool} if issubclass(kind, Real | Decimal)}
    numbers = pl.Series(
        [_float(value) if type(value) in numeric else None for value in values], dtype=pl.Float64
    ).fill_nan(None)
    if kinds == numeric and not (numbers.abs() >= _EXACT_INTEGERS).any():
        return numbers
    text = column_of([cell_text(value) or None for value in values])
    return mixed(text, numbers) if numbers.count() else text


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf


def quoted(text: str) -> str:
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")
