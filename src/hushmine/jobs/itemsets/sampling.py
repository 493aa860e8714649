"""Testing a sample of a length's candidates first, where all of them could pass the limit."""

import math

from hushmine import limits
from hushmine.jobs.itemsets.candidates import sample_of_joins
from hushmine.jobs.itemsets.counting import LocalCounter
from hushmine.jobs.itemsets.lattice import Lattice
from hushmine.jobs.itemsets.screening import frequent_among
from hushmine.jobs.itemsets.support import too_many_itemsets
from hushmine.secure.joint import Joint

_SAMPLE = 2048


def require_hope(
    joint: Joint, known: Lattice, counter: LocalCounter, threshold: int, keys: list[str]
) -> None:
    """It opens nothing that testing all the candidates would not."""
    room = limits.MAX_ITEMSETS - len(known)
    if known.longest < 2 or not (sampled := sample_of_joins(known, _SAMPLE, max(room, _SAMPLE**2))):
        return
    sample, ways = sampled
    passed = len(frequent_among(joint, sample, counter.count(sample), threshold, keys))
    # Less six standard errors, so that a job within the limit is not refused by chance.
    least = passed - 6 * math.isqrt(passed * (_SAMPLE - passed) // _SAMPLE + 9)
    if least * ways > room * _SAMPLE:
        raise too_many_itemsets()
