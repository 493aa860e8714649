"""Numbers as bit planes, so that one machine word carries a gate for 64 comparisons."""

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array

# Eight rows of whole 64-bit words.
PADDING = 64
_LOW_BITS = np.uint64(0x0101010101010101)


def to_planes(elements: Array, bits: int) -> Array:
    """One row for each bit, the highest first. The length must be a multiple of `PADDING`."""
    planes = np.empty((bits, len(elements) // PADDING), np.uint64)
    _transpose(elements, planes)
    return planes


def from_plane(plane: Array) -> Array:
    """One flag for each element, in the elements' order."""
    flags = np.empty((8, len(plane)), np.uint64)
    _spread(plane, flags)
    return flags.view(np.bool_).ravel()


@kernel
def _transpose(elements: Array, planes: Array) -> None:
    # Bit r of a plane's byte comes from row r, so no byte changes lane and the loop vectorizes.
    octets = np.empty(len(elements), np.uint8)
    rows = octets.view(np.uint64).reshape(8, planes.shape[1])
    for bit in range(len(planes)):
        if bit % 8 == 0:
            for place in range(len(elements)):
                octets[place] = elements[place] >> np.uint8(bit)
        plane, shift = planes[len(planes) - 1 - bit], np.uint64(bit % 8)
        for word in range(len(plane)):
            packed = np.uint64(0)
            for row in range(8):
                packed |= ((rows[row, word] >> shift) & _LOW_BITS) << np.uint64(row)
            plane[word] = packed


@kernel
def _spread(plane: Array, flags: Array) -> None:
    for row in range(8):
        for word in range(len(plane)):
            flags[row, word] = (plane[word] >> np.uint64(row)) & _LOW_BITS
