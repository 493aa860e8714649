"""Noisy Apriori on the pooled baskets. Every member runs this, and ends with the same itemsets."""

from hushmine.data import Baskets
from hushmine.jobs.itemsets.catalog import note_absent
from hushmine.jobs.itemsets.counting import OwnItems
from hushmine.jobs.itemsets.noisy.counts import NoisyCounts
from hushmine.jobs.itemsets.noisy.start import begin
from hushmine.jobs.itemsets.omissions import pooled_omissions
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.secure.joint import Joint


def mine_with_noise(joint: Joint, job: ItemsetJob, baskets: Baskets) -> Itemsets:
    counts = NoisyCounts(joint, job, baskets, begin(joint, job, baskets))
    omissions = pooled_omissions(joint, job, baskets)
    counts.measure_newest()
    counts.drop_rare_items()
    counts.measure_doubtful()

    for length in range(2, job.longest_mined + 1):
        known = counts.likely_frequent()
        if not counts.add_candidates_above(known):
            break
        joint.feedback.progress(f"Counting sets of {length} items; {len(known.lattice):,} so far")
        counts.measure_newest()
        counts.measure_doubtful()

    # What is left of the budget goes to the itemsets that are still near the threshold.
    counts.measure_doubtful(share=0.5)
    counts.measure_doubtful(share=1)

    estimated, margins = counts.checked_estimates()
    candidates = estimated.made_consistent()
    threshold = max(job.min_support.of(candidates.rows), job.min_cell)
    frequent = candidates.count >= threshold
    frequent[0] = True

    keys = [key for key, is_frequent in zip(counts.keys, frequent[1:], strict=False) if is_frequent]
    own = OwnItems.of(baskets, counts.own_counts, keys)
    note_absent(joint, job, baskets, own)
    # An own spelling would show whoever is sent the result that some basket here holds the item.
    spellings = job.listed_spellings(keys) if joint.is_guaranteed else own.spellings(baskets, keys)
    lattice = candidates.only(frequent)
    return Itemsets.chosen_from(job, lattice, keys, spellings, margins[frequent]).beside(omissions)
