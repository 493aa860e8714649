"""Values far apart in size give the right clusters, a note, or one clear error."""

import numpy as np
import pytest

from hushmine.errors import InputError
from hushmine.jobs.clusters.model import Model
from tests.clusters.runs import ALGORITHMS, blobs, labels_of, run, thirds


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("gap", [1e9, 1e10, 1e12])
def test_a_narrow_column_splits_clusters_beside_a_wide_one(algorithm, gap):
    rng = np.random.default_rng(0)
    narrow = rng.integers(3, size=1200) * 10 + rng.normal(0, 0.1, 1200)
    rows = np.column_stack([rng.integers(2, size=1200) * gap, narrow])
    found = run(thirds(rows), k=6, algorithm=algorithm, exact=True).found
    assert found.sse == pytest.approx(1200 * 0.1**2, rel=0.2)


@pytest.mark.parametrize("k", [2, 7])
@pytest.mark.parametrize(("code", "is_noted"), [(1e9, False), (1e18, True), (1e30, True)])
def test_structure_lost_beside_an_enormous_code_is_noted(k, code, is_noted):
    rows = blobs(900, 3, 6)
    rows[::30, 1] = code
    notes = run(thirds(rows), k=k, exact=True).found.notes
    assert any("'x1' has a spread" in note and "--na" in note for note in notes) == is_noted


def test_a_cluster_is_split_though_rows_left_it_after_its_last_count():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        rows = np.repeat(rng.lognormal(0, 4, (9, 3)), rng.geometric(0.05, 9), axis=0)
        found = run([rows], k=9, min_cell=1, algorithm="bisecting", max_iterations=1).found
        assert len(found.centers) == 9


def test_a_tiny_row_keeps_its_direction_when_scaled():
    rows = [[1e90, 0], [2e90, 0], [1e-300, 0], [0, 1e80]]
    result = run([rows], k=2, min_cell=1, distance="cosine", scale=True)
    assert labels_of(result).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("method", [Model.label, Model.distances])
@pytest.mark.parametrize(
    ("distance", "row", "cause"),
    [("euclidean", [1e200, 0], "too far"), ("geo", [120.0, 40], "latitude")],
)
def test_a_new_row_that_cannot_be_measured_gets_no_label(method, distance, row, cause):
    result = run([blobs(60, 2, 3)], k=3, distance=distance, exact=True)
    model = Model(result.found, result.job)
    with pytest.raises(InputError, match=cause):
        method(model, np.array([row]))


@pytest.mark.parametrize(
    ("distance", "center", "cause"),
    [("euclidean", (1e100, 0.0), "too far"), ("geo", (120.0, 40.0), "latitude")],
)
def test_a_starting_center_that_cannot_be_measured_is_refused(distance, center, cause):
    with pytest.raises(InputError, match=cause):
        run([blobs(60, 2, 3) * 1e-60], k=1, distance=distance, init=(center,), exact=True)
