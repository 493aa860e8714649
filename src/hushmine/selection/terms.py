"""The terms of a selection. Each checks itself, whether it was typed here or read off the wire."""

import math
from itertools import pairwise
from typing import Literal, get_args

import msgspec

from hushmine import limits
from hushmine.errors import InputError
from hushmine.selection.values import level_key, number_in, number_text

Operator = Literal["=", "!=", "<", "<=", ">", ">=", "in", "not in", "is missing", "is present"]
ORDERINGS = ("<", "<=", ">", ">=")
LISTINGS = ("in", "not in")
GAP_TESTS = ("is missing", "is present")


class _Term(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    column: str

    def __post_init__(self) -> None:
        require_name(self.column)


class Condition(_Term, frozen=True):
    """A test on one value. A gap passes `is missing` and no other."""

    operator: Operator
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.operator not in get_args(Operator):
            raise InputError(f"{self.operator!r} is not an operator.")
        if self.operator in LISTINGS:
            _require_values(self.column, self.values)
        elif len(self.values) != (wanted := int(self.operator not in GAP_TESTS)):
            takes = "one value" if wanted else "no value"
            raise InputError(f"'{self.operator}' takes {takes}, in a condition on {self.column!r}.")
        for value in self.values:
            require_name(value, "value")
        if self.operator in ORDERINGS and math.isnan(number_in(self.values[0])):
            raise InputError(
                f"'{self.operator}' compares numbers, and {self.values[0]!r} is not one. "
                f"Write it like this: {self.column} {self.operator} 2.5"
            )


class Levels(_Term, frozen=True):
    """A category's levels, in the order shown. Any other value is a gap."""

    names: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_values(self.column, self.names)
        for name in self.names:
            require_name(name, "level")
        if len(set(map(level_key, self.names))) < len(self.names):
            raise InputError(f"A level of {self.column!r} is named twice. Name each one once.")


class Range(_Term, frozen=True):
    """A column's valid values, both ends included. Any other is a gap."""

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _require_rising(self.column, (self.low, self.high), "range")


class Band(_Term, frozen=True):
    """A number cut into categories. A value on a cut belongs to the band above it."""

    cuts: tuple[float, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.cuts) < limits.MAX_JOB_LEVELS:
            raise InputError(f"Give {self.column!r} from 1 to {limits.MAX_JOB_LEVELS - 1:,} cuts.")
        _require_rising(self.column, self.cuts, "cuts")

    @property
    def names(self) -> tuple[str, ...]:
        cuts = [number_text(cut) for cut in self.cuts]
        between = [f"{low}-{high}" for low, high in pairwise(cuts)]
        return (f"<{cuts[0]}", *between, f">={cuts[-1]}")


def require_name(name: object, what: str = "column's name") -> None:
    if not isinstance(name, str) or not name.strip():
        raise InputError(f"A {what} in the selection is blank, or is not text: {name!r}.")
    try:
        size = len(name.encode())
    except UnicodeEncodeError:
        raise InputError(f"A {what} in the selection is not valid Unicode: {name!r}.") from None
    if size > limits.MAX_ITEM_BYTES:
        raise InputError(f"A {what} in the selection is over {limits.MAX_ITEM_BYTES:,} bytes.")


def _require_values(column: str, values: tuple[str, ...]) -> None:
    if not 1 <= len(values) <= limits.MAX_JOB_LEVELS:
        raise InputError(f"List from 1 to {limits.MAX_JOB_LEVELS:,} values of {column!r}.")


def _require_rising(column: str, numbers: tuple[float, ...], what: str) -> None:
    if not all(abs(number) <= limits.MAX_MAGNITUDE for number in numbers):
        raise InputError(
            f"The {what} of {column!r} must be numbers no larger than {limits.MAX_MAGNITUDE:g}."
        )
    if not all(low < high for low, high in pairwise(numbers)):
        raise InputError(f"The {what} of {column!r} must rise: give the lowest number first.")
