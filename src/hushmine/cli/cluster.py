"""`hushmine cluster`."""

import re
from typing import Any

import click
import msgspec

from hushmine.api.clustering import starting_centers
from hushmine.cli.job import JobRequest, job_options
from hushmine.cli.options import SectionedCommand, option
from hushmine.cli.reading import table_options
from hushmine.jobs.clusters.settings import ClusterJob, Distance
from hushmine.sources import ReadOptions

DISTANCES: tuple[Distance, ...] = ("euclidean", "cosine")


def _k_range(_: click.Context, __: click.Parameter, text: str) -> dict[str, int | None]:
    if not (match := re.fullmatch(r"\s*(?:([0-9]{1,9})\s*\.\.\s*)?([0-9]{1,9})\s*", text)):
        raise click.BadParameter("give a number such as 5, or a range such as 2..12.")
    return {"k": int(match[2]), "k_from": int(match[1]) if match[1] else None}


@click.command(cls=SectionedCommand)
@click.option(
    "-k",
    "ks",
    required=True,
    metavar="N|A..B",
    callback=_k_range,
    help="The number of clusters, or a range to choose it from.",
)
@click.option(
    "--distance", type=click.Choice(DISTANCES, case_sensitive=False), help="[default: euclidean]"
)
@click.option("--geo", metavar="LAT,LON", help="Cluster these two columns on the globe, in km.")
@option("Tuning", "--init", metavar="CENTERS.csv", help="Run plain Lloyd from these centers.")
@job_options(ClusterJob)
@table_options
def cluster(
    request: JobRequest,
    reading: ReadOptions,
    ks: dict[str, Any],
    distance: Distance | None,
    geo: str | None,
    init: str | None,
) -> None:
    """Find the clusters of the pooled rows.

    One SOURCE is mined alone. Three or more are a rehearsal, one member each.
    """
    if geo:
        if distance or reading.columns or reading.exclude:
            raise click.UsageError("--geo chooses the distance and the columns by itself.")
        reading = msgspec.structs.replace(reading, columns=tuple(map(str.strip, geo.split(","))))
    with request.open("table", reading) as opened:
        columns = opened.backend.columns(reading.columns)
        job = opened.job(
            ClusterJob,
            columns=columns,
            distance="geo" if geo else distance or "euclidean",
            init=starting_centers(init, columns) if init else None,
            **ks,
        )
        result = opened.run(job)
    if result:
        request.deliver(result)
