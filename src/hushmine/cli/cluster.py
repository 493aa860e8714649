"""`hushmine cluster` and `hushmine compare`."""

import re
from pathlib import Path
from typing import Any, get_args

import click
import msgspec

from hushmine.api.clustering import starting_centers, warm_up
from hushmine.cli.job import JobRequest, Session, job_options
from hushmine.cli.options import SectionedCommand, option, stacked
from hushmine.cli.reading import table_options
from hushmine.cli.terminal import print_table, say
from hushmine.clustering.job import DEFAULT_TRIALS, Algorithm, ClusterJob, Distance, Split
from hushmine.jobs.disclosure import ALGORITHMS
from hushmine.jobs.result import Result
from hushmine.sources import ReadOptions

_DISTANCES: tuple[Distance, ...] = ("euclidean", "cosine")

_TUNING = stacked(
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
    "--distance", type=click.Choice(_DISTANCES, case_sensitive=False), help="[default: euclidean]"
)
@click.option("--geo", metavar="LAT,LON", help="Cluster these two columns on the globe, in km.")
@_TUNING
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
            _write_labels(session, result, request.out)
    if result:
        request.deliver(result)


@click.command(cls=SectionedCommand)
@click.option("-k", required=True, type=int, metavar="N", help="The number of clusters.")
@_TUNING
@job_options
@table_options
def compare(request: JobRequest, reading: ReadOptions, **settings: Any) -> None:
    """Run k-means and bisecting k-means under both distances, and compare them."""
    from hushmine.report.folder import write_folder

    if request.submit:
        raise click.UsageError("compare waits for four jobs, so it does not go with --submit.")
    results = []
    with request.open("table", reading) as session:
        settings |= session.settings | {"columns": session.venue.columns(reading.columns)}
        jobs = [
            ClusterJob(algorithm=algorithm, distance=distance, **settings)
            for distance in _DISTANCES
            for algorithm in get_args(Algorithm)
        ]
        warm_up(jobs)
        for job in jobs:
            result = session.venue.run(job, session.feedback)
            if request.out:
                folder = request.out / f"{job.algorithm}-{job.distance}"
                write_folder(result, folder)
                _write_labels(session, result, folder)
            results.append((job, result.found, result.run))

    caution = "SSE is comparable only within a distance."
    if request.as_json:
        runs = [
            {"algorithm": job.algorithm, "distance": job.distance}
            | {"sse": found.sse, "iterations": found.iterations}
            | msgspec.structs.asdict(run)
            for job, found, run in results
        ]
        click.echo(msgspec.json.encode({"k": settings["k"], "runs": runs, "note": caution}))
        return
    print_table(
        [
            "Distance",
            "Algorithm",
            "Time (s)",
            "SSE",
            "Peak memory (MB)",
            "Iterations",
            "Round trips",
        ],
        [
            [
                job.distance,
                ALGORITHMS[job.algorithm],
                f"{run.seconds:.3f}",
                f"{found.sse:.6g}",
                f"{run.peak_memory_mb:,.0f}",
                f"{found.iterations:,}",
                f"{run.rounds:,}",
            ]
            for job, found, run in results
        ],
        numbers=range(2, 7),
    )
    say()
    say(f"{caution} Bisecting counts the iterations of all its splits.")


def _write_labels(session: Session, result: Result[Any, Any], folder: Path) -> None:
    from hushmine.jobs.csv_files import write_csv
    from hushmine.jobs.labels import label_frames

    tables = session.venue.data
    for number, (table, labels) in enumerate(zip(tables, result.labels, strict=True), 1):
        stem = re.sub(r"[^\w-]+", "_", Path(table.name).stem)[:60]
        name = "labels.csv" if len(tables) == 1 else f"labels-{number}-{stem}.csv"
        write_csv(label_frames(table, labels), folder / name)
