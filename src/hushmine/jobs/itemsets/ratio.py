"""Thresholds as exact fractions, so that 7 of 100 baskets is frequent at 0.07."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Rational, Real
from typing import Self

import msgspec
import numpy as np

from hushmine.data import Floats, Ints
from hushmine.errors import InputError

Number = float | str | Fraction | Decimal

_LARGEST_TERM = 10**18
_SIMPLE_DENOMINATOR = 10**9
_WRITTEN = re.compile(
    r"((?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d{1,2})?|\d+/0*[1-9]\d*) ?(%?)"
)


class Ratio(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    numerator: int
    denominator: int

    def __post_init__(self) -> None:
        if not (0 <= self.numerator <= _LARGEST_TERM and 0 < self.denominator <= _LARGEST_TERM):
            raise InputError("A threshold cannot be negative or have more than 18 digits.")

    @classmethod
    def parse(cls, value: Number, name: str) -> Self:
        """From `0.01`, `"0.01"`, `"1%"` or `"1/100"`. `name` is for the error message."""
        fraction = _fraction(value)
        if fraction is None or fraction < 0:
            raise InputError(f"{name} must be a number such as 0.01 or 1%, not {value!r}.")
        return cls(int(fraction.numerator), int(fraction.denominator))

    @property
    def fraction(self) -> Fraction:
        return Fraction(self.numerator, self.denominator)

    def of(self, count: int) -> int:
        """The least whole number that is this share of `count`, or more."""
        return -(-count * self.numerator // self.denominator)

    def of_each(self, counts: Ints) -> Ints:
        """`of` for each count. The ratio is at most 1."""
        fits = int(counts.max(initial=0)) * self.numerator < 2**63
        exact = counts if fits else counts.astype(object)
        return np.asarray(-(-exact * self.numerator // self.denominator), np.int64)

    def excess(self, counts: Ints, total: int) -> Floats:
        """Each count less this share of `total`."""
        least = self.of(total)
        return (counts - least).astype(np.float64) + float(least - self.fraction * total)

    def percent(self) -> str:
        return f"{float(100 * self.fraction):.10g}%"

    def __float__(self) -> float:
        return self.numerator / self.denominator

    def __str__(self) -> str:
        return f"{float(self):.10g}"


def _fraction(value: object) -> Fraction | None:
    if isinstance(value, bool):
        return None
    if isinstance(value, Rational):
        return Fraction(value)
    if isinstance(value, Real):
        # A float stands for the simple fraction that was meant: 5/6 is not 0.8333333333333334.
        number = float(str(value))
        if not math.isfinite(number):
            return None
        written = Fraction(str(number))
        simple = written.limit_denominator(_SIMPLE_DENOMINATOR)
        if abs(simple - written) <= 2 * math.ulp(number):
            return simple
        return written.limit_denominator(_LARGEST_TERM)
    if match := _WRITTEN.fullmatch(str(value).strip().lower()[:100]):
        return Fraction(match[1]) / (100 if match[2] else 1)
    return None
