"""Members' own figures beside the pool's, in a few lines for a person to read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from hushmine.jobs.describe import layout
from hushmine.jobs.describe.own import MISSING, ROWS, SHARE, SHARE_OF_ROWS, Comparison
from hushmine.jobs.describe.result import Described, Number
from hushmine.jobs.describe.settings import DescribeJob

if TYPE_CHECKING:
    import polars as pl

STANDS_OUT = "Far from the pool. Look for other units, other spellings, or a code for a gap."

_LABELS = {"mean": "mean", "sd": "SD", "median": "median", MISSING: "missing"}


class Line(NamedTuple):
    label: str
    pooled: str
    own: list[tuple[str, bool]]
    """For each member: its figure, and whether that stands out."""


def beside_the_pool(
    job: DescribeJob, found: Described, frames: Sequence["pl.DataFrame"]
) -> list[Line]:
    """From each member's `OwnFigures.frame`: all rows' figures, and each group's share of them."""
    members = [_labelled(job, found, frame) for frame in frames]
    labels = dict.fromkeys(label for member in sorted(members, key=len)[::-1] for label in member)
    lines = []
    for label in labels:
        held = [member[label] for member in members if label in member]
        if held[0].figure == MISSING and not any(one.own or one.pooled for one in held):
            continue
        own = [
            (_text(found, one, one.own), one.stands_out)
            if (one := member.get(label))
            else ("", False)
            for member in members
        ]
        lines.append(Line(label, _text(found, held[0], held[0].pooled), own))
    return lines


def _labelled(job: DescribeJob, found: Described, frame: "pl.DataFrame") -> dict[str, Comparison]:
    headings = iter(layout.headings(job, found)[1:])
    labelled: dict[str, Comparison] = {}
    is_overall = True
    for one in map(Comparison._make, frame.iter_rows()):
        if one.figure == ROWS:
            is_overall = not labelled
            labelled.setdefault("Rows", one)
        elif one.figure == SHARE_OF_ROWS:
            labelled[f"Rows in {next(headings, one.group)}"] = one
        elif is_overall and one.figure == SHARE:
            labelled[f"{one.column}={one.level}"] = one
        elif is_overall and one.figure in _LABELS:
            labelled[f"{one.column}, {_LABELS[one.figure]}"] = one
    return labelled


def _text(found: Described, one: Comparison, value: float | None) -> str:
    if value is None:
        return layout.WITHHELD
    if one.figure == ROWS:
        return f"{value:,.0f}"
    if one.figure in (SHARE, SHARE_OF_ROWS, MISSING):
        return f"{value:.0%}"
    pooled = found.groups[0].columns.get(one.column or "")
    return layout.in_digits(value, layout.spread_of(pooled) if isinstance(pooled, Number) else 0)
