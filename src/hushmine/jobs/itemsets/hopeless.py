"""A floor under the number of itemsets still to come, so that a hopeless job ends at once.

A node's children say how many of their items its baskets hold on average. By convexity that bounds
the total count of all sets of those items, and so how many of the sets must be frequent.
"""

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array

# Any job that has a frequent itemset this much longer has too many.
_MOST_ADDED = 25
# The sets of so many children pass any limit, and adding them up cannot overflow.
_COUNTLESS_CHILDREN = 32


def sure_to_come(
    count: Array, first_child: Array, parents: slice, threshold: int, most_added: int, limit: int
) -> float:
    """The frequent itemsets that add 2 to `most_added` items to one of `parents`, at the least.

    Parents that could not bring the total near `limit` are passed over.
    """
    fewest = max((limit // (16 * (parents.stop - parents.start))).bit_length(), 2)
    starts = first_child[parents.start : parents.stop + 1]
    nodes = np.flatnonzero(np.diff(starts) >= fewest) + parents.start
    if not len(nodes):
        return 0
    added = min(most_added, _MOST_ADDED)
    return _at_least(count, first_child, nodes, threshold - 1.0, added, float(limit))


@kernel
def most_to_come(starts: Array) -> int:
    """Every set of each parent's children. If these fit the limit, `sure_to_come` does too."""
    sets = 0
    for family in range(len(starts) - 1):
        sets += 1 << min(starts[family + 1] - starts[family], _COUNTLESS_CHILDREN)
    return sets


@kernel
def _at_least(
    count: Array, first_child: Array, nodes: Array, too_few: float, most_added: int, limit: float
) -> float:
    sure = 0.0
    for node in nodes:
        first, end = first_child[node], first_child[node + 1]
        top = best = held = 0.0
        # Items are rarest first, so the last children are about the commonest.
        for child in range(end - 1, first - 1, -1):
            children = end - child
            top, held = max(top, float(count[child])), held + count[child] / count[node]
            if top <= too_few or (children > 16 and children % 8 and child > first):
                continue
            frequent, sets, total = 0.0, float(children), count[node] * held * (1 - 1e-9)
            for added in range(2, min(children, most_added) + 1):
                sets *= (children - added + 1) / added
                total *= max(held - added + 1, 0.0) / added
                if total <= too_few * sets:
                    break
                frequent += (total - too_few * sets) / (top - too_few)
            best = max(best, frequent)
        sure += best
        if sure > limit:
            break
    return sure
