"""Baskets for tests, a way to mine them, and the answers by brute force."""

from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
from hypothesis import strategies as st

from hushmine.data import BasketPart, Baskets, MemoryShard
from hushmine.feedback import SILENT
from hushmine.jobs.itemsets.listing import Listing
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.jobs.run import run_local
from hushmine.text import canonical

small_baskets = st.lists(st.sets(st.sampled_from("abcdefg")).map(sorted), min_size=1, max_size=25)
three_members = st.lists(small_baskets, min_size=3, max_size=3)
shares = st.fractions(Fraction(1, 20), 1, max_denominator=20)


def baskets_of(rows, name="north", cuts=()):
    """`rows` are lists of items, or strings of one-letter items. `cuts` divide them into parts."""
    spellings = {canonical(item): item.strip() for row in rows for item in row}
    codes = {key: code for code, key in enumerate(spellings)}
    parts = []
    for start, stop in zip([0, *cuts], [*cuts, len(rows)], strict=True):
        held = [[codes[canonical(item)] for item in row] for row in rows[start:stop]]
        items = np.array([code for row in held for code in row], np.int32)
        parts.append(BasketPart(np.cumsum([0, *map(len, held)]), items))
    return Baskets(name, len(rows), list(codes), list(spellings.values()), MemoryShard(parts))


def job_of(support, **asked):
    for name in ("min_confidence", "min_lift"):
        if asked.get(name) is not None:
            asked[name] = Ratio.parse(asked[name], name)
    asked = {"min_cell": 1, "exact": "epsilon" not in asked, **asked}
    return ItemsetJob(min_support=Ratio.parse(support, "support"), **asked)


def mined(members, support, feedback=SILENT, **asked):
    sources = [rows if isinstance(rows, Baskets) else baskets_of(rows) for rows in members]
    return run_local(job_of(support, **asked), sources, feedback)


def table(result):
    return Listing(result.job, result.found).table()


def counts_of(result):
    rows = table(result).select("items", "count").rows()
    assert len({frozenset(items) for items, _ in rows}) == len(rows)
    return {frozenset(items): count for items, count in rows}


def rules_of(result):
    rows = table(result).select("antecedents", "consequents").rows()
    rules = {(frozenset(left), frozenset(right)) for left, right in rows}
    assert len(rules) == len(rows)
    return rules


def subsets(items, shortest=1, longest=None):
    lengths = range(shortest, (len(items) if longest is None else longest) + 1)
    return [frozenset(chosen) for length in lengths for chosen in combinations(items, length)]


def brute_counts(rows, support):
    counts = Counter(subset for row in rows for subset in subsets(row))
    return {items: count for items, count in counts.items() if count >= support * len(rows)}


def brute_rules(counts, confidence):
    return {
        (left, items - left)
        for items in counts
        for left in subsets(items, longest=len(items) - 1)
        if Fraction(counts[items], counts[left]) >= confidence
    }


def pooled(members):
    return [row for rows in members for row in rows]


def shop(count, items=300, seed=0):
    """Sparse baskets: a few popular items, and bundles that are bought together."""
    random = np.random.default_rng(seed)
    bundles = np.random.default_rng(0).integers(items, size=(items // 10, 4))
    rows = []
    for _ in range(count):
        bundle = bundles[random.integers(len(bundles))][random.random(4) < 0.8]
        others = (items * random.random(random.integers(4)) ** 2).astype(int)
        rows.append([f"item {item}" for item in {*bundle, *others}])
    return rows


def write(folder, name, rows):
    path = folder / name
    path.write_text("".join(",".join(row) + "\n" for row in rows), encoding="utf-8")
    return path
