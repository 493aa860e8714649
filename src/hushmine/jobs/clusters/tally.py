"""A member's totals over whole blocks. All that clustering opens about rows is added up here.

Totals are integers, so they depend on neither the order of blocks nor the number of threads.
A row of totals holds the encoded sums, then the count, then the energy.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel, over_spans, read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.blocks import Cut
from hushmine.jobs.clusters.frame import Frame
from hushmine.jobs.clusters.nearest import descend, find_nearest, search_cost
from hushmine.lanes import WIDTH, load, load_first, padded, splat, store, total

# Blocks are tallied in runs that are still in the cache from choosing their clusters.
_VALUES_PER_RUN = 2**19
# Caps the scratch space of a question with very many centers.
_MAX_SCRATCH = 2**24


class Blocks(NamedTuple):
    counts: Ints
    means: Floats
    """In the frame's coordinates."""
    nodes: Array
    """Where each block stands in the bisecting tree."""


def in_frame(frame: Frame, cut: Cut) -> Blocks:
    means = cut.means + (cut.moments.origin - frame.origin)
    means *= frame.factors
    return Blocks(cut.counts, means, np.zeros(len(means), np.int32))


def moved_down(centers: Floats, children: Array, blocks: Blocks) -> Blocks:
    means, nodes, ones = read_only(blocks.means), blocks.nodes.copy(), _ones(centers)
    over_spans(
        lambda start, stop: descend(means[start:stop], centers, children, ones, nodes[start:stop]),
        len(nodes),
        means.shape[1] + WIDTH,
    )
    return blocks._replace(nodes=nodes)


def by_nearest_center(frame: Frame, center_sets: Sequence[Floats], blocks: Blocks) -> Ints:
    """For each set of centers in turn, the totals of the blocks nearest to each."""
    ones = _ones(center_sets[0])

    def choose(means: Floats, _: Array) -> Array:
        slots, before = np.empty((len(center_sets), len(means)), np.int32), 0
        for labels, centers in zip(slots, center_sets, strict=True):
            find_nearest(means, centers, ones, labels)
            if before:
                labels += before
            before += len(centers)
        return slots

    cost = sum(search_cost(*centers.shape) for centers in center_sets)
    return _tally(frame, blocks, choose, len(center_sets), sum(map(len, center_sets)), cost)


def by_side(frame: Frame, planes: Floats, first_plane: Ints, blocks: Blocks) -> Ints:
    """For each plane, the totals of its node's blocks on either side.

    Node `n` has the planes from `first_plane[n]` to `first_plane[n + 1]`. A plane is a normal,
    then an offset.
    """
    depth = int(np.diff(first_plane).max())

    def choose(means: Floats, nodes: Array) -> Array:
        slots = np.full((depth, len(means)), -1, np.int32)
        _choose_sides(means, nodes, planes, first_plane, slots)
        return slots

    cost = depth * (planes.shape[1] + WIDTH) // 2
    return _tally(frame, blocks, choose, depth, 2 * len(planes), cost)


def _ones(centers: Floats) -> Floats:
    return read_only(np.ones(centers.shape[1]))


def _tally(
    frame: Frame,
    blocks: Blocks,
    choose: Callable[[Floats, Array], Array],
    depth: int,
    slots: int,
    cost: int,
) -> Ints:
    """`choose` puts each block in up to `depth` of the slots."""
    means, counts, nodes = (
        read_only(blocks.means),
        read_only(blocks.counts),
        read_only(blocks.nodes),
    )
    columns = means.shape[1]
    run = min(max(_VALUES_PER_RUN // padded(columns), 8 * slots), _MAX_SCRATCH // depth)

    def tally_span(start: int, stop: int) -> Ints:
        sums = np.zeros((slots, padded(columns)), np.int64)
        rest = np.zeros((slots, 2), np.int64)
        for first in range(start, stop, run):
            own = slice(first, min(first + run, stop))
            chosen = choose(means[own], nodes[own])
            _add_blocks(means[own], counts[own], chosen, frame.units, frame.energy_unit, sums, rest)
        return np.concatenate([sums[:, :columns], rest], axis=1)

    if slots * padded(columns) > _MAX_SCRATCH:  # Each span would hold all the totals.
        return tally_span(0, len(means))
    totals, *others = over_spans(tally_span, len(means), cost + columns)
    for other in others:
        totals += other
    return totals


@kernel
def _choose_sides(
    means: Floats, nodes: Array, planes: Floats, first_plane: Ints, slots: Array
) -> None:
    count, columns = means.shape
    for block in range(count):
        first = first_plane[nodes[block]]
        for plane in range(first, first_plane[nodes[block] + 1]):
            products = splat(0.0)
            for at in range(0, columns, WIDTH):
                normal = load_first(planes, plane * (columns + 1) + at, columns - at)
                products += normal * load_first(means, block * columns + at, columns - at)
            slots[plane - first, block] = 2 * plane + (total(products) > planes[plane, columns])


@kernel
def _add_blocks(
    means: Floats,
    counts: Ints,
    slots: Array,
    units: Floats,
    energy_unit: float,
    sums: Ints,
    rest: Ints,
) -> None:
    """Add each block, whole, to each of its slots. Its slots end at the first negative one."""
    columns, stride = means.shape[1], sums.shape[1]
    encoded = np.zeros(stride, np.intp)
    for block in range(len(means)):
        if slots[0, block] < 0:
            continue
        count, squares = counts[block], splat(0.0)
        for at in range(0, columns, WIDTH):
            mean = load_first(means, block * columns + at, columns - at)
            squares += mean * mean
            store(encoded, at, mean * splat(float(count)) * load_first(units, at, columns - at))
        energy = np.int64(total(squares) * count * energy_unit)
        for choice in range(len(slots)):
            slot = slots[choice, block]
            if slot < 0:
                break
            for at in range(0, columns, WIDTH):
                store(sums, slot * stride + at, load(sums, slot * stride + at) + load(encoded, at))
            rest[slot, 0] += count
            rest[slot, 1] += energy
