"""What a job on baskets finds."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from hushmine.data import Array, Ints
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.omissions import Omissions
from hushmine.jobs.itemsets.rules import Rules, find_rules
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.secure.joint import impossible
from hushmine.text import canonical, counted


@dataclass(frozen=True, eq=False, repr=False)
class Itemsets:
    """The same at every member, except for `spellings`."""

    lattice: Lattice
    """Every frequent itemset, listed or not, because rules are measured by their subsets."""
    keys: list[str]
    """Each item's canonical name."""
    spellings: list[str]
    """Each item as this member writes it."""
    margins: Ints
    """For each node, half of a 95% interval for the noise in its count. All 0 in an exact job."""
    listed: Array
    """The nodes that the job asks for, by length and by being closed or maximal."""
    rules: Rules | None
    advice: list[str]
    """On why nothing was found."""
    omissions: Omissions = field(default_factory=Omissions)

    @property
    def notes(self) -> list[str]:
        return [*self.omissions.in_words(), *self.advice]

    @property
    def rows(self) -> int:
        return self.lattice.rows

    @property
    def is_noisy(self) -> bool:
        return bool(self.margins[0])

    def __len__(self) -> int:
        """The number of rules if the job asks for rules, and of itemsets if not."""
        return len(self.listed if self.rules is None else self.rules.union)

    @classmethod
    def chosen_from(
        cls,
        job: ItemsetJob,
        lattice: Lattice,
        keys: list[str],
        spellings: list[str],
        margins: Ints | None = None,
    ) -> Self:
        if margins is None:
            margins = np.zeros(len(lattice.count), np.int64)
        if (job.wants_rules or job.keep != "all") and not lattice.is_consistent():
            raise impossible("itemset counts")
        listed = _listed(job, lattice, margins)
        notes = [] if len(listed) else [_why_no_itemsets(job, lattice)]
        rules = None
        if job.wants_rules:
            rules, rule_notes = _rules(job, lattice, margins, keys, listed)
            notes = notes or rule_notes
        return cls(lattice, keys, spellings, margins, listed, rules, notes)

    def chosen_again(self, job: ItemsetJob) -> Self:
        """What a job with other filters finds in the same counts."""
        found = self.chosen_from(job, self.lattice, self.keys, self.spellings, self.margins)
        return found.beside(self.omissions)

    def beside(self, omissions: Omissions) -> Self:
        return replace(self, omissions=omissions)


def headline(job: ItemsetJob, found: Itemsets) -> str:
    kind = "frequent" if job.keep == "all" else job.keep
    what = counted(len(found), "rule" if job.wants_rules else f"{kind} itemset")
    baskets = f"{'about ' * found.is_noisy}{counted(found.rows, 'basket')}"
    line = f"{what} in {baskets}, at support {job.min_support.percent()}"
    if job.min_confidence is None:
        return line
    return f"{line} and confidence {job.min_confidence.percent()}"


def _listed(job: ItemsetJob, lattice: Lattice, margins: Ints) -> Array:
    beyond = lattice.longest + 1
    start = lattice.edges[min(job.min_length, beyond)]
    stop = lattice.edges[min((job.max_length or beyond) + 1, beyond)]
    nodes = np.arange(start, stop, dtype=np.int32)
    if job.keep == "all":
        return nodes
    ceiling = lattice.count[start:stop] if job.keep == "closed" else 1
    # Under noise, a superset is as common if its margin reaches that far.
    return nodes[lattice.highest_of_extensions(lattice.count + margins)[start:stop] < ceiling]


def _rules(
    job: ItemsetJob, lattice: Lattice, margins: Ints, keys: list[str], listed: Array
) -> tuple[Rules, list[str]]:
    assert job.min_confidence is not None
    ranks = {key: rank for rank, key in enumerate(keys)}
    # Results of format version 1 have names such as 1.0 as they were written.
    as_written = partial(canonical, case_sensitive=job.case_sensitive)
    rank_of = {
        name: ranks.get(as_written(name), ranks.get(job.key_of(name), -1))
        for name in job.if_items + job.then_items
    }
    if absent := [name for name, rank in rank_of.items() if rank < 0]:
        return Rules(listed[:0], listed[:0], listed[:0]), [
            f"There are no rules, because {name!r} is not a frequent item. "
            "Check its spelling, or lower the minimum support."
            for name in absent
        ]
    ifs, thens = ({rank_of[name] for name in side} for side in (job.if_items, job.then_items))
    rules = find_rules(job, lattice, margins, listed, sorted(ifs), sorted(thens))
    if len(rules.union):
        return rules, []
    if lattice.lengths(listed[-1:]).sum() < 2:
        cause = "a rule needs an itemset of two items or more. Lower the minimum support"
        return rules, [
            f"There are no rules: {cause}{', or allow more items' * (job.max_length == 1)}."
        ]
    conditions = " and meets the other conditions" if job.filters_rules else ""
    confidence = job.min_confidence.percent()
    return rules, [f"No rule reaches a confidence of {confidence}{conditions}. Try a lower one."]


def _why_no_itemsets(job: ItemsetJob, lattice: Lattice) -> str:
    if not len(lattice):
        return (
            f"No item is in {job.min_support.of(lattice.rows):,} of the "
            f"{counted(lattice.rows, 'basket')}, as a support of {job.min_support.percent()} "
            "requires. Lower the minimum support."
        )
    kind = "frequent" if job.keep == "all" else job.keep
    return f"No {kind} itemset has a length within the limits. Widen them, or change the support."
