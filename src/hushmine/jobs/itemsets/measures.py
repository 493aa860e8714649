"""How interesting a rule is. The measures are mlxtend's, and Fisher's exact test."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushmine.compute import inlined, kernel, over_spans
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.rules import Rules
from hushmine.jobs.itemsets.settings import Sort

_NEGLIGIBLE = 1e-17


@dataclass(frozen=True)
class RuleCounts:
    """Of `n` baskets, `a` hold the antecedents, `c` the consequents, and `both` all of them."""

    n: float
    a: Floats
    c: Floats
    both: Floats

    @classmethod
    def of(cls, lattice: Lattice, rules: Rules) -> Self:
        return cls(float(lattice.rows), *(lattice.count[nodes].astype(float) for nodes in rules))

    @property
    def surplus(self) -> Floats:
        """`n` times the baskets beyond those that independence would give."""
        return self.both * self.n - self.a * self.c

    def log_p_values(self) -> Floats:
        logs = np.empty(len(self.both))

        def test_span(start: int, stop: int) -> None:
            span = slice(start, stop)
            _log_fisher(self.n, self.a[span], self.c[span], self.both[span], logs[span])

        over_spans(test_span, len(logs), 500)
        return logs


def _ratio(top: Floats, bottom: Floats, if_undefined: float) -> Floats:
    ratios = np.full(len(top), if_undefined, np.float64)
    np.divide(top, bottom, out=ratios, where=bottom != 0)
    return ratios


MEASURES: dict[str, Callable[[RuleCounts], Floats]] = {
    "support": lambda r: r.both / r.n,
    "confidence": lambda r: r.both / r.a,
    "lift": lambda r: r.both * r.n / (r.a * r.c),
    "antecedent_support": lambda r: r.a / r.n,
    "consequent_support": lambda r: r.c / r.n,
    "leverage": lambda r: r.surplus / r.n**2,
    "conviction": lambda r: _ratio((r.n - r.c) * r.a, (r.a - r.both) * r.n, math.inf),
    "zhangs_metric": lambda r: _ratio(
        r.surplus, np.maximum(r.both * (r.n - r.a), r.a * (r.c - r.both)), 0
    ),
    "jaccard": lambda r: r.both / (r.a + r.c - r.both),
    "certainty": lambda r: _ratio(r.surplus, r.a * (r.n - r.c), 0),
    "kulczynski": lambda r: (r.both / r.a + r.both / r.c) / 2,
}


def best_first(lattice: Lattice, rules: Rules, sort: Sort) -> Rules:
    """Among equals, the commoner rule comes first, and then the shorter."""
    counts = RuleCounts.of(lattice, rules)
    key: Array
    if sort == "length":
        key = lattice.lengths(rules.union)
    elif sort == "p_value":
        key = counts.log_p_values()  # The values themselves reach 0 for every strong rule.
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
