"""How the errors of terms add up in counts.

A count takes its error from every subset's term, along many paths that partly cancel. So a few
sets of errors with pseudo-random signs are followed through the tree. They are the same everywhere.
"""

import math
from typing import Any

import numpy as np

from hushmine import lanes
from hushmine.compute import inlined, kernel
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.noisy.terms import Terms, factors
from hushmine.lanes import WIDTH, load, splat, store, total


def count_errors(terms: Terms, variances: Floats, runs: int = 1) -> Floats:
    """Each count's root mean square error, if those of terms are independent.

    Each run follows `WIDTH` sets of errors.
    """
    inherited, deviations = np.zeros(len(terms)), np.sqrt(variances)
    drawn = np.empty(WIDTH * max(terms.newest.start, 1), np.float32)
    for run in range(runs):
        _inherit(terms.corners, terms.shares, deviations, run, drawn, inherited)
    return np.sqrt(variances + inherited / (runs * WIDTH))


def influences(terms: Terms, weights: Floats) -> Floats:
    """For each term, the weighted sum over all counts of the square of its factor in them."""
    passed_down, drawn = np.empty(len(terms)), np.zeros(WIDTH * terms.newest.start, np.float32)
    _pass_down(terms.corners, terms.shares, np.sqrt(weights), drawn, passed_down)
    return weights + passed_down / WIDTH


def error_of_sum(terms: Terms, weights: Floats, variances: Floats, biases: Floats) -> float:
    """The root mean square error of a weighted sum of counts."""
    on_terms = weights.copy()
    _onto_terms(terms.corners, terms.shares, on_terms)
    return math.sqrt((on_terms**2 * variances).sum() + (on_terms * biases).sum() ** 2)


@kernel
def _onto_terms(corners: Array, shares: Array, weights: Array) -> None:
    for node in range(len(weights) - 1, 0, -1):
        for corner, factor in enumerate(factors(shares, node)):
            weights[corners[node, corner]] -= factor * weights[node]


@inlined
def _with_signs(size: float, node: int, run: int) -> Any:
    mixed = np.uint64(node * 64 + run + 1) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0x94D049BB133111EB)
    doubled = lanes.where_set(np.uint16(mixed >> np.uint64(48)), splat(np.float32(2 * size)))
    return doubled - splat(np.float32(size))


@kernel
def _inherit(
    corners: Array, shares: Array, deviations: Array, run: int, drawn: Array, inherited: Array
) -> None:
    store(drawn, 0, _with_signs(deviations[0], 0, run))
    for node in range(1, len(deviations)):
        errors = splat(np.float32(0))
        for corner, factor in enumerate(factors(shares, node)):
            if factor != 0:
                errors -= splat(np.float32(factor)) * load(drawn, WIDTH * corners[node, corner])
        inherited[node] += total(errors * errors)
        if WIDTH * node < len(drawn):
            store(drawn, WIDTH * node, errors + _with_signs(deviations[node], node, run))


@kernel
def _pass_down(
    corners: Array, shares: Array, roots: Array, drawn: Array, passed_down: Array
) -> None:
    for node in range(len(roots) - 1, -1, -1):
        pull = load(drawn, WIDTH * node) if WIDTH * node < len(drawn) else splat(np.float32(0))
        passed_down[node] = total(pull * pull)
        pull += _with_signs(roots[node], node, 0)
        for corner, factor in enumerate(factors(shares, node)):
            if factor != 0:
                at = WIDTH * corners[node, corner]
                store(drawn, at, load(drawn, at) - splat(np.float32(factor)) * pull)
