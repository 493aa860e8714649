"""Rows that are no data: totals, averages, and a header that comes again."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hushmine.data import Array, Floats
from hushmine.sources.cells import as_text, split_cells
from hushmine.sources.numbers import Mark, numbers_in
from hushmine.sources.options import ColumnType

Label = tuple[str, str]
"""A column, and a text in it."""

_SUMS = "total|totals|totaal|totale|sum|summe|gesamt|gesamtsumme|gesamtergebnis|subtotal|sub-total"
_MEANS = "average|averages|avg|mean|means|mittelwert|durchschnitt|moyenne|media|promedio"
_OTHERS = "median|min|max|minimum|maximum|sd|std|stdev|std dev|standard deviation|count"
_FIGURES: dict[str, Callable[..., Any]] = {
    "median": np.nanmedian,
    rf"\b(?:{_MEANS})\b": np.nanmean,
    r"^min": np.nanmin,
    r"^max": np.nanmax,
    r"^(?:sd|std|standard)": partial(np.nanstd, ddof=1),
    r"^count": lambda rows, axis: (~np.isnan(rows)).sum(axis),
    "": np.nansum,
}
_ENDING = r"[.:]?(?: *\(.*\))?:?\s*$"
_WORDS = rf"(?:.* )?(?:{_SUMS}|{_MEANS})|{_OTHERS}|all|overall|(?:total|mean|average) .*"
_LABEL = rf"(?i)^\s*(?:{_WORDS}){_ENDING}"
_PLAIN_SUM = rf"(?i)^\s*(?:grand )?(?:{_SUMS}){_ENDING}"
_PLAIN = rf"(?i)^\s*(?:grand |overall )?(?:{_SUMS}|{_MEANS}){_ENDING}"
_WITHOUT_WORDS = ("number", "percent", "empty", "id", "date")
_LONG_ENOUGH = 1000


def is_summary_label(text: pl.Series) -> pl.Series:
    return text.str.contains(_LABEL).fill_null(False)


def is_plain(label: str) -> bool:
    """Whether it is the bare word. Max may be a name, and Total Care a product."""
    return bool(re.match(_PLAIN, label))


@dataclass
class Found:
    headers: int = 0
    summaries: Counter[Label] = field(default_factory=Counter)
    """Rows left out as totals or averages, by label."""
    lookalikes: Counter[Label] = field(default_factory=Counter)
    """Rows that have such a label, and are kept."""

    def add(self, later: "Found") -> None:
        self.headers += later.headers
        self.summaries.update(later.summaries)
        self.lookalikes.update(later.lookalikes)


def rows_without_data(
    frame: pl.DataFrame,
    types: Mapping[str, ColumnType],
    decimal: Mark,
    labels: Collection[Label] | None,
) -> tuple[Array, Found]:
    """Which rows are headers, totals or averages. Without `labels`, their figures tell."""
    types = {name: types[name] for name in frame.columns if name in types}
    numeric = [name for name, kind in types.items() if kind in ("number", "percent")]
    others = repeated_headers(frame, numeric)
    found = Found(int(others.sum()))
    labelled = [one for one in candidates(frame) if not others[one.rows].all()]
    if labelled and labels is None:
        numbers = np.empty((frame.height, len(numeric)))
        for place, name in enumerate(numeric):
            numbers[:, place] = numbers_in(frame[name], decimal).to_numpy()
        names = [name for name in types if name not in numeric]
        filled = {name: as_text(frame[name]).is_not_null().to_numpy() for name in names}
        labels = confirmed(labelled, numbers, filled)
    for label, rows in labelled:
        is_misplaced = types.get(label[0]) in _WITHOUT_WORDS and is_plain(label[1])
        if is_misplaced or label in (labels or ()):
            found.summaries[label] += int((~others[rows]).sum())
            others[rows] = True
        else:
            found.lookalikes[label] += len(rows)
    return others, found


class Candidate(NamedTuple):
    label: Label
    rows: Array


def candidates(frame: pl.DataFrame) -> list[Candidate]:
    """Every cell that says Total, Average or the like, in whatever column."""
    found = []
    for column in frame:
        if column.dtype.is_numeric():
            continue
        text, _ = split_cells(column)
        is_repetitive = text.head(_LONG_ENOUGH).n_unique() < _LONG_ENOUGH // 10
        if is_repetitive and not is_summary_label(text.unique()).any():
            continue
        if len(places := is_summary_label(text).arg_true()):
            cells = pl.DataFrame({"label": as_text(text.gather(places)), "row": places})
            for label, rows in cells.group_by("label", maintain_order=True).agg("row").iter_rows():
                found.append(Candidate((column.name, label), np.array(rows)))
    return found


def repeated_headers(frame: pl.DataFrame, numeric: Collection[str]) -> Array:
    """The rows where every column of numbers holds its own name, as in files joined end to end."""
    repeated = np.full(frame.height, bool(numeric))
    for name in numeric:
        text, _ = split_cells(frame[name])
        if not text.count() or not repeated.any():
            return np.zeros(frame.height, np.bool_)
        repeated &= (text.str.strip_chars() == name).fill_null(False).to_numpy()
    return repeated


def confirmed(found: list[Candidate], numbers: Floats, others: Mapping[str, Array]) -> set[Label]:
    """The labels whose every row sums up the rows above it.

    The word alone proves nothing: a knee replacement may be total, and a rating average.
    `others` says, for each column of names or ids, which of its cells are filled.
    """
    is_data = np.asarray(~np.isnan(numbers).all(axis=1) | (numbers.shape[1] == 0))
    for candidate in found:
        is_data[candidate.rows] = False
    data_rows = np.flatnonzero(is_data)
    if len(data_rows) < 2:
        return set()

    def sums_up(label: Label, row: int, is_only: bool) -> bool:
        above = data_rows[: np.searchsorted(data_rows, row)]
        if not len(above):
            return False
        if is_only and len(above) == len(data_rows):
            if len(above) >= _LONG_ENOUGH and is_plain(label[1]):
                return True
            if re.match(_PLAIN_SUM, label[1]) and _is_largest(numbers[row], numbers[above]):
                return True
        beside = [
            filled for name, filled in others.items() if name != label[0] and filled[above].all()
        ]
        is_heading = label[1][0].isupper() and is_plain(label[1]) and len(above) > 1
        if is_heading and beside and not any(filled[row] for filled in beside):
            return True
        breaks = np.flatnonzero(np.diff(above) > 1)
        section = above[breaks[-1] + 1 :] if len(breaks) else above
        return any(
            _is_figure_of(label[1], numbers[row], numbers[rows]) for rows in (above, section)
        )

    return {
        label for label, rows in found if all(sums_up(label, row, len(rows) == 1) for row in rows)
    }


def _is_largest(row: Floats, above: Floats) -> bool:
    """As a total is, even if it is out of date, or began in an earlier chunk."""
    return bool(np.isnan(row).all() or (row > np.fmax.reduce(above)).any())


def _is_figure_of(label: str, row: Floats, above: Floats) -> bool:
    """Whether most of the row's numbers are that statistic of the rows above, perhaps rounded."""
    given = ~np.isnan(row) & ((~np.isnan(above)).sum(axis=0) > 1)
    if not given.any():
        return False
    row, above = row[given], above[:, given]
    decimals = np.array([len(f"{value:.9f}".rstrip("0").partition(".")[2]) for value in row])
    slack = 0.5001 * 10.0**-decimals
    figure = next(figure for words, figure in _FIGURES.items() if re.search(words, label, re.I))
    with np.errstate(all="ignore"):
        return bool(2 * (np.abs(figure(above, axis=0) - row) <= slack).sum() > len(row))
