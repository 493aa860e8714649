"""One member's rows as a description reads them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hushmine import limits
from hushmine.data import Array, Floats, RowIndex, Table
from hushmine.jobs.describe.clustering import Clustering
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.selection import Selection, select
from hushmine.selection.terms import Condition, Levels, Range
from hushmine.text import canonical, unused_name


def selected(
    job: DescribeJob, table: Table, note: Callable[[str], None] = lambda _text: None
) -> tuple[Table, str | None]:
    """The rows to describe, and the column that holds their groups."""
    selection, columns = _in_own_units(job.selection), list(job.table_columns)
    grouping = canonical(job.group_by or "")
    group = next((name for name in columns if canonical(name) == grouping), None)
    if job.clusters:
        group = unused_name("cluster", [*table.columns, *table.skipped])
        table = _with_clusters(table, job.clusters, group)
        selection = selection.but(
            where=(*selection.where, Condition(group, "is present")),
            levels=(*selection.levels, Levels(group, job.clusters.names)),
        )
        columns.append(group)
    if selection.person is None:  # In the source's order, the rows may need no copy.
        places = {canonical(name): place for place, name in enumerate(table.columns)}
        columns.sort(key=lambda name: places.get(canonical(name), -1))
    return select(table, selection, columns, note), group


def _in_own_units(selection: Selection) -> Selection:
    """A mean is reported in the data's units, so all that is left of a log is its valid range."""
    ranges = [valid for valid in selection.ranges if not selection.is_logged(valid.column)]
    for name in selection.log:
        valid = selection.range_of(name) or Range(name, 0, limits.MAX_MAGNITUDE)
        low = max(valid.low, 0)
        ranges.append(Range(name, low, max(valid.high, np.nextafter(low, 1).item())))
    return selection.but(log=(), ranges=tuple(ranges))


def _with_clusters(table: Table, clustering: Clustering, name: str) -> Table:
    """With a last column that holds each row's cluster, or a gap."""
    model = clustering.model()
    every_row = replace(table, index=lambda: map(_all_usable, table.rows.map(len)))
    prepared = model.prepared(every_row)
    labels = []
    for where, found in zip(prepared.index(), prepared.rows.map(model.assign), strict=True):
        labels.append(np.full(len(where.usable), -1, np.int16))
        labels[-1][where.usable] = found
    rows = table.rows.paired(labels).view(_with_labels)
    return replace(table, columns=(*table.columns, name), rows=rows, may_have_gaps=True)


def _all_usable(rows: int) -> RowIndex:
    return RowIndex(np.ones(rows, np.bool_), None)


def _with_labels(part: tuple[Floats, Array]) -> Floats:
    rows, labels = part
    return np.column_stack([rows, np.where(labels < 0, np.nan, labels)])
