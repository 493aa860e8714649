"""The working of a finished job, from its result and one member's own baskets.

It has no `joint`, so it cannot open anything that the job did not.
"""

from collections.abc import Iterator
from functools import partial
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
    """None for one that did not pass."""
    margin: int = 0


class Level(NamedTuple):
    length: int
    tested: int
    passed: int
    shown: list[Candidate]


def working(job: ItemsetJob, found: Itemsets, baskets: Baskets, most: int) -> Iterator[Level]:
    """Each length in turn, with at most `most` of its candidates."""
    lattice, own = found.lattice, OwnItems.of(baskets, item_counts(baskets), found.keys)
    yield _single_items(found, baskets, own, most)

    counter = LocalCounter(baskets, own)
    for length in range(2, min(lattice.longest + 1, job.longest_mined) + 1):
        tested, shown = 0, list[Candidate]()
        for candidates in candidates_above(lattice.up_to(length - 1)):
            tested += len(candidates)
            if places := range(min(len(candidates), most - len(shown))):
                counts = counter.count(candidates)[places].tolist()
                rows = items_of(candidates, np.array(places)).tolist()
                shown += map(partial(_candidate, found), rows, counts)
        if tested:
            passed = np.diff(lattice.edges)[length : length + 1].sum()
            yield Level(length, tested, int(passed), sorted(shown))


def _candidate(found: Itemsets, items: list[int], own_count: int) -> Candidate:
    names, node = sorted(found.spellings[item] for item in items), found.lattice.node_of(items)
    if node is None:
        return Candidate(names, own_count, None)
    return Candidate(names, own_count, int(found.lattice.count[node]), int(found.margins[node]))


def _single_items(found: Itemsets, baskets: Baskets, own: OwnItems, most: int) -> Level:
    """A member knows of the frequent items and of its own."""
    counts = enumerate(own.by_rank()[:most].tolist())
    shown = [_candidate(found, [rank], count) for rank, count in counts]
    others = np.flatnonzero(own.ranks == own.frequent)
    shown += [
        Candidate([baskets.spellings[item]], int(own.counts[item]), None)
        for item in others[: most - len(shown)]
    ]
    return Level(1, own.frequent + len(others), own.frequent, sorted(shown))
