"""Steps on rows of bits and runs of items. numba's own loops vectorize only far longer ones."""

from typing import Any

import numpy as np

from hushmine import lanes
from hushmine.compute import inlined
from hushmine.data import Array
from hushmine.lanes import first_equal, load, load_line, ones, store, total

LINE_WORDS = lanes.LINE_WORDS
"""Rows of bits are whole lines of this many words."""
RUN_ITEMS = lanes.WIDTH
"""`copy_run` reads and writes this many items, however few of them count."""


@inlined
def shared_bits(first: Array, at: int, second: Array, second_at: int, lines: int) -> Any:
    """How many bits two rows share."""
    if lines == 0:
        return 0
    counts = ones(load_line(first, at) & load_line(second, second_at))
    for line in range(1, lines):
        word = line * LINE_WORDS
        counts += ones(load_line(first, at + word) & load_line(second, second_at + word))
    return np.int64(total(counts))


@inlined
def intersect(
    out: Array, out_at: int, first: Array, at: int, second: Array, second_at: int, lines: int
) -> None:
    for line in range(lines):
        word = line * LINE_WORDS
        store(out, out_at + word, load_line(first, at + word) & load_line(second, second_at + word))


@inlined
def copy_run(out: Array, out_at: int, items: Array, at: Any, end_mark: int) -> Any:
    """Copy a run of items. Returns how many come before the end mark, or all of them."""
    run = load(items, at)
    store(out, out_at, run)
    return first_equal(run, end_mark)
