"""A description as tables, for CSV files and frames."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from hushmine.jobs.describe import layout
from hushmine.jobs.describe.result import STATISTICS, Described, Number
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.text import unused_name

_COUNTS = ("rows", "present", "missing", "count")
_FIGURES: dict[str, Any] = {
    **dict.fromkeys(("group", "column", "level"), pl.String),
    **dict.fromkeys(_COUNTS, pl.Int64),
    **dict.fromkeys(("share", *STATISTICS), pl.Float64),
    **{f"{name}_margin": pl.Float64 for name in (*_COUNTS, *STATISTICS)},
}


def figures(found: Described) -> pl.DataFrame:
    """A row for each number in each group, and for each level of a category."""
    return pl.DataFrame(list(_records(found)), _FIGURES)


def for_a_paper(job: DescribeJob, found: Described) -> pl.DataFrame:
    lines = layout.lines(job, found)
    blank = [layout.Cell("")] * len(found.groups)
    table = {"Column": [one.column for one in lines], "Figure": [one.label for one in lines]}
    for at, heading in enumerate(layout.headings(job, found)):
        cells = [(line.cells or blank)[at] for line in lines]
        table[unused_name(heading, table)] = [cell.text for cell in cells]
        if job.is_noisy:
            table[unused_name(f"{heading}, margin", table)] = [cell.margin for cell in cells]
    if job.grouping:
        table["SMD"] = [line.difference for line in lines]
    return pl.DataFrame(table).select(pl.all().replace("", None))


def histograms(found: Described) -> pl.DataFrame:
    """A bin holds its low end, and not its high one. The outermost bins are open."""
    records = [
        (column, low, high, count, one.margin)
        for column, one in found.histograms.items()
        for low, high, count in zip([None, *one.edges], [*one.edges, None], one.counts, strict=True)
    ]
    kinds = (pl.String, pl.Float64, pl.Float64, pl.Int64, pl.Float64)
    schema = dict(zip(("column", "low", "high", "count", "margin"), kinds, strict=True))
    return pl.DataFrame(records, schema, orient="row")


def _records(found: Described) -> Iterator[dict[str, Any]]:
    for group in found.groups:
        for column, one in group.columns.items():
            record: dict[str, Any] = {"group": group.name, "column": column, "rows": group.rows}
            record |= {"present": one.present, "missing": one.missing}
            record["rows_margin"] = group.rows_margin
            if isinstance(one, Number):
                margins = {f"{name}_margin": margin for name, margin in one.margins.items()}
                yield record | {name: getattr(one, name) for name in STATISTICS} | margins
                continue
            record |= {"present_margin": one.margins.present, "missing_margin": one.margins.missing}
            for level, count in one.counts.items():
                share = count / one.present if one.present and count is not None else None
                margin = one.margins.counts[level]
                yield record | {
                    "level": level,
                    "count": count,
                    "share": share,
                    "count_margin": margin,
                }
            if not one.counts:
                yield record
