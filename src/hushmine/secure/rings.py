"""Integers modulo 2^w, as narrow as a public bound on the totals allows."""

from dataclasses import dataclass

import numpy as np

from hushmine.data import Array

_MACHINE_WIDTHS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Ring:
    """Up to 8 bytes, elements are unsigned NumPy integers; beyond, Python's own."""

    width: int
    """Bytes in one element."""

    @classmethod
    def of_bits(cls, bits: int) -> "Ring":
        width = -(-bits // 8)
        return cls(next((fit for fit in _MACHINE_WIDTHS if fit >= width), width))

    @property
    def is_wide(self) -> bool:
        return self.width > _MACHINE_WIDTHS[-1]

    def encode(self, values: Array) -> Array:
        """A flat copy of the integers, which the protocols may overwrite."""
        if values.dtype == object and not self.is_wide:
            values = values % (1 << 8 * self.width)
        return values.astype(object if self.is_wide else f"<u{self.width}", order="C").ravel()

    def decode(self, elements: Array, *, signed: bool) -> Array:
        if self.is_wide:
            half = 1 << (8 * self.width - 1) if signed else 0
            return np.asarray((elements + half) % (1 << 8 * self.width) - half)
        return (elements.view(f"<i{self.width}") if signed else elements).astype(
            np.int64, copy=False
        )

    def to_bytes(self, elements: Array) -> bytes | memoryview:
        if self.is_wide:
            reduced = elements % (1 << 8 * self.width)
            return b"".join(element.to_bytes(self.width, "little") for element in reduced)
        return elements.view(np.uint8).data

    def from_bytes(self, buffer: memoryview) -> Array:
        if self.is_wide:
            starts = range(0, len(buffer), self.width)
            numbers = [int.from_bytes(buffer[at : at + self.width], "little") for at in starts]
            return np.array(numbers, dtype=object)
        return np.frombuffer(buffer, f"<u{self.width}")
