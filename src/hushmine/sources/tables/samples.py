"""Some values of each column, from which a table is planned."""

from typing import NamedTuple

import polars as pl

from hushmine.data import BOOLEAN_LEVELS
from hushmine.sources.cells import split_cells
from hushmine.sources.numbers import has_mark, having, present
from hushmine.sources.source import SAMPLE_ROWS, Source, stacked
from hushmine.sources.tables.summaries import is_summary_label

PADDED = "^0[0-9]+$"
_NOTHING = pl.Series(dtype=pl.Null)
_TELLING_VALUES = 200


class Sample(NamedTuple):
    """Values of one column, without its gaps."""

    text: pl.Series
    """What the source holds as text, trimmed."""
    typed: pl.Series
    """What it holds as numbers, dates, truth values or declared levels."""
    is_plain: bool = False
    """Whether the text is known to be nothing but plain numbers, which spares a closer look."""

    @property
    def values(self) -> pl.Series:
        """Whichever of the two is the larger."""
        return max(self.text, self.typed, key=len)

    @property
    def size(self) -> int:
        return len(self.text) + len(self.typed)


def first_samples(source: Source) -> dict[str, Sample]:
    rows = source.sample(typed=True)
    plain = _plain_numbers(rows) if not (source.options.na or source.options.na_in) else set()
    return {
        column.name: Sample(
            column.drop_nulls() if column.has_nulls() else column, _NOTHING, is_plain=True
        )
        if column.name in plain
        else _sample(column, source)
        for column in rows
    }


def _plain_numbers(rows: pl.DataFrame) -> set[str]:
    """One search of all columns, since a wide table would take thousands."""
    texts = [column for column in rows if column.dtype == pl.String]
    if not texts:
        return set()
    cells = pl.concat(texts, rechunk=True)
    is_odd = ~cells.cast(pl.Float64, strict=False).is_finite().fill_null(
        False
    ) | cells.str.contains(PADDED)
    odd = (is_odd & cells.is_not_null()).fill_null(False).to_numpy().reshape(len(texts), -1)
    return {text.name for text, cells in zip(texts, odd, strict=True) if not cells.any()}


def samples_throughout(source: Source) -> dict[str, Sample]:
    """From a pass over all rows: each column's values at even steps, and rare ones that tell.

    Those have a decimal mark, or are neither true nor false where the others are.
    """
    spreads = {name: (_Spread(), _Spread()) for name in source.names}
    for _, rows in source.frames(source.chunks(), typed=True):
        for name, (text, typed) in spreads.items():
            sample = _sample(rows[name], source)
            text.add(sample.text)
            typed.add(sample.typed)
    return {name: Sample(text.values(), typed.values()) for name, (text, typed) in spreads.items()}


def _sample(column: pl.Series, source: Source) -> Sample:
    text, typed = split_cells(column)
    marks = source.options.marks(column.name)
    if len(text):
        text = present(text, marks)
        labels = is_summary_label(text) | (text == column.name)
        if 2 * labels.sum() < text.count():
            text = text.filter(~labels)
    return Sample(
        text.drop_nulls(), (typed.drop_nans() if typed.dtype.is_float() else typed).drop_nulls()
    )


def padded_columns(names: list[str], samples: dict[str, Sample]) -> list[pl.Series]:
    return having(PADDED, [samples[name].text for name in names if not samples[name].is_plain])


class _Spread:
    def __init__(self) -> None:
        self._kept: list[pl.Series] = []
        self._telling: list[str] = []
        self._step, self._seen = 1, 0

    def add(self, values: pl.Series) -> None:
        while (self._seen + len(values)) // self._step > 2 * SAMPLE_ROWS:
            self._kept = [kept.gather_every(2) for kept in self._kept]
            self._step *= 2
        taken = values.gather_every(self._step, -self._seen % self._step)
        if values.dtype == pl.String:
            # Copied, since a few strings would keep all of their chunk's text in memory.
            taken = pl.Series(values.name, taken.to_list(), pl.String)
            room = _TELLING_VALUES - len(self._telling)
            is_telling = has_mark(values)
            if len(values) and values[0].lower() in BOOLEAN_LEVELS:
                is_telling = ~values.str.to_lowercase().is_in(BOOLEAN_LEVELS)
            self._telling += values.filter(is_telling).head(room).to_list()
        self._kept = [stacked([*self._kept, taken])]
        self._seen += len(values)

    def values(self) -> pl.Series:
        (kept,) = self._kept
        if self._step == 1 or not self._telling:
            return kept
        return stacked([kept, pl.Series(kept.name, self._telling)])
