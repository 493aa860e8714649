"""Items to offer with a basket: the consequents of the rules whose antecedents it holds."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.compute import kernel, read_only
from hushmine.data import Array, BasketPart, Baskets
from hushmine.jobs.itemsets.lattice import child_with
from hushmine.jobs.itemsets.listing import Listing
from hushmine.jobs.itemsets.measures import MEASURES, RuleCounts
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.rules import Rules
from hushmine.jobs.itemsets.settings import ItemsetJob

_BATCH = 2**18
_HELD, _UNOFFERED = -1, 2**62


class _Offers(NamedTuple):
    """Each item of each rule's consequents, numbered best first and grouped by antecedent."""

    item: Array
    first_child: Array
    first_offer: Array
    """For each node of the lattice, where the offers with it as antecedent begin in `numbers`."""
    numbers: Array
    offered: Array
    """The item of each numbered offer."""


def recommendations(
    job: ItemsetJob,
    found: Itemsets,
    baskets: Baskets,
    top: int | None,
    *,
    as_text: bool = False,
) -> Iterator[pl.DataFrame]:
    """A row for each basket, from 1, and each item that it lacks, under the item's best rule."""
    listing, names = (
        Listing(job, found, as_text=as_text),
        pl.Series(found.spellings, dtype=pl.String),
    )
    rules, offers = _offers(found)

    def table(numbered_baskets: Array, numbers: Array) -> pl.DataFrame:
        best = rules.take(numbers)
        counts = RuleCounts.of(found.lattice, best)
        return pl.DataFrame(
            {
                "basket": numbered_baskets,
                "item": names.gather(offers.offered[numbers]),
                "confidence": MEASURES["confidence"](counts),
                "lift": MEASURES["lift"](counts),
                "antecedents": listing.lists(best.antecedent),
            }
        )

    rank_of = {key: rank for rank, key in enumerate(found.keys)}
    ranks = np.array([rank_of.get(key, -1) for key in baskets.keys], np.int64)
    first = 1
    yield table(np.zeros(0, np.int64), np.zeros(0, np.int64))
    for size, batches in baskets.parts.map(partial(_match, offers, ranks, top or len(names))):
        for places, numbers in batches:
            yield table(places.astype(np.int64) + first, numbers)
        first += size


def _offers(found: Itemsets) -> tuple[Rules, _Offers]:
    assert found.rules is not None
    lattice = found.lattice
    counts = RuleCounts.of(lattice, found.rules)
    order = np.lexsort((-MEASURES["lift"](counts), -MEASURES["confidence"](counts)))
    lengths = lattice.lengths(found.rules.consequent[order])
    rules = found.rules.take(np.repeat(order, lengths))
    steps_up = np.arange(len(rules.union)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    nodes = rules.consequent
    for step in range(int(steps_up.max(initial=0))):
        nodes = np.where(steps_up > step, lattice.parent[nodes], nodes)
    first_offer = np.r_[0, np.cumsum(np.bincount(rules.antecedent, minlength=len(lattice) + 1))]
    numbers = np.argsort(rules.antecedent, kind="stable")
    return rules, _Offers(
        lattice.item, lattice.first_child, first_offer, numbers, lattice.item[nodes]
    )


def _match(offers: _Offers, ranks: Array, top: int, part: BasketPart) -> tuple[int, list[Array]]:
    offsets, items = read_only(part.offsets, np.int64), read_only(part.items, np.int32)
    size, frequent = max(len(offsets) - 1, 0), int(offers.first_child[1]) - 1
    batches, basket = [], 0
    while basket < size:
        best, scratch = np.full(frequent, _UNOFFERED), np.empty((4, frequent + 1), np.int64)
        matches = np.empty((2, _BATCH + frequent), np.int64)
        basket, filled = _best_offers(
            *offers, offsets, items, ranks, basket, best, scratch, matches
        )
        ordered = matches[:, np.lexsort(matches[::-1, :filled])]
        position = np.arange(filled) - np.searchsorted(ordered[0], ordered[0])
        batches.append(ordered[:, position < top].astype(np.uint32))
    return size, batches


@kernel
def _best_offers(
    item: Array,
    first_child: Array,
    first_offer: Array,
    numbers: Array,
    offered: Array,
    offsets: Array,
    items: Array,
    ranks: Array,
    first: int,
    best: Array,
    scratch: Array,
    matches: Array,
) -> tuple[int, int]:
    """Walk each basket's frequent subsets, while there is room. Returns the next basket too."""
    held, touched, nodes, resume = scratch[0], scratch[1], scratch[2], scratch[3]
    filled = 0
    for basket in range(first, len(offsets) - 1):
        if filled + len(best) > matches.shape[1]:
            return basket, filled
        size = candidates = 0
        for entry in range(offsets[basket], offsets[basket + 1]):
            rank, place = ranks[items[entry]], size
            if rank >= 0:
                while place > 0 and held[place - 1] > rank:
                    held[place] = held[place - 1]
                    place -= 1
                held[place], best[rank] = rank, _HELD
                size += 1
        depth = nodes[0] = resume[0] = 0
        while depth >= 0:
            place = resume[depth]
            if place == size:
                depth -= 1
                continue
            resume[depth] += 1
            node = child_with(item, first_child, nodes[depth], held[place])
            if node < 0:
                continue
            for offer in range(first_offer[node], first_offer[node + 1]):
                rank = offered[numbers[offer]]
                touched[candidates] = rank
                candidates += best[rank] == _UNOFFERED
                best[rank] = min(best[rank], numbers[offer])
            if first_child[node] < first_child[node + 1]:
                depth += 1
                nodes[depth], resume[depth] = node, place + 1
        for place in range(candidates):
            matches[0, filled], matches[1, filled] = basket, best[touched[place]]
            best[touched[place]] = _UNOFFERED
            filled += 1
        for place in range(size):
            best[held[place]] = _UNOFFERED
    return len(offsets) - 1, filled
