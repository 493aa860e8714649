"""How a noisy description chooses its epsilon, shares it out, and looks for its numbers."""

import math
from functools import partial

import numpy as np

from hushmine.data import Floats
from hushmine.errors import RefusedError
from hushmine.jobs.columns import levels, magnitudes, ranges
from hushmine.jobs.describe.cells import Cells
from hushmine.jobs.describe.curves import Curves, Tails, bins_for, interpolated, merged, spanning
from hushmine.jobs.describe.noisy_counts import COUNTS, Z95
from hushmine.jobs.describe.noisy_numbers import HISTOGRAMS, SUMS, Lines, Located, located
from hushmine.jobs.describe.result import Counts, Estimate, Histogram, Numbers
from hushmine.jobs.describe.rounding import round_edges
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.privacy.accounting import cost_of
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

_FIRST_COST = 0.002
_EPSILONS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
_GUESSED_GROUPS = 5
# What each column's steps cost, against one another.
_LEVELS, _COUNTS, _RANGE, _SURVEY, _ZOOM, _FINAL = 1.5, 0.8, 0.3, 0.4, 0.2, 2.2
_OVERALL_SHARE = 0.3
"""Of the last steps, when there are groups too, which have fewer rows."""
_WIDE_TOLL, _NARROW_TOLL = 1.3, 0.6
"""See `Curves.trimmed`. Taking in a wide bin by mistake does more harm."""
_TAIL = np.array([0.25, 0.6, 1.2, 2.2, 4, 8, 24, 100])
"""Edges beyond each end of a column's range, in lengths of that range."""

ROWS = Opening("rows", "About how many rows there are.", sensitivity=lambda _question: 1.0)
NUMBER_OPENINGS = (magnitudes.MAGNITUDES, ranges.HISTOGRAMS, HISTOGRAMS, SUMS)


def openings(job: DescribeJob) -> tuple[Opening, ...]:
    return (ROWS, COUNTS, *(NUMBER_OPENINGS if job.numbers else ()))


def settle_epsilon(joint: Joint, job: DescribeJob, own_rows: int) -> None:
    """The least whose noise is well under the error of sampling. Refuses too few rows."""
    cost = joint.accountant.cap / 100 if job.epsilon else _FIRST_COST
    (rows,), noise = joint.measure(ROWS, None, np.array([own_rows]), cost=cost)
    require_enough(joint, job, rows + 2 * noise)
    if job.epsilon is not None:
        return

    def least() -> float:
        if job.clusters:
            groups = len(job.clusters.centers)
        elif job.group_by:
            groups = len(job.selection.levels_of(job.group_by) or range(_GUESSED_GROUPS))
        else:
            groups = 1
        wanted = math.sqrt(max(rows, 1) / groups) / 20
        enough = (one for one in _EPSILONS if _typical_noise(joint, job, cost_of(one)) <= wanted)
        return next(enough, job.cap)

    joint.accountant.settle(joint.agree(float, least))


def require_enough(joint: Joint, job: DescribeJob, rows: float) -> None:
    needed = max(10 * _typical_noise(joint, job, joint.accountant.cap), job.min_cell)
    if not rows >= needed:
        cause = (
            f"there are too few rows to show through the noise: this job needs about "
            f"{math.ceil(needed):,} at this epsilon. Use fewer columns, wider conditions, more "
            "rows or a higher --epsilon; or --exact, whose totals can give rows away"
        )
        raise RefusedError(f"Refused, because {cause}.", public=cause)


def levels_cost(joint: Joint, job: DescribeJob) -> float:
    own = _LEVELS * len(levels.unknown_categories(job.selection, job.table_columns))
    return joint.accountant.left * own / (own + _COUNTS * len(job.columns) + _for_numbers(job))


def counts_cost(joint: Joint, job: DescribeJob) -> float:
    own = _COUNTS * len(job.columns)
    return joint.accountant.left * own / (own + _for_numbers(job))


def pooled_numbers(joint: Joint, job: DescribeJob, cells: Cells, counts: Counts) -> Numbers:
    """All rows first. Where they lie then says where to look for each group's."""
    numbers = len(job.numbers)
    values, margins = (each[:, :numbers] for each in counts.present)
    overall = Lines(joint, cells, False, Estimate(values[:1], margins[:1]), job.min_cell)
    price = joint.accountant.left * numbers / _for_numbers(job)
    survey, valid = _survey(job, overall, price)

    tolls = np.full(survey.counts.shape[2], _WIDE_TOLL)
    tolls[len(_TAIL) - 2 : 2 - len(_TAIL)] = _NARROW_TOLL
    seen = survey.trimmed(tolls)
    tails, rough_sd = _overall_tails(seen, valid), seen.rough_sd()
    cost, windows = price * _ZOOM, located(survey, tails, rough_sd).windows
    zoom = overall.histograms(partial(overall.edges_in, windows, tails.bounds, cost), cost)
    cost = joint.accountant.left * (_OVERALL_SHARE if cells.groups else 1)
    found = overall.measure(lambda: located(zoom, tails, rough_sd), cost)
    histograms = [_histogram(seen, column, values[0, column], job) for column in range(numbers)]
    if not cells.groups:
        return Numbers(found.statistics, histograms, found.clipped)

    groups = Lines(joint, cells, True, Estimate(values[1:], margins[1:]), job.min_cell)
    cost = joint.accountant.left * _SURVEY / (_SURVEY + _FINAL)
    each = groups.histograms(partial(_group_edges, groups, seen, zoom, tails.bounds, cost), cost)
    by_group = groups.measure(partial(_groups_located, each, seen, tails), joint.accountant.left)
    return Numbers(
        Estimate(*map(np.vstack, zip(found.statistics, by_group.statistics, strict=True))),
        histograms,
        found.clipped | {(g + 1, c): ends for (g, c), ends in by_group.clipped.items()},
    )


