"""The three distances, each as straight-line distance between points.

Under cosine and geo, rows become points on the unit sphere, where the nearest center by the chord
is also the nearest by the angle.
"""

import math
from dataclasses import dataclass

import numpy as np

from hushmine.compute import inlined, kernel, read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.settings import Distance
from hushmine.jobs.columns.summary import expanded
from hushmine.lanes import WIDTH, load_first, splat, total

EARTH_RADIUS_KM = 6371.0088
MAX_DEGREES = (90, 360)
GEO_ADVICE = "--geo takes latitude (to 90) and then longitude (to 360), in degrees."


@dataclass(frozen=True)
class Space:
    """How a job's rows become points, and its centers what users read."""

    distance: Distance
    levels: Ints
    """For each of the job's columns: its number of levels, or 0 for a number."""
    divisors: Floats | None
    factors: Floats
    """What each coordinate of a point is multiplied by before distances are taken."""
    is_logged: Array

    @classmethod
    def of(
        cls,
        distance: Distance,
        levels: Ints,
        divisors: Floats | None,
        is_logged: Array,
        is_ignored: Array,
    ) -> "Space":
        """The last three have an entry for each number and for each level."""
        factors = np.ones(3 if distance == "geo" else len(is_logged))
        if distance == "euclidean" and divisors is not None:
            factors = np.where(is_ignored, 0, 1 / divisors)  # Its scale is not known.
        is_logged = is_logged & (distance == "euclidean")
        return cls(distance, levels, divisors, read_only(factors), is_logged)

    @property
    def width(self) -> int:
        return len(self.factors)

    @property
    def on_sphere(self) -> bool:
        return self.distance != "euclidean"

    def points(self, rows: Floats) -> Floats:
        """A row that has no place becomes all gaps. No value raises an error."""
        return to_points(expanded(self.levels, rows), self.distance, self.divisors)

    def projected(self, means: Floats) -> Floats:
        """The nearest places where a center may stand."""
        if not self.on_sphere:
            return means
        directions = means.copy()
        directions[~means.any(axis=1), 0] = 1  # The mean of opposite rows: any direction serves.
        return unit_rows(directions)

    def shown(self, points: Floats) -> Floats:
        """In the units that results give."""
        if self.distance == "geo":
            return to_degrees(points)
        shown = points.copy()
        shown[:, self.is_logged] = np.expm1(points[:, self.is_logged].clip(-30, 230))
        return shown

    def from_shown(self, centers: Floats) -> Floats:
        if self.on_sphere:
            return to_points(centers, self.distance, None)
        points = centers.copy()
        points[:, self.is_logged] = np.log1p(centers[:, self.is_logged].clip(-1 + 1e-14))
        return points

    def errors(self, squared_lines: Floats) -> Floats:
        """From squared straight lines between points: what SSE adds up. Geo is in square km."""
        if self.distance == "cosine":
            return np.square(np.minimum(squared_lines / 2, 2))
        if self.distance == "geo":
            arcs = np.empty(squared_lines.shape)
            _square_arcs(read_only(squared_lines).ravel(), arcs.ravel())
            return arcs
        return squared_lines


def to_points(rows: Floats, distance: Distance, divisors: Floats | None) -> Floats:
    """Euclidean rows stay as they are; their scaling is left to `Space.factors`."""
    if distance == "euclidean":
        return read_only(rows)
    if distance == "cosine":
        return unit_rows(rows, divisors)
    points = np.empty((len(rows), 3))
    _place(read_only(rows), points)
    return read_only(points)


def is_off_globe(places: Floats) -> bool:
    return bool((np.abs(places) > MAX_DEGREES).any())


def to_degrees(points: Floats) -> Floats:
    x, y, z = points.T
    radians: Floats = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return radians * (180 / np.pi)


def unit_rows(rows: Floats, divisors: Floats | None = None) -> Floats:
    """Each row at length one. A row of zeros, or one with a gap, becomes all gaps."""
    units = np.empty(rows.shape)
    _normalize(read_only(rows), np.ones(rows.shape[1]) if divisors is None else 1 / divisors, units)
    return read_only(units)


@kernel
def _place(degrees: Floats, points: Floats) -> None:
    """A row at a time, since NumPy's last bit may depend on where a value stands in an array."""
    for row in range(len(degrees)):
        is_placed = (
            abs(degrees[row, 0]) <= MAX_DEGREES[0] and abs(degrees[row, 1]) <= MAX_DEGREES[1]
        )
        latitude = math.radians(degrees[row, 0]) if is_placed else np.nan
        ring, longitude = math.cos(latitude), math.radians(degrees[row, 1])
        points[row, 0], points[row, 1] = ring * math.cos(longitude), ring * math.sin(longitude)
        points[row, 2] = math.sin(latitude)


@kernel
def _square_arcs(squared_lines: Floats, arcs: Floats) -> None:
    for at in range(len(arcs)):
        arc = 2 * EARTH_RADIUS_KM * math.asin(min(math.sqrt(squared_lines[at]) / 2, 1.0))
        arcs[at] = arc * arc if squared_lines[at] >= 0 else np.nan


@kernel
def _normalize(rows: Floats, factors: Floats, units: Floats) -> None:
    columns = rows.shape[1]
    for row in range(len(rows)):
        shrink, squares = 1.0, _squared_length(rows, row, 1.0, factors)
        if not 1e-200 < squares < 1e200:
            # Dividing by the largest value first keeps the squares within range.
            largest = 1e-300
            for column in range(columns):
                largest = max(largest, abs(rows[row, column] * factors[column]))
            shrink = 1 / largest
            squares = _squared_length(rows, row, shrink, factors)
        rest = 1 / np.sqrt(squares) if 0 < squares < np.inf else np.nan
        for column in range(columns):
            units[row, column] = rows[row, column] * shrink * factors[column] * rest


@inlined
def _squared_length(rows: Floats, row: int, shrink: float, factors: Floats) -> float:
    columns = rows.shape[1]
    squares = splat(0.0)
    for at in range(0, columns, WIDTH):
        values = load_first(rows, row * columns + at, columns - at) * splat(shrink)
        values *= load_first(factors, at, columns - at)
        squares += values * values
    length: float = total(squares)
    return length
