"""From a member's table to its blocks, in coordinates that all members share."""

from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from hushmine.data import Table
from hushmine.errors import InputError, RefusedError
from hushmine.jobs.clusters import tally
from hushmine.jobs.clusters.blocks import View, column_moments, cut_into_blocks, fixed_parts
from hushmine.jobs.clusters.decisions import decide_floats
from hushmine.jobs.clusters.findings import Findings
from hushmine.jobs.clusters.frame import Frame
from hushmine.jobs.clusters.geometry import column_factors, with_direction
from hushmine.jobs.clusters.moments import COLUMN_MOMENTS, DIRECTION_MOMENTS, Moments, divisors_from
from hushmine.jobs.clusters.queries import Pool
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.secure.joint import Joint
from hushmine.text import canonical, counted

# A member hears that its units may differ when, against the other members' rows, its spread is
# this many times larger or smaller, or its mean is this many spreads away.
_SPREAD_RATIO = 6
_MEAN_GAP = 2.5
_ROWS_TO_COMPARE = 10


def prepare(joint: Joint, job: ClusterJob, table: Table) -> tuple[Pool, Findings, bytes]:
    """The pool to question, what turns answers into a result, and a secret of the local rows."""
    columns, places = _view_columns(job)
    view = View(columns, job.distance, job.min_cell, job.scale)
    table = _usable(joint, job, table.select(columns))
    joint.feedback.progress(f"Cutting {table.count:,} rows into blocks")
    parts = fixed_parts(table.rows, table.count, view)

    def pooled_columns(own: Moments) -> Moments:
        pooled = own.pooled(joint, COLUMN_MOMENTS, places)
        _note_other_units(joint, table, own, pooled)
        return pooled

    spread = divisors = None
    if job.distance == "cosine":
        raw = pooled_columns(Moments.of_parts(parts.map(partial(column_moments, view, table.name))))
        spread = raw.spread
        if job.scale:
            (divisors,) = decide_floats(joint, lambda: [divisors_from(raw.spread)], len(columns), 1)

    cuts = parts.derive(partial(cut_into_blocks, view, table.name, divisors))
    del parts
    own_parts = list(cuts.map(attrgetter("moments")))
    own = Moments.of_parts(own_parts)
    if job.distance == "euclidean":
        moments = pooled_columns(own)
        spread = moments.spread
    else:
        moments = own.pooled(joint, DIRECTION_MOMENTS, places)
    if moments.rows < job.k:
        cause = f"k is {job.k}, but the data has only {counted(moments.rows, 'usable row')}"
        raise InputError(f"{table.name}: {cause} (n_samples={moments.rows}).", public=cause)

    frame = _agree_on_frame(joint, job, moments)
    blocks = cuts.derive(partial(tally.in_frame, frame))
    return (
        Pool(joint, frame, blocks, moments.rows, places),
        Findings(job, frame, moments, spread, places),
        own_parts[0].secret,
    )


def _view_columns(job: ClusterJob) -> tuple[tuple[str, ...], list[int]]:
    """The columns in an order that no requester can change, and the way back to the job's."""
    if job.distance == "geo":
        return job.columns, [0, 1, 2]
    ordered = sorted(job.columns, key=lambda name: (len(canonical(name)), canonical(name)))
    place = {name: at for at, name in enumerate(ordered)}
    return tuple(ordered), [place[name] for name in job.columns]


def _usable(joint: Joint, job: ClusterJob, table: Table) -> Table:
    if job.distance == "cosine":
        rows = table.rows.view(with_direction)
        count = sum(rows.map(len))
        if count < table.count:
            joint.feedback.note(
                f"{table.name}: left out {counted(table.count - count, 'row')} of zeros, "
                "which cosine distance can give no direction."
            )
        table = replace(table, rows=rows, count=count)
    if table.count == 0 and joint.size == 1:
        raise InputError(f"{table.name} has no usable rows.")
    if table.count < job.min_cell:
        raise RefusedError(
            f"{table.name} has {counted(table.count, 'usable row')}, fewer than min_cell "
            f"({job.min_cell}), so its totals would show too much of them. Add rows, or leave "
            "this source out.",
            public=f"it has fewer usable rows than min_cell ({job.min_cell})",
        )
    return table


def _agree_on_frame(joint: Joint, job: ClusterJob, moments: Moments) -> Frame:
    width, on_sphere = len(moments.sums), job.distance != "euclidean"

    def fit() -> list[np.ndarray]:
        divisors = divisors_from(moments.spread) if job.scale else None
        frame = Frame.fitted(moments, column_factors(width, job.distance, divisors), on_sphere)
        return [
            frame.origin,
            frame.factors,
            frame.reach,
            frame.units,
            np.full(width, frame.energy_unit),
        ]

    origin, factors, reach, units, energy_units = decide_floats(joint, fit, width, 5)
    return Frame(origin, factors, reach, units, float(energy_units[0]), on_sphere)


def _note_other_units(joint: Joint, table: Table, own: Moments, pooled: Moments) -> None:
    others = pooled.without(own)
    if min(own.rows, others.rows) < _ROWS_TO_COMPARE:
        return
    figures = zip(table.columns, own.mean, own.spread, others.mean, others.spread, strict=True)
    for column, mean, spread, their_mean, their_spread in figures:
        narrow, wide = sorted([spread, their_spread])
        if 0 < narrow * _SPREAD_RATIO < wide or abs(mean - their_mean) > _MEAN_GAP * wide > 0:
            joint.feedback.note(
                f"{table.name}: the column {column!r} has mean {mean:.4g} and spread {spread:.3g} "
                f"here, against {their_mean:.4g} and {their_spread:.3g} in the rest of the pool. "
                "One of you probably uses other units."
            )
