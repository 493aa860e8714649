"""Standardized mean differences between groups."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.describe.result import Category, Number

# Past these, the pairs are too many for their average to say anything.
_MOST_GROUPS, _MOST_LEVELS = 30, 100


def standardized_difference(groups: Sequence[Number | Category]) -> float | None:
    """Its size, averaged over all pairs of the groups that have figures. None if it has no value.

    For a category it is the Mahalanobis distance between the two groups' shares (Yang and Dalton).
    """
    moments = [found for found in map(_moments, groups) if found]
    if not 2 <= len(moments) <= _MOST_GROUPS:
        return None
    distances = []
    for (mean, covariance), (other_mean, other_covariance) in combinations(moments, 2):
        gap, pooled = mean - other_mean, (covariance + other_covariance) / 2
        weights = np.linalg.lstsq(pooled, gap, rcond=1e-12)[0]
        if np.abs(pooled @ weights - gap).max() > 1e-6 * np.abs(gap).max():
            return None  # The groups differ where neither varies.
        distances.append(math.sqrt(max(float(gap @ weights), 0)))
    return sum(distances) / len(distances)


def _moments(figures: Number | Category) -> tuple[Floats, Floats] | None:
    if isinstance(figures, Number):
        if figures.mean is None or figures.sd is None:
            return None
        return np.array([figures.mean]), np.array([[figures.sd**2]])
    counts = np.array([count or 0 for count in figures.counts.values()], np.float64)
    if not counts.any() or len(counts) > _MOST_LEVELS:
        return None
    shares = counts / counts.sum()
    return shares, np.diag(shares) - np.outer(shares, shares)
