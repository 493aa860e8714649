"""Numbers as bit planes, so that one machine word carries a gate for 64 comparisons."""

import numpy as np

from hushmine.compute import kernel
from hushmine.data import Array

# Eight rows of whole 64-bit words.
PADDING = 64


def to_planes(elements: Array, bits: int) -> Array:
    """Row `b` holds bit `b` of every element. The length must be a multiple of `PADDING`."""
    planes = np.empty((bits, len(elements) // 8), np.uint8)
    for low_bit in range(0, bits, 8):
        octets = (elements >> low_bit if low_bit else elements).astype(np.uint8)
        _transpose(octets.view(np.uint64).reshape(8, -1), planes[low_bit:][:8].view(np.uint64))
    return planes.view(np.uint64)


def from_plane(plane: Array) -> Array:
    """One flag for each element, in the elements' order."""
    shifts = np.arange(8, dtype=np.uint64)[:, None]
    flags: Array = (plane >> shifts) & np.uint64(0x0101010101010101)
    return flags.view(np.bool_).ravel()


@kernel
def _transpose(octets: Array, planes: Array) -> None:
    # Bit r of a plane's byte comes from row r, so no byte changes lane and the loop vectorizes.
    low_bits = np.uint64(0x0101010101010101)
    for bit in range(len(planes)):
        plane = planes[bit]
        for word in range(len(plane)):
            packed = np.uint64(0)
            for row in range(8):
                packed |= ((octets[row, word] >> np.uint64(bit)) & low_bits) << np.uint64(row)
            plane[word] = packed
