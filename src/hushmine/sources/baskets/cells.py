"""A chunk's column as items, as levels or as numbers. No value is an error here."""

import re

import numpy as np
import polars as pl

from hushmine.data import Array
from hushmine.sources.baskets import lists
from hushmine.sources.cells import NO_NAME, as_text
from hushmine.sources.numbers import Mark, parse, present
from hushmine.sources.options import ReadOptions
from hushmine.text import value_name

_GAPS = NO_NAME | {".", "n/a", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"}
_WITH_EXPONENT = re.compile(r"-?\d(?:\.\d+)?[eE][-+]\d\d?")


def numbered(text: pl.Series) -> tuple[Array, list[str]]:
    """Text without nulls, as numbers for its distinct values."""
    values = text.unique(maintain_order=True)
    return text.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int32), values.to_list()


def items_in(column: pl.Series, separator: str | None) -> tuple[Array, Array, list[str]]:
    """For each item in the column, its row and its number; and the numbers' names."""
    rows, cells = np.arange(len(column)), column
    is_split = bool(separator) and column.dtype not in (pl.List, pl.Array)
    if separator and is_split:
        cells = lists.split(as_text(column), separator)
    if cells.dtype in (pl.List, pl.Array):
        cells = cells.arr.to_list() if cells.dtype == pl.Array else cells
        rows = np.repeat(rows, cells.list.len().fill_null(0).to_numpy())
        cells = cells.explode(empty_as_null=False, keep_nulls=False)
    text = as_text(cells)
    if text.has_nulls():
        rows, text = rows[text.is_not_null().to_numpy()], text.drop_nulls()
    codes, names = numbered(text)
    return rows, codes, list(map(lists.unquoted, names)) if is_split else names


def levels_in(column: pl.Series, options: ReadOptions) -> tuple[Array, list[str]]:
    """Each cell's place in a list of levels, or -1 for a gap; and that list."""
    codes, written = numbered(as_text(column).fill_null(""))
    marks = {value_name(mark) for mark in options.marks(column.name)}
    gaps = marks | ({""} if column.dtype in (pl.Categorical, pl.Enum) else _GAPS)
    if options.decimal == ",":
        dotted = pl.Series(written, dtype=pl.String).str.replace(r"^(-?\d+),(\d+)$", "${1}.${2}")
        written = dotted.to_list()
    written = [value_name(float(n)) if _WITH_EXPONENT.fullmatch(n) else n for n in written]
    places: dict[str, int] = {}
    names = map(value_name, written)
    table = [-1 if name in gaps else places.setdefault(name, len(places)) for name in names]
    return np.array(table, np.int32)[codes], list(places)


def numbers_in(column: pl.Series, options: ReadOptions) -> pl.Series:
    """Floats, with null for a gap and for whatever is no finite number."""
    marks = options.marks(column.name)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        numbers = column.cast(pl.Float64)
    elif (
        column.dtype == pl.String and not (whole := column.cast(pl.Int64, strict=False)).has_nulls()
    ):
        numbers = whole.cast(pl.Float64)
    else:
        text = present(column, marks)
        usual: Mark = options.decimal or "."
        numbers = parse(text, usual)
        if numbers.null_count() > text.null_count():
            numbers = numbers.fill_null(parse(text, "," if usual == "." else "."))
    is_gap = ~numbers.is_finite()
    if marks:
        is_gap |= numbers.is_in(parse(pl.Series(marks), ".").drop_nulls().to_list())
    return numbers.set(is_gap.fill_null(False), None)
