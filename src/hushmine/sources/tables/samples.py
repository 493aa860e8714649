"""Some values of each column, from which a table is planned."""

from typing import NamedTuple

import polars as pl

from hushmine.sources.cells import split_cells
from hushmine.sources.numbers import has_mark, present
from hushmine.sources.source import SAMPLE_ROWS, Source, stacked
from hushmine.sources.tables.summaries import is_summary_label

_MARKED_VALUES = 200


class Sample(NamedTuple):
    """Values of one column, without its gaps."""

    text: pl.Series
    """What the source holds as text, trimmed."""
    typed: pl.Series
    """What it holds as numbers, dates, truth values or declared levels."""

    @property
    def size(self) -> int:
        return len(self.text) + len(self.typed)


def first_samples(source: Source) -> dict[str, Sample]:
    return {column.name: _sample(column, source) for column in source.sample(typed=True)}


def samples_throughout(source: Source) -> dict[str, Sample]:
    """From a pass over all rows: each column's values at even steps, and some with a mark."""
    spreads = {name: (_Spread(), _Spread()) for name in source.names}
    for _, rows in source.frames(source.chunks(), typed=True):
        for name, pair in spreads.items():
            for spread, values in zip(pair, _sample(rows[name], source), strict=True):
                spread.add(values)
    return {name: Sample(text.values(), typed.values()) for name, (text, typed) in spreads.items()}


def _sample(column: pl.Series, source: Source) -> Sample:
    text, typed = split_cells(column)
    marks = source.options.marks(column.name)
    if marks or text.cast(pl.Float64, strict=False).null_count() > text.null_count():
        text = present(text, marks)
        labels = is_summary_label(text) | (text == column.name)
        if 2 * labels.sum() < text.count():
            text = text.filter(~labels)
    return Sample(
        text.drop_nulls(), (typed.drop_nans() if typed.dtype.is_float() else typed).drop_nulls()
    )


class _Spread:
    def __init__(self) -> None:
        self._kept: list[pl.Series] = []
        self._marked: list[str] = []
        self._step, self._seen = 1, 0

    def add(self, values: pl.Series) -> None:
        while (self._seen + len(values)) // self._step > 2 * SAMPLE_ROWS:
            self._kept = [kept.gather_every(2) for kept in self._kept]
            self._step *= 2
        taken = values.gather_every(self._step, -self._seen % self._step)
        if values.dtype == pl.String:
            # Copied, since a few strings would keep all of their chunk's text in memory.
            taken = pl.Series(values.name, taken.to_list(), pl.String)
            room = _MARKED_VALUES - len(self._marked)
            self._marked += values.filter(has_mark(values)).head(room).to_list()
        self._kept = [stacked([*self._kept, taken])]
        self._seen += len(values)

    def values(self) -> pl.Series:
        (kept,) = self._kept
        if self._step == 1 or not self._marked:
            return kept
        return stacked([kept, pl.Series(kept.name, self._marked)])
