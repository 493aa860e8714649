"""Clusters and association rules of a pooled table, while every row stays home."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hushmine import forks as forks  # Imported now, since it has to see every fork.
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError

if TYPE_CHECKING:
    from hushmine.api.describe import Description, describe
    from hushmine.api.estimators import BisectingKMeans, KMeans
    from hushmine.api.groups import Group
    from hushmine.api.itemsets import AssociationRules, FrequentItemsets, frequent_itemsets
    from hushmine.api.saved import load
    from hushmine.api.sites import Sites
    from hushmine.api.sums import secure_sum

__all__ = [
    "AssociationRules",
    "BisectingKMeans",
    "Description",
    "FrequentItemsets",
    "Group",
    "HushmineError",
    "InputError",
    "KMeans",
    "LostError",
    "ProtocolError",
    "RefusedError",
    "Sites",
    "describe",
    "frequent_itemsets",
    "load",
    "secure_sum",
]

# Imported on first use, so that the command line never waits for scikit-learn.
_HOMES = {
    "AssociationRules": "itemsets",
    "BisectingKMeans": "estimators",
    "Description": "describe",
    "FrequentItemsets": "itemsets",
    "Group": "groups",
    "KMeans": "estimators",
    "Sites": "sites",
    "describe": "describe",
    "frequent_itemsets": "itemsets",
    "load": "saved",
    "secure_sum": "sums",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hushmine' has no attribute {name!r}")
    return getattr(import_module(f"hushmine.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
