"""The clustering job. Every member runs it, unaware of where the others are."""

from collections.abc import Sequence

import numpy as np

from hushmine.data import Array, Floats, Shard, Table
from hushmine.jobs.clusters import plan, sample
from hushmine.jobs.clusters.exact import bisecting as exact_bisecting
from hushmine.jobs.clusters.exact import final as exact_final
from hushmine.jobs.clusters.exact import kmeans as exact_kmeans
from hushmine.jobs.clusters.exact import questions as exact_questions
from hushmine.jobs.clusters.exact.lloyd import Lloyd
from hushmine.jobs.clusters.exact.totals import Grid, Totals
from hushmine.jobs.clusters.findings import agreed_result
from hushmine.jobs.clusters.noisy import final as noisy_final
from hushmine.jobs.clusters.noisy import kmeans as noisy_kmeans
from hushmine.jobs.clusters.noisy import steps as noisy_steps
from hushmine.jobs.clusters.preparation import Pool, prepare
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Figures, Solution, answer_all, hear_solution
from hushmine.jobs.columns import exact, levels, noisy
from hushmine.jobs.columns.questions import require
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

_MOST_NOISY_STEPS = 40


def cluster(
    joint: Joint, job: ClusterJob, table: Table, name_key: bytes
) -> tuple[Clusters, tuple[Table, Shard[Array]]]:
    """The pooled clusters; and this member's selected rows, with a label for each."""
    pool = prepare(joint, job, table, name_key)
    solved, figures = _under_noise(pool) if joint.is_noisy else _exactly(pool)
    found, labels = agreed_result(pool, solved, figures)
    for note in found.notes:
        joint.feedback.note(note)
    return found, (pool.table, labels)


def openings(job: ClusterJob) -> Sequence[Opening]:
    first = [plan.ROW_COUNT, *levels.openings(job, job.columns), sample.SAMPLE_SIZES]
    if job.is_noisy:
        return [*first, *noisy.OPENINGS, noisy_steps.CLUSTER_TOTALS, noisy_final.SIZES_AND_SSE]
    return [*first, *exact.OPENINGS, exact_questions.CLUSTER_TOTALS, exact_final.SIZES_AND_SSE]


def _under_noise(pool: Pool) -> tuple[list[Solution], Figures]:
    opening, steps = noisy_steps.CLUSTER_TOTALS, list[noisy_steps.Step]()

    def answer(heard: list[Floats]) -> noisy_steps.Step:
        require(len(steps) < _MOST_NOISY_STEPS, opening)
        steps.append(noisy_steps.answer(pool, heard))
        return steps[-1]

    run = noisy_kmeans.from_given_centers if pool.job.init else noisy_kmeans.kmeans
    algorithm = run(pool, np.random.default_rng(pool.job.seed))
    solved = answer_all(pool.joint, opening, algorithm, noisy_steps.QUESTION_ARRAYS, answer)
    partition, shown = hear_solution(pool, opening, solved, [step.means for step in steps[-1:]])
    return solved, noisy_final.measure(pool, partition, shown, steps[-1])


def _exactly(pool: Pool) -> tuple[list[Solution], Figures]:
    job, grid, opening = pool.job, Grid.of(pool), exact_questions.CLUSTER_TOTALS
    means: dict[bytes, Floats] = {}
    """The last opened of the whole table, and of the halves of each set of leaves."""

    def answer(heard: list[Floats]) -> Totals:
        question, totals = exact_questions.answer(pool, grid, heard)
        tree = question.tree.children.tobytes() if question.tree else b""
        means[tree + question.halved.tobytes()] = totals.means
        return totals

    lloyd = Lloyd(pool, grid, np.random.default_rng(job.seed))
    if job.algorithm == "bisecting":
        algorithm = exact_bisecting.bisecting(lloyd)
    else:
        algorithm = (
            exact_kmeans.from_given_centers(lloyd) if job.init else exact_kmeans.kmeans(lloyd)
        )
    solved = answer_all(pool.joint, opening, algorithm, exact_questions.QUESTION_ARRAYS, answer)
    partition, shown = hear_solution(pool, opening, solved, list(means.values()))
    return solved, exact_final.measure(pool, grid, partition, shown)
