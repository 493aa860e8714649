"""What a description finds.

A margin is half of a 95% interval for the noise, and 0 in an exact job. A figure that rests on too
few rows is None, and so is its margin.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from hushmine.data import Floats
from hushmine.jobs.describe.settings import DescribeJob

ALL = "all"
STATISTICS = ("mean", "sd", "q1", "median", "q3")
_LARGEST = 1e150

Count = Annotated[int, msgspec.Meta(ge=0, le=2**40)]
Value = Annotated[float, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
Size = Annotated[float, msgspec.Meta(ge=0, le=_LARGEST)]
Figures = TypeVar("Figures")


class Number(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    present: Count | None
    missing: Count | None
    mean: Value | None
    sd: Size | None
    q1: Value | None
    median: Value | None
    q3: Value | None
    margins: dict[str, Size | None]


class CategoryMargins(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    present: Size | None
    missing: Size | None
    counts: dict[str, Size | None]


class Category(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    present: Count | None
    missing: Count | None
    counts: dict[str, Count | None]
    margins: CategoryMargins


class Group(msgspec.Struct, Generic[Figures], frozen=True, forbid_unknown_fields=True):
    name: str
    rows: Count | None
    rows_margin: Size | None
    columns: dict[str, Figures]
    clipped: dict[str, tuple[Value, Value]] = {}
    """Columns whose mean and SD are biased, since values beyond these bounds counted as them."""


class Histogram(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A bin starts at its edge. The first and last counts are of all beyond the edges."""

    edges: list[Value]
    counts: list[Count | None]
    margin: Size

    @classmethod
    def of(cls, edges: Floats, counts: Floats, margin: float) -> "Histogram":
        """Less the empty bins at either end. NaN is withheld."""
        counts = counts[: len(edges) + 1]
        used = np.flatnonzero(counts != 0)
        first = min(max(int(used.min(initial=len(edges))), 1), len(edges) - 1)
        last = max(min(int(used.max(initial=0)), len(edges) - 1), first)
        kept = [counts[0], *counts[first : last + 1], counts[-1]]
        shown = [None if np.isnan(count) else int(count) for count in kept]
        return cls(edges[first - 1 : last + 1].tolist(), shown, margin)


class Description(msgspec.Struct, Generic[Figures], frozen=True, kw_only=True):
    rows: Count
    groups: list[Group[Figures]]
    """The first is ALL."""
    histograms: dict[str, Histogram] = {}
    left_out: dict[str, Count | None] = {}
    notes: list[str] = []


Described = Description[Number | Category]


class Estimate(NamedTuple):
    """Arrays whose first axis is all rows, and then each group. NaN is withheld."""

    values: Floats
    margins: Floats

    @classmethod
    def exactly(cls, values: Floats) -> "Estimate":
        return cls(values, np.zeros(values.shape))

    def at(self, *place: int) -> tuple[float | None, float | None]:
        value = float(self.values[place])
        return (None, None) if np.isnan(value) else (value, float(self.margins[place]))

    def count_at(self, *place: int) -> tuple[int | None, float | None]:
        value, margin = self.at(*place)
        return None if value is None else int(value), margin


@dataclass(frozen=True)
class Counts:
    """Columns are in the order of the job's numbers, and then its categories."""

    rows: Estimate
    present: Estimate
    missing: Estimate
    levels: Sequence[Estimate]
    left_out: Estimate


@dataclass(frozen=True)
class Numbers:
    statistics: Estimate
    """For each group, each numeric column and each of STATISTICS."""
    histograms: Sequence[Histogram | None]
    clipped: Mapping[tuple[int, int], tuple[float, float]] = field(default_factory=dict)


