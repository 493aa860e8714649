"""Exact Apriori on the pooled baskets. Every member runs this, and ends with the same itemsets."""

from functools import partial

from hushmine.data import Baskets
from hushmine.jobs.itemsets import transcript
from hushmine.jobs.itemsets.candidates import candidates_above
from hushmine.jobs.itemsets.catalog import frequent_items
from hushmine.jobs.itemsets.counting import LocalCounter
from hushmine.jobs.itemsets.growing import GrowingLattice
from hushmine.jobs.itemsets.listed import frequent_listed
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.sampling import require_hope
from hushmine.jobs.itemsets.screening import frequent_among
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.itemsets.support import pooled_baskets
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

ITEMSET_COUNTS = Opening(
    "itemset counts",
    "The pooled count of each frequent combination, never under min_cell. Rules follow from these. "
    "So do the counts of many infrequent combinations, and subtraction can single out one basket.",
)
# The next candidates need no counts, so several lengths can share one round trip for theirs. But
# only counts show early that a job is hopeless, so no more than this many itemsets wait.
_MOST_WAITING = 2**13


def mine(joint: Joint, job: ItemsetJob, baskets: Baskets, name_key: bytes) -> Itemsets:
    rows = pooled_baskets(joint, job, baskets)
    threshold = job.min_support.of(rows)

    if job.items:
        items = frequent_listed(joint, job, baskets, rows)
    else:
        items = frequent_items(joint, job, baskets, rows, name_key)
    frequent = GrowingLattice(job, rows, items.counts)
    counter = LocalCounter(baskets, items.own)

    for length in range(2, job.longest_mined + 1):
        known = frequent.so_far()
        require_hope(joint, known, counter, threshold, items.keys)
        for candidates in candidates_above(known):
            joint.feedback.progress(f"Counting sets of {length} items; {len(known):,} found so far")
            own_counts = counter.count(candidates)
            passed = frequent_among(joint, candidates, own_counts, threshold, items.keys)
            frequent.add(candidates, own_counts, passed)
        has_grown = frequent.finish_level()
        if frequent.waiting >= _MOST_WAITING:
            _open_counts(joint, frequent, items.keys)
        if not has_grown:
            break
    _open_counts(joint, frequent, items.keys)

    return Itemsets.chosen_from(job, frequent.so_far(), items.keys, items.spellings)


def _open_counts(joint: Joint, frequent: GrowingLattice, keys: list[str]) -> None:
    if frequent.waiting:
        known = frequent.so_far()
        describe = partial(transcript.counted, known, keys)
        frequent.pool(
            joint.sum(
                frequent.own_counts(), bound=known.rows, opening=ITEMSET_COUNTS, describe=describe
            )
        )
