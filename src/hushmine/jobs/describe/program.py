"""Describing the pooled table. Every member runs this, and ends with the same figures."""

from collections.abc import Sequence

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Ints, Table
from hushmine.errors import InputError, RefusedError
from hushmine.jobs.columns import levels
from hushmine.jobs.describe import exact, noisy, noisy_counts
from hushmine.jobs.describe.cells import Cells
from hushmine.jobs.describe.inputs import selected
from hushmine.jobs.describe.result import (
    STATISTICS,
    Category,
    Counts,
    Described,
    Estimate,
    Number,
    Numbers,
    assembled,
)
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.secure.joint import Joint
from hushmine.text import listed

_NO_NUMBERS = Numbers(Estimate.exactly(np.zeros((0, 0, len(STATISTICS)))), [])


def describe(joint: Joint, job: DescribeJob, source: Table, name_key: bytes) -> Described:
    table, group = selected(job, source, joint.feedback.note)
    if joint.is_noisy:
        found = _noisily(joint, job, table, group, name_key)
    else:
        rows = exact.open_counts(joint, np.array([table.count]), job.min_cell)[0]
        if not rows > 0:
            raise _too_few(job.min_cell)
        table = _with_pooled_levels(joint, job, table, group, 0.0, name_key)
        found = exactly(joint, job, table, group, int(rows), job.min_cell)
    notes = _notes(job, found)
    for note in notes:
        joint.feedback.note(note)
    return msgspec.structs.replace(found, notes=notes)


def exactly(
    joint: Joint, job: DescribeJob, table: Table, group: str | None, rows: int, min_cell: int
) -> Described:
    """Of a selected table whose levels all members share."""
    joint.feedback.progress("Counting")
    cells = Cells.of(table, job.numbers, job.categories, group)
    counts = exact.pooled_counts(joint, cells, _left_out(job, table), min_cell, rows)
    joint.feedback.progress("Finding means and quartiles")
    numbers = exact.pooled_numbers(joint, job, cells, counts, min_cell) if job.numbers else None
    return assembled(job, *_names(job, table, group), counts, numbers or _NO_NUMBERS)


def _noisily(
    joint: Joint, job: DescribeJob, table: Table, group: str | None, name_key: bytes
) -> Described:
    noisy.settle_epsilon(joint, job, table.count)
    table = _with_pooled_levels(joint, job, table, group, noisy.levels_cost(joint, job), name_key)
    joint.feedback.progress("Counting")
    cells = Cells.of(table, job.numbers, job.categories, group)
    cost = noisy.counts_cost(joint, job)
    counts = noisy_counts.pooled_counts(joint, job, cells, _left_out(job, table), cost)
    noisy.require_enough(joint, job, counts.rows.values[0])
    joint.feedback.progress("Finding means and quartiles")
    numbers = noisy.pooled_numbers(joint, job, cells, counts) if job.numbers else None
    groups, names = _without_empty_other(job, *_names(job, table, group), counts)
    return assembled(job, groups, names, counts, numbers or _NO_NUMBERS)


def _with_pooled_levels(
    joint: Joint, job: DescribeJob, table: Table, group: str | None, cost: float, name_key: bytes
) -> Table:
    table = levels.pooled_levels(joint, job, table, cost, name_key)
    groups, names = _names(job, table, group)
    if max(len(groups), 1) * (len(job.numbers) + sum(map(len, names))) > limits.MAX_DESCRIBED:
        cause = (
            f"groups x (numeric columns + levels) would be over {limits.MAX_DESCRIBED:,}. "
            "Use fewer columns or fewer groups"
        )
        raise InputError(f"Refused, because {cause}.", public=cause)
    return table


def _names(
    job: DescribeJob, table: Table, group: str | None
) -> tuple[Sequence[str], list[Sequence[str]]]:
    """Of the groups, and of each category's levels."""
    return table.levels[group] if group else (), [table.levels[name] for name in job.categories]


def _left_out(job: DescribeJob, table: Table) -> Ints:
    return np.array([table.left_out[cause] for cause in job.left_out_causes], np.int64)


def _without_empty_other(
    job: DescribeJob, groups: Sequence[str], names: list[Sequence[str]], counts: Counts
) -> tuple[Sequence[str], list[Sequence[str]]]:
    """Under noise, levels that were found always end with "other". It may hold nothing."""
    found = levels.unknown_categories(job.selection, job.table_columns)
    has_other = job.group_by and job.selection.levels_of(job.group_by) is None
    if has_other and np.isnan(counts.rows.values[-1]):
        groups = groups[:-1]
    for at, column in enumerate(job.categories):
        if column in found and not (counts.levels[at].values[:, -1] > 0).any():
            names[at] = names[at][:-1]
    return groups, names


def _too_few(min_cell: int) -> RefusedError:
    left = "no row is" if min_cell == 1 else f"fewer than {min_cell} rows (min_cell) are"
    cause = f"{left} left to describe. Check the conditions"
    return RefusedError(f"Refused, because {cause}.", public=cause)


def _notes(job: DescribeJob, found: Described) -> list[str]:
    notes = []
    if clipped := [name for name in job.numbers if any(name in g.clipped for g in found.groups)]:
        notes.append(
            f"Far values of {listed(clipped)} were clipped, which biases the mean and the SD. The "
            "quartiles are not affected. If those values are errors or codes, use --range."
        )
    if unsure := [name for name in job.numbers if _is_unsure(found.groups[0].columns[name])]:
        notes.append(
            f"The SD of {listed(unsure)} has a wide margin, since it rests on a few far values "
            "that the noise hides. Prefer the quartiles, or bound the values with --range."
        )
    unknown = levels.unknown_categories(job.selection, job.categories) if job.is_noisy else []
    if rare := [name for name in unknown if _has_other(found.groups[0].columns[name])]:
        notes.append(
            f'Levels of {listed(rare)} that too few rows hold to be named count as "other". '
            "Name them with --levels to count each."
        )
    return notes


def _is_unsure(figures: Number | Category) -> bool:
    assert isinstance(figures, Number)
    is_spread = figures.sd is not None and figures.q1 != figures.q3
    return is_spread and (figures.margins["sd"] or 0) > (figures.sd or 0) / 2


def _has_other(figures: Number | Category) -> bool:
    assert isinstance(figures, Category)
    count, margin = figures.counts.get(levels.OTHER), figures.margins.counts.get(levels.OTHER)
    return (count or 0) > 1.5 * (margin or 0)
