"""Gaps and categories, against Lloyd's algorithm written out by brute force."""

import numpy as np
import pytest

from hushmine.errors import RefusedError
from hushmine.jobs.clusters.model import Model
from hushmine.selection import Selection
from hushmine.settings import build
from tests.clusters.runs import ALGORITHMS, blobs, labels_of, run, thirds

CATEGORIES = Selection(categorical=("x3", "x4"))


def patients(count, seed=0):
    """Three numbers and two categories that all follow four groups, with a fifth of cells gaps."""
    random = np.random.default_rng(seed)
    groups = random.integers(4, size=count)
    numbers = (random.normal(0, 2, (4, 3))[groups] + random.normal(size=(count, 3))) * [1, 10, 100]
    codes = np.where(random.random(count) < 0.8, groups, random.integers(4, size=count))
    rows = np.column_stack([numbers, codes, (groups > 1) ^ (random.random(count) < 0.1)])
    rows[:, 1:][random.random((count, 4)) < 0.25] = np.nan
    return rows


def encoded(rows):
    """Scaled numbers, then 0/1 columns; and the scale."""
    blocks = [rows[:, [at]] == range(levels) for at, levels in ((3, 4), (4, 2))]
    flags = [np.where(block.any(axis=1, keepdims=True), block, np.nan) for block in blocks]
    scale = np.concatenate([np.nanstd(rows[:, :3], axis=0), np.ones(6)])
    return np.column_stack([rows[:, :3], *flags]) / scale, scale


def lloyd(points, centers):
    while True:
        squares = np.nansum(np.square(points[:, None] - centers), axis=2)
        labels = squares.argmin(axis=1)
        moved = np.array([np.nanmean(points[labels == at], axis=0) for at in range(len(centers))])
        if np.array_equal(moved, centers):
            return centers, labels, squares.min(axis=1).sum()
        centers = moved


def starts(points, seed):
    complete = points[~np.isnan(points).any(axis=1)]
    return np.random.default_rng(seed).permutation(complete)[:4]


@pytest.mark.parametrize("seed", range(4))
def test_from_given_centers_an_exact_job_is_lloyds_algorithm_over_the_cells_present(seed):
    rows = patients(900, seed)
    points, scale = encoded(rows)
    centers, labels, sse = lloyd(points, starts(points, seed))
    names = ("x0", "x1", "x2", "x3=0", "x3=1", "x3=2", "x3=3", "x4=0", "x4=1")
    init = tuple(map(tuple, (starts(points, seed) * scale).tolist()))
    result = run(thirds(rows), k=4, exact=True, selection=CATEGORIES, init=init, init_columns=names)
    found = result.found
    assert found.columns == list(names)
    assert labels_of(result).tolist() == labels.tolist()
    np.testing.assert_allclose(found.centers, centers * scale, atol=1e-9)
    assert found.sse == pytest.approx(sse, rel=1e-10)
    assert list(found.gap_shares.values()) == pytest.approx(np.isnan(rows).mean(axis=0))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("exact", [False, True])
def test_a_mixed_table_comes_close_to_the_pooled_optimum(algorithm, exact):
    rows = patients(1500)
    points, _ = encoded(rows)
    best = min(lloyd(points, starts(points, seed))[2] for seed in range(8))
    result = run(
        thirds(rows), k=4, algorithm=algorithm, exact=exact, selection=CATEGORIES, split="sse"
    )
    found, labels = result.found, labels_of(result)
    means = np.array([np.nanmean(points[labels == at], axis=0) for at in range(4)])
    assert (
        np.nansum(np.square(points - means[labels]))
        < (1.02 if algorithm == "kmeans" else 1.1) * best
    )
    shares = np.array(found.means)[:, [found.columns.index(f"x3={code}") for code in range(4)]]
    assert shares == pytest.approx(means[:, 3:7], abs=1e-9 if exact else 0.1)
    assert found.gap_shares["x1"] == pytest.approx(0.25, abs=0.05)


def test_rows_that_get_no_cluster_are_counted_by_cause():
    rows = np.abs(blobs(600, 2, 3))
    rows[:7], rows[7:18, 1], rows[18:27], rows[27:40, 0] = np.nan, np.nan, 0, 99
    kept = run(thirds(rows), k=3, exact=True)
    assert (kept.found.rows, kept.found.left_out) == (593, {"missing": 7})
    assert kept.found.gap_shares == {"x0": 0, "x1": 11 / 593}
    assert np.flatnonzero(labels_of(kept) < 0).tolist() == list(range(7))
    selection = build(Selection, where=["x0 < 50"])
    cosine = run(thirds(rows), k=3, exact=True, distance="cosine", selection=selection).found
    assert cosine.left_out == {"where": 20, "missing": 11, "no direction": 9}
    dropped = run(thirds(rows), k=3, exact=True, selection=Selection(missing="drop")).found
    assert (dropped.rows, dropped.left_out) == (582, {"missing": 18})


def test_a_count_under_min_cell_is_not_shown():
    rows = blobs(600, 2, 3)
    rows[:2], rows[2:5, 1] = np.nan, np.nan
    found = run(thirds(rows), k=3, exact=True).found
    assert (found.left_out, found.gap_shares["x1"]) == ({}, 0)
    assert "fewer than min_cell" in found.notes[0]


def test_a_table_with_fewer_filled_rows_than_min_cell_is_refused():
    rows = np.full((60, 1), np.nan)
    rows[:3, 0] = 1, 2, 3
    with pytest.raises(RefusedError, match="min_cell"):
        run(thirds(rows), k=1, exact=True)


def test_logged_centers_are_in_the_datas_units_and_label_new_rows():
    rows = np.array([[0.0], [3], [99], [399]])
    result = run([rows], k=2, min_cell=1, selection=Selection(log=("x0",)))
    assert np.ravel(result.found.centers) == pytest.approx([1, 199])
    model = Model(result.found, result.job)
    assert model.label(np.log1p([[18.0], [20.0]])).tolist() == [0, 1]
