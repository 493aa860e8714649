"""What a kind of job may open. The sheet, the transcript and the ledger all come from here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from hushmine.data import Floats

MAX_SENSITIVITY = 2**24
"""So that the total of `limits.MAX_ROWS` rows, with its noise, fits in 63 bits."""
NAME_UNIT = 2**20
"""The weight that a row gives to a name, if it has only one."""


@dataclass(frozen=True)
class Opening:
    name: str
    sentence: str
    """For the disclosure sheet: what every member learns."""
    sensitivity: Callable[[Any], float] | None = None
    """From the question alone: the most that one row can move the integers, as an L2 length,
    rounding included. Without it, only an exact job can make this opening."""


class Measurement(NamedTuple):
    values: Floats
    noise: float
    """The standard deviation of each value's noise; 0 in an exact job."""


def names_opening(name: str, sentence: str) -> Opening:
    """For `Joint.names`. A row with h names gives each a weight of NAME_UNIT / sqrt(h) at most."""
    return Opening(name, sentence, _name_sensitivity)


def _name_sensitivity(_question: object) -> float:
    return NAME_UNIT
