"""Frequent itemsets and rules as a kind of job."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hushmine.data import Baskets
from hushmine.jobs.itemsets import document
from hushmine.jobs.itemsets.catalog import HASH_PREFIXES, ITEM_COUNTS, ITEM_NAMES
from hushmine.jobs.itemsets.listed import LISTED_ITEMS
from hushmine.jobs.itemsets.noisy.answers import CONTRIBUTIONS, TERMS
from hushmine.jobs.itemsets.noisy.pairs import ROUGH_PAIRS
from hushmine.jobs.itemsets.noisy.program import mine_with_noise
from hushmine.jobs.itemsets.noisy.start import NAMES, NOISY_BASKETS
from hushmine.jobs.itemsets.omissions import OMISSIONS, asked_about, pooled_omissions
from hushmine.jobs.itemsets.program import ITEMSET_COUNTS, mine
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.screening import FREQUENT_CANDIDATES, PAIR_RUNS
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import BASKETS, require_same_case
from hushmine.jobs.kind import JobKind, Outcome
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint
from hushmine.selection.baskets import select_baskets

if TYPE_CHECKING:
    import polars as pl


class ItemsetMining(JobKind[ItemsetJob, Itemsets]):
    settings = ItemsetJob
    reads = "baskets"
    action = "Find itemsets and rules"
    about = "Items that often come together, and what they predict."
    unsigned = ("itemsets", "rules", "tree.spellings")

    def title(self, job: ItemsetJob) -> str:
        return "rules" if job.wants_rules else "itemsets"

    def in_words(self, job: ItemsetJob) -> list[str]:
        return job.in_words()

    def openings(self, job: ItemsetJob) -> Sequence[Opening]:
        omissions = [OMISSIONS] if any(asked_about(job)) else []
        if job.is_noisy:
            return [
                NOISY_BASKETS,
                *([] if job.items else [NAMES]),
                *omissions,
                CONTRIBUTIONS,
                ROUGH_PAIRS,
                TERMS,
            ]
        found = [HASH_PREFIXES, ITEM_COUNTS, ITEM_NAMES]
        names = [LISTED_ITEMS, ITEM_COUNTS] if job.items else found
        return [BASKETS, *names, PAIR_RUNS, FREQUENT_CANDIDATES, ITEMSET_COUNTS, *omissions]

    def run(
        self, joint: Joint, job: ItemsetJob, data: Baskets, name_key: bytes
    ) -> Outcome[Itemsets]:
        require_same_case(job, data)
        data = select_baskets(data, job.selection, joint.feedback.note)
        if job.is_noisy:
            found = mine_with_noise(joint, job, data)
        else:
            found = mine(joint, job, data, name_key).beside(pooled_omissions(joint, job, data))
        for note in found.notes:
            joint.feedback.note(note)
        return Outcome(found)

    def fields(self, job: ItemsetJob, found: Itemsets) -> dict[str, Any]:
        return document.fields(job, found)

    def pooled(self, job: ItemsetJob, found: Itemsets) -> dict[str, Any]:
        return document.pooled(found)

    def load(self, job: ItemsetJob, stored: bytes, version: int) -> Itemsets:
        return document.load(job, stored, version)

    def tables(self, job: ItemsetJob, found: Itemsets) -> dict[str, "pl.DataFrame"]:
        return document.tables(job, found)


KIND = ItemsetMining()
