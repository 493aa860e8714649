"""What a clustering job finds."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
import numpy as np

from hushmine.jobs.clusters.settings import ClusterJob

_LARGEST = 1e150

Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class TreeNode(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One cluster of the bisecting tree. Node 0 is the root; children follow their parent."""

    center: list[float]
    size: Count
    children: tuple[Count, Count] | None
    cluster: Count | None
    """A leaf's place in `Clusters.centers`."""


class KScore(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    k: Count
    sse: float
    calinski_harabasz: float | None
    """None for one cluster, and where the clusters have no spread at all."""
    stability: float | None = None
    silhouette: float | None = None


class Clusters(msgspec.Struct, frozen=True, kw_only=True):
    """Pooled figures only, the same at every member. Clusters are numbered from 0."""

    rows: Count
    columns: list[str]
    """The job's columns, but a category has one for each level, named COL=level."""
    centers: list[list[float]]
    """What rows are labelled by. Euclidean: the data's units, and each level's share. Cosine:
    unit vectors, after any scaling. Geo: degrees."""
    sizes: list[Count]
    sse: float
    iterations: Count
    mean: list[float]
    """The pooled mean, in the units of `centers`. Under cosine, the mean of the unit rows."""
    spread: list[float]
    """The pooled standard deviation in the same units; under geo, in km north and east."""
    profiles: list[list[float]]
    """How far each center is from the pooled mean, in standard deviations of each column."""
    divisors: list[float] | None = None
    """Under `scale`, what each column is divided by before distances are taken."""
    tree: list[TreeNode] | None = None
    curve: list[KScore] | None = None
    """For a range of k. The other fields then describe `suggested_k`."""
    suggested_k: Count | None = None
    notes: list[str] = []

    # Version 1 had none of the rest. A margin is half of a 95% interval, and 0 in an exact job.
    size_margins: list[float] = []
    sse_margin: float = 0.0
    is_clipped: bool = False
    """Far rows counted as nearer than they are, so `sse` is a lower bound."""
    means: list[list[float]] = []
    """The mean of each cluster's rows as they are labelled, in the units of `centers`."""
    mean_margins: list[list[float]] = []
    stability: float | None = None
    cluster_stability: list[float] = []
    clear_structure: bool | None = None
    left_out: dict[str, Count] = {}
    """Pooled rows that got no cluster, by cause."""
    gap_shares: dict[str, float] = {}
    """For each of the job's columns, the share of the clustered rows that lack it."""
    levels: dict[str, list[str]] = {}
    """Each category's levels, in the order of `columns`."""
    logged: list[str] = []
    """Columns clustered as log(1 + x). Their `spread` and `divisors` stay in those units."""
    ignored: list[str] = []
    """Columns in which too few rows differ to show through the noise."""
    data_mean: list[float] = []
    """Under cosine, each column's pooled mean in the data's units, if it was measured."""
    tie_order: list[Count] = []
    """A row as near to two centers joins the one listed first here; if empty, the lower number."""


def entry_names(columns: Sequence[str], levels: Mapping[str, Sequence[str]]) -> list[str]:
    """A name for each number, and for each level of a category."""
    return [
        name
        for column in columns
        for name in ([f"{column}={level}" for level in levels.get(column, ())] or [column])
    ]


def flaw_in(found: Clusters, job: ClusterJob) -> str | None:
    """Why these figures, read from a file or from the requester, cannot be this job's result."""
    k, tree = len(found.centers), found.tree or []
    vectors = [*found.centers, *found.profiles, found.mean, found.spread]
    vectors += [node.center for node in tree] + found.means + found.mean_margins
    vectors += [vector for vector in (found.divisors, found.data_mean) if vector]
    categories = set(filter(job.selection.is_category, job.columns))
    if set(found.levels) != categories or not all(found.levels.values()):
        return "its levels do not match its job"
    names = entry_names(job.columns, found.levels)
    if found.columns != names or any(len(row) != len(names) for row in vectors):
        return "its centers do not match its columns"
    if not {*found.logged, *found.ignored, *found.gap_shares} <= {*names, *job.columns}:
        return "it names a column that its job does not have"
    if not np.abs(vectors).max() <= _LARGEST:
        return "it holds an impossible number"
    sizes = [found.sse, found.sse_margin, *found.spread, *found.size_margins]
    if not all(0 <= size < math.inf for size in sizes):
        return "its SSE, a spread or a margin is impossible"
    optional = (found.size_margins, found.means, found.mean_margins, found.cluster_stability)
    if not 1 <= k <= job.k or {len(found.sizes), len(found.profiles)} != {k}:
        return "its centers do not match its sizes"
    if any(len(each) not in (0, k) for each in optional):
        return "its margins do not match its sizes"
    if found.tie_order and sorted(found.tie_order) != list(range(k)):
        return "its order of clusters is malformed"
    if sum(found.sizes) != found.rows or not found.rows:
        return "its sizes do not add up to its rows"
    if bool(found.divisors) != job.is_scaled or min(found.divisors or [1]) < 1 / _LARGEST:
        return "its scaling does not match its job"
    if bool(tree) != (job.algorithm == "bisecting") or (tree and not _is_tree(tree, k)):
        return "its tree is malformed"
    return _flaw_in_advice(found, job)


def _flaw_in_advice(found: Clusters, job: ClusterJob) -> str | None:
    curve = found.curve or []
    if [score.k for score in curve] != (list(job.k_values) if job.k_from else []):
        return "its curve does not match its range of k"
    if found.suggested_k not in (job.k_values if job.k_from else [None]):
        return "its suggested k is not in its range"
    scores = [score for one in curve for score in (one.sse, one.calinski_harabasz or 0)]
    shares = [found.stability or 0, *found.cluster_stability, *found.gap_shares.values()]
    shares += [share for one in curve for share in (one.stability or 0, abs(one.silhouette or 0))]
    if not all(0 <= score < math.inf for score in scores) or not all(0 <= s <= 1 for s in shares):
        return "a score or a share in it is impossible"
    return None


def _is_tree(tree: list[TreeNode], leaves: int) -> bool:
    links = [(at, child) for at, node in enumerate(tree) for child in node.children or ()]
    return (
        all(parent < child for parent, child in links)
        and sorted(child for _, child in links) == list(range(1, len(tree)))
        and all((node.children is None) != (node.cluster is None) for node in tree)
        and sorted(node.cluster for node in tree if node.cluster is not None) == list(range(leaves))
    )
