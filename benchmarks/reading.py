"""Reading: a large clean CSV beside bare Polars, and baskets from each kind of Python input."""

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from hushmine.sources import read_baskets, read_table

MOST_TIMES_POLARS = 1.5


def run(bench):
    bench.section("Reading a clean CSV into rows of floats")
    rng = np.random.default_rng(0)
    for rows, columns in ((1_000_000, 16), (100_000, 128), (5_000_000, 2)):
        _csv(bench, pl.DataFrame(rng.normal(size=(rows, columns))))
    measured = pl.DataFrame(rng.normal(size=(1_000_000, 8)))
    _csv(bench, measured.with_row_index("id").with_columns(ward=pl.lit("north")))
    bench.section("Reading 100,000 baskets of 2,000 items, beside Polars splitting their lines")
    _baskets(bench, rng)


def _csv(bench, frame):
    path = bench.scratch / "clean.csv"
    frame.write_csv(path, float_precision=6)
    work = f"{frame.height:,} x {frame.width} ({path.stat().st_size / 1e6:.0f} MB)"
    # In turns, so that a busy moment slows both alike.
    timings = []
    for _ in range(bench.repeats):
        peers, expected = bench.time(lambda: pl.read_csv(path), 1)
        ours, (table, _) = bench.time(lambda: read_table(path), 1)
        timings.append((ours, peers))
    ours, peers = np.median(timings, axis=0)
    numbers = expected.select(pl.selectors.float()).to_numpy()
    found = np.concatenate(table.select(table.numbers).rows.parts)
    bench.agree(work, np.array_equal(found, numbers))
    bench.compare(work, ours, "polars", peers)
    bench.target(f"times polars.read_csv, {work}", ours / peers, at_most=MOST_TIMES_POLARS)
    path.unlink()


def _baskets(bench, rng):
    count, items = 100_000, 2000
    holders = np.repeat(np.arange(count), rng.integers(1, 20, count))
    held = (items * rng.random(len(holders)) ** 3).astype(int)
    matrix = sparse.csr_array((np.ones(len(held), bool), (holders, held)), (count, items))
    numbers = [row.tolist() for row in np.split(matrix.indices, matrix.indptr[1:-1])]
    texts = [list(map(str, basket)) for basket in numbers]
    path = bench.scratch / "baskets.dat"
    path.write_text("".join(" ".join(basket) + "\n" for basket in texts))
    sources = {
        "a file": path,
        "lists of integers": numbers,
        "lists of strings": texts,
        "a sparse matrix": matrix,
        "a sparse pandas frame": pd.DataFrame.sparse.from_spmatrix(matrix),
        "a one-hot pandas frame": pd.DataFrame(matrix.toarray()),
        "a one-hot polars frame": pl.DataFrame(matrix.toarray(), list(map(str, range(items)))),
        "a long polars frame": pl.DataFrame({"order": holders, "item": held}),
    }
    peers, _ = bench.time(lambda: pl.read_lines(path)["line"].str.split(" "))
    for work, source in sources.items():
        ours, (baskets, _) = bench.time(lambda source=source: read_baskets(source))
        (part,) = baskets.parts.parts
        found = np.array(baskets.keys, int)[part.items]
        same = sparse.csr_array((np.ones(len(found), bool), found, part.offsets), matrix.shape)
        bench.agree(work, (same != matrix).nnz == 0)
        bench.compare(work, ours, "polars", peers)
    path.unlink()
