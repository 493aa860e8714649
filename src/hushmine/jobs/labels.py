"""A member's labels, laid back over every row of its source."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hushmine.data import Array, Shard, Table
from hushmine.jobs.csv_files import unused_name

NO_CLUSTER = -1


def _by_input_row(table: Table, labels: Shard[Array]) -> Iterator[tuple[Array, pl.Series | None]]:
    for (usable, ids), found in zip(table.index(), labels.map(np.asarray), strict=True):
        if len(found) == len(usable):
            yield found, ids
        else:
            spread = np.full(len(usable), NO_CLUSTER, np.int32)
            spread[usable] = found
            yield spread, ids


def label_array(table: Table, labels: Shard[Array]) -> Array:
    """One label for each input row; `NO_CLUSTER` for a row that was left out."""
    return np.concatenate([found for found, _ in _by_input_row(table, labels)])


def label_frames(table: Table, labels: Shard[Array]) -> Iterator[pl.DataFrame]:
    """A line for each input row: its id or else its number, and its cluster if it has one."""
    rows_before = 0
    for found, ids in _by_input_row(table, labels):
        if ids is None:
            ids = pl.Series("row", np.arange(len(found)) + rows_before + 1)
        rows_before += len(found)
        clusters = pl.Series(unused_name("cluster", [ids.name]), found)
        yield pl.DataFrame([ids, clusters.set(clusters == NO_CLUSTER, None)])
