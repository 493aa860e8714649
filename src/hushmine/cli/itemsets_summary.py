"""Itemsets, rules and their working, for a person to read."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from hushmine.cli.terminal import print_table, say
from hushmine.data import Baskets
from hushmine.jobs.itemsets.explain import working
from hushmine.jobs.itemsets.listing import Listing, in_words
from hushmine.jobs.itemsets.result import Itemsets, headline
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.result import Result
from hushmine.text import counted

_SHOWN = 25
_SHOWN_IN_WORKING = 200


def _chance(chance: float) -> str:
    return f"{chance:.2g}" if chance > 1e-300 else "<1e-300"


_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "items": ("Items", str),
    "antecedents": ("If", str),
    "consequents": ("Then", str),
    "count": ("Baskets", "{:,}".format),
    "margin": ("±", "{:,}".format),
    "support": ("Support", lambda share: f"{share:.2%}" if share >= 0.001 else f"{share:.4%}"),
    "excess_support": ("Excess support", "{:+,.10g}".format),
    "confidence": ("Confidence", "{:.1%}".format),
    "lift": ("Lift", "{:,.2f}".format),
    "leverage": ("Leverage", "{:.5f}".format),
    "conviction": ("Conviction", "{:,.2f}".format),
    "p_value": ("p-value", _chance),
    "q_value": ("q-value", _chance),
    "doubtful": ("", lambda doubtful: "?" * doubtful),
}
_ONLY_IF_SORTED = {"leverage", "conviction", "p_value"}


def show(result: Result[ItemsetJob, Itemsets]) -> None:
    job, found = result.job, result.found
    say(f"{headline(job, found)}.")
    if not len(found):
        return
    if not job.wants_rules:
        by_length = enumerate(np.bincount(found.lattice.lengths(found.listed)).tolist())
        sizes = [f"{number:,} with {counted(size, 'item')}" for size, number in by_length if number]
        say(f"By length: {'; '.join(sizes)}.")
    listing = Listing(job, found, as_text=True)
    head = listing.table(slice(_SHOWN))
    hidden = _ONLY_IF_SORTED - {job.sort}
    hidden |= {"excess_support"} if found.is_noisy else {"margin", "doubtful"}
    _print(head.select(name for name in _COLUMNS if name in head.columns and name not in hidden))
    if found.is_noisy:
        doubtful = int(listing.figures()["doubtful"].sum())
        say(
            "± is half of a 95% interval for the noise. ? marks what is too near a threshold to be "
            f"sure of: {doubtful:,} of the {len(found):,}."
        )
    if len(found) > _SHOWN:
        order = job.sort.replace("_", "-")
        say(f"These are the first {_SHOWN}, by {order}. --out DIR or --json gives them all.")


def show_working(result: Result[ItemsetJob, Itemsets], own: Baskets) -> None:
    job, found, support = result.job, result.found, result.job.min_support
    unpassed = "If not, its pooled count is not sent, though it may follow from others."
    failed = ["not opened", "below zero"]
    if found.is_noisy:
        unpassed = "Pooled counts are estimates, and the result keeps only those that pass."
        failed = ["not kept", "below zero"]
    say(
        f"The working, as {own.name} sees it. Its partial support of a candidate is its own count "
        f"less {support} x {own.count:,}. The members' partial supports add up to the global "
        f"excess support: the pooled count less {support} x {found.rows:,}. A candidate passes "
        f"if that is at least zero. {unpassed}"
    )
    headers = ["Candidate", "Own count", "Partial support", "Pooled count", "Global excess support"]
    for level in working(job, found, own, _SHOWN_IN_WORKING):
        say()
        tested = counted(level.tested, "candidate") + (" known here" if level.length == 1 else "")
        say(f"Level {level.length}: {tested}, {level.passed:,} passed.")
        rows = []
        for items, own_count, pooled, margin in level.shown:
            rows.append([in_words(items), *_count_and_excess(job, own_count, own.count)])
            if pooled is None:
                rows[-1] += failed
            else:
                count, excess = _count_and_excess(job, pooled, found.rows)
                rows[-1] += [f"{count} ± {margin:,}" if margin else count, excess]
        print_table(headers, rows, numbers=range(1, len(headers)))
        if level.tested > len(rows):
            say(f"... and {level.tested - len(rows):,} more. --explain suits a small job.")
    say()


def _count_and_excess(job: ItemsetJob, count: int, baskets: int) -> list[str]:
    return [f"{count:,}", f"{float(count - job.min_support.fraction * baskets):+,.10g}"]


def _print(frame: pl.DataFrame) -> None:
    headers, formats = zip(*(_COLUMNS[name] for name in frame.columns), strict=True)
    rows = [list(map(operator.call, formats, row)) for row in frame.iter_rows()]
    numbers = [place for place, kind in enumerate(frame.dtypes) if kind.is_numeric()]
    say()
    print_table(headers, rows, numbers=numbers)
