"""The clustering job. Every member runs it, unaware of where the others are."""

from functools import partial
from operator import itemgetter

import msgspec
import numpy as np

from hushmine.compute import read_only
from hushmine.data import Array, Floats, Ints, Shard, Table, add_up
from hushmine.errors import InputError
from hushmine.jobs.clusters import tally
from hushmine.jobs.clusters.bisecting import bisecting
from hushmine.jobs.clusters.decisions import decide_clusters
from hushmine.jobs.clusters.findings import Findings, suggested
from hushmine.jobs.clusters.frame import TOTAL_BOUND, Frame
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM, squared_distances, to_points
from hushmine.jobs.clusters.kmeans import kmeans, lloyd
from hushmine.jobs.clusters.model import SUM_FRACTION, Model
from hushmine.jobs.clusters.preparation import prepare
from hushmine.jobs.clusters.queries import FARTHEST, Algorithm, Pool
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Solution
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible
from hushmine.secure.reals import Blur

BLOCK_SSE = Opening("block SSE", "For each k on a sphere, an error figure.")
SIZES_AND_SSE = Opening("sizes and SSE", "The size of each cluster, and one error figure (SSE).")
_SSE_BOUND = 2 ** (SUM_FRACTION + 1000)


def cluster(joint: Joint, job: ClusterJob, table: Table) -> tuple[Clusters, Shard[Array]]:
    """The pooled clusters, and a label for each of this member's usable rows."""
    pool, findings, secret = prepare(joint, job, table)
    outcome = pool.run(_algorithm(job, findings, pool))
    draft = _choose(joint, job, findings, pool, outcome)
    del pool  # Frees the blocks.

    joint.feedback.progress("Labelling rows")
    model = Model(draft, job.distance)
    labelled = table.select(job.columns).rows.derive(model.label_and_sum)
    sizes, sse = _open_sizes_and_sse(joint, draft, labelled, secret)

    (found,) = decide_clusters(joint, job, lambda: [findings.completed(draft, sizes, sse)], 1)
    for note in found.notes:
        joint.feedback.note(note)
    return found, labelled.derive(itemgetter(0))


def _algorithm(job: ClusterJob, findings: Findings, pool: Pool) -> Algorithm[list[Solution]]:
    progress = pool.joint.feedback.progress
    if job.algorithm == "bisecting":
        return (yield from bisecting(job, pool.frame, progress))
    if job.init is None:
        return (yield from kmeans(job, pool.frame, pool.rows, progress))
    centers = np.array(job.init, np.float64)
    if job.distance != "geo":
        centers = centers.take(np.argsort(findings.places), axis=1)
    # Starting centers under cosine distance are directions after any scaling, as results give them.
    centers = pool.frame.projected(pool.frame.from_points(to_points(centers, job.distance, None)))
    if np.abs(centers).max() > FARTHEST:
        raise InputError("A starting center is too far from the data to measure. Check its units.")
    return (yield from lloyd(job, centers, pool.frame, progress))


def _choose(
    joint: Joint, job: ClusterJob, findings: Findings, pool: Pool, outcome: list[list[Solution]]
) -> Clusters:
    """The one solution that rows are labelled by. Only the requester has an `outcome`."""
    errors = None
    if job.k_from and pool.frame.on_sphere:
        drafts = decide_clusters(
            joint, job, lambda: [findings.draft(one) for one in outcome[0]], len(job.k_values)
        )
        errors = _open_block_errors(job, pool, drafts)

    def best() -> list[Clusters]:
        solutions = outcome[0]
        if not job.k_from:
            return [findings.draft(solutions[0])]
        curve = findings.curve(solutions, errors)
        k = suggested(curve)
        draft = findings.draft(solutions[k - job.k_from])
        return [msgspec.structs.replace(draft, curve=curve, suggested_k=k)]

    return decide_clusters(joint, job, best, 1)[0]


def _open_block_errors(job: ClusterJob, pool: Pool, drafts: list[Clusters]) -> list[float]:
    """SSE for each k on a sphere, where it does not follow from the totals. From blocks alone."""
    farthest = (np.pi * EARTH_RADIUS_KM if job.distance == "geo" else 2.0) ** 2
    unit = TOTAL_BOUND / 2 / pool.rows / farthest
    models = [Model(draft, job.distance) for draft in drafts]
    own = add_up(pool.blocks, partial(_block_errors, pool.frame, pool.places, models, unit))
    pooled = pool.joint.sum(
        own,
        bound=TOTAL_BOUND,
        opening=BLOCK_SSE,
        describe=lambda opened: {"sse": opened / unit},
    )
    return list((pooled / unit).tolist())


def _block_errors(
    frame: Frame, places: list[int], models: list[Model], unit: float, blocks: tally.Blocks
) -> Ints:
    means: Floats = read_only(frame.to_points(blocks.means)[:, places])
    # A block's mean lies inside the sphere by as much as its rows are spread about it.
    spread = np.maximum(1 - np.einsum("ij,ij->i", means, means), 0)
    errors = (
        squared_distances(model.nearest_of(means)[1] + spread, model.distance) for model in models
    )
    return np.array(
        [np.rint(each * blocks.counts * unit).astype(np.int64).sum() for each in errors]
    )


def _open_sizes_and_sse(
    joint: Joint, draft: Clusters, labelled: Shard[tuple[Array, int]], secret: bytes
) -> tuple[list[int], float]:
    """The only figures that rest on rows labelled one by one."""
    own = add_up(labelled, partial(_sizes_and_sse, len(draft.centers)))
    if joint.size > 1:
        own[-1] += Blur(secret + own[-1].to_bytes(300)).below(own[-1] >> 4)

    def describe(opened: Array) -> dict[str, object]:
        return {"sizes": opened[:-1], "sse": opened[-1] / 2**SUM_FRACTION}

    *sizes, sse = joint.sum(own, bound=_SSE_BOUND, opening=SIZES_AND_SSE, describe=describe)
    if sum(sizes) != draft.rows:
        raise impossible("sizes and SSE")
    return sizes, sse / 2**SUM_FRACTION


def _sizes_and_sse(k: int, labelled: tuple[Array, int]) -> Array:
    labels, sse = labelled
    return np.array([*np.bincount(labels + 1, minlength=k + 1)[1:].tolist(), sse], object)
