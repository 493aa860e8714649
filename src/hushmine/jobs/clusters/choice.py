"""Which k of a range to suggest, judged from the surveyed pieces. It opens nothing more."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.random import Generator

from hushmine.data import Array
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.separation import silhouette
from hushmine.jobs.clusters.stability import Assessment, Label, Search, assess, draw

_LOOK_AHEAD = 3
_LEAST_GAIN = 0.02
"""Over k: the least that one more cluster is taken to gain, so that no ratio rests on a zero."""
_NO_ERROR = 1e-24
_SILHOUETTE_POINTS = 1000


@dataclass(frozen=True)
class Choice:
    k: int
    is_clear: bool
    """False if no k of the range gives clusters that stand apart."""
    assessments: dict[int, Assessment]
    silhouettes: dict[int, float | None]


def suggest(
    pieces: Pieces, labels: Mapping[int, Label], search: Search, random: Generator
) -> Choice:
    """The sharpest elbow of the error, among the k whose clusters stand apart, if any do.

    An elbow is what the k-th cluster gains, over the most that any of the next few gains.
    """
    homes = {k: _renumbered(label(pieces.centers)) for k, label in labels.items()}
    assessments = {k: assess(pieces, label, k, search, random) for k, label in labels.items()}
    points, weights = draw(pieces, 1, random)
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
        return max(log_error(k - 1) - log_error(k), 0) if k > 1 else 0

    def elbow(k: int) -> float:
        later = max(gain(k + step) for step in range(1, _LOOK_AHEAD + 1))
        return gain(k) / (later + _LEAST_GAIN / k)

    clear = [k for k in sorted(labels) if assessments[k].is_clear]
    best = max(clear or ([1] if 1 in labels else sorted(labels)), key=elbow)
    return Choice(best, bool(clear), assessments, silhouettes)


def _renumbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]
