"""Clustering steps that Python and the command line share."""

from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np

from hushmine import limits
from hushmine.api.backend import Backend, reading_for
from hushmine.data import Floats, MemoryShard, Table, gather
from hushmine.errors import InputError
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.documents import read_result
from hushmine.jobs.result import Result
from hushmine.sources import Reading, ReadOptions, profile, read_table
from hushmine.sources.tables.profiles import looks_coded
from hushmine.text import canonical, listed

ClusterResult = Result[ClusterJob, Clusters]

_MOST_CELLS_TO_PROFILE = 200_000
_ROWS_TO_JUDGE = range(50, 2000)


def read_clusters(path: Any) -> ClusterResult:
    result = read_result(path)
    if not isinstance(result.job, ClusterJob):
        raise InputError(f"{path} holds no clusters. Give the result of `hushmine cluster`.")
    return result


def starting_centers(source: Any, columns: Sequence[str]) -> dict[str, Any]:
    """The settings for a table of centers. A category is COL=level shares, or a level's name."""
    whole, _ = read_table(source)
    offered = [*whole.columns, *whole.skipped]
    names = [name for column in columns for name in _entries(column, offered)]
    table, _ = read_table(source, ReadOptions(columns=tuple(names)))
    if table.count > limits.MAX_K:
        raise InputError(f"{table.name} has more than {limits.MAX_K:,} starting centers.")
    rows = gather(*table.select(names).rows.map(np.asarray))
    if np.isnan(rows).any():
        raise InputError(f"{table.name}: a starting center has a missing value. Fill it in.")
    entries, levels = dict[str, Floats](), table.select(names).levels
    for name, values in zip(names, rows.T, strict=True):
        if name in levels:
            entries |= {
                f"{name}={one}": 1.0 * (values == at) for at, one in enumerate(levels[name])
            }
        else:
            entries[name] = values
    return {
        "init": np.column_stack(list(entries.values())).tolist(),
        "init_columns": None if list(entries) == list(columns) else list(entries),
    }


def _entries(column: str, offered: Sequence[str]) -> list[str]:
    if canonical(column) in map(canonical, offered):
        return [column]
    return [name for name in offered if canonical(name).startswith(f"{canonical(column)}=")] or [
        column
    ]


def read_for(job: ClusterJob, source: Any, options: ReadOptions) -> tuple[Table, Reading]:
    """The columns that labelling a source takes."""
    options = msgspec.structs.replace(options, columns=job.columns, exclude=())
    return read_table(source, reading_for(options, job.selection.but(person=None, per_person=1)))


def hint_at_codes(backend: Backend, job: ClusterJob, note: Callable[[str], None]) -> None:
    """Notes for this member alone, on numbers that may be codes."""
    _hint_at_missing_values(backend, job, note)
    if job.distance == "geo" or job.follows:
        return
    numbers = [name for name in job.columns if not job.selection.is_category(name)]
    if codes := list(_coded(backend.data[0].select(numbers))):
        note(
            f"Taken as quantities, though they hold only a few whole values: {listed(codes)}. "
            "If those are codes, name the columns in --categorical."
        )


def _hint_at_missing_values(backend: Backend, job: ClusterJob, note: Callable[[str], None]) -> None:
    """A code such as -9 would be clustered as a value. Large sources are left to `inspect`."""
    for table, reading in zip(backend.data, backend.readings, strict=False):
        is_here = isinstance(table.rows, MemoryShard)  # A profile would fetch rows from workers.
        if is_here and 0 < table.count * len(table.columns) <= _MOST_CELLS_TO_PROFILE:
            suspects = [
                f"{', '.join(column.likely_codes)} in {column.name}"
                for column in profile(table, reading)
                if column.likely_codes and _is_taken_as_it_is(job, column.name)
            ]
            if suspects:
                note(f"{table.name}: may mean missing: {listed(suspects)}. If so, use --na-in.")


def _is_taken_as_it_is(job: ClusterJob, column: str) -> bool:
    is_used = canonical(column) in map(canonical, job.columns)
    return is_used and not (job.selection.range_of(column) or job.selection.given_levels(column))


def _coded(table: Table) -> Iterator[str]:
    return compress(table.columns, next(table.rows.map(_are_coded), ()))


def _are_coded(rows: Floats) -> list[bool]:
    """Judged where the rows are, so that none comes back from a Dask worker."""
    some = rows[:: max(len(rows) // _ROWS_TO_JUDGE.stop, 1)]
    columns = (column[~np.isnan(column)] for column in some.T)
    return [len(one) >= _ROWS_TO_JUDGE.start and looks_coded(one) for one in columns]
