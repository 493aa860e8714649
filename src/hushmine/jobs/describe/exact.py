"""The pooled table's own figures. No count under min_cell is sent in the clear."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hushmine import limits
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.columns.exact import out_of_limits
from hushmine.jobs.describe.cells import EXACT_FRACTION, Cells
from hushmine.jobs.describe.result import Counts, Estimate, Histogram, Numbers
from hushmine.jobs.describe.rounding import round_edges, roundest
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible

_QUARTILES = np.array([0.25, 0.5, 0.75])
_CUTS, _MOST_ROUNDS = 64, 8
_TOLERANCE = 1e-6  # Of the distance between the quartiles.
_BINS = 40
_SUM_BOUND = limits.MAX_ROWS * int(2 * limits.MAX_MAGNITUDE) ** 2 << EXACT_FRACTION

CELL_TESTS = Opening(
    "cell tests", "For each count below: whether it is zero, and whether it reaches min_cell."
)
COUNTS = Opening(
    "exact counts",
    "In all and in each group, where they reach min_cell: the numbers of rows, of values, of gaps, "
    "of each level, and of each bin of a histogram. Smaller ones can follow by subtraction.",
)
SUMS = Opening(
    "exact sums",
    "For each of those with min_cell values: the sums of the values and their squares.",
)
QUARTILE_TESTS = Opening(
    "quartile tests", "The values in the middle and at the quarters, each of which is some row's."
)
OPENINGS = (CELL_TESTS, COUNTS, SUMS, QUARTILE_TESTS)


def open_counts(joint: Joint, own: Ints, min_cell: int, rows: int = limits.MAX_ROWS) -> Floats:
    """The pooled counts, with NaN for those from 1 to under `min_cell`."""
    flat = own.ravel()
    is_large = is_held = np.ones(len(flat), np.bool_)
    if min_cell > 1:
        tested = np.r_[flat, flat * min_cell]
        passed = joint.at_least(tested, min_cell, bound=rows * min_cell, opening=CELL_TESTS)
        is_large, is_held = passed.reshape(2, -1)
    counts = np.where(is_held, np.nan, 0.0)
    counts[is_large] = joint.sum(flat[is_large], bound=rows, opening=COUNTS)
    return counts.reshape(own.shape)


def pooled_counts(joint: Joint, cells: Cells, left_out: Ints, min_cell: int, rows: int) -> Counts:
    missing = cells.rows[:, None] - cells.present
    pieces = [cells.rows[:, None], cells.present, missing, *cells.levels]
    by_group = np.column_stack(pieces)
    counts = open_counts(joint, np.vstack([by_group.sum(axis=0), by_group[:-1]]), min_cell, rows)
    counts[np.isnan(counts[:, 0])] = np.nan  # Even a zero would tell of a small group's rows.
    ends = np.cumsum([piece.shape[1] for piece in pieces])
    sizes, present, gaps, *levels = np.split(counts, ends[:-1], axis=1)
    return Counts(
        Estimate.exactly(sizes[:, 0]),
        Estimate.exactly(present),
        Estimate.exactly(gaps),
        list(map(Estimate.exactly, levels)),
        Estimate.exactly(open_counts(joint, left_out, min_cell)),
    )


def pooled_numbers(
    joint: Joint, job: DescribeJob, cells: Cells, counts: Counts, min_cell: int
) -> Numbers:
    rows = int(counts.rows.values[0])
    present = np.nan_to_num(counts.present.values[:, : len(job.numbers)]).astype(np.int64)
    _require_within_limits(job.numbers, cells)
    mean, sd = _moments(joint, cells, present)
    spread = np.where(present == 1, 0, sd)
    quartiles = _quartiles(joint, cells, present, mean, spread, rows)
    histograms = _histograms(joint, job, cells, (mean[0], spread[0], quartiles[0]), min_cell, rows)
    return Numbers(Estimate.exactly(np.dstack([mean, sd, quartiles])), histograms)


def _require_within_limits(names: Sequence[str], cells: Cells) -> None:
    """Past them, squares would overflow or vanish."""
    sizes = [np.nextafter(0, 1), limits.MIN_MAGNITUDE, np.nextafter(limits.MAX_MAGNITUDE, np.inf)]
    edges = np.r_[np.nextafter(np.negative(sizes[::-1]), 0), sizes]
    counts = cells.histograms(np.tile(edges, (1, len(names), 1)), by_group=False)[0]
    for name, (huge, usual, tiny) in zip(names, counts[:, :3] + counts[:, :3:-1], strict=True):
        if huge or (tiny and not usual):
            raise out_of_limits(name, huge > 0)


def _moments(joint: Joint, cells: Cells, present: Ints) -> tuple[Floats, Floats]:
    """The mean, and then the squares about it, so that a large offset costs no digits."""
    shown = present > 0
    sizes = present[shown].tolist()

    def totals(origins: Floats, squared: bool) -> list[Fraction]:
        own = cells.exact_sums(np.where(shown, origins, np.nan), squared=squared)[shown]
        pooled = joint.sum(own, bound=_SUM_BOUND, opening=SUMS, signed=True, describe=_as_floats)
        return [Fraction(int(total), 1 << EXACT_FRACTION) for total in pooled]

    mean, sd = np.full((2, *present.shape), np.nan)
    means = [total / size for total, size in zip(totals(np.zeros(1), False), sizes, strict=True)]
    if any(abs(one) > limits.MAX_MAGNITUDE for one in means):
        raise impossible(SUMS.name)
    mean[shown] = list(map(float, means))
    sd[shown] = [
        math.sqrt(max(squares - size * (one - Fraction(float(one))) ** 2, 0) / (size - 1))
        if size > 1
        else np.nan
        for squares, size, one in zip(totals(mean, True), sizes, means, strict=True)
    ]
    return mean, sd


def _as_floats(totals: Array) -> dict[str, list[float]]:
    return {"values": [int(total) / (1 << EXACT_FRACTION) for total in totals]}


def _quartiles(
    joint: Joint, cells: Cells, present: Ints, mean: Floats, sd: Floats, rows: int
) -> Floats:
    """As NumPy and pandas define them: between the two values on either side of each.

    Those are narrowed down by threshold tests, which open nothing that the answer does not show.
    By Cantelli's inequality, they start within two standard deviations of the mean.
    """
    places = np.maximum(present - 1, 0)[..., None] * _QUARTILES
    ranks = np.dstack([np.floor(places), np.ceil(places)]).astype(np.int64)
    low = np.repeat((mean - 2 * sd)[..., None], ranks.shape[2], axis=2)
    high = np.repeat((mean + 2 * sd)[..., None], ranks.shape[2], axis=2)
    for _ in range(_MOST_ROUNDS):
        between = np.maximum(low[..., 2] - high[..., 0], _TOLERANCE * sd)
        is_open = high - low > _TOLERANCE * between[..., None]
        if not is_open.any():
            break
        cuts = low[..., None] + (high - low)[..., None] * (np.arange(_CUTS + 1) / _CUTS)
        # The value of rank r is under a cut if r + 1 values are. Every member adds the same
        # offset, which puts that at the same threshold for all ranks.
        own = joint.size * _below(cells, cuts[..., 1:-1]) + (rows - 1 - ranks)[..., None]
        goal = joint.size * rows
        is_under = joint.at_least(
            own[is_open].ravel(), goal, bound=2 * goal, opening=QUARTILE_TESTS
        )
        passed = np.count_nonzero(~is_under.reshape(-1, _CUTS - 1), axis=1)
        each = np.arange(len(passed))
        low[is_open], high[is_open] = cuts[is_open][each, passed], cuts[is_open][each, passed + 1]
    values, shown = np.full(low.shape, np.nan), present > 0
    found = map(roundest, low[shown].ravel().tolist(), high[shown].ravel().tolist())
    values[shown] = np.reshape(list(found), (-1, ranks.shape[2]))
    lower, upper = np.split(values, 2, axis=2)
    quartiles: Floats = lower + (upper - lower) * (places - np.floor(places))
    return quartiles


def _below(cells: Cells, cuts: Floats) -> Ints:
    edges = cuts.reshape(*cuts.shape[:2], -1)
    overall, groups = cells.below(edges[:1], by_group=False), cells.below(edges[1:], by_group=True)
    return np.vstack([overall, groups]).reshape(cuts.shape)


def _histograms(
    joint: Joint,
    job: DescribeJob,
    cells: Cells,
    figures: tuple[Floats, Floats, Floats],
    min_cell: int,
    rows: int,
) -> list[Histogram | None]:
    """The edges follow from the figures, so they tell of no extreme value."""
    names, edges = job.numbers, dict[int, Floats]()
    for column, (mean, sd, (q1, _, q3)) in enumerate(zip(*figures, strict=True)):
        if not np.isnan(mean):
            is_logged = job.selection.is_logged(names[column])
            reach = math.inf if is_logged else 4 * (q3 - q1) or math.inf
            low, high = max(mean - 4 * sd, q1 - reach), min(mean + 4 * sd, q3 + reach)
            edges[column] = round_edges(low, high, _BINS, logged=is_logged)
    padded = np.full((1, len(names), _BINS + 3), np.inf)
    for column, line in edges.items():
        padded[0, column, : len(line)] = line
    own = cells.histograms(padded, by_group=False)[0, list(edges)]
    counts = dict(zip(edges, open_counts(joint, own, min_cell, rows), strict=True))
    return [
        Histogram.of(edges[column], counts[column], 0.0) if column in edges else None
        for column in range(len(names))
    ]
