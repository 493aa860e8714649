"""What each level of Apriori opened, with the items by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hushmine.data import Array
from hushmine.jobs.itemsets.candidates import Candidates, items_of
from hushmine.jobs.itemsets.lattice import Lattice


def tested(
    candidates: Candidates, keys: Sequence[str], places: Array | None, bits: Array
) -> dict[str, Any]:
    """`places` are those of the candidates tested, unless all were."""
    passed = _named(candidates, keys, np.flatnonzero(bits) if places is None else places[bits])
    return {"length": candidates.known.longest + 1, "tested": len(bits), "passed": passed}


def counted(known: Lattice, keys: Sequence[str], counts: Array) -> dict[str, Any]:
    """The counts are those of the lattice's last itemsets, the longest of which has `length`."""
    nodes = np.arange(len(known) + 1 - len(counts), len(known) + 1)
    names, lengths = np.array(keys, dtype=object), known.lengths(nodes)
    itemsets = []
    for length in np.unique(lengths).tolist():
        itemsets += names[known.items_of(nodes[lengths == length], length)].tolist()
    return {"length": known.longest, "itemsets": itemsets, "values": counts}


def _named(candidates: Candidates, keys: Sequence[str], places: Array) -> Any:
    return np.array(keys, dtype=object)[items_of(candidates, places)].tolist()
