"""The frequent items of an exact job that was given a list of items, so that no name is sought."""

import numpy as np

from hushmine.data import Baskets
from hushmine.jobs.itemsets.catalog import ITEM_COUNTS, Catalog
from hushmine.jobs.itemsets.counting import OwnItems, item_counts
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

LISTED_ITEMS = Opening(
    "listed items", "For each item on the job's list, a yes or no: is it frequent in the pool?"
)


def frequent_listed(joint: Joint, job: ItemsetJob, baskets: Baskets, rows: int) -> Catalog:
    listed, own_counts = job.item_keys, item_counts(baskets)
    own = OwnItems.of(baskets, own_counts, listed).by_rank()
    threshold = job.min_support.of(rows)
    passed = np.flatnonzero(joint.at_least(own, threshold, bound=rows, opening=LISTED_ITEMS))
    counts = joint.sum(own[passed], bound=rows, opening=ITEM_COUNTS)
    order = np.argsort(counts, kind="stable")
    keys = [listed[place] for place in passed[order].tolist()]
    frequent = OwnItems.of(baskets, own_counts, keys)
    return Catalog(keys, frequent.spellings(baskets, keys), counts[order], frequent)
