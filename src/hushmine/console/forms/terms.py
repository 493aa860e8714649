"""The fields for the terms on which a data set is shared."""

from typing import Any

from hushmine import limits
from hushmine.console.forms import fields
from hushmine.console.forms.fields import Field
from hushmine.console.forms.form import Form
from hushmine.group import OwnShare

FIELDS = [
    Field(
        "min_cell", "Smallest cell (min_cell)", "whole", "The smallest count that a result shows."
    ),
    Field(
        "budget",
        "Budget",
        "decimal",
        "Optional. The total epsilon past which jobs are refused. It rules out exact jobs.",
    ),
    Field("spent", "Spent elsewhere", "decimal", "Optional. Epsilon that these people have cost."),
    Field(
        "auto_approve",
        "Approve jobs without asking me",
        "check",
        "Noisy jobs, while the members stay the same and the total stays within its limit.",
    ),
    Field(
        "allow_exact",
        "Approve exact jobs too",
        "check",
        "They have no noise, and can give single rows away.",
    ),
    Field(
        "new_people",
        "These are other people",
        "check",
        "Starts a new total, though the name or the source has been used before.",
    ),
]


def read(form: Form) -> dict[str, Any]:
    """As the keywords of `Member.share`."""
    given = {one.name: value for one in FIELDS if (value := one.read(form)) is not None}
    return {"min_cell": limits.DEFAULT_MIN_CELL} | given


def filled(own: OwnShare | None) -> list[tuple[str, str]]:
    if own is None:
        return fields.filled(FIELDS, {"min_cell": limits.DEFAULT_MIN_CELL})
    kept = {
        "min_cell": own.min_cell,
        "budget": own.budget.limit if own.budget.hard else None,
        "auto_approve": own.auto_approve,
        "allow_exact": own.allow_exact,
    }
    return fields.filled(FIELDS, kept)
