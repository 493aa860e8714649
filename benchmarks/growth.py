"""How cost grows with the rows and with the members."""

import logging
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
from scipy import sparse

import hushmine as hm
from benchmarks.tables import blobs


def baskets(count):
    """Ten draws a basket from 1,000 items, the commonest far more often."""
    rng = np.random.default_rng(0)
    items = (1000 * rng.random(10 * count, np.float32) ** 3).astype(np.int32)
    held = (np.ones(len(items), bool), items, np.arange(0, len(items) + 1, 10))
    matrix = sparse.csr_array(held, (count, 1000))
    matrix.sum_duplicates()
    return matrix


def job(kind, rows, members):
    data = blobs(rows, 16, 32) if kind == "k-means" else baskets(rows)
    edges = np.linspace(0, rows, members + 1, dtype=int)
    sites = hm.Sites([data[edges[at] : edges[at + 1]] for at in range(members)])
    if kind == "k-means":
        return lambda: hm.KMeans(32, random_state=0).fit(sites).result_.run
    return lambda: hm.frequent_itemsets(sites, 0.005).result.run


def measure(kind, rows, members):
    """The median run of five, and the most memory held beyond the loaded program."""
    logging.getLogger("hushmine").setLevel(logging.ERROR)  # The same notes on every repeat.
    job(kind, 50_000, 3)()
    before = psutil.Process().memory_info().rss / 1e6
    work = job(kind, rows, members)
    runs = sorted((work() for _ in range(5)), key=lambda one: one.seconds)
    return runs[2], max(one.peak_memory_mb for one in runs) - before


def in_new_process(bench, kind, rows, members):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        cost, memory = pool.submit(measure, kind, rows, members).result()
    bench.note(
        f"{kind:<9}{rows:>11,} rows {members:>3} members {cost.seconds:8.3f} s {memory:7,.0f} MB "
        f"{cost.rounds:5} round trips {cost.bytes_sent / 1e6:8.2f} MB sent by a member"
    )
    return cost, memory


def run(bench):
    bench.section("Growth, in a rehearsal")
    for kind in ("k-means", "itemsets"):
        sizes = [in_new_process(bench, kind, rows, 3) for rows in (10**5, 10**6, 10**7)]
        for size, (small, less), (large, more) in zip(
            ("1M", "10M"), sizes, sizes[1:], strict=False
        ):
            step = f"{kind}, tenfold to {size} rows"
            bench.target(f"{step}, time", large.seconds / small.seconds, at_most=12)
            bench.target(f"{step}, memory", more / less, at_most=12)
        for members in (10, 100):
            in_new_process(bench, kind, 10**6, members)
