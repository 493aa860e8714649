"""The counts of a noisy job as one member holds them, and the exchanges that sharpen them.

Whatever the requester decides, the tree of terms stays closed under subsets, and its items and
pairs only ever become fewer. The answers' sensitivity rests on that.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hushmine import limits
from hushmine.data import Array, Baskets, Floats, Ints
from hushmine.errors import InputError
from hushmine.jobs.itemsets.candidates import Candidates, Pairs, candidates_above, subsets_of
from hushmine.jobs.itemsets.counting import OwnItems, item_counts
from hushmine.jobs.itemsets.hopeless import sure_to_come
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.noisy import pairs
from hushmine.jobs.itemsets.noisy.answers import (
    CONTRIBUTIONS,
    MAX_GAIN,
    TERMS,
    Holdings,
    Scaling,
    TermsQuestion,
)
from hushmine.jobs.itemsets.noisy.classes import CLASSES, Classes
from hushmine.jobs.itemsets.noisy.decisions import (
    Final,
    Likely,
    Question,
    TooNoisy,
    agree_or_refuse,
    require,
    unpacked,
)
from hushmine.jobs.itemsets.noisy.estimates import SPREADS, Prior, published
from hushmine.jobs.itemsets.noisy.evidence import Evidence
from hushmine.jobs.itemsets.noisy.lengths import Lengths
from hushmine.jobs.itemsets.noisy.start import Beginning
from hushmine.jobs.itemsets.noisy.strategy import Strategy
from hushmine.jobs.itemsets.noisy.terms import Terms
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import too_many_items, too_much
from hushmine.secure.joint import Joint

T = TypeVar("T")


class Known(NamedTuple):
    lattice: Lattice
    """The itemsets that may be frequent, with estimates of their counts."""
    nodes: Array
    """Each one's term."""
    errors: Ints


