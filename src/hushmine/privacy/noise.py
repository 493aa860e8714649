"""Gaussian noise on the integers, from a cryptographic stream."""

from collections.abc import Callable

import numpy as np

from hushmine.data import Ints

RandomBytes = Callable[[int], memoryview]

TAIL = 14
"""No draw is this many standard deviations from zero."""
MAX_DEVIATION = 2**38
"""Beyond this, a float64 would favor some integers over their neighbors."""


def rounded_gaussian(random_bytes: RandomBytes, deviation: float, size: int) -> Ints:
    """Box and Muller's transform, rounded.

    The values that it is added to are integers, so rounding the noise is rounding the noisy value,
    which costs no privacy. The radius takes 128 bits, which cuts the tail at a chance of 2^-129.
    """
    pairs = (size + 1) // 2
    high, low, turn = np.frombuffer(random_bytes(24 * pairs), "<u8").reshape(3, pairs)
    uniform = (high + (low + 0.5) * 2.0**-64) * 2.0**-64
    radius = deviation * np.sqrt(-2 * np.log(uniform))
    angle = turn * (2 * np.pi * 2.0**-64)
    draws = np.concatenate([radius * np.cos(angle), radius * np.sin(angle)])
    return np.asarray(np.floor(draws[:size] + 0.5), np.int64)
