"""How close noisy clusters come to scikit-learn's on the pooled rows, and whether margins cover.

Each figure is the true SSE of the rows as they are labelled, over scikit-learn's median. The
algorithms' constants were chosen on the tables marked *; the others were first seen here.
"""

import logging
from functools import partial

import numpy as np
import polars as pl
from sklearn import cluster, datasets

import hushmine as hm
from benchmarks.tables import blobs, sse_of, uneven
from hushmine.errors import RefusedError

# The most for k-means, for bisecting, and for epsilon.
SMALL, MIDDLE, LARGE = (1.04, 1.06, 8), (1.03, 1.04, 8), (1.02, 1.04, 4)
HUGE, MILLION = (1.01, 1.04, 2), (1.01, 1.04, 1)
# FastLloyd's ratios at epsilon 1 with ranges given, from an earlier run of its own source.
FASTLLOYD = {
    "s1": 2.18,
    "a3": 2.08,
    "unbalance": 9.57,
    "letter": 1.42,
    "wine": 1.48,
    "birch1": 1.18,
}
FILES = {
    "mall_customers": ("mall_customers.csv", ",", slice(1, None), 5, SMALL),
    "penguins": ("penguins.csv", ",", slice(4), 3, SMALL),
    "wine": ("winequality-red.csv", ";", slice(11), 6, MIDDLE),
    "s1": ("s1.csv", ",", slice(None), 15, LARGE),
    "a3": ("a3.csv", ",", slice(None), 50, LARGE),
    "unbalance": ("unbalance.csv", ",", slice(None), 8, LARGE),
    "letter": ("letter.csv", ",", slice(None), 26, LARGE),
    "birch1": ("birch1.csv", ",", slice(None), 100, HUGE),
}


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)
    real = dict(_real_tables(bench))
    tables = {f"{name}*": (rows, k, False, goals) for name, (rows, k, goals) in real.items()} | {
        "iris*": (datasets.load_iris().data, 3, False, SMALL),
        "digits*": (datasets.load_digits().data, 10, False, MIDDLE),
        "diabetes, scaled": (datasets.load_diabetes(scaled=False).data, 3, True, SMALL),
        "300 x 4, uneven": (uneven(300, 4, 3, seed=11), 3, False, SMALL),
        "breast cancer, scaled": (datasets.load_breast_cancer().data, 2, True, MIDDLE),
        "2,500 x 9": (blobs(2500, 9, 7, seed=12), 7, False, MIDDLE),
        "colors of a photograph": (_pixels(), 16, False, LARGE),
        "100k x 10, uneven": (uneven(100_000, 10, 12, seed=13), 12, False, HUGE),
        "1M x 4": (blobs(1_000_000, 4, 10, seed=14), 10, False, MILLION),
    }
    covered = []
    for name, (rows, k, scale, goals) in tables.items():
        bench.section(f"{name}: {len(rows):,} rows, {rows.shape[1]} columns, k={k}")
        for algorithm, goal in zip(("k-means", "bisecting"), goals, strict=False):
            peer = _peer_sse(rows / rows.std(axis=0) if scale else rows, k, algorithm)
            for members in (3, 10) if algorithm == "k-means" else (3,):
                runs = _runs(bench, rows, k, algorithm, members, peer, scale=scale)
                covered += [one[2:] for one in runs]
                if members == 3:
                    _judge(bench, f"{name}, {algorithm}", runs, goal, goals[2])

    bench.section("At epsilon 1, with the columns mapped to [-1, 1] and that range given")
    for name, (rows, k, _) in real.items():
        if name in FASTLLOYD:
            rows = 2 * (rows - rows.min(axis=0)) / np.ptp(rows, axis=0) - 1
            ranges = {f"x{place}": (-1, 1) for place in range(rows.shape[1])}
            peer = _peer_sse(rows, k, "k-means")
            runs = _runs(bench, rows, k, "k-means", 3, peer, epsilon=1.0, ranges=ranges)
            median = np.median([one[0] for one in runs])
            bench.target(f"{name} at epsilon 1", median, at_most=1 + (FASTLLOYD[name] - 1) / 4)

    bench.section("Margins, over the default runs")
    for name, share in zip(("sizes", "means", "SSE"), np.mean(covered, axis=0), strict=True):
        bench.target(f"share of {name} within their margins", share, at_least=0.9)


def _real_tables(bench):
    for name, (file, separator, columns, k, goals) in FILES.items():
        if path := bench.real(f"tables/{file}"):
            frame = pl.read_csv(
                path, separator=separator, null_values="NA", infer_schema_length=None
            )
            rows = frame.select(pl.selectors.numeric()).drop_nulls().to_numpy()[:, columns]
            yield name, (np.ascontiguousarray(rows, np.float64), k, goals)


def _pixels():
    pixels = datasets.load_sample_image("china.jpg").reshape(-1, 3)
    return pixels[::20].astype(np.float64)


def _peer_sse(rows, k, algorithm):
    peer = partial(cluster.BisectingKMeans, bisecting_strategy="largest_cluster")
    peer = cluster.KMeans if algorithm == "k-means" else peer
    seeds = range(10 if len(rows) < 50_000 else 3)
    return np.median([peer(k, random_state=seed).fit(rows).inertia_ for seed in seeds])


def _runs(bench, rows, k, algorithm, members, peer, **settings):
    """For each run: the ratio, epsilon, and the shares of sizes, means and SSE that are covered."""
    estimator = hm.KMeans if algorithm == "k-means" else hm.BisectingKMeans
    sites, runs = hm.Sites(np.array_split(rows, members)), []
    spread = rows.std(axis=0) if settings.get("scale") else 1
    for seed in range(bench.repeats * 2 if len(rows) < 50_000 and members == 3 else 3):
        try:
            model = estimator(k, random_state=seed, **settings).fit(sites)
        except RefusedError:
            continue
        found, centers, labels = model.result_.found, model.cluster_centers_, model.labels_
        sizes = np.bincount(labels, minlength=len(centers))
        sums = np.transpose([np.bincount(labels, column, len(centers)) for column in rows.T])
        misses = np.abs(sums / sizes.clip(1)[:, None] - found.means)
        divisors = np.array(found.divisors or 1)
        own = sse_of(rows / divisors, centers / divisors, labels)
        runs.append(
            (
                sse_of(rows / spread, centers / spread, labels) / peer,
                model.result_.run.protection.epsilon,
                np.mean(np.abs(sizes - found.sizes) <= found.size_margins),
                np.mean(misses <= found.mean_margins, where=np.array(found.spread) > 0),
                abs(own - found.sse) <= found.sse_margin,
            )
        )
    summary = "refused"
    if runs:
        ratios, epsilons = np.array(runs)[:, :2].T
        summary = (
            f"median {np.median(ratios):.3f}, nine in ten within {np.quantile(ratios, 0.9):.3f}, "
            f"epsilon {epsilons.max():g}, {len(runs)} runs"
        )
    bench.note(f"{algorithm:<10}{members:>3} members: {summary}")
    return runs


def _judge(bench, name, runs, goal, epsilon):
    ratios, epsilons = np.array(runs or [(np.inf, np.inf)])[:, :2].T
    for what, value, most in [
        ("median", np.median(ratios), goal),
        ("nine in ten", np.quantile(ratios, 0.9, method="lower"), goal + 0.1),
        ("epsilon", epsilons.max(), epsilon),
    ]:
        if value > most:  # Only misses are printed, since the figures stand just above.
            bench.target(f"{name}, {what}", value, at_most=most)
