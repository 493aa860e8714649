"""Which candidates are frequent, without a threshold test for each of a million rare pairs.

Pairs that are expected to be rare are first tested in runs. If a whole run's counts add up to less
than the threshold, none of its pairs is frequent. The runs follow from the opened item counts.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Ints
from hushmine.jobs.itemsets import transcript
from hushmine.jobs.itemsets.candidates import Candidates, Pairs
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

PAIR_RUNS = Opening(
    "pair runs",
    "Where there are very many pairs of frequent items, a yes or no for each run of rare ones: do "
    "their counts together reach the support?",
)
FREQUENT_CANDIDATES = Opening(
    "frequent candidates",
    "For each combination of frequent items that is tested, a yes or no: is it frequent in the "
    "pooled data?",
)

# Below this many pairs, or this many pairs to a run, the extra round trips save too little.
MANY_PAIRS = 2**17
_LEAST_MEAN_RUN = 3
_LONGEST_RUN = 32
# If its items were independent, a run would reach one part in this many of the threshold.
_HEADROOM = 4


def frequent_among(
    joint: Joint, candidates: Candidates, own_counts: Array, threshold: int, keys: Sequence[str]
) -> Ints:
    """The places of the candidates whose pooled count reaches the threshold."""
    doubtful = None
    if joint.size > 1 and isinstance(candidates, Pairs) and len(candidates) >= MANY_PAIRS:
        doubtful = _in_passing_runs(joint, candidates, own_counts, threshold)
    passed = joint.at_least(
        own_counts if doubtful is None else own_counts[doubtful],
        threshold,
        bound=candidates.known.rows,
        opening=FREQUENT_CANDIDATES,
        describe=partial(transcript.tested, candidates, keys, doubtful),
    )
    return np.flatnonzero(passed) if doubtful is None else doubtful[passed]


def _in_passing_runs(joint: Joint, pairs: Pairs, own_counts: Array, threshold: int) -> Ints | None:
    """None if the pairs are too common for runs to be of use."""
    known = pairs.known
    item_counts = known.count[known.level(1)][pairs.first :]
    firsts, room = (
        item_counts[: len(pairs.starts) - 1].tolist(),
        threshold * known.rows // _HEADROOM,
    )
    allowances = np.array([room // count for count in firsts])
    edges = np.empty(len(pairs) // _LEAST_MEAN_RUN + len(item_counts) + 1, np.int64)
    runs = _cut_runs(item_counts, allowances, pairs.starts, edges)
    if not runs:
        return None
    edges = edges[: runs + 1]
    totals = np.add.reduceat(own_counts, edges[:-1], dtype=own_counts.dtype)
    # No pair outnumbers its rarer item, so a run within its allowance cannot outnumber the baskets.
    passed = np.flatnonzero(joint.at_least(totals, threshold, bound=known.rows, opening=PAIR_RUNS))
    lengths = edges[passed + 1] - edges[passed]
    shifts = edges[passed] - (np.cumsum(lengths) - lengths)
    places: Ints = np.repeat(shifts, lengths) + np.arange(lengths.sum())
    return places


@kernel
def _cut_runs(item_counts: Ints, allowances: Ints, starts: Ints, edges: Ints) -> int:
    """Cut each item's pairs where the counts of its partners would pass its allowance.

    The items are in rising order of count. Returns the number of runs, or 0 if `edges` is full.
    """
    runs = 0
    for item in range(len(allowances)):
        if runs + len(item_counts) >= len(edges):
            return 0
        partner = item + 1
        while partner < len(item_counts):
            edges[runs] = starts[item] + partner - item - 1
            runs += 1
            length = min(_LONGEST_RUN, len(item_counts) - partner)
            length = min(length, allowances[item] // item_counts[partner])
            while length > 1 and length * item_counts[partner + length - 1] > allowances[item]:
                length -= 1
            partner += max(length, 1)
    edges[runs] = starts[-1]
    return runs
