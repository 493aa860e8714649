"""The axes of a chart, in the coordinates of its drawing."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hushmine.data import Floats
from hushmine.text import figure

WIDTH, HEIGHT = 540, 400
ACROSS, UP = (62, 528), (352, 30)
"""Where the lowest and the highest value of each axis are drawn."""

_MOST_STEPS = 7
_MARGIN = 0.06


@dataclass(frozen=True)
class Axis:
    title: str
    span: tuple[int, int]
    low: float
    high: float
    labels: dict[float, str]

    def place(self, values: Any) -> Floats:
        """A value beyond an end is drawn at that end."""
        shares = np.clip((np.asarray(values, float) - self.low) / (self.high - self.low), 0, 1)
        places: Floats = np.round(self.span[0] + shares * (self.span[1] - self.span[0]), 1)
        return places

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return [(float(self.place(value)), label) for value, label in self.labels.items()]


def padded(low: float, high: float, margin: float = _MARGIN) -> tuple[float, float]:
    """A range with room at both ends, also where it is a single value."""
    room = max((high - low) * margin, abs(low) * 1e-12) if high > low else abs(low) * margin or 1
    return low - room, high + room


def linear(
    title: str,
    span: tuple[int, int],
    low: float,
    high: float,
    label: Callable[[float, float], str] = figure,
    least_step: float = 0.0,
) -> Axis:
    """`label` is given a tick's value and the step between ticks."""
    rough = max((high - low) / _MOST_STEPS, least_step)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
    values = [at * step for at in range(math.ceil(low / step), math.floor(high / step) + 1)]
    labels = [(value, label(value, step)) for value in values]
    long = span == ACROSS and max((len(text) for _, text in labels), default=0) > 8
    return Axis(title, span, low, high, dict(labels[:: 2 if long else 1]))


def logarithmic(title: str, span: tuple[int, int], least: float, most: float) -> Axis:
    """For shares of a whole. It places their logarithms to base ten."""
    low, high = padded(math.log10(least), math.log10(most))
    if high - low < 1:
        round_values = list(linear(title, span, 10**low, 10**high).labels)
    else:
        multiples = (1, 2, 5) if high - low < 2.7 else (1,)
        round_values = [times * 10.0**power for power in range(-12, 1) for times in multiples]
    shown = [value for value in round_values if 10**low <= value <= min(10**high, 1 + 1e-9)]
    return Axis(title, span, low, high, {math.log10(value): percent(value) for value in shown})


def percent(share: float, _step: float = 0.0) -> str:
    return f"{100 * share:.6g}%" if 0 <= share <= 1 + 1e-9 else ""
