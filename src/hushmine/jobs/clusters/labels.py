"""A member's labels, laid back over every row of its source."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from hushmine.data import Array, Shard, Table
from hushmine.jobs.clusters.model import NO_CLUSTER
from hushmine.text import unused_name


def by_input_row(
    table: Table, parts: Iterable[Array], left_out: float
) -> Iterator[tuple[Array, pl.Series | None]]:
    """Values of each part's usable rows, spread over all its input rows; and those rows' ids."""
    for (usable, ids), values in zip(table.index(), parts, strict=True):
        if len(values) == len(usable):
            yield values, ids
        else:
            spread = np.full((len(usable), *values.shape[1:]), left_out, values.dtype)
            spread[usable] = values
            yield spread, ids


def label_frames(table: Table, labels: Shard[Array]) -> Iterator[pl.DataFrame]:
    """A line for each input row: its id or else its number, and its cluster if it has one."""
    first = table.first_row
    for found, ids in by_input_row(table, labels.map(np.asarray), NO_CLUSTER):
        if ids is None:
            ids = pl.Series("row", np.arange(len(found)) + first)
        first += len(found)
        clusters = pl.Series(unused_name("cluster", [ids.name]), found)
        yield pl.DataFrame([ids, clusters.set(clusters == NO_CLUSTER, None)])
