"""Clusters for a person to read."""

from collections.abc import Iterator

from hushmine.cli.terminal import print_table, say
from hushmine.jobs.clusters.result import Clusters, TreeNode, shown_units, traits
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.result import Result
from hushmine.text import counted, figure

_MOST_CLUSTERS = 40
_MOST_COLUMNS = 5
_LARGEST_TREE = 16


def show(result: Result[ClusterJob, Clusters]) -> None:
    job, found = result.job, result.found
    if found.curve:
        _show_curve(found)
    scaled = ", scaled columns" if job.scale else ""
    say(
        f"{counted(len(found.centers), 'cluster')} of {counted(found.rows, 'row')} "
        f"({job.method}{scaled})"
    )
    say()
    columns = found.columns if len(found.columns) <= _MOST_COLUMNS else []
    units = shown_units(found, job)
    print_table(
        ["Cluster", "Rows", "Share", *columns, "Against the pooled mean"],
        [
            [
                str(number),
                f"{size:,}",
                f"{size / found.rows:.1%}",
                *map(figure, center[: len(columns)], units),
                traits(found, number),
            ]
            for number, size, center in zip(
                range(_MOST_CLUSTERS), found.sizes, found.centers, strict=False
            )
        ],
        numbers=range(3 + len(columns)),
    )
    if len(found.centers) > _MOST_CLUSTERS or not columns:
        say("Every center is in --json and --out.")
    if found.tree and 1 < len(found.centers) <= _LARGEST_TREE:
        say()
        for line in _tree_lines(found.tree, 0, "", ""):
            say(line)
    say()
    typical = (found.sse / found.rows) ** 0.5
    error = f"SSE {found.sse:.6g}"
    if job.distance == "geo":
        error += f" square km (a typical row is {typical:,.3g} km from its center)"
    say(f"{error}, after {counted(found.iterations, 'iteration')}.")


def _show_curve(found: Clusters) -> None:
    print_table(
        ["k", "SSE", "Calinski-Harabasz", ""],
        [
            [
                str(score.k),
                f"{score.sse:.6g}",
                "" if score.calinski_harabasz is None else f"{score.calinski_harabasz:,.1f}",
                "suggested" if score.k == found.suggested_k else "",
            ]
            for score in found.curve or []
        ],
        numbers=range(3),
    )
    say()


def _tree_lines(tree: list[TreeNode], at: int, branch: str, indent: str) -> Iterator[str]:
    node = tree[at]
    name = "" if node.cluster is None else f"cluster {node.cluster}: "
    yield f"{branch}{name}{counted(node.size, 'row')}"
    if node.children:
        yield from _tree_lines(tree, node.children[0], indent + "+- ", indent + "|  ")
        yield from _tree_lines(tree, node.children[1], indent + "`- ", indent + "   ")
