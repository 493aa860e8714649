"""From the last opening to the result. Each member works it out, and signs only if it agrees."""

import math
from functools import partial
from typing import Any

import msgspec
import numpy as np

from hushmine.data import Array, Floats, Ints, Shard
from hushmine.errors import ProtocolError, RefusedError
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM, to_degrees
from hushmine.jobs.clusters.nearest import NO_CLUSTER
from hushmine.jobs.clusters.notes import notes_on
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.result import Clusters, KScore, TreeNode, flaw_in
from hushmine.jobs.clusters.solution import Advice, Figures, Solution
from hushmine.jobs.columns.summary import sources_of

_CLEAR = 3.7
"""Noise alone makes a count this many times its size once in 10,000 times."""


def agreed_result(
    pool: Pool, solved: list[Solution], figures: Figures
) -> tuple[Clusters, Shard[Array]]:
    """The requester's result, so that all hold the same bits; and the labels, numbered as in it."""
    if np.rint(figures.sizes.max()) < pool.job.min_cell:
        cause = f"no cluster has as many rows as min_cell ({pool.job.min_cell})"
        raise RefusedError(f"Refused, because {cause}. Add rows.", public=cause)
    order = _order(pool, figures)

    def decide() -> tuple[Advice, Clusters]:
        partition, advice = solved[0]
        kept = partition.label(figures.partition.centers)
        stability = [advice.cluster_stability[cluster] for cluster in kept]
        if len(partition) > len(kept):
            advice = msgspec.structs.replace(advice, cluster_stability=stability)
        return advice, result(pool, figures, order, advice)

    advice, found = pool.joint.agree(tuple[Advice, Clusters], decide)
    is_sound = len(advice.cluster_stability) == len(order) and not flaw_in(found, pool.job)
    least = 1e-9 * min([1, *(spread for spread in found.spread if spread)])
    if not (is_sound and _alike(found, result(pool, figures, order, advice), least)):
        cause = "the requester's result does not follow from the totals that were opened"
        raise ProtocolError(f"Stopped, because {cause}.", public=cause)
    numbers = np.append(np.argsort(order), NO_CLUSTER).astype(np.int32)
    return found, figures.labels.view(partial(np.take, numbers))


def result(pool: Pool, figures: Figures, order: Ints, advice: Advice) -> Clusters:
    job, space, summary = pool.job, pool.space, pool.summary
    counts = np.rint(figures.sizes).astype(np.int64)[order]
    is_shown = counts >= job.min_cell
    sizes = np.where(is_shown, counts, 0).tolist()
    centers = figures.partition.centers[order]
    means = np.where(is_shown[:, None], space.projected(figures.means[order]), centers)
    spread, profiles = _profiles(pool, centers)
    hidden = np.where(is_shown, 0, job.min_cell) * (figures.count_noise > 0)
    left_out = {cause: round(rows) for cause, rows in figures.left_out.items()}
    least = max(job.min_cell, _CLEAR * figures.count_noise)
    found = Clusters(
        rows=sum(sizes),
        columns=pool.names,
        centers=figures.shown[figures.partition.leaves[order]].tolist(),
        sizes=sizes,
        sse=float(figures.sse),
        iterations=advice.iterations,
        mean=space.shown(summary.mean[None])[0].tolist(),
        spread=spread.tolist(),
        profiles=profiles.tolist(),
        divisors=None if space.divisors is None else space.divisors.tolist(),
        tree=_tree(figures, order, sizes),
        curve=_curve(pool, advice, float(figures.sse)),
        suggested_k=advice.suggested_k,
        size_margins=(figures.size_margins[order] + hidden).tolist(),
        sse_margin=float(figures.sse_margin),
        is_clipped=figures.is_clipped,
        means=space.shown(means).tolist(),
        mean_margins=_shown_margins(pool, figures)[order].tolist(),
        stability=advice.stability,
        cluster_stability=[advice.cluster_stability[cluster] for cluster in order],
        clear_structure=advice.clear_structure,
        left_out={cause: rows for cause, rows in left_out.items() if rows >= least},
        gap_shares=_gap_shares(pool, figures),
        levels={name: list(levels) for name, levels in pool.table.levels.items()},
        logged=[
            name for name, is_logged in zip(pool.names, space.is_logged, strict=True) if is_logged
        ],
        ignored=_ignored(pool),
        data_mean=pool.columns.mean.tolist() if pool.columns and space.on_sphere else [],
        tie_order=[] if job.init or figures.partition.is_tree else np.argsort(order).tolist(),
    )
    return msgspec.structs.replace(found, notes=notes_on(pool, figures, found))


