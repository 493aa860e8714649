"""Rows, gaps and levels under noise, made whole, never negative, and adding up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushmine.data import Array, Floats, Ints
from hushmine.jobs.columns.levels import unknown_categories
from hushmine.jobs.describe.cells import Cells
from hushmine.jobs.describe.result import Counts, Estimate
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

Z95 = 1.96
_CLEAR = 2.0
# Gaps, rare levels and rows left out are often none at all, so they must stand well clear.
_WELL_CLEAR = 3.0

COUNTS = Opening(
    "group counts",
    "In each group: for each column the numbers of values and of gaps, and for a category the "
    "count of each level. Also the rows that the selection left out.",
    sensitivity=math.sqrt,  # The question is the number of columns. A row adds 1 in each.
)


class _Lines(NamedTuple):
    """The measured counts of all rows, and then of each group, with what follows from them."""

    counts: Floats
    rows: Floats
    shown_rows: Floats
    is_shown: Array
    noises: Floats
    rows_noises: Floats
    is_whole: bool
    """Whether all rows seem to be in the groups that are shown."""


def own_counts(cells: Cells, left_out: Ints) -> Ints:
    """For each group and column: its values, or each of its levels, and then its gaps."""
    return np.concatenate([np.column_stack(_columns(cells)).ravel(), left_out])


def pooled_counts(
    joint: Joint, job: DescribeJob, cells: Cells, left_out: Ints, cost: float
) -> Counts:
    min_cell = job.min_cell
    widths = [column.shape[1] for column in _columns(cells)]
    flat, noise = joint.measure(COUNTS, len(widths), own_counts(cells, left_out), cost=cost)
    measured, left = np.split(flat, [len(flat) - len(left_out)])
    lines = measured.reshape(len(cells.rows), -1)[: cells.groups if job.clusters else None]
    lines, rows, shown_rows, is_shown, noises, rows_noises, is_whole = _with_all_rows(
        lines, widths, noise, min_cell
    )
    columns = np.split(lines, np.cumsum(widths)[:-1], axis=1)

    def estimate(shown: Floats, unbiased: Floats, deviations: Floats) -> Estimate:
        """Whatever was done to a count to make it fit is added to its margin."""
        margins = np.ceil(10 * (np.abs(shown - unbiased).T + Z95 * deviations).T) / 10
        values = np.where(is_shown, shown.T, np.nan).T
        return Estimate(values[: cells.groups + 1], margins[: cells.groups + 1])

    unbiased = [one + ((rows - _total(one)) / one.shape[1])[:, None] for one in columns]
    with_other = unknown_categories(job.selection, job.categories)
    fitted = [
        _fitted(one, shown_rows, min_cell, noises, doubted=1 + (name in with_other))
        for name, one in zip([*job.numbers, *job.categories], unbiased, strict=True)
    ]
    for shown, one in zip(fitted, unbiased, strict=True):
        if is_whole and np.abs(shown[1:].sum(axis=0) - one[0]).max() <= _CLEAR * noises[0]:
            shown[0] = shown[1:].sum(axis=0)
    gaps, unbiased_gaps = (np.column_stack([one[:, -1] for one in it]) for it in (fitted, unbiased))
    # Rows less gaps: with one level it is as exact as any cell, and with many it is under this.
    present_noise = np.sqrt(noises**2 + rows_noises**2 * (max(widths) > 2))
    first_category = len(widths) - len(cells.levels)
    clear = left >= max(min_cell, _WELL_CLEAR * noise)
    return Counts(
        estimate(shown_rows, rows, rows_noises),
        estimate(shown_rows[:, None] - gaps, rows[:, None] - unbiased_gaps, present_noise),
        estimate(gaps, unbiased_gaps, noises),
        [
            estimate(shown[:, :-1], one[:, :-1], noises)
            for shown, one in zip(fitted[first_category:], unbiased[first_category:], strict=True)
        ],
        Estimate(np.where(clear, np.rint(left), 0), np.full(len(left), Z95 * noise)),
    )


def _with_all_rows(lines: Floats, widths: Sequence[int], noise: float, min_cell: int) -> _Lines:
    # Each column counts the rows anew, the more exactly the fewer cells it has.
    weights = np.repeat(1 / np.array(widths), widths) / math.fsum(1 / width for width in widths)
    rows, rows_noise = _total(lines * weights), noise * math.sqrt(math.fsum(weights * weights))
    is_shown = rows >= max(min_cell, 3 * rows_noise)

    # A line for all rows goes first. Lines that look empty would add only their noise to it.
    is_added = (rows > _CLEAR * rows_noise) | (rows == rows.max())
    unseen = max(math.fsum(rows[~is_added]), 0)
    lines = np.vstack([_total(lines[is_added].T), lines])
    rows = np.r_[math.fsum(rows[is_added]), rows]
    factors = np.sqrt(np.r_[np.count_nonzero(is_added), np.ones(len(is_added))])
    slack = np.r_[unseen / Z95, np.zeros(len(is_added))]
    noises, rows_noises = noise * factors + slack, rows_noise * factors + slack
    shown_rows = np.rint(rows) * np.r_[True, is_shown]
    is_whole = np.array_equal(is_shown, is_added)
    if is_whole:
        shown_rows[0] = shown_rows[1:].sum()
    is_shown = np.r_[True, is_shown]
    return _Lines(lines, rows, shown_rows, is_shown, noises, rows_noises, is_whole)


def _columns(cells: Cells) -> list[Ints]:
    numbers = cells.present.shape[1] - len(cells.levels)
    values = [*(cells.present[:, at : at + 1] for at in range(numbers)), *cells.levels]
    return [np.column_stack([one, cells.rows - one.sum(axis=1)]) for one in values]


def _total(values: Floats) -> Floats:
    """Along each line, one after another, since `sum` may round otherwise on another machine."""
    return np.cumsum(values, axis=1)[:, -1]


def _fitted(counts: Floats, rows: Floats, min_cell: int, noises: Floats, doubted: int) -> Floats:
    """Whole counts that add up to `rows`, each of them zero or at least `min_cell`.

    The last `doubted` of each line are its gaps, and any "other".
    """
    fitted = np.zeros(counts.shape)
    for line, measured, total, noise in zip(fitted, counts, rows, noises, strict=True):
        bars = np.repeat([noise, _WELL_CLEAR * noise], [len(measured) - doubted, doubted])
        is_kept = measured >= np.maximum(bars, min_cell)
        is_kept[measured.argmax()] = True
        kept = np.flatnonzero(is_kept)
        while total > 0:
            shares = measured[kept] + (total - math.fsum(measured[kept])) / len(kept)
            if shares.min() >= min_cell or len(kept) == 1:
                line[kept] = np.floor(shares)
                short = int(total - line.sum())
                line[kept[np.argsort(line[kept] - shares, kind="stable")[:short]]] += 1
                break
            kept = np.delete(kept, shares.argmin())
    return fitted
