"""Opening a saved result."""

import os
from importlib import import_module
from typing import Any

from hushmine.jobs.documents import read_result
from hushmine.jobs.kinds import kind_of

# The module with each kind's `from_result`.
_PRESENTERS = {"describe": "describe", "cluster": "estimators", "itemsets": "itemsets"}


def load(path: str | os.PathLike[str]) -> Any:
    """What the job's Python call returns, from a result.json or the folder that holds it."""
    result = read_result(path)
    module = _PRESENTERS[kind_of(result.job).name]
    return import_module(f"hushmine.api.{module}").from_result(result)
