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


def uneven(rows, columns, k, seed=0):
    """Blobs whose sizes differ up to twentyfold, and their spreads threefold."""
    rng = np.random.default_rng(seed)
    shares = 20 ** rng.random(k)
    groups = rng.choice(k, rows, p=shares / shares.sum())
    table = rng.standard_normal((rows, columns))
    table *= rng.uniform(0.5, 1.5, k)[groups, None]
    table += rng.uniform(-8, 8, (k, columns))[groups]
    return table


def mixed(rows, numbers, categories, k, seed=0):
    """Numbers, and then codes from 0 to 4, that follow the same groups."""
    rng = np.random.default_rng(seed)
    groups = rng.integers(k, size=rows)
    values = rng.normal(0, 1.5, (k, numbers))[groups] + rng.normal(size=(rows, numbers))
    usual, any_code = (
        rng.integers(5, size=(k, categories)),
        rng.integers(5, size=(rows, categories)),
    )
    codes = np.where(rng.random((rows, categories)) < 0.7, usual[groups], any_code)
    return np.column_stack([values / values.std(axis=0), codes])


def sse_of(rows, centers, labels):
    offsets = centers[labels] - rows
    return float(np.einsum("ij,ij->", offsets, offsets, dtype=np.float64))
