"""Before any itemset is counted: the number of baskets, the job's epsilon, and the items' names."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, BasketPart, Baskets, Ints
from hushmine.jobs.itemsets.counting import pieces_of
from hushmine.jobs.itemsets.noisy.decisions import Start, TooNoisy, agree_or_refuse, require
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import require_min_cell, too_many_items
from hushmine.privacy.accounting import cost_of
from hushmine.privacy.openings import NAME_UNIT, Measurement, Opening, names_opening
from hushmine.secure.joint import Joint

EPSILONS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
MOST_NAMES = 1024
"""A basket with more items than this offers no name."""
LONGEST = 64
"""In the mean length, a basket counts for this many items at most."""

_FIRST_COST = 0.002
_COUNT_SHARE = 0.02
# The least, usual and greatest shares of the budget for the names.
_NAME_SHARES = 0.01, 0.45, 0.6
# A name is found half of the time at the bar. These are bars, over the weight of a name that is
# just frequent: one that misses nothing, one that misses little, and one that is barely of use.
_SAFE_BAR, _FAIR_BAR, _HIGHEST_BAR = 0.77, 1.45, 1.55
# In multiples of an item's noise: the least threshold, and the sampling errors beside which the
# noise is slight, and goes unnoticed.
_LEAST_THRESHOLD, _SLIGHT, _UNNOTICED = 9, 3, (6, 4.5)
_MANY_ROWS = 100_000, 500_000  # Few counts are near the threshold in more, so more noise will do.
_AMPLE_ROWS = 50_000
_HEADROOM = 1.2
_WEIGHTS = np.array([0, *(math.isqrt(NAME_UNIT**2 // held) for held in range(1, MOST_NAMES + 1))])

NOISY_BASKETS = Opening(
    "baskets",
    "The number of baskets and their mean length, with noise.",
    sensitivity=lambda _question: math.ceil(math.hypot(LONGEST, LONGEST)),
)
NAMES = names_opening(
    "item names",
    "The names of the items that are common at some member, but not at which. An item that only "
    "one basket holds is named in one job out of a billion at most.",
)


class Beginning(NamedTuple):
    rows: int
    noise: float
    keys: list[str]
    is_ample: bool
    """Whether baskets are so many that passes over them cost more than noise does."""


class _Size(NamedTuple):
    rows: float
    noise: float
    length: float

    @classmethod
    def of(cls, measured: Measurement) -> "_Size":
        rows = min(max(float(measured.values[0]) / LONGEST, 1), limits.MAX_ROWS)
        length = min(max(float(measured.values[1]) / rows, 1), LONGEST)
        return cls(rows, measured.noise / LONGEST, length)

    def at_worst(self) -> "_Size":
        length = min(self.length + LONGEST * self.noise / self.rows, LONGEST)
        return _Size(max(self.rows - 3 * self.noise, 1), self.noise, length)


def begin(joint: Joint, job: ItemsetJob, baskets: Baskets) -> Beginning:
    own, accountant = own_size(baskets), joint.accountant
    if job.epsilon is None:
        first = _Size.of(joint.measure(NOISY_BASKETS, None, own, cost=_FIRST_COST))
        accountant.settle(joint.agree(float, lambda: _least_epsilon(joint, job, first)))
    size = _Size.of(joint.measure(NOISY_BASKETS, None, own, cost=_COUNT_SHARE * accountant.cap))
    start = agree_or_refuse(joint, job, Start, lambda: _start(joint, job, size))
    require(abs(start.rows - size.rows) <= 1)
    require_min_cell(job, start.rows, start.rows - math.ceil(5 * size.noise))
    is_ample = size.rows >= _AMPLE_ROWS and _cost_for(joint, job, size, _SLIGHT) <= accountant.cap
    if job.items:
        return Beginning(start.rows, size.noise, job.item_keys, is_ample)
    joint.feedback.progress("Finding the common items")
    weights = name_weights(baskets)
    keys = joint.names(NAMES, baskets.keys, weights, cost=start.name_cost, most=MOST_NAMES)
    if len(keys) > limits.MAX_FREQUENT_ITEMS:
        raise too_many_items()
    return Beginning(start.rows, size.noise, keys, is_ample)


def own_size(baskets: Baskets) -> Ints:
    return sum(baskets.parts.map(_size), np.zeros(2, np.int64))


def name_weights(baskets: Baskets) -> Ints:
    items = len(baskets.keys)
    return sum(baskets.parts.map(partial(_name_weights, items)), np.zeros(items, np.int64))


def _name_cost(joint: Joint, job: ItemsetJob, size: _Size, bar: float) -> float:
    """What it costs to bring the bar this low, if the members are of one size."""
    weight = float(job.min_support) * size.rows / joint.size / math.sqrt(size.length)
    return 0 if job.items else (joint.name_bar(1, MOST_NAMES) / (bar * weight)) ** 2


def _cost_for(joint: Joint, job: ItemsetJob, size: _Size, times: float) -> float:
    """What it costs to make the sampling error at the threshold so many times an item's noise."""
    support = float(job.min_support)
    sampling = size.rows * support * max(1 - support, 0.01)
    return (times * joint.noise_at(1)) ** 2 * size.length / sampling


def _least_epsilon(joint: Joint, job: ItemsetJob, size: _Size) -> float:
    size = size.at_worst()
    times = float(np.interp(size.rows, _MANY_ROWS, _UNNOTICED))
    needed = max(_cost_for(joint, job, size, times), 4 * _name_cost(joint, job, size, _SAFE_BAR))
    return next((epsilon for epsilon in EPSILONS if cost_of(epsilon) >= needed), job.cap)


def _start(joint: Joint, job: ItemsetJob, size: _Size) -> Start | TooNoisy:
    cap, support, worst = joint.accountant.cap, float(job.min_support), size.at_worst()
    least, usual, most = (share * cap for share in _NAME_SHARES)
    # Where baskets are long, a few far longer ones tend to hold most items, and hide their names.
    highest_bar = float(np.interp(size.length, [14, 22], [_HIGHEST_BAR, 0.85]))
    for_names = support * math.sqrt(_name_cost(joint, job, worst, highest_bar) / most)
    # The longer a list, the more of its rare items the noise lifts over the threshold.
    times = _LEAST_THRESHOLD * max(math.log10(len(job.items) + 1) / 2, 1)
    for_counts = times * joint.noise_at(cap) * math.sqrt(worst.length)
    lowest = max(for_names, for_counts / worst.rows)
    if support < lowest:
        advised = _HEADROOM * lowest
        return TooNoisy(advised if advised < 0.95 else None, support >= for_counts / worst.rows)
    safe, fair = (_name_cost(joint, job, size, bar) for bar in (_SAFE_BAR, _FAIR_BAR))
    return Start(round(size.rows), min(max(min(safe, usual), fair, least), most))


def _size(part: BasketPart) -> Ints:
    lengths = np.diff(part.offsets)
    return np.array([LONGEST * len(lengths), np.minimum(lengths, LONGEST).sum()], np.int64)


def _name_weights(items: int, part: BasketPart) -> Ints:
    weights = np.zeros(items, np.int64)
    for piece in pieces_of(part):
        _add_weights(*piece, _WEIGHTS, weights)
    return weights


@kernel
def _add_weights(offsets: Array, items: Array, by_length: Array, weights: Array) -> None:
    for basket in range(len(offsets) - 1):
        length = offsets[basket + 1] - offsets[basket]
        weight = by_length[length] if length < len(by_length) else 0
        for place in range(np.uint64(offsets[basket]), np.uint64(offsets[basket + 1])):
            weights[np.uint32(items[place])] += weight
