"""Where there are very many pairs of items, one rough count of each, to choose those worth a term.

The rough counts are then put aside. Those that were chosen are the ones that noise lifted, so to
average them in would make the estimates too high.
"""

from statistics import NormalDist

import numpy as np

from hushmine.data import Array, Floats, Ints
from hushmine.jobs.itemsets.candidates import Pairs
from hushmine.jobs.itemsets.noisy.answers import (
    CONTRIBUTIONS,
    FULL_WEIGHT,
    UNIT,
    Holdings,
    Scaling,
)
from hushmine.jobs.itemsets.noisy.decisions import packed, require, unpacked
from hushmine.jobs.itemsets.noisy.lengths import Lengths
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

MANY_PAIRS = 50_000
_SHARE, _HISTOGRAM_SHARE = 0.25, 0.05
# Pairs are kept down to this many deviations under the threshold. The cut rises, as far as the
# second figure, while noise alone would lift more than so many over it.
_LOWEST_CUT, _HIGHEST_CUT, _MOST_BY_CHANCE = 3, 1, 20_000

ROUGH_PAIRS = Opening(
    "rough pair counts",
    "Where those items are many, a noisy count of every pair of them.",
    sensitivity=lambda scaling: FULL_WEIGHT * scaling.radius / UNIT * (1 + 1e-9),
)


def promising_pairs(joint: Joint, holdings: Holdings, pairs: Pairs, threshold: int) -> Ints:
    """Their places among `pairs`, which are all those of the items in `holdings`."""
    answer = holdings.answer_for_all_pairs()
    cost = joint.agree(float, lambda: _SHARE * joint.accountant.left)
    require(0 < cost < 1e3)
    opened = joint.measure(CONTRIBUTIONS, None, answer.histogram(), cost=_HISTOGRAM_SHARE * cost)
    lengths, cost = Lengths.of(opened, UNIT), (1 - _HISTOGRAM_SHARE) * cost
    scaling = joint.agree(Scaling, lambda: _scaling(lengths, joint.noise_at(cost), threshold))
    weighted, noise = joint.measure(ROUGH_PAIRS, scaling, answer.counts(scaling), cost=cost)

    def choose() -> bytes:
        least = FULL_WEIGHT * threshold * (1 - 2 * float(lengths.lost(np.array(scaling.radius))))
        return packed(_chosen(pairs, weighted, noise, least, threshold))

    places = unpacked(joint.agree(bytes, choose), 0, len(pairs) - 1)
    require(np.all(np.diff(places) > 0))
    return places


def _scaling(lengths: Lengths, noise: float, threshold: int) -> Scaling:
    radii = 2.0 ** np.arange(0, 12, 1 / 8)
    errors = np.hypot(noise * radii, 2 * threshold * lengths.lost(UNIT * radii))
    return Scaling(int(UNIT * radii[np.argmin(errors)]), 0)


def _chosen(pairs: Pairs, weighted: Floats, noise: float, least: float, threshold: int) -> Array:
    by_chance = noise * NormalDist().inv_cdf(max(1 - _MOST_BY_CHANCE / len(pairs), 0.5))
    cut = min(max(by_chance, least - _LOWEST_CUT * noise), least - _HIGHEST_CUT * noise)
    chosen = weighted >= cut
    # Common items make frequent pairs with no association at all, so they need less evidence.
    counts = pairs.known.count[1:].astype(float)
    partners = np.searchsorted(np.sort(counts), threshold * pairs.known.rows / (2 * counts))
    for item in np.flatnonzero(partners[:-1] < len(counts)).tolist():
        end = pairs.starts[item + 1]
        chosen[max(end - (len(counts) - partners[item]), pairs.starts[item]) : end] = True
    return np.flatnonzero(chosen)
