"""Quartiles from noisy histograms, coarse to fine, and means and SDs from clipped sums.

The requester asks from what has been opened. Each member clips and counts by the question alone, so
a bad question spoils the answer and nothing else.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.columns.questions import insist, require
from hushmine.jobs.describe.cells import Cells
from hushmine.jobs.describe.curves import QUARTILES, Curves, Tails, bins_for
from hushmine.jobs.describe.noisy_counts import Z95
from hushmine.jobs.describe.result import Estimate
from hushmine.jobs.describe.rounding import roundest, with_margin
from hushmine.privacy.openings import MAX_SENSITIVITY, Opening
from hushmine.secure.joint import Joint

_FARTHEST = 1e130
_MOST_EDGES = 256
_WINDOW_Z = 2.8
_QUARTILE_SHARE = 0.35
_FEWEST_NOISES = 5
"""With fewer values than so many times the noise, a mean's margin would span its bounds."""


def unit_for(columns: int) -> int:
    """How finely values are rounded before they are added."""
    return int(MAX_SENSITIVITY / math.sqrt(2 * columns)) - 1


HISTOGRAMS = Opening(
    "group histograms",
    "For each numeric column, in all and in each group: how many values fall in each of some "
    "intervals.",
    sensitivity=math.sqrt,  # The question is the number of columns. A row adds 1 in each.
)
SUMS = Opening(
    "group sums",
    "Likewise the sums of the values and of their squares, with far values clipped.",
    sensitivity=lambda columns: math.sqrt(2 * columns) * unit_for(columns),
)


class Located(NamedTuple):
    """Where the requester takes each cell's values to lie."""

    windows: Floats
    """The interval of each quartile."""
    bounds: Floats
    farthest: Floats
    rough_sd: Floats


class Measured(NamedTuple):
    statistics: Estimate
    clipped: dict[tuple[int, int], tuple[float, float]]


@dataclass(frozen=True)
class Lines:
    """All rows as one line, or a line for each group. A row is in one line at most."""

    joint: Joint
    cells: Cells
    by_group: bool
    present: Estimate
    min_cell: int

    @property
    def typical_size(self) -> float:
        sizes = self.present.values[self.present.values > 0]
        return float(np.median(sizes)) if len(sizes) else 1.0

    def noise_at(self, cost: float) -> float:
        return self.joint.noise_at(cost, math.sqrt(self.present.values.shape[1]))

    def histograms(self, ask: Callable[[], Floats], cost: float) -> Curves:
        shape = self.present.values.shape
        (edges,) = insist(self.joint, HISTOGRAMS, lambda: [ask().reshape(math.prod(shape), -1)], 1)
        require(edges.shape[:-1] == (math.prod(shape),), HISTOGRAMS)
        require(2 <= edges.shape[1] <= _MOST_EDGES, HISTOGRAMS)
        return self._histograms(edges.reshape(*shape, -1), cost)

    def measure(self, locate: Callable[[], Located], cost: float) -> Measured:
        shape = self.present.values.shape
        place = self._agreed(locate)
        windows, bounds, _, rough_sd = place
        edges = self.edges_in(windows, bounds, cost * _QUARTILE_SHARE)
        curves = self._histograms(edges, cost * _QUARTILE_SHARE)
        unit = unit_for(shape[1])
        own = self.cells.clipped_sums(bounds, unit, by_group=self.by_group)

        def describe(sums: Floats) -> dict[str, object]:
            return {"question": {"bounds": bounds}, "sums": sums / unit}

        sums, noise = self.joint.measure(
            SUMS, shape[1], own, cost=cost * (1 - _QUARTILE_SHARE), describe=describe
        )
        outside = curves.counts[..., [0, -1]]
        beyond = np.where(outside > 3.5 * curves.noise, outside, 0)
        moments = _moments(sums / unit, noise / unit, self.present, place, beyond, unit)
        figures = np.concatenate([moments, _quartiles(curves, windows, rough_sd)], axis=2)
        fewest = max(self.min_cell, _FEWEST_NOISES * noise / unit)
        is_shown = self.present.values >= fewest
        figures[~is_shown] = np.nan
        clipped = {
            (line, column): (float(bounds[line, column, 0]), float(bounds[line, column, 1]))
            for line, column in np.argwhere(is_shown & beyond.any(axis=2)).tolist()
        }
        return Measured(_rounded(figures), clipped)

    def edges_in(self, windows: Floats, bounds: Floats, cost: float) -> Floats:
        """Equal bins in each window, between the bounds as the outermost edges."""
        bins = bins_for(self.typical_size, self.noise_at(cost), 8, 128) // 2
        inner = windows[..., :1] + np.diff(windows) * (np.arange(bins + 1) / bins)
        inner = inner.reshape(*bounds.shape[:2], -1).clip(bounds[..., :1], bounds[..., 1:])
        return np.sort(np.dstack([bounds, inner]), axis=2)

    def _agreed(self, locate: Callable[[], Located]) -> Located:
        shape = self.present.values.shape
        shapes = ((*shape, 3, 2), (*shape, 2), (*shape, 2), shape)
        heard = insist(self.joint, SUMS, lambda: list(map(np.ravel, locate())), len(shapes))
        require([each.size for each in heard] == list(map(math.prod, shapes)), SUMS)
        require(all(np.abs(each).max() < _FARTHEST for each in heard), SUMS)
        windows, bounds, farthest, rough_sd = map(np.reshape, heard, shapes)
        require((np.diff(bounds) > 1 / _FARTHEST).all() and (np.diff(windows) >= 0).all(), SUMS)
        further = (farthest - bounds) * np.array([-1, 1]) / np.diff(bounds)
        require((rough_sd >= 0).all() and 0 <= further.min() <= further.max() < 1e15, SUMS)
        return Located(windows, bounds, farthest, rough_sd)

    def _histograms(self, edges: Floats, cost: float) -> Curves:
        require(np.abs(edges).max() < _FARTHEST and (np.diff(edges) >= 0).all(), HISTOGRAMS)

        def describe(counts: Floats) -> dict[str, object]:
            return {"question": {"edges": edges}, "counts": counts}

        own = self.cells.histograms(edges, by_group=self.by_group)
        found = self.joint.measure(HISTOGRAMS, edges.shape[1], own, cost=cost, describe=describe)
        return Curves.of(edges, *found)