def _order(pool: Pool, figures: Figures) -> Ints:
    """Largest first, unless the user gave the centers an order."""
    if pool.job.init:
        return np.arange(len(figures.sizes))
    centers = figures.shown[figures.partition.leaves]
    return np.lexsort((*centers.T[:8][::-1], -figures.sizes))


def _tree(figures: Figures, order: Ints, sizes: list[int]) -> list[TreeNode] | None:
    partition = figures.partition
    if not partition.is_tree:
        return None
    clusters = {int(leaf): at for at, leaf in enumerate(partition.leaves[order])}
    nodes: dict[int, TreeNode] = {}
    for node, (left, right) in reversed(list(enumerate(partition.children.tolist()))):
        size = nodes[left].size + nodes[right].size if left else sizes[clusters[node]]
        children = (left, right) if left else None
        nodes[node] = TreeNode(figures.shown[node].tolist(), size, children, clusters.get(node))
    return list(reversed(nodes.values()))


def _curve(pool: Pool, advice: Advice, sse: float) -> list[KScore] | None:
    """Under noise the pieces give the curve its shape, and the measured SSE its height."""
    if advice.curve is None:
        return None
    chosen = sum(score.sse for score in advice.curve if score.k == advice.suggested_k)
    scale = sse / chosen if pool.joint.is_noisy and chosen > 0 else 1
    return [
        msgspec.structs.replace(one, sse=sse if one.k == advice.suggested_k else one.sse * scale)
        for one in advice.curve
    ]


def _profiles(pool: Pool, centers: Floats) -> tuple[Floats, Floats]:
    spread, gaps = pool.summary.spread, centers - pool.summary.mean
    if pool.job.distance == "geo":
        # Only the variances along the globe's axes were opened, so both directions get their mean.
        latitude, longitude = np.radians(to_degrees(pool.summary.mean[None])[0])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        north = np.array([-east[1], east[0], 0]) * np.sin(latitude) + [0, 0, np.cos(latitude)]
        gaps = np.column_stack([gaps @ north, gaps @ east]) * EARTH_RADIUS_KM
        spread = np.full(2, np.linalg.norm(spread) / np.sqrt(2) * EARTH_RADIUS_KM)
    return spread, gaps / np.where(spread > 0, spread, np.inf)


def _shown_margins(pool: Pool, figures: Figures) -> Floats:
    means, margins, space = figures.means, figures.mean_margins, pool.space
    if not space.on_sphere:
        logged = space.shown(means + margins) - space.shown(means)
        return np.where(space.is_logged, logged, margins)
    # A mean's direction is less sure the farther inside the sphere it lies.
    margins = margins / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-3)
    if space.distance == "cosine":
        return np.asarray(margins.clip(0, 2))
    degrees = np.degrees(margins.max(axis=1))
    ring = np.hypot(*space.projected(means)[:, :2].T).clip(1e-3)
    return np.column_stack([degrees, degrees / ring]).clip(0, 180)


def _gap_shares(pool: Pool, figures: Figures) -> dict[str, float]:
    """A row with nothing but gaps is left out, and so is one with any gap on a sphere."""
    job = pool.job
    if pool.space.on_sphere or job.selection.missing == "drop":
        return dict.fromkeys(job.columns, 0.0)
    firsts = np.searchsorted(sources_of(pool.space.levels), np.arange(len(job.columns)))
    gaps, empty = (1 - pool.summary.present[firsts]) * pool.count, figures.left_out["missing"]
    empty = empty if empty > _CLEAR * figures.count_noise else 0
    gaps = np.rint(gaps - empty)
    shares = np.where(gaps >= job.min_cell, gaps, 0) / max(pool.count - empty, 1)
    return dict(zip(job.columns, shares.clip(0, 1).tolist(), strict=True))


def _ignored(pool: Pool) -> list[str]:
    if not pool.joint.is_noisy or pool.job.distance == "geo":
        return []
    sources = sources_of(pool.space.levels)
    spreads = np.bincount(sources, pool.summary.spread)
    return [name for name, spread in zip(pool.job.columns, spreads, strict=True) if not spread]


def _alike(theirs: Any, ours: Any, least: float) -> bool:
    """Equal, but for the last digits of floats, in which machines can differ."""
    if theirs == ours:
        return True
    if isinstance(ours, msgspec.Struct) and type(theirs) is type(ours):
        return _alike(msgspec.structs.astuple(theirs), msgspec.structs.astuple(ours), least)
    if isinstance(ours, dict) and list(theirs) == list(ours):
        return _alike(list(theirs.values()), list(ours.values()), least)
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        pairs = zip(theirs, ours, strict=False)
        return len(theirs) == len(ours) and all(_alike(*pair, least) for pair in pairs)
    is_real = isinstance(ours, float) and isinstance(theirs, float)
    return is_real and math.isclose(theirs, ours, rel_tol=1e-9, abs_tol=least)
