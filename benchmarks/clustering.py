"""Three members in a rehearsal, at every default, beside peers on the pooled rows."""

import logging
import statistics
from functools import partial
from itertools import count

import numpy as np
from sklearn import cluster

import hushmine as hm
from benchmarks.tables import blobs, members, mixed, sse_of, uneven

# None of these shapes was used to choose a constant in the algorithms.
TABLES = {
    "1M x 12, k=40": lambda: (blobs(1_000_000, 12, 40, seed=1), 40),
    "600k x 3, k=25": lambda: (uneven(600_000, 3, 25, seed=2), 25),
    "250k x 48, k=30": lambda: (blobs(250_000, 48, 30, seed=3), 30),
    "120k x 128, k=20": lambda: (uneven(120_000, 128, 20, seed=4), 20),
    "100k x 20 of noise, k=16": lambda: (np.random.default_rng(5).normal(size=(10**5, 20)), 16),
}
REPEATS = 3


def run(bench):
    logging.getLogger("hushmine").setLevel(logging.ERROR)  # The same notes on every repeat.
    ratios = {"k-means": [], "bisecting": [], "exact": [], "exact, alone": [], "vector peers": []}
    errors, trips = {name: [] for name in ratios}, []
    for shape, make in TABLES.items():
        rows, k = make()
        bench.section(shape)
        sites = hm.Sites(members(rows))
        peer = _timed(bench, partial(cluster.KMeans, k), rows, rows)
        halving = partial(cluster.BisectingKMeans, k, bisecting_strategy="largest_cluster")
        for name, ours, data, theirs in [
            ("k-means", partial(hm.KMeans, k), sites, peer),
            ("exact", partial(hm.KMeans, k, exact=True), sites, peer),
            ("exact, alone", partial(hm.KMeans, k), rows, peer),
            (
                "bisecting",
                partial(hm.BisectingKMeans, k),
                sites,
                _timed(bench, halving, rows, rows),
            ),
        ]:
            seconds, sse, model = _timed(bench, ours, data, rows)
            job = model.result_.run
            if job.protection.kind == "exact":
                bench.agree(shape, np.isclose(model.inertia_, _sse(rows, model)))
            else:
                trips.append(job.rounds)
            errors[name].append(sse / theirs[1])
            detail = f"SSE x{errors[name][-1]:.3f}, {job.rounds} round trips"
            ratios[name].append(bench.compare(name, seconds, "scikit-learn", theirs[0], detail))
            if name == "k-means":
                ratios["vector peers"] += _against_vector_peers(bench, rows, k, seconds, sse)

    bench.section("Clustering, over those shapes")
    goals = {"k-means": 10, "bisecting": 6, "exact": 4, "exact, alone": 4, "vector peers": 2}
    for name, goal in goals.items():
        if ratios[name]:
            mean = statistics.geometric_mean(ratios[name])
            bench.target(f"{name}, geometric mean", mean, at_least=goal)
    bench.target("k-means, worst SSE", max(errors["k-means"]), at_most=1.02)
    bench.target("bisecting, worst SSE", max(errors["bisecting"]), at_most=1.04)
    bench.target("round trips", max(trips), at_most=60)
    _other_tables(bench)


def _sse(rows, model):
    return sse_of(rows, model.cluster_centers_, model.labels_)


def _timed(bench, estimator, data, rows=None):
    """Median seconds and true SSE over seeds, and the last model."""
    seeds, models = count(), []
    seconds, _ = bench.time(
        lambda: models.append(estimator(random_state=next(seeds)).fit(data)),
        min(bench.repeats, REPEATS),
    )
    sse = None if rows is None else statistics.median(_sse(rows, model) for model in models)
    return seconds, sse, models[-1]


def _against_vector_peers(bench, rows, k, seconds, sse):
    """Each peer tries harder until its SSE is within 2% of ours. If none gets there, the quicker
    one's hardest try counts, which understates the ratio."""
    vectors, reached, hardest = rows.astype(np.float32), [], []
    for name, peer in (("faiss", _faiss), ("superkmeans", _superkmeans)):
        try:
            for effort in (1, 4, 16):
                took, (centers, labels) = bench.time(partial(peer, vectors, k, effort), 1)
                ratio = sse_of(rows, centers, labels) / sse
                if ratio <= 1.02:
                    break
        except ImportError:
            bench.note(f"skipped {name}: it is not installed")
            continue
        detail = f"its SSE x{ratio:.3f} of ours, at effort {effort}"
        times = bench.compare("k-means", seconds, name, took, detail)
        (reached if ratio <= 1.02 else hardest).append(times)
    return sorted(reached or hardest)[:1]


def _faiss(vectors, k, effort):
    import faiss

    model = faiss.Kmeans(vectors.shape[1], k, nredo=effort)
    model.train(vectors)
    return model.centroids, model.assign(vectors)[1]


def _superkmeans(vectors, k, effort):
    from superkmeans import SuperKMeans

    def start(seed):
        model = SuperKMeans(k, vectors.shape[1], hierarchical=False, seed=seed)
        centers = model.train(vectors)
        return sse_of(some, centers, model.assign(some, centers)), seed, model, centers

    some = vectors[:: len(vectors) // (256 * k)].copy()
    *_, model, centers = min(map(start, range(effort)))
    return centers, model.assign(vectors, centers)


def _other_tables(bench):
    bench.section("Gaps, categories and cosine")
    rows = blobs(500_000, 12, 20, seed=6)
    gappy = np.where(np.random.default_rng(0).random(rows.shape) < 0.1, np.nan, rows)
    ours = partial(hm.KMeans, 20)
    plain = _timed(bench, ours, hm.Sites(members(rows)))[0]
    for name, estimator, data in [
        ("a tenth of the cells gaps", ours, gappy),
        ("scaled", partial(ours, scale=True), rows),
        ("cosine", partial(ours, distance="cosine"), rows),
    ]:
        seconds = _timed(bench, estimator, hm.Sites(members(data)))[0]
        bench.note(f"{name}: {seconds:.3f} s, {seconds / plain:.2f} times the plain job")
        if data is gappy:
            bench.target("time with gaps over time without", seconds / plain, at_most=2)
    _against_kmodes(bench)


def _against_kmodes(bench):
    """KPrototypes takes minutes on all the rows, so one start on a twentieth stands for it."""
    try:
        from kmodes.kprototypes import KPrototypes
    except ImportError:
        bench.note("skipped kmodes: it is not installed")
        return
    rows, categories = mixed(200_000, numbers=6, categories=4, k=6), [6, 7, 8, 9]
    ours = partial(hm.KMeans, 6, categorical=[f"x{place}" for place in categories])
    seconds = _timed(bench, ours, hm.Sites(members(rows)))[0]
    peer = KPrototypes(6, n_init=1, random_state=0)
    took, _ = bench.time(partial(peer.fit, rows[:10_000], categorical=categories), 1)
    detail = "its time for one start on 10,000 rows, times 20"
    ratio = bench.compare("200k mixed rows", seconds, "kmodes", 20 * took, detail)
    bench.target("mixed rows, against KPrototypes", ratio, at_least=50)
