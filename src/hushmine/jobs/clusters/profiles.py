"""What each cluster is like, column by column, in words and figures for people."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hushmine.data import Array, Floats
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.text import figure, rough

_MOST_TRAITS = 3
_LEAST_TRAIT = 0.3
"""In standard deviations."""
_DEGREE = 0.001
_WIDEST_SHARE_MARGIN = 0.4


class Cell(NamedTuple):
    text: str
    margin: str
    """Empty where there is no noise."""
    deviation: float | None
    """From the pooled mean, in standard deviations. None if that is within the margin."""


def means_of(found: Clusters) -> tuple[Floats, Floats]:
    """The clusters' means, and their margins. Format version 1 had only the centers."""
    means = np.array(found.means or found.centers, float)
    return means, np.array(found.mean_margins or np.zeros_like(means), float)


def size_margins_of(found: Clusters) -> list[float]:
    return found.size_margins or [0.0] * len(found.sizes)


@dataclass(frozen=True)
class Profiles:
    """A result by the job's own columns: a category is one column, not one for each level."""

    job: ClusterJob
    found: Clusters

    @cached_property
    def places(self) -> dict[str, range]:
        """Where each column's entries stand in a center."""
        places, start = {}, 0
        for column in self.job.columns:
            stop = start + len(self.found.levels.get(column, [column]))
            places[column], start = range(start, stop), stop
        return places

    @cached_property
    def explanation(self) -> str:
        """What the figures are, where they are not plain means."""
        lines = []
        if self.job.distance == "cosine" and self._typical_row is not None:
            lines.append(
                "Cosine distance sees only a row's proportions, so each cluster is shown as a row "
                "of typical size with its proportions. `describe --clusters` gives true means."
            )
        elif self.job.distance == "cosine":
            lines.append(
                "Cosine distance sees only a row's proportions, so each number is shown as a "
                "share of its row's total. `describe --clusters` gives true means."
            )
        if self.found.logged:
            lines.append(
                f"Averaged as logarithms, and shown in the data's units: "
                f"{', '.join(self.found.logged)}."
            )
        if self.found.levels:
            lines.append("A category shows its commonest level, with that level's share.")
        return " ".join(lines)

    def cell(self, cluster: int, column: str) -> Cell:
        values, margins = self._figures
        place = self._commonest(values[cluster], column)
        value, margin = values[cluster, place], margins[cluster, place]
        if self._is_share[place] and margin > _WIDEST_SHARE_MARGIN:
            return Cell("too noisy to say", "", None)
        is_sure = abs(value - values[-1, place]) >= margin
        deviation = self._deviations[cluster, place] if is_sure else None
        return Cell(self._text(values[cluster], column), self._margin(margin, place), deviation)

    def pooled(self, column: str) -> str:
        return self._text(self._figures[0][-1], column)

    def strength(self, column: str) -> float:
        """How far any cluster is from the pooled mean in this column, in standard deviations."""
        return float(np.abs(self._deviations[:, self.places[column]]).max())

    def traits(self, cluster: int) -> str:
        """The columns that set a cluster apart. A difference within the margin is not named."""
        values, margins = self._figures
        is_sure = np.abs(values[cluster] - values[-1]) > margins[cluster]
        is_sure &= ~np.array(self._is_share) | (margins[cluster] <= _WIDEST_SHARE_MARGIN)
        deviations = np.where(is_sure, self._deviations[cluster], 0)
        traits = []
        for column, places in self.places.items():
            place = max(places, key=deviations.__getitem__)
            if column in self.found.levels:
                words = f"{column}: {self._level(values[cluster], column, place)}"
                traits.append((deviations[place], words))
            else:
                traits.append((abs(deviations[place]), f"{column} {deviations[place]:+.1f} sd"))
        traits.sort(key=lambda trait: -trait[0])
        named = [words for strength, words in traits[:_MOST_TRAITS] if strength >= _LEAST_TRAIT]
        return ", ".join(named) or "typical"

    def _margin(self, value: float, place: int) -> str:
        if not value:
            return ""
        return f"{rough(100 * value)}%" if self._is_share[place] else rough(value)

    def _text(self, values: Floats, column: str) -> str:
        place = self._commonest(values, column)
        if column in self.found.levels:
            return self._level(values, column, place)
        if self._is_share[place]:
            return f"{values[place]:z.1%}"
        return figure(values[place], self._units[place])

    def _level(self, values: Floats, column: str, place: int) -> str:
        level = self.found.levels[column][place - self.places[column].start]
        return f"{level} ({np.clip(values[place], 0, 1):.0%})"

    def _commonest(self, values: Floats, column: str) -> int:
        return max(self.places[column], key=values.__getitem__)

    @cached_property
    def _deviations(self) -> Floats:
        return np.array(self.found.profiles, float)

    @cached_property
    def _is_number(self) -> list[bool]:
        return [name not in self.found.levels for name, run in self.places.items() for _ in run]

    @cached_property
    def _is_share(self) -> list[bool]:
        in_shares = self.job.distance == "cosine" and self._typical_row is None
        return [in_shares or not is_number for is_number in self._is_number]

    @cached_property
    def _units(self) -> Floats:
        """For each entry, the least difference between clusters that a reader should see."""
        if self.job.distance == "geo":
            return np.full(2, _DEGREE)
        is_plain = ~self._is_logged & (self.job.distance == "euclidean")
        return np.where(is_plain, np.array(self.found.spread) / 10, 0)

    @cached_property
    def _is_logged(self) -> Array:
        is_logged = self.job.selection.is_logged
        return np.array([is_logged(name) for name, run in self.places.items() for _ in run])

    @cached_property
    def _typical_row(self) -> Floats | None:
        """Under cosine distance: the pooled mean before rows were scaled to length one."""
        row = np.array(self.found.data_mean, float)
        if not row.any():
            return None
        row /= self.found.divisors or 1
        # Rows that point every way have a mean near zero, which says nothing of their size.
        return row if np.linalg.norm(self.found.mean) > 0.5 else None

    @cached_property
    def _figures(self) -> tuple[Floats, Floats]:
        """The values to show and their margins: a line for each cluster, then one for all rows."""
        means, margins = means_of(self.found)
        values = np.vstack([means, self.found.mean])
        margins = np.vstack([margins, np.zeros(values.shape[1])])
        return (
            self._relatable(values, margins) if self.job.distance == "cosine" else (values, margins)
        )

    def _relatable(self, directions: Floats, margins: Floats) -> tuple[Floats, Floats]:
        """Directions with their scaling undone, at a size that people can picture."""
        factors = np.ones_like(directions) * (self.found.divisors or 1)
        numbers = np.array(self._is_number)
        if self._typical_row is None:
            totals = np.abs(directions * factors)[:, numbers].sum(axis=1, keepdims=True)
        else:
            totals = np.linalg.norm(directions, axis=1, keepdims=True)
            totals /= np.linalg.norm(self._typical_row)
        factors[:, numbers] /= np.where(totals > 0, totals, 1)
        for column in self.found.levels:
            places = self.places[column]
            totals = directions[:, places].sum(axis=1, keepdims=True)
            factors[:, places] = 1 / np.where(totals > 0, totals, 1)
        values, margins = directions * factors, margins * factors
        if self._typical_row is not None:
            values[:, self._is_logged] = np.expm1(values[:, self._is_logged])
            margins[:, self._is_logged] *= 1 + values[:, self._is_logged]
        return values, margins
