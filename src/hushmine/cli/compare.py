"""`hushmine compare`."""

from dataclasses import replace
from typing import Any, get_args

import click
import msgspec

from hushmine.api.clustering import ClusterResult, hint_at_codes
from hushmine.api.comparison import protection_of_all, sharing_one_cap, warm_up
from hushmine.cli.cluster import DISTANCES
from hushmine.cli.job import JobRequest, OpenRequest, job_options
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import table_options
from hushmine.cli.terminal import print_table, say
from hushmine.jobs import disclosure
from hushmine.jobs.clusters.remarks import error_in_words
from hushmine.jobs.clusters.settings import ALGORITHMS, Algorithm, ClusterJob, Distance
from hushmine.privacy.protection import Protection
from hushmine.sources import ReadOptions

_CAUTION = "SSE is comparable only within a distance."
_HEADINGS = ("Time (s)", "SSE", "Stability", "Peak memory (MB)", "Iterations", "Round trips")


@click.command(cls=SectionedCommand)
@click.option("-k", required=True, type=int, metavar="N", help="The number of clusters.")
@click.option(
    "--distance", type=click.Choice(DISTANCES, case_sensitive=False), help="Only this distance."
)
@job_options(ClusterJob, without=["algorithm"])
@table_options
def compare(request: JobRequest, reading: ReadOptions, distance: Distance | None, k: int) -> None:
    """Run k-means and bisecting k-means under both distances, and compare them.

    Noisy runs share one cap on epsilon, so each is noisier than `cluster` would be.
    """
    if request.submit:
        raise click.UsageError("compare waits for its jobs, so it does not go with --submit.")
    results: list[ClusterResult] = []
    try:
        with request.open("table", reading) as opened:
            whole = opened.job(ClusterJob, k=k, columns=opened.backend.columns(reading.columns))
            hint_at_codes(opened.backend, whole, opened.feedback.note)
            jobs = sharing_one_cap(
                [
                    whole.but(algorithm=algorithm, distance=each)
                    for each in ([distance] if distance else DISTANCES)
                    for algorithm in get_args(Algorithm)
                ]
            )
            if request.dry_run:
                _show_plan(opened, whole, jobs)
                return
            warm_up(jobs)
            for job in jobs:
                results.append(_run(opened, job))
    finally:
        if results and not request.as_json:  # Also those that finished before one was refused.
            _show(whole, results)
    if request.as_json:
        runs = [_fields(result) for result in results]
        document = {"k": k, "protection": _protection(whole, results), "runs": runs}
        click.echo(msgspec.json.encode(document | {"note": _CAUTION}))


def _show_plan(opened: OpenRequest, whole: ClusterJob, jobs: list[ClusterJob]) -> None:
    from hushmine.cli.plan import show_plan

    lines = [f"{len(jobs)} jobs: {'; '.join(job.method for job in jobs)}."]
    if whole.is_noisy:
        lines.append(f"They share one cap, of epsilon {jobs[0].cap:g} for each.")
    lines.append("What follows describes the first, with the cap of all of them together.")
    first = whole.but(distance=jobs[0].distance)
    sheet = {"A comparison": lines} | opened.backend.plan(first)
    show_plan(first, sheet, opened.request.out, as_json=opened.request.as_json)


def _run(opened: OpenRequest, job: ClusterJob) -> ClusterResult:
    result = opened.backend.run(job, opened.feedback)
    if opened.request.out:
        from hushmine.report.folder import write_folder

        folder = opened.request.out / f"{job.algorithm}-{job.distance}"
        write_folder(result, folder)
        opened.write_own_tables(result, folder)
    return replace(result, own=())


def _protection(whole: ClusterJob, results: list[ClusterResult]) -> Protection:
    return protection_of_all([result.run.protection for result in results], whole.cap)


def _fields(result: ClusterResult) -> dict[str, Any]:
    figures = ("sse", "sse_margin", "is_clipped", "stability", "iterations")
    return (
        {"algorithm": result.job.algorithm, "distance": result.job.distance}
        | {name: getattr(result.found, name) for name in figures}
        | msgspec.structs.asdict(result.run)
    )


def _show(whole: ClusterJob, results: list[ClusterResult]) -> None:
    together = msgspec.structs.replace(results[0].run, protection=_protection(whole, results))
    say(disclosure.protection_headline(whole, together))
    if whole.is_noisy:
        say(f"That is for all runs together. Each had a cap of {results[0].job.cap:g}.")
    say()
    print_table(
        ["Distance", "Algorithm", *_HEADINGS],
        [
            [
                one.job.distance,
                ALGORITHMS[one.job.algorithm],
                f"{one.run.seconds:.3f}",
                error_in_words(one.job, one.found),
                "" if one.found.stability is None else f"{one.found.stability:.2f}",
                f"{one.run.peak_memory_mb:,.0f}",
                f"{one.found.iterations:,}",
                f"{one.run.rounds:,}",
            ]
            for one in results
        ],
        numbers=range(2, 2 + len(_HEADINGS)),
    )
    say()
    say(_CAUTION)
