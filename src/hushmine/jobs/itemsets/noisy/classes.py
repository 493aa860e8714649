"""A model through which noisy terms correct one another: classes of basket with independent items.

Only the requester fits it. It is a start for the estimates, which leave it wherever terms disagree.
"""

import math
from dataclasses import dataclass

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.noisy.evidence import Evidence
from hushmine.jobs.itemsets.noisy.terms import factors
from hushmine.lanes import WIDTH, load, splat, store, total

CLASSES = WIDTH
_TOP_RATE = 0.25


@dataclass(frozen=True, eq=False)
class Classes:
    logs: Array
    """Row 0 has the logarithm of each class's size, and row i + 1 the log odds of item i."""

    @classmethod
    def of_items(cls, counts: Floats) -> "Classes":
        """From the counts of the empty set and the items. The classes are all alike."""
        rows = max(counts[0], 1)
        shares = (counts[1:] / rows).clip(0.5 / (rows + 1), 1 - 0.5 / (rows + 1))
        logs = np.r_[math.log(rows / CLASSES), np.log(shares / (1 - shares))]
        return cls(np.repeat(logs.astype(np.float32), CLASSES).reshape(-1, CLASSES))

    def stirred(self) -> "Classes":
        """Classes that are alike would stay alike."""
        logs = self.logs.copy()
        logs[1:] = logs[1:].clip(-6, 4.5) + np.random.default_rng(0).normal(0, 0.5, logs[1:].shape)
        return Classes(logs)

    def counts(self, tree: Lattice) -> Floats:
        logs = self.logs.astype(float)
        chances = 1 / (1 + np.exp(-logs))
        chances[0] = np.exp(logs[0])
        counts = np.empty(len(tree.parent))
        by_class = np.empty(CLASSES * max(tree.edges[-2], 1))
        _predict(tree.parent, tree.item, chances.ravel(), by_class, counts)
        return counts

    def fitted(self, evidence: Evidence, steps: int) -> "Classes":
        terms, logs = evidence.terms, self.logs.copy()
        _fit(
            (terms.tree.parent, terms.tree.item, terms.corners, terms.shares),
            evidence.totals,
            1 / evidence.variances,
            steps,
            np.zeros((4, logs.size), np.float32),
            np.empty((2, CLASSES * len(terms)), np.float32),
            np.empty((2, len(terms))),
            logs.ravel(),
        )
        return Classes(logs)


@kernel
def _predict(parent: Array, item: Array, chances: Array, by_class: Array, counts: Array) -> None:
    store(by_class, 0, load(chances, 0))
    counts[0] = total(load(chances, 0))
    for node in range(1, len(counts)):
        holders = load(by_class, CLASSES * parent[node]) * load(chances, CLASSES * (item[node] + 1))
        counts[node] = total(holders)
        if CLASSES * node < len(by_class):
            store(by_class, CLASSES * node, holders)


@kernel
def _fit(
    tree: tuple[Array, Array, Array, Array],
    totals: Array,
    precisions: Array,
    steps: int,
    of_logs: Array,
    of_classes: Array,
    of_nodes: Array,
    logs: Array,
) -> None:
    """Weighted least squares, by Adam's steps (Kingma and Ba) at a rate that rises and falls."""
    parent, item, corners, shares = tree
    chances, slopes, pace, power = of_logs[0], of_logs[1], of_logs[2], of_logs[3]
    by_class, below, counts, pulls = of_classes[0], of_classes[1], of_nodes[0], of_nodes[1]
    one = np.float32(1)
    for step in range(1, steps + 1):
        for place in range(len(logs)):
            odds = np.exp(logs[place])
            chances[place] = odds if place < CLASSES else odds / (one + odds)
        _predict(parent, item, chances, by_class, counts)
        for node in range(len(counts)):
            on_rest, on_a, on_b = factors(shares, node)
            rest, a, b = corners[node, 0], corners[node, 1], corners[node, 2]
            modelled = counts[node] + on_rest * counts[rest] + on_a * counts[a] + on_b * counts[b]
            pulls[node] = pull = (modelled - totals[node]) * precisions[node]
            pulls[rest] += on_rest * pull
            pulls[a] += on_a * pull
            pulls[b] += on_b * pull

        # A class's count of an itemset is a product, in which each item's chance comes once.
        slopes[:], below[:] = 0, 0
        for node in range(len(counts) - 1, -1, -1):
            at, above = CLASSES * node, CLASSES * parent[node]
            slope = load(below, at) + load(by_class, at) * splat(np.float32(pulls[node]))
            own = CLASSES * (item[node] + 1) if node else 0
            store(slopes, own, load(slopes, own) + slope)
            store(below, above, load(below, above) + slope)

        rate = _TOP_RATE * min(1.0, step / 5, 2 - 2 * step / (steps + 1))
        rate *= math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
        for place in range(len(logs)):
            is_size = place < CLASSES
            slope = slopes[place] * (one if is_size else one - chances[place])
            pace[place] += np.float32(0.1) * (slope - pace[place])
            power[place] += np.float32(0.01) * (slope * slope - power[place])
            move = np.float32(rate) * pace[place] / np.sqrt(power[place] + np.float32(1e-14))
            moved = logs[place] - move * (np.float32(0.2) if is_size else one)
            logs[place] = min(max(moved, np.float32(-12)), np.float32(30))
