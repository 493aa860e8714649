"""Counts from the evidence: the model's, plus what each term shows beyond that and its noise."""

from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.compute import kernel
from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.inference import Z
from hushmine.jobs.itemsets.noisy.classes import Classes
from hushmine.jobs.itemsets.noisy.errors import count_errors
from hushmine.jobs.itemsets.noisy.evidence import Evidence

SPREADS = np.geomspace(0.002, 0.7, 6)
"""How far a term may stray from the model, as a share of how large a term of its mass can be."""
WIDEST = np.r_[np.full(len(SPREADS) - 1, 1e-6), 1]
_MOST_FITTED = 2000


class Prior(NamedTuple):
    classes: Classes
    mixtures: Floats
    """For each length, the share of its terms that stray by each of SPREADS."""


class Estimates(NamedTuple):
    counts: Floats
    totals: Floats
    variances: Floats
    """What doubt is left of each term."""


def estimates(evidence: Evidence, prior: Prior) -> Estimates:
    terms = evidence.terms
    totals, offsets, scales = _offsets(evidence, prior.classes)
    variances = np.empty(len(terms))
    for length, mixture in enumerate(prior.mixtures):
        level = terms.tree.level(length)
        columns = (offsets, evidence.variances, scales, totals, variances)
        _shrink(SPREADS, mixture, *(column[level] for column in columns))
    return Estimates(terms.possible_counts(totals), totals, variances)


def published(evidence: Evidence, prior: Prior) -> tuple[Floats, Floats]:
    """Counts and their margins. The margins take no credit for what the prior may have gained."""
    terms, (counts, totals, _) = evidence.terms, estimates(evidence, prior)
    noise, biases = count_errors(terms, evidence.variances, runs=4), terms.counts(evidence.biases)
    # Keeping a count to what is possible mostly brings it nearer the truth, but not always.
    margins = np.hypot(Z * np.hypot(noise, biases), counts - terms.counts(totals))
    counts[0] = max(counts[0], 1)
    return counts.clip(0, limits.MAX_ROWS), (margins + 0.5).clip(1, limits.MAX_ROWS)


def fitted_mixtures(evidence: Evidence, classes: Classes, lengths: range) -> list[Floats]:
    """By expectation and maximization, on an even sample of each length's terms."""
    if not lengths:
        return []
    _, offsets, scales = _offsets(evidence, classes)
    mixtures = np.ones((len(lengths), len(SPREADS)))
    for mixture, level in zip(mixtures, map(evidence.terms.tree.level, lengths), strict=True):
        sample = slice(level.start, level.stop, 1 + (level.stop - level.start) // _MOST_FITTED)
        spreads = np.outer(scales[sample], SPREADS) ** 2 + evidence.variances[sample, None]
        surprise = offsets[sample, None] ** 2 / spreads
        likely = np.exp((surprise[:, -1:] - surprise) / 2) / np.sqrt(spreads)
        _maximize(likely, np.empty(len(SPREADS)), mixture)
    return list(mixtures)


def _offsets(evidence: Evidence, classes: Classes) -> tuple[Floats, Floats, Floats]:
    """The model's total of each term, how far the evidence lies from it, and its scale."""
    terms = evidence.terms
    counts = classes.counts(terms.tree)
    totals = terms.totals(counts)
    rests = np.maximum(counts, terms.counts(evidence.totals))[terms.corners[:, 0]]
    return totals, evidence.totals - totals, np.sqrt(terms.usual * rests.clip(1))


@kernel
def _maximize(likely: Array, sums: Array, mixture: Array) -> None:
    for _ in range(20):
        sums[:] = 0
        for term in range(len(likely)):
            whole = 0.0
            for spread in range(len(mixture)):
                whole += mixture[spread] * likely[term, spread]
            for spread in range(len(mixture)):
                sums[spread] += likely[term, spread] / whole
        for spread in range(len(mixture)):
            mixture[spread] = mixture[spread] * sums[spread] + 1


@kernel
def _shrink(
    spreads: Array,
    mixture: Array,
    offsets: Array,
    noise_variances: Array,
    scales: Array,
    totals: Array,
    variances: Array,
) -> None:
    """Add each offset's posterior mean to its total, under a mixture of normals."""
    for term in range(len(offsets)):
        noise, square = noise_variances[term], offsets[term] ** 2
        least_surprise = square / ((scales[term] * spreads[-1]) ** 2 + noise)
        whole = pulled = pulled_squared = 0.0
        for spread in range(len(spreads)):
            prior = (scales[term] * spreads[spread]) ** 2
            precision = 1 / (prior + noise)
            chance = np.exp((least_surprise - square * precision) / 2) * np.sqrt(precision)
            chance, pull = chance * mixture[spread], prior * precision
            whole += chance
            pulled += chance * pull
            pulled_squared += chance * pull**2
        pull = pulled / whole
        totals[term] += pull * offsets[term]
        variances[term] = pull * noise + max(pulled_squared / whole - pull**2, 0.0) * square
