"""Clusters as JSON fields and as tables."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hushmine.errors import InputError
from hushmine.jobs.clusters.follow import Change, movements
from hushmine.jobs.clusters.profiles import means_of, size_margins_of
from hushmine.jobs.clusters.result import Clusters, flaw_in
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.text import unused_name


def fields(job: ClusterJob, found: Clusters) -> dict[str, Any]:
    return msgspec.structs.asdict(found)


def load(job: ClusterJob, document: bytes) -> Clusters:
    found = msgspec.json.decode(document, type=Clusters)
    if flaw := flaw_in(found, job):
        raise InputError(flaw)
    return found


def tables(job: ClusterJob, found: Clusters) -> dict[str, pl.DataFrame]:
    def by_column(values: Sequence[Sequence[float]], **leading: Sequence[Any]) -> pl.DataFrame:
        front = {unused_name(name, found.columns): column for name, column in leading.items()}
        return pl.DataFrame(front).hstack(pl.DataFrame(values, found.columns, orient="row"))

    numbers = range(len(found.centers))
    made = {
        "centers": by_column(found.centers, cluster=numbers, size=found.sizes),
        "profiles": by_column(found.profiles, cluster=numbers, size=found.sizes),
    }
    made["sizes"] = pl.DataFrame(
        {
            "cluster": numbers,
            "size": found.sizes,
            "margin": size_margins_of(found),
            "stability": found.cluster_stability or None,
        },
        schema_overrides={"margin": pl.Float64, "stability": pl.Float64},
    )
    made["means"] = _means(found)
    if job.follows:
        made["movement"] = _movement(job, found)
    if found.tree:
        parents = {child: at for at, node in enumerate(found.tree) for child in node.children or ()}
        nodes = range(len(found.tree))
        made["tree"] = by_column(
            [node.center for node in found.tree],
            node=nodes,
            parent=[parents.get(node) for node in nodes],
            cluster=[node.cluster for node in found.tree],
            size=[node.size for node in found.tree],
        )
    if found.curve:
        made["curve"] = pl.DataFrame(msgspec.to_builtins(found.curve))
    return made


def _means(found: Clusters) -> pl.DataFrame:
    means, margins = means_of(found)
    return pl.DataFrame(
        {
            "cluster": np.repeat(range(len(means)), len(found.columns)),
            "column": found.columns * len(means),
            "mean": means.ravel(),
            "margin": margins.ravel(),
        }
    )


def _movement(job: ClusterJob, found: Clusters) -> pl.DataFrame:
    size = unused_name("size", found.columns)
    lines = [
        (cluster, name, *map(float, change), change.is_beyond_margin)
        for cluster, movement in enumerate(movements(job, found))
        for name, change in ({size: movement.size} | movement.means).items()
    ]
    headings = ["cluster", "figure", *Change._fields, "beyond_margin"]
    return pl.DataFrame(lines, headings, orient="row")
