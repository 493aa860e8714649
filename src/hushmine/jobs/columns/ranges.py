"""Where each column's values lie, from noisy histograms: by magnitude first, then zooming in."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Floats, Ints
from hushmine.jobs.columns.magnitudes import POWERS, TOPS, measure_magnitudes
from hushmine.jobs.columns.questions import hear, insist, number, require, whole
from hushmine.jobs.columns.rows import Binned, Rows
from hushmine.privacy.openings import Measurement, Opening
from hushmine.secure.joint import Joint

MAX_ZOOMS = 5
_MAX_BINS = 4096
_AMPLE_SIGNAL = 200
_MAX_VALUES = 2**19
# A run of bins holds rows if their counts, each less this many times the noise, add up to more
# than `_CLEAR` times the noise. Bins far from 1 are many and seldom used, so they must show more.
_TOLL = 1.8
_CLEAR = 2.8
_MAGNITUDE_TOLLS = np.where(np.abs(np.arange(POWERS) - POWERS // 2) <= 16, _TOLL, 3.6)


class Zoom(NamedTuple):
    """Equal bins from `low` to `high` in each of some columns, and an open bin at either end."""

    columns: Ints
    low: Floats
    high: Floats
    bins: int
    cost: float


HISTOGRAMS = Opening(
    "column histograms",
    "For each column, how many values fall in each of some equal intervals.",
    sensitivity=lambda zoom: math.sqrt(len(zoom.columns)),  # A row adds 1 to one bin of each.
)


def find_ranges(
    joint: Joint,
    rows: Rows | Binned,
    known: Floats,
    count: float,
    cost: float,
    zooms: int = MAX_ZOOMS,
) -> Floats:
    """Each column's (low, high), the same at every member. They are equal if it looks constant.

    `known` holds the ranges that are given, and NaN for the others. One look at all the columns
    costs `cost`. Most tables take two, and none takes more than four such costs.
    """
    unknown = np.flatnonzero(np.isnan(known[:, 0]))
    if not len(unknown):
        return known
    price = cost / len(known)
    magnitudes = measure_magnitudes(joint, rows, unknown, price * len(unknown))
    search = _Search(known, unknown, magnitudes, count, price)
    for _ in range(zooms):
        heard = hear(joint, HISTOGRAMS, search.next_zoom, len(Zoom._fields))
        if heard is None:
            break
        zoom = _checked(heard, len(known))
        search.learn(zoom, _measure(joint, rows, zoom))
    (ranges,) = insist(joint, HISTOGRAMS, lambda: [search.finished()], 1)
    require(ranges.shape == known.shape and np.abs(ranges).max() < 1e120, HISTOGRAMS)
    require(np.allclose(ranges, search.finished(), 1e-12, 0), HISTOGRAMS)
    require((ranges[:, 0] <= ranges[:, 1]).all(), HISTOGRAMS)
    return ranges


class _Search:
    def __init__(
        self, known: Floats, unknown: Ints, magnitudes: Measurement, count: float, price: float
    ) -> None:
        self.ranges = known.copy()
        self._price, self._left = price, 3 * price * len(unknown)
        self._signal = count / magnitudes.noise
        """All the rows, over the noise in a bin."""
        self._bins = int(np.clip(self._signal / 3, 8, 64))
        self._held = np.zeros(len(known))
        """About how many rows each range holds."""
        self._surely = np.zeros(known.shape)
        """Some rows are this low or lower, and some this high, though finer bins may miss them."""
        for column, counts in zip(unknown, magnitudes.values / magnitudes.noise, strict=True):
            self.ranges[column], self._surely[column], held = _by_magnitude(counts)
            self._held[column] = held * magnitudes.noise
        self._narrow = list(unknown[np.ptp(self.ranges[unknown], axis=1) > 0])

    def next_zoom(self) -> Zoom | None:
        if not 0 < self._price * len(self._narrow) <= self._left * (1 + 1e-9):
            return None
        low, high = self.ranges[self._narrow].T
        bins = min(self._bins, _MAX_BINS, _MAX_VALUES // len(low))
        return Zoom(np.array(self._narrow), low, high, bins, self._price * len(low))

    def learn(self, zoom: Zoom, answer: Measurement) -> None:
        self._narrow = []
        self._left -= zoom.cost
        # What is left lies in a bin or two, and so shows in finer bins and under more noise.
        if self._signal > _AMPLE_SIGNAL:
            self._price *= (_AMPLE_SIGNAL / self._signal) ** 2
            self._signal = _AMPLE_SIGNAL
        self._bins = int(min(max(4 * self._bins, 4 * self._signal), 24 * self._signal + 8))
        edges = np.r_[-1, np.arange(zoom.bins + 1) / zoom.bins, 2]
        # Thin bins show only together.
        mergings = {step: np.r_[0, 1 : zoom.bins + 1 : step, zoom.bins + 1] for step in (1, 4, 16)}
        for column, low, high, counts in zip(*zoom[:3], answer.values, strict=True):
            for merged, starts in mergings.items():
                wider = np.add.reduceat(counts, starts)
                first, last, _ = _occupied(wider / (answer.noise * math.sqrt(merged)) - _TOLL)
                if (held := wider[first : last + 1].sum()) >= 0.7 * self._held[column]:
                    break
            else:
                continue  # No bins show the rows, which so must fill the range.
            before, self._held[column] = (low, high), held
            low, high = low + (high - low) * edges[np.append(starts, -1)[[first, last + 1]]]
            lowest, highest = self._surely[column]
            if lowest < low or high < highest:
                low = low if low <= lowest else lowest + (before[0] - lowest) / 3
                high = high if high >= highest else highest + (before[1] - highest) / 3
            elif high - low <= 2.0**-44 * abs(high):
                low = high = _roundest(low, high)
            elif last - first < 2 and merged == 1:
                self._narrow.append(column)
            self.ranges[column] = low, high

    def finished(self) -> Floats:
        """A column whose rows still share a bin or two is constant, as far as noise shows."""
        for column in self._narrow:
            self.ranges[column] = _roundest(*self.ranges[column])
        return self.ranges


def _roundest(low: float, high: float) -> float:
    if low <= 0 <= high:
        return 0.0
    rounded = (float(f"{(low + high) / 2:.{digits}e}") for digits in range(17))
    return next(value for value in rounded if low <= value <= high)


def _by_magnitude(counts: Floats) -> tuple[tuple[float, float], tuple[float, float], float]:
    """A first range, how far rows surely reach, and the rows held. Counts are over their noise."""
    ends, held, sure = [], 0.0, []
    if counts[POWERS] > _TOLL + _CLEAR:
        ends, held, sure = [0.0], counts[POWERS], [(0.0, 0.0)]
    for sign, side in ((-1, counts[POWERS - 1 :: -1]), (1, counts[POWERS + 1 :])):
        first, last, weight = _occupied(side - _MAGNITUDE_TOLLS)
        if weight > _CLEAR:
            ends += [sign * TOPS[first] / 4, sign * TOPS[last]]
            inside = side[first : last + 1]
            held += inside[inside > 1].sum()
            tops = sign * TOPS[first : last + 1][inside > _TOLL + _CLEAR]
            sure += [(min(top, top / 4), max(top, top / 4)) for top in tops.tolist()]
    lowest = min((high for _, high in sure), default=np.inf)
    highest = max((low for low, _ in sure), default=-np.inf)
    return (min(ends, default=0.0), max(ends, default=0.0)), (lowest, highest), held


@kernel
def _occupied(excess: Floats) -> tuple[int, int, float]:
    """The first and last bin with rows: the heaviest run, and any bin that shows by itself.

    Counts are in units of their noise, less their tolls. Also gives the weight of that run.
    """
    first, last, heaviest, start, weight = 0, 0, -np.inf, 0, 0.0
    for at in range(len(excess)):
        if weight <= 0:
            start, weight = at, 0.0
        weight += excess[at]
        if weight > heaviest:
            first, last, heaviest = start, at, weight
    sure = math.sqrt(2 * math.log(len(excess)) + 14) - _TOLL
    for at in range(len(excess)):
        if excess[at] > sure:
            first, last = min(first, at), max(last, at)
    return first, last, heaviest


def _checked(heard: list[Floats], width: int) -> Zoom:
    columns, low, high, bins, cost = heard
    require(columns.ndim == 1 and 0 < len(columns) <= width, HISTOGRAMS)
    require(columns.shape == low.shape == high.shape and (low < high).all(), HISTOGRAMS)
    require(np.abs([low, high]).max() < 1e120, HISTOGRAMS)
    return Zoom(
        whole(columns, 0, width - 1, HISTOGRAMS),
        low,
        high,
        int(number(bins, 1, min(_MAX_BINS, _MAX_VALUES // len(low)), HISTOGRAMS)),
        number(cost, 0, math.inf, HISTOGRAMS),
    )


def _measure(joint: Joint, rows: Rows | Binned, zoom: Zoom) -> Measurement:
    def describe(counts: Floats) -> dict[str, object]:
        return {"question": zoom._asdict(), "counts": counts}

    own = own_histograms(rows, zoom)
    return joint.measure(HISTOGRAMS, zoom, own, cost=zoom.cost, describe=describe)


def own_histograms(rows: Rows | Binned, zoom: Zoom) -> Ints:
    if not isinstance(rows, Rows):
        return rows(zoom.columns, np.linspace(zoom.low, zoom.high, zoom.bins + 1, axis=1))
    add = partial(_add, zoom.columns, zoom.low.copy(), zoom.high - zoom.low)
    return rows.total(add, (len(zoom.columns), zoom.bins + 2), 6 * len(zoom.columns))


@kernel
def _add(columns: Ints, low: Floats, width: Floats, rows: Floats, counts: Ints) -> None:
    bins = counts.shape[1] - 2
    for row in range(len(rows)):
        for place in range(len(columns)):
            at = (rows[row, columns[place]] - low[place]) / width[place] * bins + 1
            if at == at:
                counts[place, int(min(max(at, 0.0), bins + 1.0))] += 1
