"""Following an earlier result: the same study on today's rows, and what has moved since."""

import math
from typing import Any, NamedTuple

from hushmine.data import Floats
from hushmine.errors import InputError
from hushmine.jobs.clusters.earlier import Earlier
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM
from hushmine.jobs.clusters.profiles import means_of, size_margins_of
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.settings import Declared, declared
from hushmine.text import canonical, rough

_STUDY = ("columns", "distance", "scale")
_MOST_NAMED = 3
_LEAST_SHIFT = 0.05
"""In standard deviations."""


class Change(NamedTuple):
    before: float
    now: float
    change: float
    margin: float
    """Of the change, from the noise of both results."""

    @property
    def is_beyond_margin(self) -> bool:
        return abs(self.change) > self.margin


class Movement(NamedTuple):
    """Of one cluster."""

    size: Change
    means: dict[str, Change]
    """By the result's columns."""


def following(job: ClusterJob, found: Clusters, given: dict[str, Any]) -> dict[str, Any]:
    """The settings `given`, with those that follow this result. Protection is chosen afresh."""
    given = {name: value for name, value in given.items() if value is not None}
    if given.pop("init", None) is not None:
        raise InputError("--follow starts from the earlier centers, so it does not go with --init.")
    asked = given.pop("k_from", None), given.pop("k", len(found.centers))
    if asked not in ((None, len(found.centers)), (job.k_from, job.k)):
        raise InputError(f"--follow keeps the earlier {len(found.centers)} clusters. Leave out -k.")
    if given.pop("algorithm", "kmeans") not in ("kmeans", job.algorithm):
        raise InputError("--follow refines the earlier centers by k-means. Leave out --algorithm.")
    for one in declared(ClusterJob):
        if one.name in _STUDY or one.group == "selection":
            if one.name in given and not _agrees(one, given[one.name], one.value_in(job)):
                raise InputError(
                    f"--follow keeps the earlier selection. Leave out this setting, which was: "
                    f"{one.setting.label}: {one.in_words(one.value_in(job))}."
                )
            given[one.name] = one.value_in(job)
    means, margins = means_of(found)
    sizes = tuple(found.sizes), tuple(size_margins_of(found))
    return given | {
        "k": len(found.centers),
        "init": found.centers,
        "init_columns": found.columns,
        "divisors": found.divisors,
        "follows": Earlier(*sizes, _frozen(means), _frozen(margins)),
    }


def movements(job: ClusterJob, found: Clusters) -> list[Movement]:
    """For each cluster, if the job followed a result."""
    if (earlier := job.follows) is None:
        return []
    old_places = {canonical(name): at for at, name in enumerate(job.init_columns or job.columns)}
    means, margins = means_of(found)
    moved = []
    for cluster, (size, margin) in enumerate(zip(found.sizes, size_margins_of(found), strict=True)):
        changes = {
            name: _change(
                (earlier.means[cluster][old], earlier.mean_margins[cluster][old]),
                (float(means[cluster, place]), float(margins[cluster, place])),
            )
            for place, name in enumerate(found.columns)
            if size and (old := old_places.get(canonical(name))) is not None
        }
        if job.distance == "geo":  # The short way round.
            for name, one in changes.items():
                changes[name] = one._replace(change=math.remainder(one.change, 360))
        before = earlier.sizes[cluster], earlier.size_margins[cluster]
        moved.append(Movement(_change(before, (size, margin)), changes))
    return moved


def shifts_in_words(job: ClusterJob, found: Clusters, movement: Movement) -> str:
    """The columns in which a cluster's mean moved most, of those where it passed the margin."""
    if not movement.means:
        return "no rows are left"
    spreads = dict(zip(found.columns, found.spread, strict=True))
    shifts = []
    for name, one in movement.means.items():
        length = abs(one.change)
        if job.distance == "geo":
            length = math.radians(length) * EARTH_RADIUS_KM
        elif name in found.logged and job.distance == "euclidean":
            length = abs(math.log1p(max(one.now, 0)) - math.log1p(max(one.before, 0)))
        if one.is_beyond_margin and length > _LEAST_SHIFT * spreads[name]:
            margin = f" ± {rough(one.margin)}" if one.margin else ""
            words = f"{name} {'+' if one.change > 0 else '-'}{rough(abs(one.change))}{margin}"
            shifts.append((-length / (spreads[name] or 1), words))
    return ", ".join(words for _, words in sorted(shifts)[:_MOST_NAMED]) or "no clear change"


def _change(before: tuple[float, float], now: tuple[float, float]) -> Change:
    return Change(before[0], now[0], now[0] - before[0], math.hypot(before[1], now[1]))


def _agrees(setting: Declared, given: Any, earlier: Any) -> bool:
    value = setting.converted(given)
    if setting.name == "categorical":  # The earlier job lists the columns of text too.
        return set(map(canonical, value)) <= set(map(canonical, earlier))
    if setting.name == "columns":
        return set(map(canonical, value)) == set(map(canonical, earlier))
    return bool(value == earlier)


def _frozen(table: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, table.tolist()))
