"""A look at some baskets and at the commonest items. For the member's own eyes only."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from hushmine.data import BasketPart, Baskets, Ints, add_up

_FIRST_BASKETS = 5
_SHOWN_ITEMS = 10


@dataclass(frozen=True)
class BasketProfile:
    first: list[str]
    """The first baskets, each as its items with commas between."""
    commonest: list[tuple[str, int]]
    """Items, with the number of baskets that hold each."""


def profile_baskets(baskets: Baskets) -> BasketProfile:
    names = baskets.spellings
    first = [
        ", ".join(names[item] for item in basket[:_SHOWN_ITEMS])
        + (", ..." if len(basket) > _SHOWN_ITEMS else "")
        for basket in next(filter(None, baskets.parts.map(_first)), [])
    ]
    counts = add_up(baskets.parts, partial(_counts, len(names)))
    commonest = np.argsort(-counts, kind="stable")[:_SHOWN_ITEMS]
    return BasketProfile(first, [(names[item], int(counts[item])) for item in commonest])


def _counts(items: int, part: BasketPart) -> Ints:
    return np.bincount(part.items, minlength=items)


def _first(part: BasketPart) -> list[list[int]]:
    return [part.items[a:b].tolist() for a, b in pairwise(part.offsets[: _FIRST_BASKETS + 1])]
