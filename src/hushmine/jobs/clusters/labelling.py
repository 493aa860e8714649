"""The last pass over a member's rows: it labels each, and adds up what describes the clusters."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter

import numpy as np

from hushmine.data import Array, Floats, Ints, Shard
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.columns.rows import in_runs

AddLabelled = Callable[[Floats, Array, Ints], object]
"""Adds some points to the totals of their clusters, in place."""

_NO_PLACE = {"cosine": "no direction", "geo": "off the globe"}


def left_out_causes(pool: Pool) -> list[str]:
    """Each row that gets no cluster counts under exactly one of these."""
    selected = pool.job.selection.left_out_causes(pool.joint.is_noisy)
    no_place = [_NO_PLACE[pool.job.distance]] if pool.space.on_sphere else []
    return list(dict.fromkeys([*selected, "missing", *no_place]))


def label_all(
    pool: Pool, partition: Partition, add: AddLabelled, width: int
) -> tuple[Shard[Array], Ints, Ints]:
    """The labels, `width` totals for each cluster, and the rows under each of `left_out_causes`."""
    pool.joint.feedback.progress("Labelling rows")
    labelled = pool.table.rows.derive(partial(label_part, partition, add, width))
    totals = sum(labelled.map(itemgetter(1)), np.zeros((len(partition) + 1, width), np.int64))
    left_out = dict(pool.table.left_out)
    left_out["missing"] = left_out.get("missing", 0) + totals[-1, 0]
    left_out[_NO_PLACE.get(pool.job.distance, "")] = totals[-1, 1]
    counts = np.array([left_out.get(cause, 0) for cause in left_out_causes(pool)], np.int64)
    return labelled.view(itemgetter(0)), totals[:-1], counts


def label_part(
    partition: Partition, add: AddLabelled, width: int, rows: Floats
) -> tuple[Array, Ints]:
    """The line after the clusters' counts the rows without a label: with a gap, and others."""
    labels = np.empty(len(rows), np.int32)

    def add_run(run: slice, totals: Ints) -> None:
        points = partition.space.points(rows[run])
        labels[run] = own = partition.label(points)
        add(points, own, totals[:-1])
        if own.min() < 0:
            has_gap = np.isnan(rows[run][own < 0]).any(axis=1)
            totals[-1, :2] += np.bincount(~has_gap, minlength=2)

    size = (len(rows), partition.space.width)
    return labels, in_runs(add_run, size, (len(partition) + 1, width), partition.cost + size[1])
