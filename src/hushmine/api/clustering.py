"""Clustering steps that Python and the command line share."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Table, complete_numbers
from hushmine.errors import InputError
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.run import run_local
from hushmine.sources import Reading, ReadOptions, read_table


def starting_centers(source: Any, columns: Sequence[str]) -> tuple[tuple[float, ...], ...]:
    table, _ = read_columns(source, columns, ReadOptions())
    if table.count > limits.MAX_K:
        raise InputError(f"{table.name} has more than {limits.MAX_K:,} starting centers.")
    if not all(part.usable.all() for part in table.index()):
        raise InputError(f"{table.name}: a starting center has a missing value. Fill it in.")
    return tuple(tuple(row) for part in table.rows.map(np.ndarray.tolist) for row in part)


def read_columns(
    source: Any, columns: Sequence[str], options: ReadOptions
) -> tuple[Table, Reading]:
    """Just these columns, in this order, so that a gap in another column drops no row."""
    table, reading = read_table(source, msgspec.structs.replace(options, columns=tuple(columns)))
    return complete_numbers(table).select(columns), reading


def warm_up(jobs: Sequence[ClusterJob]) -> None:
    """Load the jobs' kernels on made-up rows, so that the first job timed does not pay for all."""
    table, _ = read_table(np.random.default_rng(0).random((200, 2)))
    for job in jobs:
        small = msgspec.structs.replace(job, columns=table.columns, k=3, min_cell=2)
        run_local(small, [table])
