"""How interesting a rule is. The measures are mlxtend's."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hushmine.data import Floats, Ints
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.rules import Rules


@dataclass(frozen=True)
class RuleCounts:
    """Of `n` baskets, `a` hold the antecedents, `c` the consequents, and `both` all of them."""

    n: float
    a: Floats
    c: Floats
    both: Floats

    @classmethod
    def of(cls, lattice: Lattice, rules: Rules) -> Self:
        return cls.at(lattice.count, rules)

    @classmethod
    def at(cls, by_node: Ints, rules: Rules) -> Self:
        return cls(float(by_node[0]), *(by_node[nodes].astype(float) for nodes in rules))

    @property
    def surplus(self) -> Floats:
        """`n` times the baskets beyond those that independence would give."""
        return self.both * self.n - self.a * self.c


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
