"""Clusters for a person to read."""

import math
from collections.abc import Iterator

from hushmine.cli.terminal import print_table, say
from hushmine.jobs.clusters import remarks
from hushmine.jobs.clusters.follow import movements, shifts_in_words
from hushmine.jobs.clusters.profiles import Profiles, size_margins_of
from hushmine.jobs.clusters.result import Clusters, TreeNode
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.result import Result
from hushmine.text import counted

_MOST_CLUSTERS = 40
_LARGEST_TREE = 16
# A table of means has a line for each column while the clusters fit across, and else the reverse.
_MOST_ACROSS = 6
_MOST_DOWN = 30


def show(result: Result[ClusterJob, Clusters]) -> None:
    job, found = result.job, result.found
    profiles = Profiles(job, found)
    scaled = ", scaled columns" if found.divisors else ""
    say(
        f"{counted(len(found.centers), 'cluster')} of {remarks.rows_in_words(found)} "
        f"({job.method}{scaled})"
    )
    for line in [*job.selection.in_words(), *remarks.on_rows(found)]:
        say(line)
    if found.curve:
        _show_curve(found)
    _show_sizes(profiles)
    _show_means(profiles)
    if job.follows:
        _show_movement(job, found)
    if found.tree and 1 < len(found.centers) <= _LARGEST_TREE:
        say()
        for line in _tree_lines(found.tree, 0, "", ""):
            say(line)
    say()
    error = f"SSE {remarks.error_in_words(job, found)}"
    if job.distance == "geo":
        error += f" (a typical row is {(found.sse / found.rows) ** 0.5:,.3g} km from its center)"
    say(f"{error}, after {counted(found.iterations, 'iteration')}.")
    for line in remarks.on_trust(found):
        say(line)
    if any(found.size_margins):
        say("Each ± is a margin: 19 times in 20, the noise moves a figure by less.")


def _show_sizes(profiles: Profiles) -> None:
    found = profiles.found
    margins, stabilities = size_margins_of(found), found.cluster_stability
    headings = ["Cluster", "Rows", "Share", *(["Stability"] if stabilities else [])]
    say()
    print_table(
        [*headings, "Against the pooled mean"],
        [
            [
                str(at),
                _rows_with_margin(f"{size:,}", margins[at]),
                f"{size / found.rows:.1%}",
                *(f"{own:.2f}" for own in stabilities[at : at + 1]),
                profiles.traits(at) if size else "",
            ]
            for at, size in enumerate(found.sizes[:_MOST_CLUSTERS])
        ],
        numbers=range(len(headings)),
    )
    if len(found.sizes) > _MOST_CLUSTERS:
        say(f"These are the first {_MOST_CLUSTERS} clusters. All are in --json and --out.")


def _show_means(profiles: Profiles) -> None:
    columns, sizes = list(profiles.places), profiles.found.sizes[:_MOST_CLUSTERS]

    def mean(cluster: int, column: str) -> str:
        text, margin, _ = profiles.cell(cluster, column)
        return "" if not sizes[cluster] else f"{text} ± {margin}" if margin else text

    say()
    if min(len(sizes), len(columns)) > _MOST_ACROSS or len(columns) > _MOST_DOWN:
        say("Every cluster's means are in --json and --out.")
        return
    lines = [["Mean", *columns]]
    lines += [[f"Cluster {at}", *(mean(at, name) for name in columns)] for at in range(len(sizes))]
    lines.append(["All rows", *map(profiles.pooled, columns)])
    if len(columns) > len(sizes):
        lines = [list(line) for line in zip(*lines, strict=True)]
    print_table(lines[0], lines[1:], numbers=range(1, len(lines[0])))
    if profiles.explanation:
        say(profiles.explanation)


def _show_curve(found: Clusters) -> None:
    def shown(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    say()
    print_table(
        ["k", "SSE", "Stability", "Silhouette", "Calinski-Harabasz", ""],
        [
            [
                str(score.k),
                f"{score.sse:.6g}",
                shown(score.stability, ".2f"),
                shown(score.silhouette, "z.2f"),
                shown(score.calinski_harabasz, ",.1f"),
                "suggested" if score.k == found.suggested_k else "",
            ]
            for score in found.curve or []
        ],
        numbers=range(5),
    )


def _show_movement(job: ClusterJob, found: Clusters) -> None:
    say()
    print_table(
        ["Cluster", "Rows before", "Change", "Means that moved beyond their margins"],
        [
            [
                str(at),
                f"{movement.size.before:,}",
                _rows_with_margin(f"{movement.size.change:+,}", movement.size.margin),
                shifts_in_words(job, found, movement),
            ]
            for at, movement in enumerate(movements(job, found)[:_MOST_CLUSTERS])
        ],
        numbers=range(3),
    )


def _rows_with_margin(text: str, margin: float) -> str:
    return f"{text} ± {math.ceil(margin):,}" if margin else text


def _tree_lines(tree: list[TreeNode], at: int, branch: str, indent: str) -> Iterator[str]:
    node = tree[at]
    name = "" if node.cluster is None else f"cluster {node.cluster}: "
    yield f"{branch}{name}{counted(node.size, 'row')}"
    if node.children:
        yield from _tree_lines(tree, node.children[0], indent + "+- ", indent + "|  ")
        yield from _tree_lines(tree, node.children[1], indent + "`- ", indent + "   ")
