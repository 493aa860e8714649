"""Generated tables for the clustering benchmarks."""

import numpy as np


def blobs(rows, columns, k, seed=0):
    """Gaussian blobs that overlap: neighbors' centers are about six standard deviations apart."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(0, 1, (k, columns))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2) + np.diag(np.full(k, np.inf))
    table = rng.standard_normal((rows, columns))
    table *= np.median(gaps.min(axis=1)) / 6
    table += centers[rng.integers(k, size=rows)]
    return table


def members(rows):
    """Three members with a fifth, three tenths and half of the rows."""
    return np.split(rows, [len(rows) // 5, len(rows) // 2])
