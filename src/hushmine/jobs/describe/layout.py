"""A description in the layout of a paper's first table. The terminal, CSV and report share it."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from hushmine.jobs.describe.differences import standardized_difference
from hushmine.jobs.describe.result import Category, Described, Group, Number
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.text import rough

WITHHELD = "-"


class Cell(NamedTuple):
    text: str
    margin: str = ""


class Line(NamedTuple):
    column: str
    label: str
    cells: Sequence[Cell]
    """One for each group; none in the heading of a category."""
    difference: str = ""
    is_count: bool = True


def headings(job: DescribeJob, found: Described) -> list[str]:
    start = "Cluster " if job.clusters else f"{job.group_by}="
    return ["All", *(start + group.name for group in found.groups[1:])]


def lines(job: DescribeJob, found: Described) -> list[Line]:
    sizes = [group.rows for group in found.groups]
    shares = ["", *percentages(sizes[1:], found.rows)]
    rows = [
        _count_cell(job, group.rows, share, group.rows_margin)
        for group, share in zip(found.groups, shares, strict=True)
    ]
    table = [Line("", "Rows, n (%)" if job.grouping else "Rows", rows)]
    for column in job.columns:
        figures = [group.columns[column] for group in found.groups]
        difference = standardized_difference(figures[1:])
        shown = "" if difference is None else f"{difference:.2f}"
        if numbers := [one for one in figures if isinstance(one, Number)]:
            table += _number_lines(column, numbers, shown)
        else:
            categories = [one for one in figures if isinstance(one, Category)]
            table += _category_lines(job, column, categories, shown)
        if any(group.rows and group.columns[column].missing != 0 for group in found.groups):
            cells = [_missing_cell(job, group, column) for group in found.groups]
            table.append(Line(column, "missing, n (%)", cells))
    return table


def legend(job: DescribeJob, found: Described, table: Sequence[Line]) -> list[str]:
    """What a reader needs to know of the signs in this table."""
    texts = {cell.text for line in table for cell in line.cells}
    notes = []
    if job.is_noisy:
        notes.append("A margin (±) is half of a 95% interval for the noise, not for sampling.")
    if job.categories:
        notes.append("A level's percentage is of the values present.")
    if any(line.difference for line in table):
        pairs = ", averaged over all pairs of groups" if len(found.groups) > 3 else ""
        notes.append(f"SMD is the standardized mean difference{pairs}.")
    if any(WITHHELD in (text, text[-2:-1]) for text in texts):
        notes.append(f"A figure that rests on too few rows is shown as {WITHHELD}.")
    return notes


def percentages(counts: Sequence[int | None], whole: int | None) -> list[str]:
    """To a tenth. Where the counts make up the whole, the largest remainders make these do so."""
    if not whole:
        return [""] * len(counts)
    tenths, remainders = np.divmod([1000 * (count or 0) for count in counts], whole)
    if sum(count or 0 for count in counts) == whole:
        tenths[np.argsort(-remainders, kind="stable")[: 1000 - tenths.sum()]] += 1
    else:
        tenths += 2 * remainders >= whole
    return [f"{share / 10:.1f}%" for share in tenths.tolist()]


def in_digits(value: float | None, spread: float) -> str:
    """With the decimals that show two or three digits of the spread."""
    if value is None:
        return WITHHELD
    if not 1e-6 < spread < 1e12 or abs(value) > 1e15:
        digits = Decimal(value).adjusted() - Decimal(spread or value).adjusted() + 3
        return f"{value:,.{min(max(digits, 3), 15)}g}"
    decimals = max(math.ceil(1.5 - math.log10(spread)), 0)
    return f"{round(value, decimals) + 0.0:,.{decimals}f}"


def spread_of(figures: Number) -> float:
    """The SD or, where far values have swollen it, something nearer the quartiles' distance."""
    between = 0 if figures.q1 is None or figures.q3 is None else figures.q3 - figures.q1
    sd = figures.sd or 0.0
    return min(sd, 3 * between) if between > sd / 100 else sd


def _number_lines(column: str, groups: Sequence[Number], difference: str) -> Iterator[Line]:
    spread = spread_of(groups[0])

    def cell(figures: Number, pattern: str, *names: str) -> Cell:
        values = [getattr(figures, name) for name in names]
        if values[0] is None:
            return Cell(WITHHELD)
        margins = [f"±{rough(figures.margins[name] or 0)}" for name in names]
        is_noisy = any(figures.margins[name] for name in names)
        texts = (in_digits(value, spread) for value in values)
        return Cell(pattern.format(*texts), pattern.format(*margins) if is_noisy else "")

    means = [cell(one, "{} ({})", "mean", "sd") for one in groups]
    yield Line(column, "mean (SD)", means, difference, is_count=False)
    medians = [cell(one, "{} [{}, {}]", "median", "q1", "q3") for one in groups]
    yield Line(column, "median [Q1, Q3]", medians, is_count=False)


def _category_lines(
    job: DescribeJob, column: str, groups: Sequence[Category], difference: str
) -> Iterator[Line]:
    yield Line(column, "n (%)", [], difference)
    shares = [percentages(list(one.counts.values()), one.present) for one in groups]
    for at, level in enumerate(groups[0].counts):
        cells = [
            _count_cell(job, one.counts[level], share[at], one.margins.counts[level])
            for one, share in zip(groups, shares, strict=True)
        ]
        yield Line(column, level, cells)


def _missing_cell(job: DescribeJob, group: Group[Number | Category], column: str) -> Cell:
    figures = group.columns[column]
    margins = figures.margins
    margin = margins["missing"] if isinstance(margins, dict) else margins.missing
    return _count_cell(job, figures.missing, percentages([figures.missing], group.rows)[0], margin)


def _count_cell(job: DescribeJob, count: int | None, share: str, margin: float | None) -> Cell:
    if count is None:
        return Cell(WITHHELD if job.is_noisy else f"<{job.min_cell}")
    text = f"{count:,} ({share})" if share else f"{count:,}"
    return Cell(text, f"±{math.ceil(margin):,}" if margin else "")
