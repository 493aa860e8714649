"""What each level of Apriori opened, with the items by name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hushmine.data import Array
from hushmine.jobs.itemsets.candidates import Candidates, items_of


def tested(
    candidates: Candidates, keys: Sequence[str], places: Array | None, bits: Array
) -> dict[str, Any]:
    """`places` are those of the candidates tested, unless all were."""
    passed = _named(candidates, keys, np.flatnonzero(bits) if places is None else places[bits])
    return {"length": candidates.known.longest + 1, "tested": len(bits), "passed": passed}


def counted(
    candidates: Candidates, keys: Sequence[str], passed: Array, counts: Array
) -> dict[str, Any]:
    itemsets = _named(candidates, keys, passed)
    return {"length": candidates.known.longest + 1, "itemsets": itemsets, "values": counts}


def _named(candidates: Candidates, keys: Sequence[str], places: Array) -> Any:
    return np.array(keys, dtype=object)[items_of(candidates, places)].tolist()
