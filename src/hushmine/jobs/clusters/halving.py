"""Kernels that cut cells of rows into blocks of nearby rows, and summarize the blocks.

They use only IEEE arithmetic in a fixed order, so the same rows give the same blocks on any CPU.
"""

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array, Floats, Ints
from hushmine.lanes import WIDTH, load, load_first, splat, store, total

# A part's principal direction is estimated from at most this many of its rows.
_SAMPLE = 32
_POWER_STEPS = 2


@kernel
def fingerprint_rows(rows: Floats, hashes: Array, largest: Floats) -> None:
    """A hash of each row's values, only to put rows in an order of their own. No secret."""
    for row in range(len(rows)):
        mixed = np.uint64(0)
        for column in range(rows.shape[1]):
            value = rows[row, column] + 0.0  # Makes -0.0 into 0.0.
            largest[column] = max(largest[column], abs(value))
            bits = np.float64(value).view(np.uint64)
            bits ^= bits >> np.uint64(32)
            bits = (bits + np.uint64(column + 1) * np.uint64(0x9E3779B97F4A7C15)) * np.uint64(
                0xBF58476D1CE4E5B9
            )
            bits = (bits ^ (bits >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
            mixed += bits ^ (bits >> np.uint64(32))
        hashes[row] = mixed


@kernel
def sort_into_cells(order: Ints, cells: Array, starts: Ints, sorted_order: Ints) -> None:
    """A stable counting sort of `order` by each row's cell. Uses up `starts`."""
    for row in order:
        sorted_order[starts[cells[row]]] = row
        starts[cells[row]] += 1


@kernel
def _dot(cell: Array, offset: int, direction: Array) -> float:
    products = load(cell, offset) * load(direction, 0)
    for at in range(WIDTH, len(direction), WIDTH):
        products += load(cell, offset + at) * load(direction, at)
    product: float = total(products)
    return product


@kernel
def _principal_direction(
    cell: Array, members: Array, low: int, high: int, sample: Array, direction: Array
) -> None:
    stride = len(direction)
    step = -(-(high - low) // _SAMPLE)
    taken = (high - low) // step
    for at in range(0, stride, WIDTH):
        mean = splat(np.float32(0))
        for one in range(taken):
            values = load(cell, members[low + one * step] * stride + at)
            store(sample, one * stride + at, values)
            mean += values
        mean *= splat(np.float32(1 / taken))
        for one in range(taken):
            store(sample, one * stride + at, load(sample, one * stride + at) - mean)

    farthest, reach = 0, np.float32(0)
    for one in range(taken):
        squares = splat(np.float32(0))
        for at in range(0, stride, WIDTH):
            values = load(sample, one * stride + at)
            squares += values * values
        length = total(squares)
        farthest, reach = (one, length) if length > reach else (farthest, reach)
    for at in range(0, stride, WIDTH):
        store(direction, at, load(sample, farthest * stride + at))

    # Dividing by the reach keeps the direction about as long as the farthest row.
    shrink, weights = np.float32(1) / max(reach, np.float32(1e-36)), _SAMPLE * stride
    for _ in range(_POWER_STEPS):
        for one in range(taken):
            sample[weights + one] = _dot(sample, one * stride, direction) * shrink
        for at in range(0, stride, WIDTH):
            pulled = splat(np.float32(0))
            for one in range(taken):
                pulled += load(sample, one * stride + at) * splat(sample[weights + one])
            store(direction, at, pulled)


@kernel
def _select(heights: Array, members: Array, low: int, high: int, middle: int) -> None:
    """Hoare's selection: put the lowest before `middle`."""
    high -= 1
    while low < high:
        pivot, left, right = heights[middle], low, high
        while left <= right:
            while heights[left] < pivot:
                left += 1
            while heights[right] > pivot:
                right -= 1
            if left <= right:
                heights[left], heights[right] = heights[right], heights[left]
                members[left], members[right] = members[right], members[left]
                left, right = left + 1, right - 1
        low, high = (left if right < middle else low), (right if middle < left else high)


@kernel
def halve_cells(
    points: Floats, factors: Floats, order: Ints, cell_edges: Ints, min_cell: int, starts: Array
) -> None:
    """Reorder each cell's stretch of `order` into blocks, and flag where each block starts.

    A part is cut across its principal direction at its mean, which tends to follow gaps in the
    data, unless that would leave a side with fewer than `min_cell` rows.
    """
    columns = points.shape[1]
    stride = -(-columns // WIDTH) * WIDTH
    room = 0
    for index in range(len(cell_edges) - 1):
        room = max(room, cell_edges[index + 1] - cell_edges[index])
    cell, heights = np.zeros(room * stride, np.float32), np.zeros(room, np.float32)
    sample = np.zeros(_SAMPLE * (stride + 1), np.float32)
    direction = np.zeros(stride, np.float32)
    members, spare, ends = np.zeros(room, np.intp), np.zeros(room, np.intp), np.zeros(room, np.intp)

    for index in range(len(cell_edges) - 1):
        base, size = cell_edges[index], cell_edges[index + 1] - cell_edges[index]
        for member in range(size):
            members[member] = member
            for at in range(0, columns, WIDTH):
                values = load_first(points, order[base + member] * columns + at, columns - at)
                values -= load_first(points, order[base] * columns + at, columns - at)
                store(cell, member * stride + at, values * load_first(factors, at, columns - at))

        low, depth = 0, 0
        ends[0] = size
        while low < size:
            high = ends[depth]
            if high - low < 2 * min_cell:
                starts[base + low] = True
                low, depth = high, depth - 1
                continue
            _principal_direction(cell, members, low, high, sample, direction)
            mean, below = 0.0, 0
            for place in range(low, high):
                heights[place] = _dot(cell, members[place] * stride, direction)
                mean += heights[place]
            mean /= high - low
            for place in range(low, high):
                below += heights[place] < mean
            middle = low + min(max(below, min_cell), high - low - min_cell)
            if below in (0, high - low):  # Equal rows, as far as the sample shows.
                middle = (low + high) // 2
            elif middle != low + below:
                _select(heights, members, low, high, middle)
            else:
                lower, upper = low, 0
                for place in range(low, high):
                    members[lower] = spare[upper] = members[place]
                    lower += heights[place] < mean
                    upper += not heights[place] < mean
                for place in range(upper):
                    members[middle + place] = spare[place]
            depth += 1
            ends[depth] = middle

        for member in range(size):
            spare[member] = order[base + members[member]]
        for member in range(size):
            order[base + member] = spare[member]


@kernel
def summarize(
    points: Floats, order: Ints, edges: Ints, origin: Floats, means: Floats, moments: Floats
) -> None:
    """Each block's mean less `origin`.

    The three rows of `moments` gain, by column: the squares about the blocks' own means, the
    means times their counts, and the squared means times their counts.
    """
    columns, stride = points.shape[1], moments.shape[1]
    lanes = np.zeros(WIDTH)
    for block in range(len(edges) - 1):
        low, high = edges[block], edges[block + 1]
        for at in range(0, columns, WIDTH):
            # Measured from the block's first row, equal rows have exactly their own mean.
            first = load_first(points, order[low] * columns + at, columns - at)
            sums, squares = splat(0.0), splat(0.0)
            for place in range(low + 1, high):
                gap = load_first(points, order[place] * columns + at, columns - at) - first
                sums += gap
                squares += gap * gap
            shift = sums * splat(1 / (high - low))
            mean = first - load_first(origin, at, columns - at) + shift
            weighted = mean * splat(float(high - low))
            store(moments, at, load(moments, at) + (squares - sums * shift))
            store(moments, stride + at, load(moments, stride + at) + weighted)
            store(moments, 2 * stride + at, load(moments, 2 * stride + at) + weighted * mean)
            store(lanes, 0, mean)
            for lane in range(min(WIDTH, columns - at)):
                means[block, at + lane] = lanes[lane]
