"""Exact Gaussian elimination over the rationals, on sparse rows of whole numbers."""

from math import gcd

Row = dict[int, int]
"""Coefficients by column, none of them zero.

Columns from 0 up are unknowns. Negative columns are labels: they are carried along and never
eliminated, so a reduced row tells which labelled rows went into it.
"""


class Span:
    """All linear combinations of the rows added so far."""

    def __init__(self) -> None:
        self._by_last_column: dict[int, Row] = {}

    def add(self, row: Row) -> None:
        row = self.reduce(row)
        if has_unknowns(row):
            self._by_last_column[max(row)] = row

    def reduce(self, row: Row) -> Row:
        """A multiple of the row, less rows of the span. No unknown is left if it is in the span."""
        while row and (pivot := self._by_last_column.get(column := max(row))):
            row = _eliminate(column, row, pivot)
        return row


def has_unknowns(row: Row) -> bool:
    return max(row, default=-1) >= 0


def _eliminate(column: int, row: Row, pivot: Row) -> Row:
    scale, times = pivot[column], row[column]
    if scale < 0:
        scale, times = -scale, -times
    result = dict(row) if scale == 1 else {place: scale * value for place, value in row.items()}
    for place, value in pivot.items():
        if difference := result.pop(place, 0) - times * value:
            result[place] = difference
    common = gcd(*result.values())
    return {place: value // common for place, value in result.items()} if common > 1 else result
