"""What noise costs itemsets and rules, beside what a second sample of the same people would.

Three members hold a third of the baskets each. A score is the F-score of a list against the exact
one. A rehearsal's noise follows from its rows, so each run gives the items other names.
"""

import logging
from contextlib import suppress

import numpy as np

import hushmine as hm
from benchmarks.itemsets_data import from_sources, shop
from hushmine.errors import HushmineError, RefusedError

RUNS, CONFIDENCE = 3, 0.5
HEART = [f"tables/heart/{site}.csv" for site in ("cleveland", "hungarian", "switzerland", "va")]
FILES = {
    "retail": (["baskets/retail.dat"], {}),
    "mushroom": (["baskets/mushroom.dat"], {}),
    "groceries": (["baskets/groceries.csv"], {}),
    "cancer": (["tables/breast_cancer_original.csv"], {"layout": "table", "exclude": ("id",)}),
    "heart": (HEART, {"layout": "table", "na": ("?", "-9")}),
    "bread": (["baskets/BreadBasket_DMS.csv"], {"by": ("Transaction",), "item": "Item"}),
    "online": (["baskets/online-retail-week.csv"], {"by": ("InvoiceNo",), "item": "Description"}),
    "one-hot": (["baskets/basket_analysis.csv"], {}),
    "vote": (["baskets/vote.arff"], {}),
    "chess": (["baskets/chess.dat"], {}),
}
# The data, support, epsilon, and the score to reach. With none, that is the resample's less 0.03.
CASES = [
    ("retail", 0.01, None, 0.98),
    ("retail", 0.005, None, 0.98),
    ("retail", 0.01, 1, 0.96),
    ("retail", 0.005, 1, 0.90),
    ("mushroom", 0.25, None, 0.97),
    ("mushroom", 0.25, 1, 0.92),
    ("groceries", 0.01, None, 0.93),
    ("groceries", 0.02, None, 0.93),
    ("groceries", 0.02, 1, 0.82),
    ("cancer", 0.1, None, 0.94),
    ("heart", 0.1, None, 0.88),
    ("million", 0.005, None, 0.99),
    ("bread", 0.005, None, None),
    ("one-hot", 0.1, None, None),
    ("vote", 0.4, None, None),
    ("chess", 0.85, None, None),
]
# From supports that must be refused, up to ones that need not be.
SWEEPS = {
    "groceries": (0.001, 0.008),
    "cancer": (0.03, 0.1),
    "heart": (0.02, 0.1),
    "bread": (0.0005, 0.005),
    "online": (0.03, 0.2),
    "one-hot": (0.03, 0.22),
    "vote": (0.22, 0.42),
}


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)
    data = {"million": shop(1_000_000, 3000, "0.005").matrix}
    for name, (files, reading) in FILES.items():
        if all(paths := [bench.real(file) for file in files]):
            data[name] = from_sources(paths, **reading)

    bench.section("F-score of noisy itemsets and rules, and of a bootstrap resample in brackets")
    for name, support, epsilon, goal in CASES:
        if name in data:
            _score(bench, name, data[name], support, epsilon, goal)

    bench.section("The worst accepted job with 20 itemsets or more, near the lowest support")
    for name, ends in SWEEPS.items():
        if name in data:
            _sweep(bench, name, data[name], np.geomspace(*ends, 8).round(5))


class Mined:
    """A result by hashes of its sets, which do not change when the items are renamed."""

    def __init__(self, found, original):
        self.found = found
        inner = found.result.found
        hashes = np.random.default_rng(0).integers(2**56, size=len(original))[original]
        self.sets = inner.lattice.sum_over_items(hashes[[int(key) for key in inner.keys]])
        self.counts, self.margins = inner.lattice.count, inner.margins

    def rules(self):
        rules = self.found.rules(CONFIDENCE, max_consequents=1).result.found.rules
        return self.sets[rules.antecedent] + 3 * self.sets[rules.union]


def _exact(matrix, support):
    return Mined(hm.frequent_itemsets(matrix, support), np.arange(matrix.shape[1]))


def _noisy(matrix, support, epsilon, seed):
    original = np.random.default_rng(seed).permutation(matrix.shape[1])
    renamed = matrix[:, original]
    sites = hm.Sites([renamed[seat::3] for seat in range(3)])
    return Mined(hm.frequent_itemsets(sites, support, epsilon=epsilon), original)


def _f_score(ours, theirs):
    return 2 * len(np.intersect1d(ours, theirs)) / max(len(ours) + len(theirs), 1)


def _scores(runs, exact):
    rules = exact.rules()
    pairs = [(_f_score(one.sets[1:], exact.sets[1:]), _f_score(one.rules(), rules)) for one in runs]
    return np.mean(pairs, axis=0)


def _score(bench, name, matrix, support, epsilon, goal):
    rows, exact = matrix.shape[0], _exact(matrix, support)
    runs = []
    for seed in range(RUNS):
        with suppress(RefusedError):
            runs.append(_noisy(matrix, support, epsilon, seed))
    if len(runs) < RUNS:
        label = f"{name} at {support:.1%}, runs accepted"
        bench.target(label, len(runs), at_least=RUNS if goal else 1)
    if not runs:
        return
    draws = (np.random.default_rng(seed).integers(rows, size=rows) for seed in range(RUNS))
    ours = _scores(runs, exact)
    resampled = _scores([_exact(matrix[draw], support) for draw in draws], exact)

    lower, covered = _exact(matrix, support * (1 - 0.5 * (1 - support) ** 2)), []
    for one in runs:
        _, own, true = np.intersect1d(one.sets, lower.sets, return_indices=True)
        within = abs(one.counts[own] - lower.counts[true]) <= one.margins[own]
        covered.append(within.sum() / len(one.sets))

    spent = max(one.found.protection.epsilon for one in runs)
    label = f"{name} at {support:.1%}, epsilon {spent:g}{'' if epsilon else ' chosen'}"
    bench.note(
        f"{label:<40} {len(exact.found):>6,} itemsets {ours[0]:.3f} ({resampled[0]:.3f})  "
        f"rules {ours[1]:.3f} ({resampled[1]:.3f})  margins cover {np.mean(covered):.1%}"
    )
    bench.target(label, ours[0], at_least=goal or round(resampled[0] - 0.03, 3))
    bench.target(f"{label}, coverage", np.mean(covered), at_least=0.9)
    if name == "million":
        bench.target(f"{label}, epsilon", spent, at_most=1.5)


def _sweep(bench, name, matrix, supports):
    accepted = {}
    for seed, support in enumerate(supports.tolist()):
        try:
            found = _noisy(matrix, support, None, seed)
        except HushmineError:
            continue
        exact = _exact(matrix, support)
        if max(len(exact.found), len(found.found)) >= 20:
            accepted[support] = _f_score(found.sets[1:], exact.sets[1:])
    if accepted:
        label = f"{name}, accepted from {min(accepted):.2%}"
        bench.target(label, min(accepted.values()), at_least=0.7)
    else:
        bench.note(f"{name}: refused at every support that gives 20 itemsets")
