"""Telling a member, and nobody else, that one of its columns seems to be in other units."""

import numpy as np

from hushmine.data import Floats, Ints, Table
from hushmine.jobs.clusters.sample import Sample
from hushmine.jobs.columns.summary import Summary, sources_of
from hushmine.secure.joint import Joint

# Against the other members' rows: a spread this many times larger or smaller, or a mean this many
# spreads away.
_SPREAD_RATIO = 6
_MEAN_GAP = 2.5
_LEAST_ROWS = 10
_VALUES_TO_READ = 2**15


def note_other_units(
    joint: Joint, table: Table, sample: Sample, levels: Ints, pooled: Summary
) -> None:
    parts = np.array([*sample.rows(1).parts.map(_moments), np.zeros((4, len(levels)))])
    read, counts, means, variances = parts.transpose(1, 0, 2)
    seen = np.maximum(counts.sum(axis=0), 1)
    mean = (counts * means).sum(axis=0) / seen
    variance = (counts * (variances + np.square(means - mean))).sum(axis=0) / seen

    firsts = np.searchsorted(sources_of(levels), np.arange(len(levels)))
    rows = table.count * seen / max(read[:, 0].sum(), 1)
    others = sample.count * pooled.present[firsts] - rows
    share = rows / np.maximum(rows + others, 1)
    is_compared = (levels == 0) & (seen >= _LEAST_ROWS) & (others >= _LEAST_ROWS)
    # Noise, and reading only some rows, leave a part of the pooled variance unexplained.
    doubt = 0.1 if joint.is_noisy or read[:, 0].sum() < table.count else 0
    if doubt:
        is_compared &= (share < 0.7) & (pooled.spread[firsts] > 0)
    for place in np.flatnonzero(is_compared):
        part, whole = share[place], pooled.spread[firsts[place]] ** 2
        gap = (mean[place] - pooled.mean[firsts[place]]) / (1 - part)
        rest = (whole - part * variance[place]) / (1 - part) - part * gap**2
        spreads = np.sqrt([variance[place], max(rest, doubt * whole)])
        narrow, wide = sorted(spreads)
        if 1e-6 * wide < narrow < wide / _SPREAD_RATIO or abs(gap) > _MEAN_GAP * wide > 0:
            joint.feedback.note(
                f"{table.name}: the column {table.columns[place]!r} has mean {mean[place]:.4g} and "
                f"spread {spreads[0]:.3g} here, against {mean[place] - gap:.4g} and "
                f"{spreads[1]:.3g} in the rest of the pool. One of you probably uses other units."
            )


def _moments(part: Floats) -> Floats:
    """Of some of the rows: how many, and each column's values, their mean and their variance."""
    rows = part[:: max(part.size // _VALUES_TO_READ, 1)]
    is_present = np.abs(rows) < 1e120
    counts = is_present.sum(axis=0)
    mean = rows.sum(axis=0, where=is_present) / counts.clip(1)
    variance = np.square(np.where(is_present, rows - mean, 0)).sum(axis=0) / counts.clip(1)
    return np.array([np.full(len(mean), len(rows)), counts, mean, variance])
