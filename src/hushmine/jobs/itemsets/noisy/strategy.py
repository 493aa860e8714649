"""The requester's choices: what to ask next, and when to give up.

They read opened values only, and no privacy rests on them.
"""

import math

import numpy as np

from hushmine import limits
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.noisy.answers import MAX_GAIN, TRIM_SHARE, UNIT, Scaling
from hushmine.jobs.itemsets.noisy.belief import Belief, Estimator
from hushmine.jobs.itemsets.noisy.decisions import Final, Likely, Question, TooNoisy, packed
from hushmine.jobs.itemsets.noisy.errors import influences
from hushmine.jobs.itemsets.noisy.estimates import published
from hushmine.jobs.itemsets.noisy.evidence import Evidence
from hushmine.jobs.itemsets.noisy.lengths import Lengths
from hushmine.jobs.itemsets.noisy.terms import FULL_SKEW
from hushmine.secure.joint import Joint

# Shares of what is left of the budget: for single items; and the least and most for a later level.
_ITEM_SHARE, _LEAST_SHARE, _MOST_FOR_PAIRS, _MOST_SHARE = 0.12, 0.2, 0.4, 0.5
_FIRST_ROUND = 0.45
_HISTOGRAM_SHARE = 0.08
_NO_COST = 1e-9  # Of a question that asks for nothing, and so is never charged.
# In errors from the threshold: a count that is asked about no more, and one that has no supersets.
_HOPELESS, _UNLIKELY = -2.5, -1.0
# The weight of a count that is surely frequent, beside 1 for a count at the threshold.
_SURE_WEIGHT = 0.05
# Bias adds up over a count's subsets, where noise partly cancels. So it weighs more with length.
_BIAS_WEIGHT = 3
_RADII = UNIT * 2.0 ** np.arange(-2, 12, 1 / 16)
# The expected F-score that a job needs to go on, to give its result, and to be advised.
_SCORE_TO_GO_ON, _SCORE_TO_FINISH, _SCORE_TO_ADVISE = 0.55, 0.8, 0.86


