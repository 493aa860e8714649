"""A noisy result beside the exact one, as the headers and rows of a table."""

from typing import Any

import numpy as np

from hushmine.jobs.itemsets.listing import Listing, in_words
from hushmine.jobs.result import Result

_RULES_SHOWN = 4

Table = tuple[list[str], list[list[str]]]


def of_clusters(noisy: Result[Any, Any], exact: Result[Any, Any]) -> Table:
    truth, spread = np.array(exact.found.centers), np.array(exact.found.spread)
    rows = []
    for number, center in enumerate(noisy.found.centers):
        nearest = int(np.linalg.norm((truth - center) / spread, axis=1).argmin())
        for label, found, at in (("noisy", noisy.found, number), ("exact", exact.found, nearest)):
            figures = [f"{value:.1f}" for value in found.centers[at]]
            rows.append([str(number), label, f"{found.sizes[at]:,}", *figures])
    return ["cluster", "", "rows", *noisy.found.columns], rows


def of_rules(noisy: Result[Any, Any], exact: Result[Any, Any]) -> Table:
    listed = {"noisy": _rules(noisy), "exact": _rules(exact)}
    rows = [
        [name, label, *rules.get(name, ["not listed", "", ""])]
        for name in list(listed["noisy"])[:_RULES_SHOWN]
        for label, rules in listed.items()
    ]
    return ["rule", "", "baskets", "confidence", "lift"], rows


def _rules(result: Result[Any, Any]) -> dict[str, list[str]]:
    rules = {}
    for rule in Listing(result.job, result.found).table().iter_rows(named=True):
        name = f"{in_words(rule['antecedents'])} -> {in_words(rule['consequents'])}"
        rules[name] = [f"{rule['count']:,}", f"{rule['confidence']:.3f}", f"{rule['lift']:.2f}"]
    return rules
