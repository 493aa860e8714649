"""The working of a finished job, from its result and one member's own baskets.

It has no `joint`, so it cannot open anything that the job did not.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hushmine.data import Baskets
from hushmine.jobs.itemsets.candidates import candidates_above, items_of
from hushmine.jobs.itemsets.counting import LocalCounter, OwnItems, item_counts
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.settings import ItemsetJob


class Candidate(NamedTuple):
    items: list[str]
    own_count: int
    pooled_count: int | None
    """None for one that did not pass, whose count was never opened."""


class Level(NamedTuple):
    length: int
    tested: int
    passed: int
    shown: list[Candidate]


def working(job: ItemsetJob, found: Itemsets, baskets: Baskets, most: int) -> Iterator[Level]:
    """Each length in turn, with at most `most` of its candidates."""
    lattice, frequent = found.lattice, len(found.keys)
    rank_of = {key: rank for rank, key in enumerate(found.keys)}
    ranks = np.array([rank_of.get(key, frequent) for key in baskets.keys], np.uint16)
    own = OwnItems(item_counts(baskets), ranks, frequent)
    yield _single_items(found, baskets, own, most)

    counter = LocalCounter(baskets, own)
    for length in range(2, min(lattice.longest + 1, job.longest_mined) + 1):
        tested, shown = 0, list[Candidate]()
        for candidates in candidates_above(lattice.up_to(length - 1)):
            tested += len(candidates)
            if places := range(min(len(candidates), most - len(shown))):
                counts = counter.count(candidates)[places].tolist()
                rows = items_of(candidates, np.array(places)).tolist()
                for row, count in zip(rows, counts, strict=True):
                    names = [found.spellings[item] for item in row]
                    shown.append(Candidate(sorted(names), count, lattice.count_of(row)))
        if tested:
            passed = np.diff(lattice.edges)[length : length + 1].sum()
            yield Level(length, tested, int(passed), sorted(shown))


def _single_items(found: Itemsets, baskets: Baskets, own: OwnItems, most: int) -> Level:
    """A member knows of the frequent items and of its own."""
    counts = np.zeros(own.frequent + 1, np.int64)
    counts[own.ranks] = own.counts
    shown = [
        Candidate([name], int(counts[rank]), found.lattice.count_of([rank]))
        for rank, name in enumerate(found.spellings[:most])
    ]
    others = np.flatnonzero(own.ranks == own.frequent)
    shown += [
        Candidate([baskets.spellings[item]], int(own.counts[item]), None)
        for item in others[: most - len(shown)]
    ]
    return Level(1, own.frequent + len(others), own.frequent, sorted(shown))
