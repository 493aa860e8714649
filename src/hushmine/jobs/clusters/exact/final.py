"""The last opening of an exact job: the sizes, means and SSE of the rows as they are labelled."""

import math
from functools import partial

import numpy as np

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.exact.questions import described
from hushmine.jobs.clusters.exact.totals import Grid, Totals
from hushmine.jobs.clusters.labelling import label_all, left_out_causes
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.solution import Figures
from hushmine.jobs.columns.exact import BOUND
from hushmine.jobs.columns.questions import require
from hushmine.privacy.openings import Opening

SIZES_AND_SSE = Opening(
    "sizes and SSE",
    "For the final clusters: their exact sizes, means and errors (SSE), and how many rows got no "
    "cluster.",
)


def measure(pool: Pool, grid: Grid, partition: Partition, shown: Floats) -> Figures:
    job, causes, centers = pool.job, left_out_causes(pool), partition.centers
    units = grid.square_units(centers, not partition.is_tree)
    labels, own, own_left = label_all(pool, partition, partial(grid.add, centers, units), grid.line)

    def decoded(opened: Ints) -> tuple[Totals, dict[str, float]]:
        lines, left = np.split(opened, [-len(causes)])
        totals = grid.decoded(lines.reshape(len(centers), -1), centers, units)
        return totals, dict(zip(causes, left.tolist(), strict=True))

    def describe(opened: Ints) -> dict[str, object]:
        totals, left_out = decoded(opened)
        asked = {"centers": partition.nodes, "children": partition.children}
        return {"question": asked, **described(totals), "left_out": left_out}

    values = np.concatenate([grid.packed(own).ravel(), own_left])
    totals, left_out = decoded(
        pool.joint.sum(values, bound=BOUND, opening=SIZES_AND_SSE, signed=True, describe=describe)
    )
    require(totals.present.min() >= 0 and 0 < totals.counts.sum() <= pool.count, SIZES_AND_SSE)
    # Where iterations were cut short, rows can have left a cluster since it was last counted.
    is_kept = totals.counts >= job.min_cell
    is_kept[totals.counts.argmax()] = True
    if not (is_kept.all() or job.follows or (job.init and job.min_cell == 1)):
        smaller, nodes = partition.keeping(is_kept)
        return measure(pool, grid, smaller, shown[nodes])
    return Figures(
        partition=partition,
        shown=shown,
        labels=labels,
        sizes=totals.counts.astype(np.float64),
        size_margins=np.zeros(len(centers)),
        means=totals.means,
        mean_margins=np.zeros(centers.shape),
        sse=math.fsum(totals.errors),
        sse_margin=0.0,
        is_clipped=False,
        left_out=left_out,
        count_noise=0.0,
    )
