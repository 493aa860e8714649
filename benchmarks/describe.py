"""Three members describe a table by group, beside pandas on the pooled frame; and how often the
margins hold."""

import logging
from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd

import hushmine as hm
from benchmarks.tables import members

PANDAS_NAMES = {"mean": "mean", "sd": "std", "q1": "25%", "median": "50%", "q3": "75%"}
SHAPES = {
    "normal": lambda random, rows: random.normal(170, 9, rows),
    "lognormal": lambda random, rows: random.lognormal(3, 1, rows),
    "exponential": lambda random, rows: random.exponential(5, rows),
    "Poisson": lambda random, rows: random.poisson(3, rows),
    "mostly zero": lambda random, rows: (random.random(rows) < 0.2) * random.gamma(2, 50, rows),
}
RUNS = 100


def sites(frame):
    return hm.Sites([frame.iloc[rows].copy() for rows in members(np.arange(len(frame)))])


def worst_error(found, expected):
    """In standard deviations."""
    return max(
        abs(figures[ours] - expected.loc[int(group["name"]), (name, theirs)])
        / expected.loc[int(group["name"]), (name, "std")]
        for group in found.groups[1:]
        for name, figures in group["columns"].items()
        for ours, theirs in PANDAS_NAMES.items()
    )


def speed(bench):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1_000_000, 20))).add_prefix("x")
    frame["group"] = random.integers(5, size=len(frame))
    peer, expected = bench.time(lambda: frame.groupby("group").describe())
    for name, exact, tolerance in (("noisy", False, 0.05), ("exact", True, 1e-5)):
        work = partial(hm.describe, sites(frame), group_by="group", exact=exact)
        seconds, found = bench.time(work)
        error = worst_error(found, expected)
        bench.agree(name, error < tolerance)
        detail = f"worst error {error:.1g} SD, {found.result.run.rounds} round trips"
        ratio = bench.compare(f"1M x 20 in 5 groups, {name}", seconds, "pandas", peer, detail)
        bench.target(f"describe against pandas, {name}", ratio, at_least=2)


def accuracy(bench):
    random, covered, errors = np.random.default_rng(0), defaultdict(list), []
    for _ in range(RUNS):
        frame = pd.DataFrame({name: draw(random, 9000) for name, draw in SHAPES.items()})
        truth = frame.describe()
        for name, figures in hm.describe(sites(frame), epsilon=4).groups[0]["columns"].items():
            for ours, theirs in PANDAS_NAMES.items():
                error = abs(figures[ours] - truth.loc[theirs, name])
                covered[name, ours].append(error <= figures["margins"][ours])
                if ours in ("mean", "median"):
                    errors.append(error / truth.loc["std", name])
    for name in SHAPES:
        shares = (f"{figure} {np.mean(covered[name, figure]):.0%}" for figure in PANDAS_NAMES)
        bench.note(f"{name:<12} within their margins: {', '.join(shares)}")
    bench.target("share within their margins", np.mean(list(covered.values())), at_least=0.9)
    bench.target(
        "error in SDs of nine means and medians in ten", np.quantile(errors, 0.9), at_most=0.05
    )


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)
    bench.section("Describing: three members, against pandas' groupby().describe()")
    speed(bench)
    bench.section(f"Describing: {RUNS} jobs on 9,000 rows and five columns, at epsilon 4")
    accuracy(bench)