class NoisyCounts:
    def __init__(self, joint: Joint, job: ItemsetJob, baskets: Baskets, start: Beginning) -> None:
        self._joint = joint
        self._job = job
        self._baskets = baskets
        self._strategy = Strategy(joint, float(job.min_support), start.is_ample)
        self._threshold = job.min_support.of(start.rows)
        self._evidence = Evidence.of_rows(start.rows, start.noise, len(start.keys))
        self.own_counts = item_counts(baskets)
        self._use_items(start.keys)

    def measure_newest(self) -> None:
        self._measure(self._strategy.newest)

    def measure_doubtful(self, share: float | None = None) -> None:
        """With this share of all the budget that is left, or else the rest of the level's."""
        self._measure(partial(self._strategy.doubtful, share=share))

    def drop_rare_items(self) -> None:
        nodes, counts, _ = self._agree_on_likely(self._strategy.items)
        items, terms = nodes[1:] - 1, Terms.of_items(int(counts[0]), counts[1:])
        self._evidence = self._evidence.of_items(items, terms)
        self._use_items([self.keys[item] for item in items.tolist()])

    def likely_frequent(self) -> Known:
        nodes, counts, errors = self._agree_on_likely(self._strategy.likely)
        tree = self._evidence.terms.tree
        all_counts, all_errors = np.zeros((2, len(tree.parent)), np.int64)
        all_counts[nodes], all_errors[nodes] = counts, errors
        kept = tree.with_all_subsets(all_counts > 0)
        lattice = replace(tree, count=all_counts).only(kept)
        return Known(lattice, np.flatnonzero(kept), all_errors[kept])

    def add_candidates_above(self, known: Known) -> bool:
        """Whether there were any."""
        lattice, terms = known.lattice, self._evidence.terms
        if not lattice.longest or lattice.longest < terms.tree.longest:
            return False
        room = limits.MAX_NOISY_CANDIDATES - len(terms)
        if self._sure_to_come(lattice, room) > room:
            raise _too_many(self._job.longest_mined)
        if lattice.longest == 1 and math.comb(lattice.items, 2) > limits.MAX_NOISY_PAIRS:
            raise too_many_items(math.isqrt(2 * limits.MAX_NOISY_PAIRS))
        batches = candidates_above(
            lattice, limits.MAX_NOISY_PAIRS if lattice.longest == 1 else room + 1
        )
        if (candidates := next(batches, None)) is None:
            return False
        places = self._worth_a_term(known, candidates)
        if len(places) > room or next(batches, None):
            raise _too_many(lattice.longest + 1)
        items, subsets = subsets_of(candidates, places)
        if len(items):
            self._evidence = self._evidence.with_terms(terms.with_level(*known, items, subsets))
        return len(items) > 0

    def checked_estimates(self) -> tuple[Lattice, Ints]:
        """Every candidate's count and margin, once they are seen to follow from the evidence."""
        final, evidence = self._agree(Final, self._strategy.final), self._evidence
        tree = evidence.terms.tree
        logs = unpacked(final.logs, -40, 40, (tree.items + 1) * CLASSES, "<f4")
        mixtures = unpacked(final.mixtures, 1e-9, 1e9, (tree.longest + 1) * len(SPREADS), "<f8")
        prior = Prior(Classes(logs.reshape(-1, CLASSES)), mixtures.reshape(-1, len(SPREADS)))
        counts = unpacked(final.counts, 0, limits.MAX_ROWS, len(tree.parent))
        margins = unpacked(final.margins, 1, limits.MAX_ROWS, len(tree.parent))
        require(counts[0] > 0 and not evidence.unmeasured.any())
        for decided, own in zip((counts, margins), published(evidence, prior), strict=True):
            require(np.allclose(decided, own, rtol=1e-6, atol=0.6))
        return replace(tree, count=counts), margins

    def _use_items(self, keys: list[str]) -> None:
        self.keys, self._holdings = keys, self._holdings_of(keys)

    def _holdings_of(self, keys: list[str]) -> Holdings:
        return Holdings(self._baskets, OwnItems.of(self._baskets, self.own_counts, keys))

    def _agree(self, wanted: type[T], decide: Callable[[Evidence], T | TooNoisy]) -> T:
        return agree_or_refuse(self._joint, self._job, wanted, lambda: decide(self._evidence))

    def _agree_on_likely(
        self, decide: Callable[[Evidence], Likely | TooNoisy]
    ) -> tuple[Ints, Ints, Ints]:
        likely = self._agree(Likely, decide)
        nodes = unpacked(likely.nodes, 0, len(self._evidence.terms) - 1)
        require(len(nodes) and nodes[0] == 0 and np.bincount(nodes).max() == 1)
        counts = unpacked(likely.counts, 1, limits.MAX_ROWS, len(nodes))
        return nodes, counts, unpacked(likely.errors, 0, limits.MAX_ROWS, len(nodes))

    def _measure(self, choose: Callable[[Evidence], Question]) -> None:
        """Open how long the baskets' vectors are, agree on a radius, and open the totals."""
        if not self.keys:
            return
        joint, question = self._joint, self._agree(Question, choose)
        self._evidence = evidence = self._evidence.only(self._kept_by(question))
        gains = unpacked(question.gains, 0, MAX_GAIN, len(evidence.terms), "u1")
        if not gains.any():
            return
        answer = self._holdings.answer(evidence.terms, gains)
        opened = joint.measure(
            CONTRIBUTIONS, None, answer.histogram(), cost=question.histogram_cost
        )
        lengths = Lengths.of(opened, evidence.usual_length(gains, self._threshold))
        scaling = joint.agree(
            Scaling, lambda: self._strategy.scaling(evidence, gains, lengths, question.cost)
        )
        totals = joint.measure(
            TERMS,
            TermsQuestion(scaling, int(np.count_nonzero(gains))),
            answer.totals(scaling),
            cost=question.cost,
            describe=partial(self._described, gains),
        )
        self._evidence = evidence.with_answer(gains, scaling, lengths, totals, self._threshold)

    def _worth_a_term(self, known: Known, candidates: Candidates) -> Ints:
        if not isinstance(candidates, Pairs) or len(candidates) <= pairs.MANY_PAIRS:
            return np.arange(len(candidates))
        holdings = self._holdings
        if known.lattice.items < len(self.keys):
            holdings = self._holdings_of([self.keys[node - 1] for node in known.nodes[1:].tolist()])
        return pairs.promising_pairs(self._joint, holdings, candidates, self._threshold)

    def _kept_by(self, question: Question) -> Array:
        terms = self._evidence.terms
        kept = np.ones(len(terms), np.bool_)
        newest = kept[terms.newest]
        flags = unpacked(question.kept, 0, 255, -(-len(newest) // 8), "u1")
        newest[:] = np.unpackbits(flags, count=len(newest))
        require(newest.all() or (terms.tree.longest > 1 and newest.any()))
        return kept

    def _sure_to_come(self, known: Lattice, limit: int) -> float:
        count, parents = known.made_consistent().count, known.level(known.longest - 1)
        most_added = self._job.longest_mined - known.longest + 1
        return sure_to_come(count, known.first_child, parents, self._threshold, most_added, limit)

    def _described(self, gains: Array, values: Floats) -> dict[str, Any]:
        terms, asked = self._evidence.terms, np.flatnonzero(gains)
        names, lengths = np.array(self.keys, dtype=object), terms.tree.lengths(asked)
        itemsets = []
        for length in range(terms.tree.longest + 1):
            itemsets += names[terms.tree.items_of(asked[lengths == length], length)].tolist()
        return {"itemsets": itemsets, "gains": gains[asked], "values": values}


def _too_many(length: int) -> InputError:
    what = f"a noisy job would have over {limits.MAX_NOISY_CANDIDATES:,} sets to count"
    return too_much(what, length_helps=length > 2)
