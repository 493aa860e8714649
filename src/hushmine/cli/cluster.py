"""`hushmine cluster`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from hushmine.api.clustering import hint_at_codes, read_clusters, starting_centers
from hushmine.cli.job import JobRequest, job_options
from hushmine.cli.moves import earlier_labels, own_moves, show_moves
from hushmine.cli.options import SectionedCommand, option
from hushmine.cli.reading import table_options
from hushmine.cli.terminal import note
from hushmine.jobs.clusters.follow import following
from hushmine.jobs.clusters.settings import ClusterJob, Distance
from hushmine.sources import ReadOptions

DISTANCES: tuple[Distance, ...] = ("euclidean", "cosine")


def _k_range(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, int | None]:
    if text is None:
        return {}
    if not (match := re.fullmatch(r"\s*(?:([0-9]{1,9})\s*\.\.\s*)?([0-9]{1,9})\s*", text)):
        raise click.BadParameter("give a number such as 5, or a range such as 2..12.")
    return {"k": int(match[2]), "k_from": int(match[1]) if match[1] else None}


@click.command(cls=SectionedCommand)
@click.option(
    "-k",
    "ks",
    metavar="N|A..B",
    callback=_k_range,
    help="The number of clusters, or a range to choose it from.",
)
@click.option(
    "--distance", type=click.Choice(DISTANCES, case_sensitive=False), help="[default: euclidean]"
)
@click.option("--geo", metavar="LAT,LON", help="Cluster these two columns on the globe, in km.")
@option("Tuning", "--init", metavar="CENTERS.csv", help="Run plain Lloyd from these centers.")
@option(
    "Study",
    "--follow",
    type=click.Path(path_type=Path),
    metavar="RESULT",
    help="Repeat an earlier result on today's rows, with its cluster numbers, and say what moved.",
)
@job_options(ClusterJob)
@table_options
def cluster(
    request: JobRequest,
    reading: ReadOptions,
    ks: dict[str, Any],
    distance: Distance | None,
    geo: str | None,
    init: str | None,
    follow: Path | None,
) -> None:
    """Find the clusters of the pooled rows.

    One SOURCE is mined alone. Three or more are a rehearsal, one member each.
    """
    if not (ks or follow):
        raise click.UsageError("Missing option '-k': the number of clusters, such as 4 or 2..8.")
    if geo:
        if distance or reading.columns or reading.exclude:
            raise click.UsageError("--geo chooses the distance and the columns by itself.")
        reading = msgspec.structs.replace(reading, columns=tuple(map(str.strip, geo.split(","))))
    settings = request.settings | ks | {"distance": "geo" if geo else distance}
    if follow:
        earlier = read_clusters(follow)
        if earlier.found.tree:
            note(
                "The earlier result is a bisecting tree. Following it refines its centers by "
                "k-means, so some rows near a border move for that reason alone."
            )
        given = settings | {"init": init, "columns": reading.columns or None}
        settings = following(earlier.job, earlier.found, given)
        reading = msgspec.structs.replace(reading, columns=earlier.job.columns, exclude=())
    request = replace(request, settings=settings)

    with request.open("table", reading) as opened:
        columns = opened.backend.columns(reading.columns)
        centers = starting_centers(init, columns) if init else {}
        job = opened.job(ClusterJob, columns=columns, **centers)
        hint_at_codes(opened.backend, job, opened.feedback.note)
        # Before the job, which may write its own labels over them.
        labels_before = earlier_labels(follow, len(opened.backend.data)) if follow else {}
        result = opened.run(job)
        moved = own_moves(opened, result, labels_before) if result else []
    if result:
        request.deliver(result)
        if not request.as_json:
            for source, table in moved:
                show_moves(source, table)
