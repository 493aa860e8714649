"""Clustering jobs on arrays, for tests."""

import numpy as np
from sklearn import cluster

from hushmine.data import MemoryShard, RowIndex, Table
from hushmine.feedback import Feedback
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.run import run_local

ALGORITHMS = ["kmeans", "bisecting"]


def table(rows, columns=None, chunks=None):
    rows = np.ascontiguousarray(rows, float)
    rows = rows[:, None] if rows.ndim == 1 else rows
    names = tuple(columns or (f"x{place}" for place in range(rows.shape[1])))
    parts = np.split(rows, chunks or [])

    def index():
        return (RowIndex(np.ones(len(part), bool), None) for part in parts)

    return Table("site", names, len(rows), MemoryShard(parts), index, may_have_gaps=True)


def thirds(rows):
    """Three unequal members."""
    return np.split(np.asarray(rows, float), [max(1, len(rows) // 5), max(2, len(rows) // 2)])


def run(sites, transcript=None, notes=None, **settings):
    tables = [site if isinstance(site, Table) else table(site) for site in sites]
    job = ClusterJob(**{"columns": tables[0].columns} | settings)
    feedback = Feedback(
        note=(notes if notes is not None else []).append,
        transcript=None if transcript is None else transcript.append,
    )
    return run_local(job, tables, feedback)


def labels_of(result):
    return np.concatenate([part for _, shard in result.own for part in shard.map(np.asarray)])


def blobs(rows, columns, k, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-10, 10, (k, columns))
    return centers[rng.integers(k, size=rows)] + rng.normal(0, spread, (rows, columns))


def median_sse(rows, k, algorithm):
    if algorithm == "kmeans":
        models = [cluster.KMeans(k, random_state=seed) for seed in range(10)]
    else:
        strategy = "largest_cluster"
        models = [
            cluster.BisectingKMeans(k, random_state=seed, bisecting_strategy=strategy)
            for seed in range(10)
        ]
    return np.median([model.fit(rows).inertia_ for model in models])
