"""`hushmine cluster`."""

import re
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from hushmine.api.clustering import starting_centers
from hushmine.cli.job import JobRequest, Session, job_options
from hushmine.cli.options import SectionedCommand, option, stacked
from hushmine.cli.reading import table_options
from hushmine.jobs.clusters.settings import DEFAULT_TRIALS, Algorithm, ClusterJob, Distance, Split
from hushmine.jobs.result import Result
from hushmine.sources import ReadOptions

DISTANCES: tuple[Distance, ...] = ("euclidean", "cosine")

TUNING = stacked(
    click.option("--scale", is_flag=True, help="Divide each column by its spread first."),
    option("Tuning", "--seed", default=0, metavar="N", help="Steers the search.  [default: 0]"),
    option(
        "Tuning",
        "--trials",
        default=DEFAULT_TRIALS,
        metavar="N",
        help=f"Bisecting: tries for each split.  [default: {DEFAULT_TRIALS}]",
    ),
    option(
        "Tuning",
        "--split",
        type=click.Choice(get_args(Split), case_sensitive=False),
        default="largest",
        help="Bisecting: which cluster is split next.  [default: largest]",
    ),
)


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
    "--algorithm",
    type=click.Choice(get_args(Algorithm), case_sensitive=False),
    default="kmeans",
    help="[default: kmeans]",
)
@click.option(
    "--distance", type=click.Choice(DISTANCES, case_sensitive=False), help="[default: euclidean]"
)
@click.option("--geo", metavar="LAT,LON", help="Cluster these two columns on the globe, in km.")
@TUNING
@option("Tuning", "--init", metavar="CENTERS.csv", help="Run plain Lloyd from these centers.")
@job_options
@table_options
def cluster(
    request: JobRequest,
    reading: ReadOptions,
    ks: dict[str, Any],
    distance: Distance | None,
    geo: str | None,
    init: str | None,
    **settings: Any,
) -> None:
    """Find the clusters of the pooled rows.

    One SOURCE is mined alone. Three or more are a rehearsal, one member each.
    """
    if geo:
        if distance or reading.columns or reading.exclude:
            raise click.UsageError("--geo chooses the distance and the columns by itself.")
        reading = msgspec.structs.replace(reading, columns=tuple(map(str.strip, geo.split(","))))
    with request.open("table", reading) as session:
        columns = session.venue.columns(reading.columns)
        job = ClusterJob(
            columns=columns,
            distance="geo" if geo else distance or "euclidean",
            init=starting_centers(init, columns) if init else None,
            **ks | settings | session.settings,
        )
        result = session.run(job)
        if result and request.out:
            session.feedback.progress("Writing labels")
            write_labels(session, result, request.out)
    if result:
        request.deliver(result)


def write_labels(session: Session, result: Result[Any, Any], folder: Path) -> None:
    from hushmine.jobs.clusters.labels import label_frames
    from hushmine.jobs.csv_files import write_csv

    tables = session.venue.data
    for number, (table, labels) in enumerate(zip(tables, result.labels, strict=True), 1):
        stem = re.sub(r"[^\w-]+", "_", Path(table.name).stem)[:60]
        name = "labels.csv" if len(tables) == 1 else f"labels-{number}-{stem}.csv"
        write_csv(label_frames(table, labels), folder / name)
