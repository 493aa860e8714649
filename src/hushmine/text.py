"""How names are compared, and how text and numbers are shown."""

import math
import unicodedata


def canonical(name: str, *, case_sensitive: bool = False) -> str:
    """The spelling under which members match an item or a column."""
    composed = unicodedata.normalize("NFC", name).strip()
    return composed if case_sensitive else unicodedata.normalize("NFC", composed.casefold())


def printable(text: str) -> str:
    """The text with control and direction characters spelled out, safe for a terminal."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def figure(value: float, unit: float = 0.0) -> str:
    """Four digits, or as many more as it takes to show a tenth of `unit`."""
    size = abs(value)
    if size <= unit * 1e-9:
        return "0"
    digits = max(4, math.ceil(math.log10(size) - math.log10(unit)) + 1 if unit else 0)
    if 1000 <= size < 1e7:
        digits = max(digits, len(str(round(size))))
    return f"{value:,.{min(digits, 15)}g}"
