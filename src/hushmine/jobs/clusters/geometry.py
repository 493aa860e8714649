"""The three distances, each as straight-line distance between points.

Under cosine and geo, rows become points on the unit sphere, where the nearest center by the chord
is also the nearest by the angle.
"""

import numpy as np

from hushmine.compute import kernel, over_spans, read_only
from hushmine.data import Floats
from hushmine.errors import InputError
from hushmine.jobs.clusters.settings import Distance

EARTH_RADIUS_KM = 6371.0088
MAX_DEGREES = (90, 360)
GEO_ADVICE = "--geo takes latitude (to 90) and then longitude (to 360), in degrees."


def to_points(rows: Floats, distance: Distance, divisors: Floats | None) -> Floats:
    """Euclidean rows stay as they are; their scaling is left to `column_factors`."""
    if distance == "euclidean":
        return read_only(rows)
    if distance == "geo":
        if not is_on_globe(rows):
            raise InputError(f"A place is not on the globe. {GEO_ADVICE}")
        latitude, longitude = np.radians(rows.T, order="C")
        ring = np.cos(latitude)
        axes = [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        return read_only(np.stack(axes, axis=1))
    return unit_rows(rows, divisors)


def is_on_globe(places: Floats) -> bool:
    sizes = (np.abs(column).max(initial=0) for column in places.T)
    return all(size <= limit for size, limit in zip(sizes, MAX_DEGREES, strict=True))


def column_factors(columns: int, distance: Distance, divisors: Floats | None) -> Floats:
    """What each coordinate of a point is multiplied by before distances are taken."""
    if distance == "euclidean" and divisors is not None:
        return read_only(1 / divisors)
    return read_only(np.ones(3 if distance == "geo" else columns))


def to_degrees(points: Floats) -> Floats:
    x, y, z = points.T
    radians: Floats = np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    return radians * (180 / np.pi)


def squared_distances(squared_lines: Floats, distance: Distance) -> Floats:
    """From squared straight lines between points: what SSE adds up. Geo is in square km."""
    if distance == "cosine":
        return np.square(squared_lines / 2)
    if distance == "geo":
        half_chords = np.minimum(np.sqrt(squared_lines) / 2, 1)
        return np.square(2 * EARTH_RADIUS_KM * np.arcsin(half_chords))
    return squared_lines


def with_direction(rows: Floats) -> Floats:
    """The rows that are not all zero."""
    kept = rows.any(axis=1)
    return rows if kept.all() else rows[kept]


def unit_rows(rows: Floats, divisors: Floats | None = None) -> Floats:
    """Each row at length one. A zero row stays zero."""
    rows, units = read_only(rows), np.empty(rows.shape)
    factors = np.ones(rows.shape[1]) if divisors is None else 1 / divisors
    over_spans(
        lambda start, stop: _normalize(rows[start:stop], factors, units[start:stop]),
        len(rows),
        2 * rows.shape[1],
    )
    return read_only(units)


@kernel
def _normalize(rows: Floats, factors: Floats, units: Floats) -> None:
    for row in range(len(rows)):
        # Dividing by the largest value first keeps a tiny row's squares from vanishing.
        largest, squares = 1e-300, 0.0
        for column in range(rows.shape[1]):
            largest = max(largest, abs(rows[row, column] * factors[column]))
        shrink = 1 / largest
        for column in range(rows.shape[1]):
            units[row, column] = value = rows[row, column] * shrink * factors[column]
            squares += value * value
        shrink = 1 / np.sqrt(squares) if squares else 0.0
        for column in range(rows.shape[1]):
            units[row, column] *= shrink
