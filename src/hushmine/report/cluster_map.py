"""Centers, and in a console the member's own rows, laid out on a plane."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hushmine.data import Floats
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM
from hushmine.jobs.clusters.model import NO_CLUSTER, Model
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.report.axes import ACROSS, UP, Axis, linear, padded, percent
from hushmine.text import figure

COLORS = 8
_NUMBERED = 40
_STRAY_SHARE = 0.001


class Center(NamedTuple):
    number: int
    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class ClusterMap:
    across: Axis
    up: Axis
    explanation: str
    centers: list[Center]
    """Largest first, so that none hides a smaller one."""
    numbered: bool
    dots: list[str]
    """An SVG path of own rows for each color."""


def cluster_map(job: ClusterJob, found: Clusters, rows: Floats | None) -> ClusterMap:
    """The plane follows from pooled figures alone. Own rows only widen the view."""
    k, model = len(found.centers), Model(found, job)
    columns = [f"log(1 + {name})" if name in found.logged else name for name in found.columns]
    points, labels = np.array([*found.centers, found.mean]), np.empty(0, int)
    if job.distance == "euclidean":
        points = model.space.from_shown(points)
    points, mean = points[:k], points[k]
    if rows is not None:
        labels = model.assign(rows)
        rows, labels = rows[labels != NO_CLUSTER], labels[labels != NO_CLUSTER]
        rows = rows if job.distance == "geo" else model.points(rows)
        # Where a row has a gap, it is drawn level with its center.
        points = np.vstack([points, np.where(np.isnan(rows), points[labels], rows)])
    shares = np.array(found.sizes) / found.rows

    if job.distance == "geo":
        # Longitudes run on from the mean, so clusters astride the date line stay together.
        x, y = found.mean[1] + _wrapped(points[:, 1] - found.mean[1]), points[:, 0]
        degrees = math.degrees(found.spread[0] / EARTH_RADIUS_KM)
        across, up = _globe_axes(columns, _extent(x, k, degrees), _extent(y, k, degrees))
        explanation = "Each circle is a cluster's center on the globe, with north at the top."
    elif len(columns) == 1:
        scatter = np.random.default_rng(0).uniform(0.03, 0.3, len(labels)) * shares.max()
        x, y = points[:, 0], np.r_[shares, scatter]
        across = linear(columns[0], ACROSS, *_extent(x, k, found.spread[0]))
        up = linear("Share of all rows", UP, 0, 1.15 * shares.max(), percent)
        explanation = "Each circle is a cluster's center. The higher it is, the more rows it has."
    else:
        (x, y), spreads, titles, explanation = _flattened(model, columns, points, mean)
        across = linear(titles[0], ACROSS, *_extent(x, k, spreads[0]))
        up = linear(titles[1], UP, *_extent(y, k, spreads[1]))

    x, y, numbered = across.place(x), up.place(y), k <= _NUMBERED
    least, most = (9, min(20, 62 / math.sqrt(k))) if numbered else (1.5, 70 / math.sqrt(k) + 1)
    radii = np.maximum(least, most * np.sqrt(shares / shares.max())).round(1)
    centers = [Center(at, x[at], y[at], radii[at]) for at in np.argsort(-shares).tolist()]
    own = np.column_stack([x[k:], y[k:]])
    dots = [
        "".join(f"M{left} {top}h0" for left, top in own[labels % COLORS == color].tolist())
        for color in range(COLORS)
    ]
    return ClusterMap(across, up, explanation, centers, numbered, dots)


def _flattened(
    model: Model, columns: list[str], points: Floats, mean: Floats
) -> tuple[Floats, list[float], list[str], str]:
    """The points' two coordinates, each one's spread and title, and an explanation."""
    found, factors = model.found, model.space.factors
    unit = " Rows are scaled to length one." if model.job.distance == "cosine" else ""
    if len(found.columns) == 2:
        return points.T, found.spread, columns, f"Each circle is a cluster's center.{unit}"
    gaps, spread = (points - mean) * factors, found.spread * factors
    weights = np.sqrt(np.array(found.sizes) / found.rows)[:, None]
    directions = _widest_directions(gaps[: len(weights)] * weights, spread)
    explanation = (
        f"Each circle is a cluster's center. The {len(model.job.columns):,} columns are flattened "
        f"onto the two directions in which the centers differ most.{unit}"
    )
    spreads = np.linalg.norm(directions.T * spread, axis=1).tolist()
    titles = [_title(one, columns) for one in directions.T]
    return (gaps @ directions).T, spreads, titles, explanation


def _widest_directions(gaps: Floats, spread: Floats) -> Floats:
    """Two principal directions. Where the centers span fewer, the widest columns stand in."""
    size = max(np.abs(gaps).max(), spread.max()) or 1
    widest = np.argsort(-spread, kind="stable")[:3]
    stand_ins = np.zeros((3, len(spread)))
    stand_ins[range(3), widest] = 1e-5 * spread[widest] / size + 1e-8
    directions = np.linalg.svd(np.vstack([gaps / size, stand_ins]), full_matrices=False).Vh[:2].T
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
    return np.asarray(directions * signs)


def _title(direction: Floats, columns: list[str]) -> str:
    strongest = np.argsort(-np.abs(direction), kind="stable")[:2]
    return ", ".join(
        f"{'higher' if direction[at] > 0 else 'lower'} {columns[at]}"
        for at in strongest
        if abs(direction[at]) > 0.4 * direction.max()
    )


def _extent(values: Floats, k: int, spread: float) -> tuple[float, float]:
    """All centers, and all rows but a few strays. Centers that hardly differ stay close."""
    middle = (values[:k].min() + values[:k].max()) / 2
    held = np.r_[values[:k], middle - spread, middle + spread]
    if len(values) == k:
        return padded(held.min(), held.max(), 0.1)
    held = np.r_[held, np.quantile(values[k:], [_STRAY_SHARE, 1 - _STRAY_SHARE])]
    return padded(held.min(), held.max())


def _wrapped(degrees: Floats) -> Floats:
    return (degrees + 180) % 360 - 180


def _globe_axes(
    columns: list[str], east: tuple[float, float], north: tuple[float, float]
) -> tuple[Axis, Axis]:
    """A kilometer is as long across as it is up, in the middle of the map."""
    width = (ACROSS[1] - ACROSS[0]) / max(math.cos(math.radians(sum(north) / 2)), 0.1)
    height = UP[0] - UP[1]
    half = max((east[1] - east[0]) / width, (north[1] - north[0]) / height) / 2
    x, y = sum(east) / 2, sum(north) / 2

    def longitude(value: float, step: float) -> str:
        return f"{figure(float(_wrapped(np.array(value))), step)}°"

    def latitude(value: float, step: float) -> str:
        return f"{figure(value, step)}°" if abs(value) <= 90 else ""

    return (
        linear(columns[1], ACROSS, x - half * width, x + half * width, longitude),
        linear(columns[0], UP, y - half * height, y + half * height, latitude),
    )