def located(curves: Curves, tails: Tails, rough_sd: Floats) -> Located:
    windows = curves.windows(_WINDOW_Z).clip(
        tails.bounds[..., None, :1], tails.bounds[..., None, 1:]
    )
    return Located(windows, *tails, rough_sd)


def _moments(
    sums: Floats, noise: float, present: Estimate, place: Located, beyond: Floats, unit: int
) -> Floats:
    """For the mean and the SD: the estimate, and the ends of its interval.

    The work is on the scale of the sums, where the bounds are -1 and 1.
    """
    count, count_noise = np.maximum(np.nan_to_num(present.values), 2), present.margins / Z95
    reach = np.diff(place.bounds)[..., 0] / 2
    middle = place.bounds[..., 0] + reach
    z, curve = sums[..., 0] / count, sums[..., 1] / count
    variance = ((curve + 1) / 2 - z * z) * count / (count - 1)

    z_margin = Z95 * np.sqrt(noise * noise + (z * count_noise) ** 2) / count + 1 / unit
    through_count = (curve / 2 - 2 * z * z) * count_noise
    margin = Z95 * np.sqrt(noise * noise * (0.25 + 4 * z * z) + through_count**2) / count + 2 / unit

    # What clipping may have cut off at each end: one unseen value at the farthest, and any that
    # were seen to be clipped as far again from the mean.
    to_bound = np.abs(np.array([-1, 1]) - z[..., None])
    to_farthest = to_bound + np.abs(place.farthest - place.bounds) / reach[..., None]
    cut = (to_farthest - to_bound + beyond * to_bound) / count[..., None]
    cut_squares = to_farthest**2 - to_bound**2 + 3 * beyond * to_bound**2
    lost = (cut_squares[..., 0] + cut_squares[..., 1]) / count

    ends = (z.clip(-1, 1), z - z_margin - cut[..., 0], z + z_margin + cut[..., 1])
    least = reach * np.sqrt((variance - margin).clip(0))
    most = reach * np.sqrt(variance.clip(0) + margin + z_margin**2 + lost)
    # Where the noise drowns the squares, the histograms show the spread better.
    sd = np.where(variance > margin, reach * np.sqrt(variance.clip(0, 1)), place.rough_sd)
    mean = np.dstack([middle + reach * one for one in ends])
    return np.stack([mean, np.dstack([sd.clip(least, most), least, most])], axis=2)


def _quartiles(curves: Curves, windows: Floats, rough_sd: Floats) -> Floats:
    """For each quartile: the estimate, and the ends of its interval."""
    ends = curves.windows(Z95)
    ends = np.sort(np.where(np.isfinite(ends), ends, windows), axis=3)
    within = ends.clip(windows[..., :1], windows[..., 1:])
    ends = np.where(np.diff(within) > 0, within, ends)
    values = curves.quantiles(QUARTILES).clip(ends[..., 0], ends[..., 1])
    # Data are often whole numbers. A round one that is this near is more likely than its neighbors.
    between = values[..., 2] - values[..., 0]
    near = 0.02 * np.where(between > 0.1 * rough_sd, np.minimum(rough_sd, between), rough_sd)
    spikes = curves.spikes(values)
    low = np.maximum(np.fmin(values - near[..., None], spikes[..., 0]), ends[..., 0])
    high = np.minimum(np.fmax(values + near[..., None], spikes[..., 1]), ends[..., 1])
    values = np.reshape(list(map(roundest, low.ravel().tolist(), high.ravel().tolist())), low.shape)
    return np.concatenate([np.sort(values, axis=2)[..., None], ends], axis=3)


def _rounded(figures: Floats) -> Estimate:
    values, margins = np.full((2, *figures.shape[:-1]), np.nan)
    is_shown = ~np.isnan(figures[..., 0])
    if is_shown.any():
        rounded = [with_margin(*one) for one in figures[is_shown].tolist()]
        values[is_shown], margins[is_shown] = np.transpose(rounded)
    values[..., 2:] = np.maximum.accumulate(values[..., 2:], axis=2)
    return Estimate(values, margins)
