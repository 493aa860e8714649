"""How names are compared, and how text and numbers are shown."""

import math
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import count

from hushmine import unicode14

_SHOWN_NAMES = 24
_DECIMAL = re.compile(r"(-?)(0|[1-9][0-9]*)?\.([0-9]+)")


@lru_cache(maxsize=2**13)  # A job matches each column's name many times.
def canonical(name: str, *, case_sensitive: bool = False) -> str:
    """The spelling under which members match an item or a column, on any Python."""
    return unicode14.normalized(name.strip(), fold_case=not case_sensitive)


def value_name(value: str | float) -> str:
    """A value as an item or a level: 1, 1.0 and 1.00 are '1', and 007 keeps its zeros."""
    text = value.strip() if isinstance(value, str) else format(Decimal(str(value)), "f")
    parts = _DECIMAL.fullmatch(text)
    if parts is None:
        return text
    sign, whole, fraction = parts.groups()
    digits = f"{whole or 0}.{fraction.rstrip('0')}".removesuffix(".")
    return digits if digits == "0" else sign + digits


def unused_name(wanted: str, taken: Iterable[str]) -> str:
    """A heading for one of our columns that is not among the user's."""
    used = {canonical(name) for name in taken}
    return next(name for extra in count() if (name := wanted + "_" * extra) not in used)


def item_spelling(name: str) -> str:
    """A no-break space looks just like a space, so nobody could see why two items differ."""
    return value_name(name).replace("\u00a0", " ")


def printable(text: str) -> str:
    """The text with control and direction characters spelled out, safe for a terminal."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    more = len(names) - _SHOWN_NAMES
    return ", ".join(names[:_SHOWN_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def figure(value: float, unit: float = 0.0) -> str:
    """Four digits, or as many more as it takes to show a tenth of `unit`."""
    size = abs(value)
    if size <= unit * 1e-9:
        return "0"
    digits = max(4, math.ceil(math.log10(size) - math.log10(unit)) + 1 if unit else 0)
    if 1000 <= size < 1e7:
        digits = max(digits, len(str(round(size))))
    return f"{value:,.{min(digits, 15)}g}"


def rough(value: float) -> str:
    """Two digits, which is all that a margin deserves."""
    return figure(float(f"{value:.2g}"))
