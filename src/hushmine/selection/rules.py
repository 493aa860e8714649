"""A selection as tests on one member's numbers. Each rule looks at one row at a time."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushmine.data import Array, Floats, Table
from hushmine.selection.settings import Selection
from hushmine.selection.terms import ORDERINGS, Condition, Operator
from hushmine.selection.values import level_key, number_in, stored_number

Flags = NDArray[np.bool_]

_ORDERINGS = dict(zip(ORDERINGS, (operator.lt, operator.le, operator.gt, operator.ge), strict=True))


@dataclass(frozen=True)
class Column:
    """One column of the source, with a gap for each value that the selection calls invalid."""

    place: int
    names: tuple[str, ...] | None
    """If the source holds text here, the names that its numbers stand for."""
    low: float = -math.inf
    high: float = math.inf
    allowed: Floats | None = None

    @property
    def is_checked(self) -> bool:
        return self.allowed is not None or math.isfinite(self.low)

    def read(self, rows: Floats) -> Floats:
        values = rows[:, self.place]
        if not self.is_checked:
            return values
        valid = (values >= self.low) & (values <= self.high)
        if self.allowed is not None:
            valid &= np.isin(values, self.allowed)
        return np.where(valid, values, np.nan)


@dataclass(frozen=True)
class RowTest:
    column: Column
    operator: Operator
    numbers: Floats

    def passes(self, rows: Floats) -> Flags:
        values = self.column.read(rows)
        passed: Flags
        if self.operator in _ORDERINGS:
            passed = _ORDERINGS[self.operator](values, self.numbers[0])
        elif self.operator in ("=", "in"):
            passed = np.isin(values, self.numbers)
        elif self.operator == "is missing":
            passed = np.isnan(values)
        else:
            passed = ~np.isnan(values) & ~np.isin(values, self.numbers)
        return passed


@dataclass(frozen=True)
class Output:
    """One of the job's columns, before any numbering of its levels."""

    column: Column
    is_logged: bool = False
    cuts: Floats | None = None

    @property
    def is_changed(self) -> bool:
        return self.column.is_checked or self.is_logged or self.cuts is not None

    def gaps(self, rows: Floats) -> Flags:
        values = self.column.read(rows)
        return ~(values >= 0) if self.is_logged else np.isnan(values)

    def read(self, rows: Floats) -> Floats:
        values = self.column.read(rows)
        if self.is_logged:
            return np.log1p(np.where(values >= 0, values, np.nan))
        if self.cuts is not None:
            return np.where(np.isnan(values), np.nan, np.searchsorted(self.cuts, values, "right"))
        return values


def text_levels(table: Table, column: str) -> tuple[str, ...] | None:
    """None for a column that can be read as numbers, as one of true and false can."""
    return None if column in table.booleans else table.levels.get(column)


def column_of(table: Table, selection: Selection, place: int) -> Column:
    name = table.columns[place]
    names = text_levels(table, name)
    valid, given = selection.range_of(name), selection.given_levels(name)
    allowed = None if given is None else numbers_for(given, names)
    if valid is None:
        return Column(place, names, allowed=allowed)
    if names is None:
        return Column(place, names, valid.low, valid.high, allowed)
    as_numbers = np.array([number_in(level) for level in names])
    in_range = _codes((as_numbers >= valid.low) & (as_numbers <= valid.high))
    both = in_range if allowed is None else np.intersect1d(allowed, in_range)
    return Column(place, names, allowed=both)


def output_of(table: Table, selection: Selection, place: int) -> Output:
    name = table.columns[place]
    band = selection.band_of(name)
    cuts = None if band is None else np.array(band.cuts, np.float64)
    return Output(column_of(table, selection, place), selection.is_logged(name), cuts)


def row_test(column: Column, condition: Condition) -> RowTest:
    if condition.operator not in _ORDERINGS:
        return RowTest(column, condition.operator, numbers_for(condition.values, column.names))
    limit = number_in(condition.values[0])
    if column.names is None:
        return RowTest(column, condition.operator, np.array([limit]))
    as_numbers = np.array([number_in(level) for level in column.names])
    return RowTest(column, "in", _codes(_ORDERINGS[condition.operator](as_numbers, limit)))


def numbers_for(values: Sequence[str], names: tuple[str, ...] | None) -> Floats:
    """What stands for these values in a column of numbers, or in one with these level names."""
    if names is None:
        numbers = np.array([stored_number(value) for value in values], np.float64)
        return numbers[~np.isnan(numbers)]
    wanted = set(map(level_key, values))
    return _codes(np.array([level_key(name) in wanted for name in names], np.bool_))


def _codes(chosen: Array) -> Floats:
    return np.flatnonzero(chosen).astype(np.float64)