def assembled(
    job: DescribeJob,
    groups: Sequence[str],
    levels: Sequence[Sequence[str]],
    counts: Counts,
    numbers: Numbers,
) -> Described:
    number_names, category_names = job.numbers, job.categories

    def figures_of(group: int) -> Iterator[tuple[str, Number | Category]]:
        for column, name in enumerate([*number_names, *category_names]):
            present, present_margin = counts.present.count_at(group, column)
            missing, missing_margin = counts.missing.count_at(group, column)
            if (category := column - len(number_names)) < 0:
                found = [numbers.statistics.at(group, column, at) for at in range(len(STATISTICS))]
                values, margins = zip(*found, strict=True)
                named = {"present": present_margin, "missing": missing_margin}
                named |= dict(zip(STATISTICS, margins, strict=True))
                mean, sd, q1, median, q3 = values
                yield name, Number(present, missing, mean, sd, q1, median, q3, named)
            else:
                cells = {
                    level: counts.levels[category].count_at(group, at)
                    for at, level in enumerate(levels[category])
                }
                of_levels = {level: margin for level, (_, margin) in cells.items()}
                all_margins = CategoryMargins(present_margin, missing_margin, of_levels)
                held = {level: count for level, (count, _) in cells.items()}
                yield name, Category(present, missing, held, all_margins)

    def group_at(group: int, name: str) -> Group[Number | Category]:
        figures = dict(figures_of(group))
        clipped = {number_names[c]: ends for (g, c), ends in numbers.clipped.items() if g == group}
        columns = {column: figures[column] for column in job.columns}
        return Group(name, *counts.rows.count_at(group), columns, clipped)

    causes = job.left_out_causes
    drawn = zip(number_names, numbers.histograms, strict=True)
    return Description(
        rows=int(counts.rows.values[0]),
        groups=[group_at(group, name) for group, name in enumerate([ALL, *groups])],
        histograms={name: histogram for name, histogram in drawn if histogram},
        left_out={cause: counts.left_out.count_at(at)[0] for at, cause in enumerate(causes)},
    )


def loaded(job: DescribeJob, stored: bytes) -> Described:
    """Raises a ValueError if it cannot be this job's result."""
    raw = msgspec.json.decode(stored, type=Description[msgspec.Raw])
    groups: list[Any] = []
    for group in raw.groups:
        if group.columns.keys() != set(job.columns):
            raise ValueError("its figures do not match its columns")
        columns = {name: _figures(job, name, group.columns[name]) for name in job.columns}
        groups.append(msgspec.structs.replace(group, columns=columns))
    found: Any = msgspec.structs.replace(raw, groups=groups)
    if flaw := _flaw_in(found, job):
        raise ValueError(flaw)
    described: Described = found
    return described


def _figures(job: DescribeJob, column: str, stored: msgspec.Raw) -> Number | Category:
    if job.selection.is_category(column):
        return msgspec.json.decode(stored, type=Category)
    return msgspec.json.decode(stored, type=Number)


def _flaw_in(found: Described, job: DescribeJob) -> str | None:
    if not found.groups or (found.groups[0].name, found.groups[0].rows) != (ALL, found.rows):
        return "its first group is not all of its rows"
    if len(found.groups) > 1 and not job.grouping:
        return "it has groups that its job does not ask for"
    numbers = set(job.numbers)
    for group in found.groups:
        for name, figures in group.columns.items():
            overall = found.groups[0].columns[name]
            if isinstance(figures, Number):
                fits = figures.margins.keys() == {"present", "missing", *STATISTICS}
            else:
                levels = overall.counts.keys() if isinstance(overall, Category) else None
                fits = levels == figures.counts.keys() == figures.margins.counts.keys()
            if not fits:
                return "its margins or its levels do not match"
        if not group.clipped.keys() <= numbers:
            return "it names a column that its job does not have"
    for name, histogram in found.histograms.items():
        rises = (np.diff(histogram.edges) > 0).all() and len(histogram.edges) > 1
        if name not in numbers or not rises or len(histogram.counts) != len(histogram.edges) + 1:
            return "a histogram is malformed"
    if not found.left_out.keys() <= set(job.left_out_causes):
        return "it leaves rows out for an unknown cause"
    return None
