"""Each point's leaf in a tree of splits. As in `nearest`, no point affects another's."""

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.nearest import NO_CLUSTER, is_all_gaps
from hushmine.lanes import WIDTH, load, load_first, padded, splat, total, where_nan

_BATCH = 64


def planes_of(nodes: Floats, children: Ints, factors: Floats) -> Floats:
    """For each node: the place midway between its children, and the way from left to right."""
    width = nodes.shape[1]
    left, right = nodes[children[:, 0]], nodes[children[:, 1]]
    planes = np.zeros((len(children), 2, padded(width)))
    planes[:, 0, :width] = left + (right - left) / 2
    with np.errstate(over="ignore"):  # Absurd centers give poor labels, and nothing worse.
        planes[:, 1, :width] = (right - left) * factors * factors
    return planes


@kernel
def descend(points: Floats, planes: Floats, children: Ints, nodes: Array) -> None:
    """Move each point from its node down to a leaf, always to the nearer child."""
    (count, columns), stride = points.shape, planes.shape[2]
    moving, zero = np.zeros(_BATCH, np.uintp), splat(0.0)
    at_node, leads = np.zeros(_BATCH, np.uintp), np.zeros(_BATCH)
    # A level at a time for a few points, so that none waits for its own last answer.
    for first in range(0, count, _BATCH):
        left = 0
        for point in range(first, min(first + _BATCH, count)):
            if np.isnan(points[np.uintp(point), 0]) and is_all_gaps(points, point):
                nodes[point] = NO_CLUSTER
            start = nodes[np.uintp(point)]
            if start >= 0 and children[np.uintp(start), 0] > 0:
                moving[left], at_node[left], left = point, start, left + 1
        while left:
            for place in range(left):
                start, plane = (
                    np.intp(moving[place]) * columns,
                    2 * np.intp(at_node[place]) * stride,
                )
                lead = zero
                for at in range(0, columns, WIDTH):
                    x = load_first(points, start + at, columns - at)
                    part = (x - load(planes, plane + at)) * load(planes, plane + stride + at)
                    lead += where_nan(part, zero, part)
                leads[place] = total(lead)
            before, left = left, 0
            for place in range(before):
                row, child = moving[place], children[at_node[place], np.uintp(leads[place] > 0)]
                nodes[row] = at_node[np.uintp(left)] = child
                moving[np.uintp(left)] = row
                left += children[np.uintp(child), 0] > 0
