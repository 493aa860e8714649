"""Which k of a range to suggest, judged from the surveyed pieces. It opens nothing more."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.separation import silhouette
from hushmine.jobs.clusters.stability import Assessment, Label, Search, assess, draw

_LOOK_AHEAD = 3
_LEAST_GAIN = 0.3
"""Added to the later gains, so that no ratio rests on a zero."""
# The weights of a score, as they did best on generated clusters and on benchmark sets.
_POWER_OF_K, _POWER_OF_STABILITY, _BONUS_IF_APART = 0.4, 3, 2
# Noise blurs the gaps between many small clusters. But one cloud cut in so many is not both as
# stable as this and at such an elbow.
_MANY, _STABLE, _SHARP = 5, 0.9, 1.2
_NO_ERROR = 1e-24
_SILHOUETTE_POINTS = 1000


@dataclass(frozen=True)
class Choice:
    k: int
    is_clear: bool
    """Whether the data holds these clusters, or they are only one way to cut it."""
    assessments: dict[int, Assessment]
    silhouettes: dict[int, float | None]


def suggest(
    pieces: Pieces, shape: Floats, labels: Mapping[int, Label], search: Search, random: Generator
) -> Choice:
    """The sharpest elbow of the error, with a preference for stable clusters that stand apart.

    An elbow is what the k-th cluster gains, over the most that any of the next few gains.
    """
    homes = {k: _renumbered(label(pieces.centers)) for k, label in labels.items()}
    assessments = {
        k: assess(pieces, shape, label, k, search, random) for k, label in labels.items()
    }
    points, weights = draw(pieces, shape, 1, random)
    sample = random.permutation(len(points))[:_SILHOUETTE_POINTS]
    silhouettes = {k: silhouette(pieces, homes[k], points[sample], weights[sample]) for k in homes}
    scatter = pieces.merged(np.zeros(len(pieces), int)).errors[0] or 1

    @cache
    def log_error(k: int) -> float:
        if k not in homes:
            found = search(pieces.centers, pieces.sizes, min(k, len(pieces)), random)
            homes[k] = _renumbered(found)
        return math.log(pieces.merged(homes[k]).errors.sum() / scatter + _NO_ERROR)

    def gain(k: int) -> float:
        """Times k, which makes it the same for every k where the rows have no clusters."""
        return k * max(log_error(k - 1) - log_error(k), 0) if k > 1 else 0

    def elbow(k: int) -> float:
        return gain(k) / (max(gain(k + step) for step in range(1, _LOOK_AHEAD + 1)) + _LEAST_GAIN)

    def is_apart(k: int) -> bool:
        # With hardly more noisy pieces than clusters, nothing shows what lies between them.
        is_surveyed = k + _LOOK_AHEAD <= len(pieces) or not pieces.noise.any()
        return assessments[k].is_clear and is_surveyed

    def score(k: int) -> float:
        trust = assessments[k].stability ** _POWER_OF_STABILITY
        return float(elbow(k) * k**_POWER_OF_K * trust * (_BONUS_IF_APART if is_apart(k) else 1))

    best = max(sorted(labels), key=score)
    is_sharp = best >= _MANY and assessments[best].stability >= _STABLE and elbow(best) >= _SHARP
    is_clear = is_apart(best) or is_sharp
    return Choice(best if is_clear or 1 not in labels else 1, is_clear, assessments, silhouettes)


def _renumbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]