def _overall_tails(seen: Curves, valid: Floats) -> Tails:
    """Where nearly all values are alike, they say nothing of how far out the others are."""
    body = seen.edges[..., len(_TAIL) : -len(_TAIL)]
    is_alike = seen.span() < np.diff(body).max(axis=2, keepdims=True)
    bounds, farthest = seen.tails()
    bounds = np.where(is_alike, spanning(bounds, body[..., [0, -1]]), bounds)
    return Tails(bounds, farthest).within(valid, valid)


def _groups_located(each: Curves, overall: Curves, pooled: Tails) -> Located:
    """A group's bound is its own only where its rows show it, and it is well inside the pool's."""
    seen, outward = each.trimmed(_NARROW_TOLL), np.array([-1, 1])
    own, median = seen.tails().within(*pooled), seen.quantiles(np.array([0.5]))
    shows_tails = (each.total > 40 * each.noise) & (each.counts.max(axis=2) < 0.6 * each.total)
    is_among_others = (overall.quantiles(np.array([0.1, 0.9])) - own.bounds) * outward > 0
    is_far_inside = np.abs(own.bounds - median) < np.abs(pooled.bounds - median) / 5
    has_own = shows_tails[..., None] & (is_among_others | is_far_inside)
    bounds = np.where(has_own, own.bounds, pooled.bounds)
    farthest = np.where(has_own, own.farthest, pooled.farthest)
    return located(each, Tails(bounds, spanning(bounds, farthest)), seen.rough_sd())


def _for_numbers(job: DescribeJob) -> float:
    by_group = _FINAL if job.grouping else 0
    return len(job.numbers) * (2 * _RANGE + _SURVEY + _ZOOM + _FINAL + by_group)


def _typical_noise(joint: Joint, job: DescribeJob, cap: float) -> float:
    """In rows, for a step that has a quarter of the cap."""
    return joint.noise_at(cap / 4, math.sqrt(len(job.columns)))


def _survey(job: DescribeJob, overall: Lines, price: float) -> tuple[Curves, Floats]:
    """A histogram of each column with round edges, and the range that its values can have."""
    joint, names = overall.joint, job.numbers
    given = [job.selection.range_of(name) for name in names]
    known = np.array([(one.low, one.high) if one else (np.nan, np.nan) for one in given])
    valid = np.where(np.isnan(known), [-np.inf, np.inf], known)
    is_logged = np.array(list(map(job.selection.is_logged, names)))
    valid[is_logged] = valid[is_logged].clip(0)
    bins = bins_for(overall.typical_size, overall.noise_at(price * _SURVEY), 20, 40)

    def look(known: Floats) -> tuple[Floats, Curves]:
        found = ranges.find_ranges(
            joint, overall.cells.binned, known, overall.typical_size, price * _RANGE
        )
        ask = partial(_survey_edges, found, valid, is_logged, bins)
        return found, overall.histograms(ask, price * _SURVEY)

    found, survey = look(known)
    # A valid range can be far wider than its values. Then they are looked for after all.
    is_too_wide = (survey.span()[0] < np.diff(known) / 8)[:, 0]
    if is_too_wide.any() and joint.accountant.left > price * (4 * _RANGE + 3 * _SURVEY):
        _, survey = look(np.where(is_too_wide[:, None], np.nan, found))
    return survey, valid


def _survey_edges(found: Floats, valid: Floats, is_logged: Floats, bins: int) -> Floats:
    lines = []
    for (low, high), ends, logged in zip(found.tolist(), valid, is_logged, strict=True):
        if low == high:  # The few values that differ from the rest may be anywhere.
            low, high = low - (abs(low) or 1), high + (abs(high) or 1)
        low, high = np.clip([low, high], *ends).tolist()
        body = round_edges(low, high, bins, logged=bool(logged))
        length = body[-1] - body[0]
        padded = np.pad(body, (0, bins + 3 - len(body)), "edge")
        below, above = body[0] - length * _TAIL[::-1], body[-1] + length * _TAIL
        lines.append(
            np.r_[below, padded, above].clip(min(ends[0], body[0]), max(ends[1], body[-1]))
        )
    return np.array([lines])


def _group_edges(groups: Lines, seen: Curves, zoom: Curves, bounds: Floats, cost: float) -> Floats:
    """Bins with equal shares of all rows, and some of equal width for the thin stretches."""
    bins = bins_for(groups.typical_size, groups.noise_at(cost), 6, 48)
    by_share = interpolated(*merged(seen, zoom), np.arange(1, bins) / bins)
    by_width = bounds[..., :1] + np.diff(bounds) * (np.arange(bins + 1) / bins)
    return np.repeat(np.sort(np.dstack([by_share, by_width]), axis=2), groups.cells.groups, axis=0)


def _histogram(seen: Curves, column: int, present: float, job: DescribeJob) -> Histogram | None:
    """The survey's round bins, with its tails as the open ones at either end."""
    if not present >= max(job.min_cell, 5 * seen.noise):
        return None
    tail = len(_TAIL)
    edges, counts = seen.edges[0, column, tail:-tail], seen.counts[0, column]
    is_bin = np.diff(edges) > 0
    if not is_bin.any():
        return None
    ends = [math.fsum(counts[: tail + 1]), math.fsum(counts[-tail - 1 :])]
    below, above = (count if count > 3 * seen.noise else 0 for count in ends)
    shown = np.rint([below, *counts[tail + 1 : -tail - 1][is_bin], above])
    shown[shown < job.min_cell] = 0
    return Histogram.of(np.unique(edges), shown, math.ceil(10 * Z95 * seen.noise) / 10)
