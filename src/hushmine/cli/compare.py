"""`hushmine compare`."""

from typing import Any, get_args

import click
import msgspec

from hushmine.api.clustering import warm_up
from hushmine.cli.cluster import DISTANCES
from hushmine.cli.job import JobRequest, job_options
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import table_options
from hushmine.cli.terminal import note, print_table, say
from hushmine.jobs.clusters.settings import ALGORITHMS, Algorithm, ClusterJob, Distance
from hushmine.sources import ReadOptions

_CAUTION = "SSE is comparable only within a distance."
_FIGURES = {
    "seconds": ("Time (s)", ".3f"),
    "sse": ("SSE", ".6g"),
    "peak_memory_mb": ("Peak memory (MB)", ",.0f"),
    "iterations": ("Iterations", ","),
    "rounds": ("Round trips", ","),
}


@click.command(cls=SectionedCommand)
@click.option("-k", required=True, type=int, metavar="N", help="The number of clusters.")
@click.option(
    "--distance", type=click.Choice(DISTANCES, case_sensitive=False), help="Only this distance."
)
@job_options(ClusterJob, without=["algorithm"])
@table_options
def compare(
    request: JobRequest, reading: ReadOptions, distance: Distance | None, **settings: Any
) -> None:
    """Run k-means and bisecting k-means under both distances, and compare them."""
    if request.submit:
        raise click.UsageError("compare waits for its jobs, so it does not go with --submit.")
    if request.dataset and not distance:
        note(
            "A standing approval covers one distance, so people must approve the jobs under the "
            "other. Allow for that with --timeout, or choose one with --distance."
        )
    runs: list[dict[str, Any]] = []
    try:
        with request.open("table", reading) as opened:
            settings |= {"columns": opened.backend.columns(reading.columns)}
            jobs = [
                opened.job(ClusterJob, algorithm=algorithm, distance=each, **settings)
                for each in ([distance] if distance else DISTANCES)
                for algorithm in get_args(Algorithm)
            ]
            warm_up(jobs)
            for job in jobs:
                result = opened.backend.run(job, opened.feedback)
                if request.out:
                    from hushmine.report.folder import write_folder

                    folder = request.out / f"{job.algorithm}-{job.distance}"
                    write_folder(result, folder)
                    opened.write_own_tables(result, folder)
                runs.append(
                    {"algorithm": job.algorithm, "distance": job.distance}
                    | {"sse": result.found.sse, "iterations": result.found.iterations}
                    | msgspec.structs.asdict(result.run)
                )
    finally:
        if runs and not request.as_json:  # Also those that finished before one was refused.
            _show(runs)
    if request.as_json:
        click.echo(msgspec.json.encode({"k": settings["k"], "runs": runs, "note": _CAUTION}))


def _show(runs: list[dict[str, Any]]) -> None:
    print_table(
        ["Distance", "Algorithm", *(heading for heading, _ in _FIGURES.values())],
        [
            [run["distance"], ALGORITHMS[run["algorithm"]]]
            + [format(run[name], style) for name, (_, style) in _FIGURES.items()]
            for run in runs
        ],
        numbers=range(2, 2 + len(_FIGURES)),
    )
    say()
    say(f"{_CAUTION} Bisecting counts the iterations of all its splits.")
