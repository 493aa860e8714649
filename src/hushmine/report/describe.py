"""The figures of a description's report."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from hushmine.jobs.describe import layout, words
from hushmine.jobs.describe.beside import STANDS_OUT, beside_the_pool
from hushmine.jobs.describe.own import read_own
from hushmine.jobs.describe.result import Category, Described, Histogram, Number
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.report.reader import Reader
from hushmine.text import figure

_GROUPS_PER_TABLE = 4  # With the labels and all rows, so many fit across a printed page.
_MOST_GROUPS, _MOST_CHARTS, _MOST_LEVELS = 40, 100, 20
_LEFT, _RIGHT, _TOP, _BOTTOM = 8, 312, 18, 122
_LABEL_ROOM = 8.5  # For one character.


def figures(job: DescribeJob, found: Described, reader: Reader) -> dict[str, Any]:
    lines, groups = layout.lines(job, found), min(len(found.groups) - 1, _MOST_GROUPS)
    places = range(1, groups + 1)
    blocks = [places[at : at + _GROUPS_PER_TABLE] for at in range(0, groups, _GROUPS_PER_TABLE)]
    overall = found.groups[0].columns
    own = reader.own_tables.get("own")
    return {
        "title": f"Description{f' by {job.grouping}' if job.grouping else ''}",
        "subtitle": words.headline(job, found),
        "lines": lines,
        "headings": layout.headings(job, found),
        "blocks": [[0, *block] for block in blocks or [places]],
        "groups_left_off": len(found.groups) - 1 - groups,
        "has_differences": any(line.difference for line in lines),
        "legend": [*words.left_out(job, found), *layout.legend(job, found, lines)],
        "charts": [_chart(job, found, name, overall[name]) for name in job.columns[:_MOST_CHARTS]],
        "methods": lambda run: words.methods(job, found, run),
        "beside": [] if own is None else beside_the_pool(job, found, [read_own(own)]),
        "stands_out": STANDS_OUT,
    }


def _chart(job: DescribeJob, found: Described, name: str, one: Number | Category) -> dict[str, Any]:
    if isinstance(one, Category):
        return {"name": name, "levels": _levels(one), "more": len(one.counts) - _MOST_LEVELS}
    if name not in found.histograms:
        return {"name": name}
    return {
        "name": name,
        "is_logged": job.selection.is_logged(name),
        **_bars(found.histograms[name]),
    }


def _levels(category: Category) -> list[dict[str, Any]]:
    shares = layout.percentages(list(category.counts.values()), category.present)
    whole = category.present or math.inf
    levels = [
        {
            "name": level,
            "text": layout.WITHHELD if count is None else text,
            "share": min((count or 0) / whole, 1),
            "margin": (category.margins.counts[level] or 0) / whole,
        }
        for (level, count), text in zip(category.counts.items(), shares, strict=True)
    ]
    return levels[:_MOST_LEVELS]


def _bars(histogram: Histogram) -> dict[str, Any]:
    """Bins are drawn equally wide. An open one at either end is drawn only if it holds values."""
    edges, margin = histogram.edges, histogram.margin
    step = min(b - a for a, b in pairwise(edges))
    labels = [figure(edge, step) for edge in edges]
    spans = [f"{a} to under {b}" for a, b in pairwise(labels)]
    bins = list(
        zip([f"under {labels[0]}", *spans, f"{labels[-1]} or more"], histogram.counts, strict=True)
    )
    first, last = int(histogram.counts[0] == 0), len(bins) - (histogram.counts[-1] == 0)
    width = (_RIGHT - _LEFT) / (last - first)
    tallest = max(count or 0 for count in histogram.counts)

    def height(count: float) -> float:
        return round((_BOTTOM - _TOP) * max(count, 0) / (tallest + margin or 1), 1)

    bars = [
        {
            "x": round(_LEFT + width * (at - first), 1),
            "height": height(count or 0),
            "whisker": (height((count or 0) - margin), height((count or 0) + margin)),
            "is_open": at in (0, len(bins) - 1),
            "title": f"{span}: {'too few to show' if count is None else f'{count:,}'}",
        }
        for at, (span, count) in enumerate(bins)
        if first <= at < last
    ]
    places = [round(_LEFT + width * (at + 1 - first), 1) for at in range(len(edges))]
    return {
        "bars": bars,
        "width": round(width, 1),
        "bottom": _BOTTOM,
        "tallest": tallest,
        "margin": margin,
        "ticks": _thinned(places, labels, width),
    }


def _thinned(places: Sequence[float], labels: Sequence[str], width: float) -> list[Any]:
    """As many labels as fit, starting so as to take in the shortest, which is the roundest."""
    every = math.ceil((max(map(len, labels)) + 1) * _LABEL_ROOM / width)
    every = next((nice for nice in (1, 2, 5, 10, 20) if nice >= every), every)
    roundest = min(range(len(labels)), key=lambda at: len(labels[at].replace(",", "").strip("-0.")))
    return list(zip(places, labels, strict=True))[roundest % every :: every]
