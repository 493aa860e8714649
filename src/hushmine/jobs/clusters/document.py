"""Clusters as JSON fields and as tables."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from hushmine.errors import InputError
from hushmine.jobs.clusters.result import Clusters, flaw_in
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.csv_files import unused_name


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
