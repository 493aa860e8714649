"""Three members in a rehearsal, at every default, beside scikit-learn on the pooled rows."""

import statistics
from functools import partial
from itertools import count

import numpy as np
from sklearn import cluster, preprocessing

import hushmine as hm
from benchmarks.tables import blobs, members


def timed(bench, estimator, data):
    """Median seconds and SSE over seeds, and the last model."""
    seeds, errors = count(), []

    def fit():
        model = estimator(random_state=next(seeds)).fit(data)
        errors.append(model.inertia_)
        return model

    seconds, model = bench.time(fit)
    return seconds, statistics.median(errors), model


def versus(bench, name, rows, ours, theirs):
    peer_seconds, peer_sse, _ = timed(bench, theirs, rows)
    seconds, sse, model = timed(bench, ours, hm.Sites(members(rows)))
    measured = np.square(rows - model.cluster_centers_[model.labels_]).sum()
    bench.agree(name, np.isclose(model.inertia_, measured))
    detail = f"SSE x{sse / peer_sse:.3f}, {model.result_.run.rounds} round trips"
    return (
        bench.compare(name, seconds, "scikit-learn", peer_seconds, detail),
        sse / peer_sse,
        seconds,
    )


def run(bench):
    tables = {
        "1M x 16, k=32": (blobs(1_000_000, 16, 32), 32),
        "200k x 128, k=64": (blobs(200_000, 128, 64), 64),
    }
    if birch := bench.real("tables/birch1.csv"):
        rows = np.loadtxt(birch, delimiter=",", skiprows=1)
        tables["birch1, k=100"] = (np.random.default_rng(0).permutation(rows), 100)
    others = {
        "500k x 5, k=10": (blobs(500_000, 5, 10), 10),
        "100k x 50, k=200": (blobs(100_000, 50, 200), 200),
        "300k x 24 of noise, k=20": (np.random.default_rng(0).normal(size=(300_000, 24)), 20),
        "3k x 8, k=5": (blobs(3000, 8, 5), 5),
    }

    def kmeans(name, rows, k):
        return versus(bench, name, rows, partial(hm.KMeans, k), partial(cluster.KMeans, k))

    def bisecting(name, rows, k):
        theirs = partial(cluster.BisectingKMeans, k, bisecting_strategy="largest_cluster")
        return versus(bench, name, rows, partial(hm.BisectingKMeans, k, n_init=1), theirs)

    bench.section("k-means")
    ratios, errors, _ = zip(*(kmeans(name, *job) for name, job in tables.items()), strict=True)
    bench.target("k-means, geometric mean", statistics.geometric_mean(ratios), at_least=3)
    bench.target("k-means, slowest", min(ratios), at_least=1)
    bench.target("k-means, worst SSE", max(errors), at_most=1.01)
    for name, job in others.items():
        kmeans(name, *job)

    bench.section("Bisecting k-means, one trial")
    ratios, errors, once = zip(
        *(bisecting(name, *job) for name, job in tables.items()), strict=True
    )
    bench.target("bisecting, geometric mean", statistics.geometric_mean(ratios), at_least=2)
    bench.target("bisecting, worst SSE", max(errors), at_most=1.03)
    for (name, (rows, k)), one in zip(tables.items(), once, strict=True):
        ten, *_ = timed(bench, partial(hm.BisectingKMeans, k), hm.Sites(members(rows)))
        bench.target(f"ten trials over one, {name}", ten / one, at_most=3)
    for name, job in others.items():
        bisecting(name, *job)

    bench.section("Other settings of k-means, 1M x 16, k=32")
    _other_settings(bench, *tables["1M x 16, k=32"])


def _other_settings(bench, rows, k):
    import pandas as pd
    import polars as pl

    sites = members(rows)
    peer, *_ = timed(bench, partial(cluster.KMeans, k), rows)
    ours = partial(hm.KMeans, k)
    for name, estimator, data in [
        ("alone", ours, rows),
        ("scaled", partial(ours, scale=True), hm.Sites(sites)),
        ("rk", partial(ours, protocol="rk"), hm.Sites(sites)),
        ("extended-rk", partial(ours, protocol="extended-rk"), hm.Sites(sites)),
        ("pandas frames", ours, hm.Sites([pd.DataFrame(own).add_prefix("c") for own in sites])),
        ("polars frames", ours, hm.Sites(map(pl.DataFrame, sites))),
    ]:
        bench.compare(name, timed(bench, estimator, data)[0], "scikit-learn", peer)
    peer, *_ = timed(bench, partial(cluster.KMeans, k), preprocessing.normalize(rows))
    seconds, _, model = timed(bench, partial(ours, distance="cosine"), hm.Sites(sites))
    bench.compare("cosine (the peer is given unit rows)", seconds, "scikit-learn", peer)
    bench.target("round trips at k=32", model.result_.run.rounds, at_most=150)
