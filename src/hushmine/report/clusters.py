"""The figures of a clustering report."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hushmine import limits
from hushmine.data import Floats, Table, gather
from hushmine.jobs.clusters import remarks
from hushmine.jobs.clusters.follow import movements, shifts_in_words
from hushmine.jobs.clusters.profiles import Profiles, size_margins_of
from hushmine.jobs.clusters.result import Clusters, KScore, TreeNode
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.columns.levels import recoded
from hushmine.report.axes import ACROSS, HEIGHT, UP, WIDTH, Axis, linear, padded
from hushmine.report.cluster_map import COLORS, cluster_map
from hushmine.report.reader import Reader
from hushmine.text import counted

_LISTED_CLUSTERS = 200
_HEAT_CLUSTERS = 50
_HEAT_COLUMNS = 40
_BLOCK_COLUMNS = 6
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
    own_rows = None if reader.own is None else _own_rows(recoded(reader.own, found.levels))
    k, profiles, margins = len(found.centers), Profiles(job, found), size_margins_of(found)
    return {
        "title": f"{counted(k, 'cluster')} of {remarks.rows_in_words(found)}",
        "subtitle": f"Found by {job.method}{', on scaled columns' if found.divisors else ''}",
        "colors": COLORS,
        "error": remarks.error_in_words(job, found),
        "on_trust": remarks.on_trust(found),
        "on_rows": [*job.selection.in_words(), *remarks.on_rows(found)],
        "is_doubtful": remarks.is_doubtful(found),
        "stability_word": remarks.stability_word,
        "share_in_words": remarks.share_in_words,
        "map": cluster_map(job, found, own_rows),
        "own_rows": None if own_rows is None else len(own_rows),
        "size_margins": margins,
        "longest_bar": max(np.add(found.sizes, margins)),
        "traits": [profiles.traits(at) for at in range(min(k, _LISTED_CLUSTERS))],
        "movements": [
            (movement.size, shifts_in_words(job, found, movement))
            for movement in movements(job, found)[:_LISTED_CLUSTERS]
        ],
        "profiles": profiles,
        "heat_clusters": min(k, _HEAT_CLUSTERS),
        "heat_blocks": _heat_blocks(profiles),
        "heat_step": _heat_step,
        "tree": _tree(found.tree) if found.tree and k > 1 else None,
        "curve": _curve(found.curve) if found.curve else None,
    }


def _heat_blocks(profiles: Profiles) -> list[list[str]]:
    """The most telling columns, in the job's order, in tables narrow enough for paper."""
    telling = set(sorted(profiles.places, key=profiles.strength, reverse=True)[:_HEAT_COLUMNS])
    columns = [column for column in profiles.places if column in telling]
    width = math.ceil(len(columns) / math.ceil(len(columns) / _BLOCK_COLUMNS))
    return [columns[start : start + width] for start in range(0, len(columns), width)]


def _heat_step(deviation: float) -> int:
    return int(np.digitize(abs(deviation), _HEAT_STEPS) * np.sign(deviation))


def _own_rows(table: Table) -> Floats:
    share = min(limits.MAX_ROWS_ON_MAP / max(table.count, 1), 1)
    return gather(*table.rows.map(partial(_sample, share)))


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
