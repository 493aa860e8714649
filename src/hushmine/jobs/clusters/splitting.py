"""Where to put centers so that the next Lloyd step cuts the widest pieces up."""

import numpy as np
from numpy.random import Generator

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.pieces import Pieces, totals_by

_MOST_CHILDREN = 6
_REACH = 0.7
"""How far children start from their parent's center, in its spreads along one direction."""


def split(pieces: Pieces, number: int, urgency: Floats, lean: Floats, random: Generator) -> Pieces:
    """Up to `number` pieces. The most urgent get the most children, and those of urgency 0 none.

    `lean` is how much each coordinate is thought to vary within a piece.
    """
    claims = (urgency[:, None] / np.arange(1, _MOST_CHILDREN) ** 1.25).ravel()
    granted = np.argsort(-claims, kind="stable")[: max(number - len(pieces), 0)]
    granted = granted[claims[granted] > 0] // (_MOST_CHILDREN - 1)
    return with_children(pieces, granted, lean, random)


def with_children(pieces: Pieces, parents: Ints, lean: Floats, random: Generator) -> Pieces:
    """One more piece after the others for each of `parents`, which moves aside to make room."""
    lean = lean / lean.max() if lean.any() else np.ones(len(lean))
    owners = np.concatenate([np.arange(len(pieces)), parents])
    siblings = np.bincount(owners)[owners]
    offsets = random.standard_normal((len(owners), len(lean))) * lean
    offsets -= totals_by(owners, offsets / siblings[:, None])[owners]
    # Close together, the children take the parent's rows and leave its neighbors theirs.
    lengths = totals_by(owners, np.square(offsets).sum(axis=1) / siblings)
    wanted = _REACH**2 * pieces.variances / np.square(lean).sum()
    offsets *= np.sqrt(wanted / np.where(lengths > 0, lengths, np.inf))[owners, None]
    children = pieces.take(owners)
    return Pieces(
        children.centers + offsets, children.sizes / siblings, children.variances, children.noise
    )
