"""A member's rows, cut into fixed blocks of nearby rows. This is what keeps the Rows promise.

Blocks depend on the rows' values and on the view, and on nothing else: not on the rows' order or
how they are stored, nor on k, the seed, the algorithm or the other members. So every total that
any job opens on one view is a sum over the same blocks, and so is every difference of totals.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine import limits
from hushmine.compute import in_parallel, over_spans, read_only
from hushmine.data import Array, Floats, Ints, Shard, add_up
from hushmine.errors import InputError
from hushmine.jobs.clusters.geometry import GEO_ADVICE, MAX_DEGREES, column_factors, to_points
from hushmine.jobs.clusters.halving import fingerprint_rows, halve_cells, sort_into_cells, summarize
from hushmine.jobs.clusters.moments import PartMoments, divisors_from
from hushmine.jobs.clusters.nearest import nearest
from hushmine.jobs.clusters.settings import Distance
from hushmine.lanes import padded

# Changing any of these changes every member's blocks, and with that the view.
_VALUES_PER_PART = 2**23
_MAX_CELLS = 128
_BLOCKS_PER_CELL = 3
_SAMPLE_ROWS = 4096
_CELL_ITERATIONS = 4
_LARGER_SAMPLE_ROWS = 2**15
_COLUMNS_PER_ITERATION = 8
_MAX_LONGER_ITERATIONS = 10
_VALUES_PER_BATCH = 2**18


@dataclass(frozen=True)
class View:
    columns: tuple[str, ...]
    distance: Distance
    min_cell: int
    scaled: bool


class Cut(NamedTuple):
    """One part's blocks."""

    counts: Ints
    means: Floats
    """Less `moments.origin`."""
    moments: PartMoments


