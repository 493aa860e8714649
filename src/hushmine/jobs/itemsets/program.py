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
        for candidates in candidates_above(known):
            joint.feedback.progress(f"Counting sets of {length} items; {len(known):,} found so far")
            own_counts = counter.count(candidates)
            passed = frequent_among(joint, candidates, own_counts, threshold, items.keys)
            frequent.make_room(len(passed))
            counts = joint.sum(
                own_counts[passed],
                bound=rows,
                opening=ITEMSET_COUNTS,
                describe=partial(transcript.counted, candidates, items.keys, passed),
            )
            frequent.add(*candidates.take(passed), counts)
        if not frequent.finish_level():
            break

    return Itemsets.chosen_from(job, frequent.so_far(), items.keys, items.spellings)
