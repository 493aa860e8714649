"""Baskets for the benchmarks, real or generated, in each form that a miner takes."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from hushmine.sources import ReadOptions, read_baskets


@dataclass
class Workload:
    name: str
    support: str
    matrix: sparse.csr_matrix
    """One row for each basket. Every miner calls column 7 the item "7"."""

    @property
    def threshold(self):
        return -(-Fraction(self.support) * self.matrix.shape[0] // 1)

    @property
    def float_support(self):
        """Half a basket under the threshold, so that no peer's rounding matters."""
        return (self.threshold - 0.5) / self.matrix.shape[0]

    @cached_property
    def lists(self):
        names = np.array([str(item) for item in range(self.matrix.shape[1])], dtype=object)
        return [
            row.tolist() for row in np.split(names[self.matrix.indices], self.matrix.indptr[1:-1])
        ]

    def frame(self):
        import pandas as pd

        names = [str(item) for item in range(self.matrix.shape[1])]
        return pd.DataFrame(self.matrix.toarray(), columns=names)

    def members(self):
        rows = self.matrix.shape[0]
        return [
            self.matrix[: rows // 5],
            self.matrix[rows // 5 : rows // 2],
            self.matrix[rows // 2 :],
        ]


def _matrix(baskets, items, rows):
    entries = (np.ones(len(items), bool), (baskets, items))
    return sparse.csr_matrix(entries, shape=(rows, items.max() + 1))


def from_file(path, support):
    separator = "," if path.suffix == ".csv" else None
    rows = [line.split(separator) for line in path.read_text().splitlines() if line.strip()]
    _, items = np.unique([item.strip() for row in rows for item in row], return_inverse=True)
    baskets = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return Workload(path.stem, support, _matrix(baskets, items, len(rows)))


def from_sources(paths, **reading):
    """The pooled matrix of files in any layout, as hushmine reads them."""
    columns, baskets, items, rows = {}, [], [], 0
    for path in paths:
        read, _ = read_baskets(path, ReadOptions(**reading))
        column_of = np.array([columns.setdefault(key, len(columns)) for key in read.keys])
        for offsets, held in read.parts.map(tuple):
            baskets.append(rows + np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)))
            items.append(column_of[held[offsets[0] : offsets[-1]]])
            rows += len(offsets) - 1
    return _matrix(np.concatenate(baskets), np.concatenate(items), rows)


def shop(rows, catalog, support, seed=0):
    """Sparse: two bundles in part, and a few items of very unequal popularity."""
    random = np.random.default_rng(seed)
    bundles = random.integers(catalog, size=(catalog // 8, 5))
    chosen = bundles[(len(bundles) * random.random((rows, 2)) ** 2).astype(int)].reshape(rows, -1)
    items = np.hstack([chosen, (catalog ** random.random((rows, 8))).astype(int)])
    kept = random.random(items.shape) < 0.6
    name = f"shop {rows // 1000}k x {catalog}"
    return Workload(name, support, _matrix(kept.nonzero()[0], items[kept], rows))


def survey(rows, questions, support, seed=0):
    """Dense: one of four answers to each question, mostly that of the respondent's type."""
    random = np.random.default_rng(seed)
    typical = random.integers(4, size=(4, questions))[random.integers(4, size=rows)]
    answers = np.where(
        random.random(typical.shape) < 0.8, typical, random.integers(4, size=typical.shape)
    )
    items = (answers + 4 * np.arange(questions)).ravel()
    name = f"survey {rows // 1000}k x {questions}"
    return Workload(name, support, _matrix(np.repeat(np.arange(rows), questions), items, rows))
