"""Each column's place and spread under noise, from clipped sums within its range."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.columns.magnitudes import MAGNITUDES
from hushmine.jobs.columns.questions import insist, number, require
from hushmine.jobs.columns.ranges import HISTOGRAMS, MAX_ZOOMS, find_ranges
from hushmine.jobs.columns.rows import Rows
from hushmine.jobs.columns.summary import Summary, sources_of
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

_UNIT = 2**17
# A number z in [-1, 1] adds (_SLOPE z, 1 - _CURVE z^2). The squared length of that is convex in
# z^2, and at most 1 at both ends. A gap or a level adds 1 to a place of its own.
_SLOPE, _CURVE = 0.7, 1.7


class Look(NamedTuple):
    """Each number is measured from `middle`, and clipped to `reach` on either side."""

    middle: Floats
    reach: Floats
    cost: float


def _count_weight(columns: int) -> int:
    return math.isqrt(_UNIT**2 * (columns + 2) // 8)


MOMENTS = Opening(
    "column moments",
    "The number of rows. For each column, its gaps, and the sums of its values and of their "
    "squares, with far values clipped. For a category, the count of each level.",
    sensitivity=lambda look: math.hypot(
        math.sqrt(len(look.middle)) * (_UNIT + 1), _count_weight(len(look.middle))
    ),
)
OPENINGS = (MAGNITUDES, HISTOGRAMS, MOMENTS)


class _Estimate(NamedTuple):
    mean: Floats
    mean_error: Floats
    variance: Floats
    variance_error: Floats
    gaps: Floats
    """Like `levels`, a count of rows, whose error is `noise`."""
    levels: Floats
    noise: float
    rows: float
    rows_error: float


def summarize(
    joint: Joint,
    rows: Rows,
    levels: Ints,
    known: Floats,
    count: float,
    costs: tuple[float, float],
    zooms: int = MAX_ZOOMS,
) -> Summary:
    """`count` is the noisy number of rows. `costs` are for one look at the ranges (see
    `find_ranges`), and for the sums."""
    known = np.where(levels[:, None] > 0, 0, known)
    ranges = find_ranges(joint, rows, known, count, costs[0], zooms)
    low, high = ranges.T
    is_given = ~np.isnan(known[:, 0])

    def look(ask: "partial[Look]", count: float, count_error: float) -> _Estimate:
        middle, reach, cost = insist(joint, MOMENTS, ask, len(Look._fields))
        require(middle.shape == reach.shape == levels.shape, MOMENTS)
        require(((reach > 1e-150) & (reach < 1e121) & (np.abs(middle) < 1e121)).all(), MOMENTS)
        heard = Look(middle, reach, number(cost, 0, math.inf, MOMENTS))
        return _measure(joint, rows, levels, heard, count, count_error)

    first = look(
        partial(_look, (low + high) / 2, (high - low) / 2, 0.4 * costs[1]), count, math.inf
    )
    # The second look is centered, and as wide as leaves a variance about a tenth of noise.
    noise = joint.noise_at(0.6 * costs[1], math.sqrt(len(levels)))
    spreads = np.sqrt(
        np.clip(0.12 * _CURVE * np.maximum(first.rows - first.gaps, 1) / noise, 5, 900)
    )
    widest = np.maximum(high - first.mean, first.mean - low) * np.where(is_given, 1, 2)
    reach = np.minimum(np.sqrt(first.variance) * spreads, widest)
    second = look(partial(_look, first.mean, reach, 0.6 * costs[1]), first.rows, first.rows_error)
    return _summary(_combined(first, second), levels, low == high, low)


def _look(middle: Floats, reach: Floats, cost: float) -> Look:
    return Look(middle, np.where(reach > 1e-140, reach, 1), cost)


def _measure(
    joint: Joint, rows: Rows, levels: Ints, look: Look, count: float, count_error: float
) -> _Estimate:
    def describe(totals: Floats) -> dict[str, object]:
        return {"question": look._asdict(), "values": totals / _UNIT}

    own = own_moments(rows, levels, look)
    answer = joint.measure(MOMENTS, look, own, cost=look.cost, describe=describe)
    totals, noise = answer.values / _UNIT, answer.noise / _UNIT
    weight = _count_weight(len(levels)) / _UNIT
    belief = 1 / (1 + (noise / weight / count_error) ** 2)
    count = max(count + (totals[-1] / weight - count) * belief, 1)
    count_error = noise / weight * math.sqrt(belief)
    sums, curves, gaps = totals[: 3 * len(levels)].reshape(3, -1)
    present = np.maximum(count - np.where(gaps > 3 * noise, gaps, 0), 3 * noise)
    mean = np.clip(sums / _SLOPE / present, -1, 1)
    error = math.hypot(noise, count_error) / present
    # What noise hides is put at its own size, so that a narrow column is not magnified.
    least = np.minimum(error / _CURVE, 0.2)
    variance = np.clip((1 - curves / present) / _CURVE - mean**2, least, 1)
    return _Estimate(
        look.middle + look.reach * mean,
        look.reach * error / _SLOPE,
        look.reach**2 * variance,
        look.reach**2 * error * np.hypot(1 / _CURVE, 2 * mean / _SLOPE),
        gaps,
        totals[3 * len(levels) : -1],
        noise,
        count,
        count_error,
    )


def _combined(first: _Estimate, second: _Estimate) -> _Estimate:
    """Each figure weighted by its precision, but a wider look that saw more spread is believed."""

    def blend(one: Floats, other: Floats, ratio: Floats | float) -> Floats:
        return one + (other - one) / (1 + ratio * ratio)

    missed = np.maximum(first.variance - second.variance - 2.5 * first.variance_error, 0)
    # The first look clips too, where the range missed a thin tail.
    found = np.maximum(second.variance - first.variance - 2.5 * second.variance_error, 0)
    ratio = np.hypot(second.variance_error, 3 * missed) / np.hypot(first.variance_error, 3 * found)
    counts = second.noise / first.noise
    return second._replace(
        mean=blend(first.mean, second.mean, second.mean_error / first.mean_error),
        variance=blend(first.variance, second.variance, ratio),
        gaps=blend(first.gaps, second.gaps, counts),
        levels=blend(first.levels, second.levels, counts),
        noise=second.noise / math.hypot(1, counts),
    )


def _summary(found: _Estimate, levels: Ints, is_constant: Array, constant: Floats) -> Summary:
    sources = sources_of(levels)
    mean = np.where(is_constant, constant, found.mean)[sources]
    spread = np.where(is_constant, 0, np.sqrt(found.variance))[sources]
    is_level = levels[sources] > 0
    is_seen = found.levels > 2 * found.noise
    counts = np.where(is_seen, found.levels, 1e-9)
    shares = counts / np.bincount(sources[is_level], counts, len(levels))[sources[is_level]]
    mean[is_level], spread[is_level] = shares, np.sqrt(shares * (1 - shares)) * is_seen
    gaps = np.where(found.gaps > 3 * found.noise, found.gaps, 0)
    present = np.clip(1 - gaps / found.rows, 0, 1)[sources]
    mean[is_level] = mean[is_level].round(9)
    spread[is_level] *= np.bincount(sources[is_level], is_seen)[sources[is_level]] > 1
    return Summary(found.rows, mean, spread, present, found.noise / found.rows)


def own_moments(rows: Rows, levels: Ints, look: Look) -> Ints:
    """The columns' sums, their curves and their gaps; then the levels' counts, and the rows'."""
    add = partial(_add, levels.copy(), look.middle.copy(), 1 / look.reach)
    totals = rows.total(add, (3 * len(levels) + int(levels.sum()) + 1,), 6 * len(levels))
    totals[-1] *= _count_weight(len(levels))
    return totals


@kernel
def _add(levels: Ints, middle: Floats, shrink: Floats, rows: Floats, totals: Ints) -> None:
    width = len(levels)
    totals[len(totals) - 1] += len(rows)
    for row in range(len(rows)):
        at = 3 * width
        for column in range(width):
            value = rows[row, column]
            if value != value:
                totals[2 * width + column] += _UNIT
            elif levels[column] == 0:
                z = min(max((value - middle[column]) * shrink[column], -1.0), 1.0)
                totals[column] += np.int64(np.rint(_UNIT * _SLOPE * z))
                totals[width + column] += np.int64(np.rint(_UNIT * (1 - _CURVE * z * z)))
            elif 0 <= value < levels[column]:
                totals[at + int(value)] += _UNIT
            at += levels[column]
