"""Real numbers of any size as very wide integers, for the few sums that have no known bound."""

import hashlib

from hushmine.secure.streams import Stream


def to_fixed(value: float, fraction_bits: int) -> int:
    numerator, denominator = float(value).as_integer_ratio()
    return (numerator << fraction_bits) // denominator


class Blur:
    """Fills the bits below a figure's own precision with noise.

    In a wide exact sum, each member's 53 bits would stand out against the zeros around them, and
    show its share of the total. The noise comes from the member's own data, so a rerun repeats it.
    """

    def __init__(self, secret: bytes) -> None:
        self._stream = Stream(hashlib.sha256(b"hushmine/1/blur" + secret).digest())

    def below(self, size: int) -> int:
        """Noise from zero up to about the last bit of a float as large as `size`."""
        span = abs(size) >> 52
        if not span:
            return 0
        return int.from_bytes(self._stream.read(span.bit_length() // 8 + 9)) % span
