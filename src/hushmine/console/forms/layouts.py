"""What makes a kind's form easier than its bare declarations. A kind needs none of this."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from hushmine.console.forms.fields import Field
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import RULE_SETTINGS

Values = dict[str, Any]
"""Typed values by the names of their fields."""

MAIN, PRIVACY, MORE_PRIVACY = "Options", "Privacy", "More on privacy"

_COMMON: dict[str, Values] = {
    "epsilon": {
        "hint": "Less is safer, and noisier. Left empty, the job takes the least it needs."
    },
    "min_cell": {"section": MORE_PRIVACY, "hint": "The smallest count that a result shows."},
    "protocol": {"section": MORE_PRIVACY, "hint": ""},
    "segments": {"section": MORE_PRIVACY, "hint": "", "when": "protocol=extended-rk"},
    "missing": {"choices": {"keep": "Keep them", "drop": "Leave them out"}},
}


class Layout:
    changes: ClassVar[Mapping[str, Values]] = _COMMON
    """To fields, by name. Naming a setting that has no command-line option brings it in."""

    def steering(self, columns: Sequence[str]) -> list[Field]:
        """Fields that are no setting."""
        return []

    def first_values(self, columns: Sequence[str], numbers: Sequence[str]) -> Values:
        """For a new form. `numbers` are those of the columns that are no category."""
        return {"columns": columns}

    def to_settings(self, values: Values) -> Values:
        return values

    def from_settings(self, values: Values) -> Values:
        return values


class ClusterLayout(Layout):
    changes: ClassVar[Mapping[str, Values]] = _COMMON | {
        "columns": {"when": "distance=euclidean|cosine", "is_required": False},
        "k": {"label": "Number of clusters"},
        "k_from": {
            "label": "Or try each number from",
            "hint": "Optional. The best one up to the number of clusters is kept.",
        },
        "distance": {},
        "scale": {
            "when": "distance=euclidean|cosine",
            "hint": "Gives each the same weight. Without it, columns with large numbers decide.",
        },
        "trials": {"when": "algorithm=bisecting", "hint": ""},
        "split": {"when": "algorithm=bisecting", "hint": ""},
    }

    def steering(self, columns: Sequence[str]) -> list[Field]:
        choices = {"": "(choose)"} | {name: name for name in columns}
        return [
            Field(name, name.title(), "select", choices=choices, when="distance=geo")
            for name in ("latitude", "longitude")
        ]

    def first_values(self, columns: Sequence[str], numbers: Sequence[str]) -> Values:
        return {
            "columns": numbers,
            "k": 4,
            "scale": True,
            "latitude": _named_like(numbers, "latitude", "lat"),
            "longitude": _named_like(numbers, "longitude", "lon", "long", "lng"),
        }

    def to_settings(self, values: Values) -> Values:
        place = values.pop("latitude"), values.pop("longitude")
        if values["distance"] == "geo":
            values["columns"] = place if all(place) else None
        return values

    def from_settings(self, values: Values) -> Values:
        if values["distance"] == "geo":
            values["latitude"], values["longitude"] = values["columns"]
        return values


class ItemsetLayout(Layout):
    changes: ClassVar[Mapping[str, Values]] = (
        _COMMON
        | {name: {"when": "find=rules"} for name in RULE_SETTINGS}
        | {
            "min_support": {"hint": "The share of all baskets that must hold the items."},
            "min_confidence": {"when": "find=rules", "hint": "How often a rule must be right."},
            "min_length": {"hint": ""},
            "max_length": {"hint": ""},
            "max_consequents": {"when": "find=rules", "hint": "Items under Then."},
            "keep": {
                "section": "Itemsets",
                "hint": "Closed: no larger one is as common. Maximal: no larger one is frequent.",
            },
            "items": {"section": "Itemsets"},
            "sort": {"section": "Rules", "when": "find=rules"},
        }
    )

    def steering(self, columns: Sequence[str]) -> list[Field]:
        choices = {"rules": "Rules: if these items, then those", "itemsets": "Itemsets"}
        return [Field("find", "Look for", "select", choices=choices)]

    def first_values(self, columns: Sequence[str], numbers: Sequence[str]) -> Values:
        return {"min_support": Ratio(5, 100), "min_confidence": Ratio(1, 2), "sort": "lift"}

    def to_settings(self, values: Values) -> Values:
        del values["find"]
        return values

    def from_settings(self, values: Values) -> Values:
        return values | {"find": "itemsets" if values["min_confidence"] is None else "rules"}


LAYOUTS = {"cluster": ClusterLayout(), "itemsets": ItemsetLayout()}


def _named_like(columns: Sequence[str], *words: str) -> str | None:
    """No guess is better than a floor area taken for a latitude."""
    for word in words:
        for name in columns:
            spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
            if word in re.findall("[a-z]+", spaced.lower()):
                return name
    return None
