"""How far to trust a rule, given the chance of which baskets were sampled, and given the noise."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushmine.compute import inlined, kernel, over_spans
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.itemsets.candidates import candidates_above
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.measures import MEASURES, RuleCounts
from hushmine.jobs.itemsets.rules import Rules
from hushmine.jobs.itemsets.settings import ItemsetJob, Sort

Z = 1.96
"""A margin is this many standard deviations."""
_NEGLIGIBLE = 1e-17


@dataclass(frozen=True)
class Inference:
    """It takes the errors of a rule's counts as independent. They mostly go the same way and
    cancel in a ratio, so under noise it errs on the side of doubt."""

    counts: RuleCounts
    margins: RuleCounts

    @classmethod
    def of(cls, lattice: Lattice, margins: Ints, rules: Rules) -> Self:
        return cls(RuleCounts.of(lattice, rules), RuleCounts.at(margins, rules))

    def intervals(self) -> dict[str, Floats]:
        """95%: Wilson's for the confidence, and a normal one for the lift's logarithm."""
        r = self.counts
        confidence, lift = MEASURES["confidence"](r), MEASURES["lift"](r)
        middle = (r.both + Z**2 / 2) / (r.a + Z**2)
        half = Z * np.sqrt(r.both * (1 - confidence) + Z**2 / 4) / (r.a + Z**2)
        noise = self._confidence_margins() ** 2
        variance = 1 / r.both - 1 / r.a - 1 / r.c - 1 / r.n + 2 * r.both / (r.a * r.c)
        factor = np.exp(np.sqrt(Z**2 * variance.clip(0) + self._relative_lift_margins() ** 2))
        below = np.sqrt((confidence - middle + half) ** 2 + noise)
        above = np.sqrt((middle + half - confidence) ** 2 + noise)
        return {
            "confidence_low": (confidence - below).clip(0, 1),
            "confidence_high": (confidence + above).clip(0, 1),
            "lift_low": lift / factor,
            "lift_high": lift * factor,
        }

    def doubtful(self, job: ItemsetJob) -> Array:
        """Whether the noise may have carried a rule over one of the job's thresholds."""
        r, margins = self.counts, self.margins
        confidence = MEASURES["confidence"](r) - self._confidence_margins()
        lift = MEASURES["lift"](r) * (1 - self._relative_lift_margins())
        near = r.both - margins.both < job.min_support.of(int(r.n))
        near |= confidence.clip(0) < float(job.min_confidence or 0)
        near |= lift.clip(0) < float(job.min_lift or 0)
        doubtful: Array = near & (margins.both > 0)
        return doubtful

    def log_p_values(self) -> Floats:
        """Fisher's test, of an overlap that is moved toward the expected one to allow for noise.

        It is moved until it is as many deviations away without the noise as it was with it.
        """
        r, margins = self.counts, self.margins
        both = r.both
        if margins.n:
            a, c = r.a / r.n, r.c / r.n
            sampling = r.n * a * (1 - a) * c * (1 - c)
            noise = margins.both**2 + (c * margins.a) ** 2 + (a * margins.c) ** 2
            noise = (noise + (a * c * margins.n) ** 2) / Z**2
            both = np.floor(r.a * c + (both - r.a * c) * np.sqrt(sampling / (sampling + noise)))
        logs = np.empty(len(both))

        def test_span(start: int, stop: int) -> None:
            span = slice(start, stop)
            _log_fisher(r.n, r.a[span], r.c[span], both[span], logs[span])

        over_spans(test_span, len(logs), 500)
        return logs

    def _confidence_margins(self) -> Floats:
        r, margins = self.counts, self.margins
        return np.sqrt(margins.both**2 + (margins.a * r.both / r.a) ** 2) / r.a

    def _relative_lift_margins(self) -> Floats:
        r, m = self.counts, self.margins
        return np.sqrt(
            (m.both / r.both) ** 2 + (m.a / r.a) ** 2 + (m.c / r.c) ** 2 + (m.n / r.n) ** 2
        )


def q_values(p_values: Floats, tried: int) -> Floats:
    """Benjamini and Hochberg's, where each rule that was tried and is not here counts as p = 1."""
    order = np.argsort(p_values, kind="stable")
    scaled = p_values[order] * float(tried) / np.arange(1, len(order) + 1)
    corrected = np.empty(len(order))
    corrected[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return corrected


def rules_tried(job: ItemsetJob, lattice: Lattice) -> int:
    """Every way to split each candidate, also one that proved infrequent.

    To count only frequent ones would overlook that chance also decides which those are.
    """
    tried = 0
    longest = min(lattice.longest + 1, job.max_length or lattice.longest + 1)
    for length in range(max(job.min_length, 2), longest + 1):
        candidates = sum(map(len, candidates_above(lattice.up_to(length - 1))))
        most = min(length - 1, job.max_consequents or length)
        tried += candidates * sum(math.comb(length, moved) for moved in range(1, most + 1))
    return tried


def best_first(lattice: Lattice, margins: Ints, rules: Rules, sort: Sort) -> Rules:
    """Among equals, the commoner rule comes first, and then the shorter."""
    counts = RuleCounts.of(lattice, rules)
    key: Array
    if sort == "length":
        key = lattice.lengths(rules.union)
    elif sort == "p_value":
        # The values themselves reach 0 for every strong rule.
        key = Inference.of(lattice, margins, rules).log_p_values()
    else:
        key = -MEASURES[sort](counts)
    return rules.take(np.lexsort((-counts.both, key)))


@inlined
def _log_choose(total: float, chosen: float) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


@kernel
def _log_fisher(n: float, antecedent: Array, consequent: Array, both: Array, logs: Array) -> None:
    """One-sided: the chance that independent sides would meet in so many baskets, or more."""
    for rule in range(len(logs)):
        rarer = min(antecedent[rule], consequent[rule])
        other, overlap = max(antecedent[rule], consequent[rule]), both[rule]
        # Sum the tail that lies away from the mean, where terms soon vanish.
        below_mean = overlap * n <= rarer * other
        if below_mean:
            other, overlap = n - other, rarer - overlap + 1
        if overlap > min(rarer, other):
            logs[rule] = 0
            continue
        log_tail = (
            _log_choose(other, overlap)
            + _log_choose(n - other, rarer - overlap)
            - _log_choose(n, rarer)
        )
        term = total = 1.0
        while term > _NEGLIGIBLE * total:
            term *= (rarer - overlap) * (other - overlap)
            overlap += 1
            term /= overlap * (n - rarer - other + overlap)
            total += term
        log_tail = min(log_tail + math.log(total), 0.0)
        logs[rule] = math.log1p(-math.exp(log_tail)) if below_mean else log_tail