def fixed_parts(rows: Shard[Floats], count: int, view: View) -> Shard[Floats]:
    """The rows in parts that fit in memory, chosen by their values. None is under `min_cell`."""
    buckets = max(1, min(count * len(view.columns) // _VALUES_PER_PART, count // view.min_cell))
    part_of_bucket = np.zeros(buckets, np.int64)
    if buckets > 1:
        sizes = add_up(rows, partial(_bucket_sizes, buckets))
        # A bucket that is too small joins the part before it.
        part_of_bucket = np.maximum(np.cumsum(sizes >= view.min_cell) - 1, 0)
    return rows.regroup(partial(_destinations, part_of_bucket), int(part_of_bucket[-1]) + 1)


def column_moments(view: View, name: str, rows: Floats) -> PartMoments:
    """The moments of a part's rows as they stand in the source."""
    rows = read_only(rows)
    order, secret, _ = _own_order(view, name, rows)
    return _in_one_block(rows, order, secret)


def cut_into_blocks(view: View, name: str, pooled_divisors: Floats | None, rows: Floats) -> Cut:
    """`pooled_divisors` shapes the means under scaled cosine distance, but never the blocks."""
    rows = read_only(rows)
    order, secret, largest = _own_order(view, name, rows)
    points = to_points(rows, view.distance, pooled_divisors)
    if view.min_cell == 1:
        return _summarized(points, order, np.arange(len(order) + 1), secret)

    own_divisors, own_points = None, points
    if view.scaled:
        own_divisors = divisors_from(np.sqrt(_in_one_block(rows, order, secret).scatter))
        own_points = to_points(rows, view.distance, own_divisors)
    factors = column_factors(rows.shape[1], view.distance, own_divisors)
    if view.distance == "euclidean":  # Brings every value within the range of float32.
        factors = read_only(factors / max((factors * largest).max(), 1e-300))
    order, cell_edges = _cells(own_points, factors, order, view.min_cell)
    starts = np.zeros(len(order) + 1, np.bool_)
    starts[-1] = True
    in_parallel(
        lambda edges: halve_cells(own_points, factors, order, edges, view.min_cell, starts),
        [cell_edges[batch.start : batch.stop + 1] for batch in _batches(cell_edges, points)],
    )
    return _summarized(points, order, np.flatnonzero(starts), secret)


def _hashes(rows: Floats) -> tuple[Array, Floats]:
    """Each row's hash, and each column's largest magnitude."""
    hashes = np.empty(len(rows), np.uint64)

    def hash_span(start: int, stop: int) -> Floats:
        largest = np.zeros(rows.shape[1])
        fingerprint_rows(rows[start:stop], hashes[start:stop], largest)
        return largest

    return hashes, np.max(over_spans(hash_span, len(rows), rows.shape[1]), axis=0)


def _buckets(buckets: int, rows: Floats) -> Ints:
    return (_hashes(read_only(rows))[0] % np.uint64(buckets)).view(np.int64)


def _bucket_sizes(buckets: int, rows: Floats) -> Ints:
    return np.bincount(_buckets(buckets, rows), minlength=buckets)


def _destinations(part_of_bucket: Ints, rows: Floats) -> Ints:
    return part_of_bucket[_buckets(len(part_of_bucket), rows)]


def _own_order(view: View, name: str, rows: Floats) -> tuple[Ints, bytes, Floats]:
    """An order of the rows that follows from their values, and is as good as random."""
    hashes, largest = _hashes(rows)
    _check_magnitudes(view, name, largest)
    order = np.argsort(hashes)
    return order, hashes[order[:64]].tobytes() + hashes.sum().tobytes(), largest


def _check_magnitudes(view: View, name: str, largest: Floats) -> None:
    columns, distance = view.columns, view.distance
    highest = MAX_DEGREES if distance == "geo" else (limits.MAX_MAGNITUDE,) * len(columns)
    for column, size, limit in zip(columns, largest, highest, strict=True):
        if size > limit or 0 < size < limits.MIN_MAGNITUDE:
            advice = (
                GEO_ADVICE
                if distance == "geo"
                else f"Change its units so that it lies between {limits.MIN_MAGNITUDE:g} and "
                f"{limit:g}, or give --na if that value marks a missing one."
            )
            raise InputError(f"{name}: the column {column!r} reaches {size:g} in size. {advice}")


def _cells(points: Floats, factors: Floats, order: Ints, min_cell: int) -> tuple[Ints, Ints]:
    """Group the rows around local centers, which never leave this function."""
    wanted = min(_MAX_CELLS, len(order) // (_BLOCKS_PER_CELL * min_cell))
    if wanted < 2:
        return order, np.array([0, len(order)])
    centers = points[order[:: len(order) // wanted][:wanted]]
    # The more columns, the more rows and iterations it takes to tell structure from noise.
    longer = min(points.shape[1] // _COLUMNS_PER_ITERATION, _MAX_LONGER_ITERATIONS)
    for rows, iterations in ((_SAMPLE_ROWS, _CELL_ITERATIONS), (_LARGER_SAMPLE_ROWS, longer)):
        if iterations:
            sample = read_only(points[order[:: -(-len(order) // rows)]])
            centers = _local_lloyd(sample, centers, factors, iterations)

    cells = nearest(points, centers, factors)
    large = np.bincount(cells, minlength=len(centers)) >= min_cell
    if not large.all():
        strays = np.flatnonzero(~large[cells])
        cells[strays] = np.flatnonzero(large)[nearest(points[strays], centers[large], factors)]
    return _grouped(order, cells)


def _local_lloyd(sample: Floats, centers: Floats, factors: Floats, iterations: int) -> Floats:
    for _ in range(iterations):
        grouped = _grouped(np.arange(len(sample)), nearest(sample, centers, factors))
        cut = _summarized(sample, *grouped, b"")
        centers = cut.means + cut.moments.origin
    return centers


def _grouped(order: Ints, cells: Array) -> tuple[Ints, Ints]:
    """`order` by cell, and the edges of the cells that have rows."""
    edges = np.concatenate([[0], np.cumsum(np.bincount(cells))])
    grouped = np.empty_like(order)
    sort_into_cells(order, cells, edges.copy(), grouped)
    return grouped, edges[np.diff(edges, prepend=-1) > 0]


def _batches(edges: Ints, points: Floats) -> list[range]:
    """Runs of groups to share among threads. They never depend on the number of threads."""
    groups = len(edges) - 1
    count = max(1, min(groups, len(points) * padded(points.shape[1]) // _VALUES_PER_BATCH))
    return [range(groups * at // count, groups * (at + 1) // count) for at in range(count)]


def _in_one_block(points: Floats, order: Ints, secret: bytes) -> PartMoments:
    edges = np.append(np.arange(0, len(order), _SAMPLE_ROWS), len(order))
    return _summarized(points, order, edges, secret).moments


def _summarized(points: Floats, order: Ints, edges: Ints, secret: bytes) -> Cut:
    columns = points.shape[1]
    # A middling value, so that a far origin does not round the means' differences away.
    probes = points[order[:: -(-len(order) // 15)]]
    origin = np.sort(probes, axis=0)[len(probes) // 2]
    counts, means = np.diff(edges), np.empty((len(edges) - 1, columns))

    def summarize_batch(batch: range) -> Floats:
        sums = np.zeros((3, padded(columns)))
        own_edges, own_means = edges[batch.start : batch.stop + 1], means[batch.start : batch.stop]
        summarize(points, order, own_edges, origin, own_means, sums)
        return sums[:, :columns]

    within, sums, between = np.sum(in_parallel(summarize_batch, _batches(edges, points)), axis=0)
    offset = sums / len(order)
    scatter = np.maximum(within + between - sums * offset, 0)
    return Cut(counts, means, PartMoments(len(order), origin, offset, scatter, secret))
