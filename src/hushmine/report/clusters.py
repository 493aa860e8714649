"""The figures of a clustering report."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Floats, Table, gather
from hushmine.jobs.clusters.result import Clusters, KScore, TreeNode, shown_units, traits
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.report.axes import ACROSS, HEIGHT, UP, WIDTH, Axis, linear, padded
from hushmine.report.cluster_map import COLORS, cluster_map
from hushmine.report.reader import Reader
from hushmine.text import counted

_LISTED_CLUSTERS = 200
_HEAT_CLUSTERS = 50
_HEAT_COLUMNS = 40
_HEAT_STEPS = (0.25, 0.6, 1.0, 1.6)
"""In standard deviations: where each stronger color begins."""
_TREE_LEAVES = 32
_TREE_LABEL = 210


class Twig(NamedTuple):
    x: float
    y: float
    node: TreeNode
    clusters: int
    path: str
    """The lines to its children, if they are drawn."""


@dataclass(frozen=True)
class Curve:
    across: Axis
    up: Axis
    points: list[tuple[float, float, KScore]]


def figures(job: ClusterJob, found: Clusters, reader: Reader) -> dict[str, Any]:
    own_rows = None if reader.own is None else _own_rows(reader.own)
    k, profiles = len(found.centers), np.array(found.profiles[:_HEAT_CLUSTERS])
    telling = np.argsort(-np.abs(profiles).max(axis=0), kind="stable")[:_HEAT_COLUMNS]
    return {
        "title": f"{counted(k, 'cluster')} of {counted(found.rows, 'row')}",
        "subtitle": f"Found by {job.method}{', on scaled columns' if job.scale else ''}",
        "colors": COLORS,
        "map": cluster_map(job, found, own_rows),
        "own_rows": None if own_rows is None else len(own_rows),
        "traits": [traits(found, at) for at in range(min(k, _LISTED_CLUSTERS))],
        "heat": (np.digitize(np.abs(profiles), _HEAT_STEPS) * np.sign(profiles)).astype(int),
        "heat_columns": sorted(telling.tolist()),
        # Under geo the spread is in km, and the centers in degrees.
        "units": shown_units(found, job),
        "tree": _tree(found.tree) if found.tree and k > 1 else None,
        "curve": _curve(found.curve) if found.curve else None,
    }


def _own_rows(table: Table) -> Floats:
    return gather(*table.rows.map(partial(_sample, min(limits.MAX_ROWS_ON_MAP / table.count, 1))))


def _sample(share: float, rows: Floats) -> Floats:
    """At random, since every n-th row of a file that repeats itself would be one kind of row."""
    picked = np.random.default_rng(0).choice(len(rows), int(share * len(rows)), replace=False)
    return rows[picked]


def _tree(tree: list[TreeNode]) -> list[Twig]:
    """The root comes last. Of a large tree, only the splits of the largest nodes are drawn."""
    below = [1] * len(tree)
    for at in reversed(range(len(tree))):
        below[at] = sum(below[child] for child in tree[at].children or ()) or 1
    forks = sorted((-node.size, at) for at, node in enumerate(tree) if node.children)
    opened = {at for _, at in forks[: _TREE_LEAVES - 1]}
    depths = {0: 0}
    for at in sorted(opened):
        depths |= dict.fromkeys(tree[at].children or (), depths[at] + 1)
    end, line = WIDTH - _TREE_LABEL, min(max(HEIGHT // (len(opened) + 1), 20), 60)
    twigs: list[Twig] = []

    def draw(at: int) -> Twig:
        if at in opened:
            x = round(10 + (end - 10) * depths[at] / max(depths.values()), 1)
            upper, lower = (draw(child) for child in tree[at].children or ())
            y, path = (upper.y + lower.y) / 2, f"M{upper.x} {upper.y}H{x}V{lower.y}H{lower.x}"
        else:
            x, y, path = end, line * (0.5 + sum(not one.path for one in twigs)), ""
        twigs.append(Twig(x, y, tree[at], below[at], path))
        return twigs[-1]

    draw(0)
    return twigs


def _curve(scores: list[KScore]) -> Curve:
    ks, errors = [score.k for score in scores], [score.sse for score in scores]
    low, high = padded(min(ks), max(ks))
    across = linear("Number of clusters (k)", ACROSS, max(low, 0.5), high, least_step=1)
    up = linear("Error (SSE)", UP, 0, 1.08 * max(errors) or 1)
    return Curve(across, up, list(zip(across.place(ks), up.place(errors), scores, strict=True)))
