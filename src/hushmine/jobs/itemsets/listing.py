"""A result as tables: sorted, with the items by name."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import polars as pl

from hushmine.data import Array, Floats
from hushmine.jobs.itemsets.inference import Inference, best_first, q_values, rules_tried
from hushmine.jobs.itemsets.measures import MEASURES
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.rules import Rules
from hushmine.jobs.itemsets.settings import ItemsetJob

_CHUNK_ROWS = 2**17


class Listing:
    """The job's rules if it asks for rules, and its itemsets if not, in the job's order.

    Each method takes a slice of the rows. With `as_text`, a set of items is one string.
    """

    def __init__(self, job: ItemsetJob, found: Itemsets, *, as_text: bool = False) -> None:
        self._job = job
        self._found = found
        self._lattice = found.lattice
        self._as_text = as_text
        # By canonical name, so that all members list a set's items in one order.
        by_name = sorted(range(len(found.keys)), key=found.keys.__getitem__)
        self._place_by_name = np.argsort(by_name).astype(np.uint16)
        self._names = [found.spellings[item] for item in by_name]

    @cached_property
    def nodes(self) -> Array:
        listed = self._found.listed
        rarity = self._lattice.rows - self._lattice.count[listed]
        order = np.argsort(rarity.astype(np.min_scalar_type(self._lattice.rows)), kind="stable")
        if self._job.sort == "length":
            order = order[np.argsort(self._lattice.lengths(listed[order]), kind="stable")]
        nodes: Array = listed[order]
        return nodes

    @cached_property
    def rules(self) -> Rules:
        assert self._found.rules is not None
        return best_first(self._lattice, self._found.margins, self._found.rules, self._job.sort)

    @cached_property
    def _p_and_q_values(self) -> tuple[Floats, Floats]:
        inference = Inference.of(self._lattice, self._found.margins, self.rules)
        p_values = np.exp(inference.log_p_values())
        return p_values, q_values(p_values, rules_tried(self._job, self._lattice))

    def table(self, rows: slice = slice(None)) -> pl.DataFrame:
        sets = {name: self.lists(nodes) for name, nodes in self.sets(rows).items()}
        return pl.DataFrame(sets | self.figures(rows))

    def chunks(self) -> Iterator[pl.DataFrame]:
        """The whole table, in at least one piece."""
        for start in range(0, max(len(self._found), 1), _CHUNK_ROWS):
            yield self.table(slice(start, start + _CHUNK_ROWS))

    def sets(self, rows: slice = slice(None)) -> dict[str, Array]:
        """The columns that hold sets of items, as nodes."""
        if self._found.rules is None:
            return {"items": self.nodes[rows]}
        rules = self.rules.take(rows)
        return {"antecedents": rules.antecedent, "consequents": rules.consequent}

    def figures(self, rows: slice = slice(None), *, inference: bool = True) -> dict[str, Array]:
        """Without `inference`, rules have only their counts and measures, which is quicker."""
        lattice, margins, support = self._lattice, self._found.margins, self._job.min_support
        if self._found.rules is None:
            count, margin = lattice.count[self.nodes[rows]], margins[self.nodes[rows]]
            return {
                "count": count,
                "support": count / lattice.rows,
                "excess_support": support.excess(count, lattice.rows),
                "margin": margin,
                "doubtful": count - margin < support.of(lattice.rows),
            }
        rules = self.rules.take(rows)
        inferred = Inference.of(lattice, margins, rules)
        figures: dict[str, Array] = {"count": lattice.count[rules.union]}
        figures |= {name: measure(inferred.counts) for name, measure in MEASURES.items()}
        if inference:
            p_values, q_values = self._p_and_q_values
            figures |= {"p_value": p_values[rows], "q_value": q_values[rows]}
            figures |= inferred.intervals()
            figures |= {"margin": margins[rules.union], "doubtful": inferred.doubtful(self._job)}
        return figures

    def lists(self, nodes: Array) -> pl.Series:
        names = pl.Series(
            map(quoted, self._names) if self._as_text else self._names, dtype=pl.String
        )
        distinct, places = self._distinct(nodes)
        pieces = [
            names.gather(items.ravel()).reshape(items.shape).arr.to_list()
            for items in self._by_length(distinct)
        ]
        lists = pl.concat(pieces, rechunk=True) if pieces else pl.Series(dtype=pl.List(pl.String))
        return (lists.list.join(", ") if self._as_text else lists).gather(places)

    def frozensets(self, nodes: Array) -> Array:
        names = np.array(self._names, dtype=object)
        distinct, places = self._distinct(nodes)
        sets: list[frozenset[str]] = []
        with _collector_paused():
            for items in self._by_length(distinct):
                sets += map(frozenset, zip(*names[items.T].tolist(), strict=True))
        column: Array = np.fromiter(sets, object, len(sets))[places]
        return column

    def _distinct(self, nodes: Array) -> tuple[Array, Array]:
        """As `np.unique` with its inverse, in a third of the time."""
        distinct = np.sort(nodes)
        distinct = distinct[np.diff(distinct, prepend=-1) > 0]
        place = np.empty(len(self._lattice.count), np.uint32)
        place[distinct] = np.arange(len(distinct))
        return distinct, place[nodes]

    def _by_length(self, ordered: Array) -> Iterator[Array]:
        cuts = np.searchsorted(ordered, self._lattice.edges[1:-1])
        for length, nodes in enumerate(np.split(ordered, cuts)):
            if len(nodes):
                yield np.sort(self._place_by_name[self._lattice.items_of(nodes, length)], axis=1)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching new sets for cycles, again and again, takes three times as long as making them."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def quoted(name: str) -> str:
    """As in CSV, so that a name with a comma stays one item in a list."""
    return '"' + name.replace('"', '""') + '"' if "," in name or '"' in name else name


def in_words(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names))
