"""Several clustering jobs on the same rows, under one cap on epsilon."""

from collections.abc import Sequence

import numpy as np

from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.run import run_local
from hushmine.privacy.accounting import NAME_TESTS_PER_JOB, Spend, cost_of, epsilon_of
from hushmine.privacy.protection import EXACT, Protection
from hushmine.sources import read_table

_DIGITS = 4


def sharing_one_cap(jobs: Sequence[ClusterJob]) -> list[ClusterJob]:
    """The jobs, each with an equal part of the cap that each had to itself."""
    if not jobs[0].is_noisy:
        return list(jobs)
    total = cost_of(jobs[0].cap, len(jobs) * NAME_TESTS_PER_JOB)
    part = epsilon_of(total / len(jobs), NAME_TESTS_PER_JOB)
    rounded_down = float(f"{part * (1 - 10.0 ** (1 - _DIGITS) / 2):.{_DIGITS}g}")
    setting = "max_epsilon" if jobs[0].epsilon is None else "epsilon"
    return [job.but(**{setting: rounded_down}) for job in jobs]


def protection_of_all(runs: Sequence[Protection], cap: float) -> Protection:
    spends = [Spend.of(run.epsilon) for run in runs if run.epsilon is not None]
    return Protection.noisy(sum(spends, Spend()), cap) if spends else EXACT


def warm_up(jobs: Sequence[ClusterJob]) -> None:
    """Load the jobs' kernels on made-up rows, so that the first job timed does not pay for all."""
    table, _ = read_table(np.random.default_rng(0).random((2000, 2)))
    for job in jobs:
        small = ClusterJob(columns=table.columns, k=3, exact=not job.is_noisy, scale=job.scale)
        run_local(small.but(algorithm=job.algorithm, distance=job.distance), [table])