class Strategy:
    def __init__(self, joint: Joint, support: float, is_ample: bool) -> None:
        self._joint = joint
        self._support = support
        self._is_ample = is_ample
        """Then each level is asked about once, nothing trimmed is measured, and no model fitted."""
        self._estimator = Estimator(support, is_frozen=is_ample)
        self._second_cost = 0.0
        self._masses = np.zeros(0)
        """Of the terms in the latest question."""
        self._filled = 0.3
        """A basket's mean squared length over the squared radius, in the latest question."""

    def newest(self, evidence: Evidence) -> Question:
        """Ask for all the terms that were just added."""
        belief, tree = self._estimator.belief(evidence), evidence.terms.tree
        share = _ITEM_SHARE
        if tree.longest > 1:
            # Spend more when the levels are thinning out, since few will follow.
            frequent = belief.counts > belief.threshold
            newest, before = (frequent[tree.level(tree.longest - back)].sum() for back in (0, 1))
            most = _MOST_FOR_PAIRS if tree.longest == 2 else _MOST_SHARE
            share = min(max(1 - int(newest) / max(int(before), 1), _LEAST_SHARE), most)
            # But not much on a level that is a small part of the whole.
            part = int(evidence.unmeasured.sum()) / max(int(frequent.sum()), 1)
            share *= min(4 * part, 1) ** 0.4
        cost = share * self._joint.accountant.left
        first = cost if self._is_ample and tree.longest != 2 else _FIRST_ROUND * cost
        self._second_cost = cost - first
        return self._question(belief, evidence.unmeasured.astype(float), first)

    def doubtful(self, evidence: Evidence, share: float | None = None) -> Question:
        """Ask again for the terms of any length that counts near the threshold depend on.

        It spends this share of the whole budget's rest, or else the rest of the level's.
        """
        belief, terms = self._estimator.belief(evidence), evidence.terms
        cost = self._second_cost if share is None else share * self._joint.accountant.left
        hopeful, weights = belief.distances > _HOPELESS, np.zeros(len(terms))
        kept = None
        if self._estimator.is_frozen:
            kept = hopeful.copy()
            kept[: terms.newest.start + 1] = True
        is_spared = self._is_ample and share is not None and share < 1
        if is_spared or not cost:
            return self._question(belief, weights, _NO_COST, kept)
        near = belief.distances[hopeful]
        nearness = np.exp(-0.3 * near**2)
        if self._is_ample:
            weights[hopeful] = nearness * (near < -_HOPELESS)
        else:
            weights[hopeful] = np.maximum(nearness, _SURE_WEIGHT * (near > 0))
        return self._question(belief, influences(terms, weights), cost, kept)

    def scaling(self, evidence: Evidence, gains: Array, lengths: Lengths, cost: float) -> Scaling:
        """The radius that balances noise against what scaling trims off the larger terms."""
        gains = gains[gains > 0]
        sizes = self._masses * gains
        sample = np.sort(sizes[:: 1 + len(sizes) // 2000])
        large = sample[int(0.85 * len(sample))]
        bias_weight = _BIAS_WEIGHT * math.sqrt(max(evidence.terms.tree.longest / 2, 1))
        radii = int(gains.max()) * _RADII
        noise = self._joint.noise_at(cost) * radii / UNIT
        radius = float(radii[np.argmin(np.hypot(noise, bias_weight * large * lengths.lost(radii)))])
        filled = (sizes * gains).sum() / (radius / UNIT) ** 2 / max(evidence.totals[0], 1)
        self._filled = min(max(filled, 0.15), 1)
        # Three times the squared radius covers what is trimmed off all but the longest baskets.
        most_trimmed = 3 * FULL_SKEW * radius / UNIT * self._masses.sum() / sizes.sum()
        trim_unit = TRIM_SHARE * most_trimmed * 2 ** Scaling(int(radius), 0).dropped_bits
        return Scaling(int(radius), 0 if self._is_ample else math.ceil(trim_unit))

    def items(self, evidence: Evidence) -> Likely:
        """The items that may be frequent, rarest first."""
        belief = self._estimator.belief(evidence)
        nodes = np.flatnonzero(belief.distances[1:] > _HOPELESS) + 1
        return _likely(belief, nodes[np.argsort(belief.counts[nodes], kind="stable")])

    def likely(self, evidence: Evidence) -> Likely | TooNoisy:
        belief = self._estimator.belief(evidence)
        if evidence.terms.tree.longest > 1 and (refusal := self._refusal(belief, _SCORE_TO_GO_ON)):
            return refusal
        least = _HOPELESS if self._is_ample else _UNLIKELY
        return _likely(belief, np.flatnonzero(belief.distances[1:] > least) + 1)

    def final(self, evidence: Evidence) -> Final | TooNoisy:
        belief = self._estimator.belief(evidence)
        logs, mixtures = belief.prior.classes.logs, belief.prior.mixtures
        counts, margins = (packed(np.rint(one)) for one in published(evidence, belief.prior))
        final = Final(packed(logs, "<f4"), packed(mixtures, "<f8"), counts, margins)
        return self._refusal(belief, _SCORE_TO_FINISH) or final

    def _refusal(self, belief: Belief, least_score: float) -> TooNoisy | None:
        if belief.expected_score(self._support) >= least_score:
            return None
        support = self._support
        while support < 0.95:
            support = min(support * 1.1, support + (1 - support) / 5)
            if belief.expected_score(support) >= _SCORE_TO_ADVISE:
                return TooNoisy(support)
        return TooNoisy(None)

    def _question(
        self, belief: Belief, weights: Floats, cost: float, kept: Array | None = None
    ) -> Question:
        evidence = belief.evidence
        if kept is None:
            kept = np.ones(len(weights), np.bool_)
        masses = evidence.terms.masses(belief.counts, belief.threshold)
        asked = np.flatnonzero(weights * kept)
        gains = np.zeros(len(kept), np.uint8)
        if len(asked):
            room = self._filled / self._joint.noise_at(cost) ** 2
            known = 1 / evidence.variances[asked]
            wanted = _gains(weights[asked], masses[asked], known, room, belief.rows)
            gains[asked] = np.maximum(wanted, evidence.unmeasured[asked])
        self._masses = masses[gains > 0]
        flags = np.packbits(kept[evidence.terms.newest]).tobytes()
        for_histogram = _HISTOGRAM_SHARE * cost
        return Question(flags, gains[kept].tobytes(), for_histogram, cost - for_histogram)


def _gains(weights: Floats, masses: Floats, known: Floats, room: float, rows: float) -> Floats:
    """Share out precision so that the weighted variances add up to about the least.

    Each unit of precision for a term takes its mass out of `room` for each row. A term that is
    `known` well enough already gets none.
    """
    worth, active = np.sqrt(weights) * masses**-0.4, np.ones(len(masses), np.bool_)
    for _ in range(8):
        level = (room * rows + (masses * known).sum(where=active)) / (masses * worth).sum(
            where=active
        )
        before, active = active, level * worth > known
        if not active.any():
            return np.zeros(len(masses))
        if np.array_equal(before, active):
            break
    wanted = np.sqrt(np.maximum(level * worth - known, 0))
    # A gain far above the others' would have every basket that holds its itemset scaled down.
    size = (masses * wanted**2).sum()
    top = max(2 * math.sqrt(size / masses.sum(where=active)), math.sqrt(size / rows) / 2)
    gains: Floats = np.rint(np.minimum(wanted / min(top, wanted.max()), 1) * MAX_GAIN)
    return gains


def _likely(belief: Belief, nodes: Array) -> Likely:
    nodes = np.r_[0, nodes]
    counts = np.rint(belief.counts[nodes]).clip(1, limits.MAX_ROWS)
    errors = np.rint(belief.errors[nodes]).clip(0, limits.MAX_ROWS)
    return Likely(packed(nodes), packed(counts), packed(errors))
