"""How the values that people type are matched with the values in a table."""

import math
import re

from hushmine.text import canonical, value_name

_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def number_in(text: str) -> float:
    """NaN unless the whole text is one finite number."""
    if not _NUMBER.fullmatch(text.strip()):
        return math.nan
    number = float(text.strip())
    return number if math.isfinite(number) else math.nan


def stored_number(text: str) -> float:
    """What a column of numbers holds for this text, or NaN. It holds true as 1, and false as 0."""
    return {"true": 1.0, "false": 0.0}.get(canonical(text), number_in(text))


def number_text(number: float) -> str:
    """The shortest text that reads back as this number: 1 for 1.0."""
    is_extreme = number and not 1e-15 < abs(number) < 1e16
    return repr(float(number)) if is_extreme else value_name(number)


def level_key(name: str) -> str:
    """The spelling under which members match a level: "Male" is "male", and "1.0" is "1"."""
    return canonical(value_name(name))
