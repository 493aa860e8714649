"""A result for a person to read."""

from typing import Any

from hushmine.cli import cluster_summary, itemsets_summary
from hushmine.cli.terminal import say
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.result import Result, Run
from hushmine.text import counted


def show(result: Result[Any, Any]) -> None:
    if isinstance(result.job, ClusterJob):
        cluster_summary.show(result)
    else:
        itemsets_summary.show(result)
    say()
    say(_cost(result.run))


def _cost(run: Run) -> str:
    cost = f"Took {run.seconds:.2f} s and {run.peak_memory_mb:,.0f} MB at the peak"
    if run.mode == "alone":
        return f"{cost}, alone, with no round trips."
    where = "a rehearsal" if run.mode == "rehearsal" else "a group"
    return (
        f"{cost}, in {where} of {run.members} members: {counted(run.rounds, 'round trip')}, "
        f"{run.bytes_sent / 1000:,.0f} kB sent by a member."
    )
