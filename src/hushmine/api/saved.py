"""Opening a saved result."""

import os
from typing import Any

from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.documents import read_result


def load(path: str | os.PathLike[str]) -> Any:
    """A fitted estimator, itemsets or rules, from a result.json or the folder that holds it."""
    result = read_result(path)
    if isinstance(result.job, ClusterJob):
        from hushmine.api import estimators

        return estimators.from_result(result)
    from hushmine.api import itemsets

    return itemsets.from_result(result)
