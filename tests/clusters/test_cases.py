"""Small tables with known answers, each a kind of fault that other tools have had."""

import numpy as np
import pytest

from hushmine import compute
from hushmine.errors import InputError
from hushmine.jobs.clusters.model import Model
from hushmine.secure.protocols import PROTOCOLS
from tests.clusters.runs import ALGORITHMS, blobs, labels_of, run, table, thirds

both_algorithms = pytest.mark.parametrize("algorithm", ALGORITHMS)


@pytest.fixture(params=["alone", "rehearsal"])
def cluster(request):
    def clustered(rows, **settings):
        return run([rows] if request.param == "alone" else thirds(rows), min_cell=1, **settings)

    return clustered


@both_algorithms
@pytest.mark.parametrize("rows", [[1, 1, 1, 7, 7], [0.1] * 31 + [0.7] * 23])
def test_too_few_distinct_rows_give_fewer_clusters_and_say_why(cluster, algorithm, rows):
    found = cluster(rows, k=3, algorithm=algorithm).found
    assert np.ravel(found.centers) == pytest.approx([rows[0], rows[-1]])
    assert "too few distinct rows" in found.notes[0]


@both_algorithms
def test_equal_rows_are_one_cluster(cluster, algorithm):
    found = cluster([5, 5, 5, 5], k=2, algorithm=algorithm).found
    assert (found.centers, found.sse) == ([[5]], 0)


@both_algorithms
def test_a_cluster_that_cannot_be_split_is_passed_over(cluster, algorithm):
    found = cluster([0, 0, 0, 0, 0, 50, 60], k=3, algorithm=algorithm).found
    assert found.centers == [[0], [50], [60]]


@both_algorithms
@pytest.mark.parametrize("offset", [1.7e9, 1e15])
def test_a_far_origin_loses_no_digits(cluster, algorithm, offset):
    rows = offset + np.array([[0.0], [1], [10], [11]])
    result = cluster(rows, k=2, algorithm=algorithm)
    assert result.found.sse == 1
    assert labels_of(result).tolist() == [0, 0, 1, 1]
    assert Model(result.found, result.job).label(rows).tolist() == [0, 0, 1, 1]


@both_algorithms
@pytest.mark.parametrize("size", [1e-90, 1e-12, 1e15, 1e90])
def test_tiny_and_huge_columns_are_as_right_as_plain_ones(algorithm, size):
    rows = blobs(600, 3, 4, spread=0.1)
    plain, sized = (
        run(thirds(rows * factor), k=4, algorithm=algorithm, exact=True).found
        for factor in (1, size)
    )
    assert sized.sizes == plain.sizes
    assert sized.sse / size**2 == pytest.approx(plain.sse, rel=1e-9)


@both_algorithms
def test_small_structure_shows_beside_a_far_cluster(cluster, algorithm):
    found = cluster([0, 1, 10, 11, 1e9, 1e9], k=3, algorithm=algorithm).found
    assert np.ravel(found.centers) == pytest.approx([0.5, 10.5, 1e9], abs=1e-6)


def test_cosine_centers_are_unit_vectors_of_unit_rows():
    result = run([[[100, 0], [0, 1], [0, 0]]], k=1, distance="cosine", min_cell=1)
    assert result.found.centers[0] == pytest.approx([0.5**0.5] * 2)
    assert result.found.sse == pytest.approx(2 * (1 - 0.5**0.5) ** 2)
    assert (result.found.rows, labels_of(result).tolist()) == (2, [0, 0, -1])


@both_algorithms
def test_rows_in_one_direction_are_one_cosine_cluster(cluster, algorithm):
    rows = np.outer(np.arange(1, 30), [0.1, 0.3, 0.7])
    assert cluster(rows, k=3, distance="cosine", algorithm=algorithm).found.sizes == [29]


def test_opposite_rows_still_give_a_unit_center():
    found = run([[[1, 0], [-1, 0]]], k=1, distance="cosine", min_cell=1).found
    assert np.linalg.norm(found.centers) == pytest.approx(1)


def test_sse_is_exact_and_the_input_is_unchanged(cluster):
    rows = np.array([[0.0, 0], [2, 0], [100, 0], [102, 0]])
    assert cluster(rows, k=2).found.sse == 4
    assert rows.tolist() == [[0, 0], [2, 0], [100, 0], [102, 0]]


@both_algorithms
@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("exact", [False, True])
def test_neither_threads_nor_order_nor_protocol_change_the_result(
    monkeypatch, algorithm, distance, exact
):
    sites = thirds(blobs(45_000, 5, 6, spread=3))
    settings = {"k": 6, "algorithm": algorithm, "distance": distance, "seed": 3, "exact": exact}
    expected = run(sites, **settings).found
    sites = [table(rows[::-1], chunks=[0, 7, 5000]) for rows in sites]
    monkeypatch.setattr(compute, "_WORK_PER_TASK", 1000)
    for threads, protocol in zip([1, 3, 7], PROTOCOLS, strict=True):
        monkeypatch.setattr(compute, "THREADS", threads)
        assert run(sites, protocol=protocol, **settings).found == expected


def test_columns_match_by_name():
    north, south, west = thirds(blobs(300, 2, 3))
    sites = [table(rows, ["age", "bmi"]) for rows in (north, south, west)]
    swapped = table(west[:, ::-1], [" BMI", "Age"])
    assert run([*sites[:2], swapped], k=3).found == run(sites, k=3).found


def test_a_center_that_draws_no_row_is_moved_to_where_it_helps(cluster):
    found = cluster([0.5, 4.5, 4.5, 9.5], k=3, init=((-5.0,), (3.0,), (30.0,))).found
    assert (sorted(found.centers), found.sse) == ([[0.5], [4.5], [9.5]], 0)


@both_algorithms
@pytest.mark.parametrize("exact", [False, True])
def test_a_member_needs_no_least_number_of_rows(algorithm, exact):
    rows = blobs(603, 2, 2)
    result = run([rows[:600], rows[600:], rows[:0]], k=2, algorithm=algorithm, exact=exact)
    assert result.found.rows == pytest.approx(603, abs=0 if exact else 30)
    assert len(labels_of(result)) == 603


@both_algorithms
def test_an_exact_job_shows_no_cluster_under_min_cell(algorithm):
    rows = np.concatenate([blobs(300, 2, 3), [[500, 500], [501, 500]]])
    result = run(thirds(rows), k=3, algorithm=algorithm, exact=True)
    assert min(result.found.sizes) >= 5
    assert result.found.sizes == np.bincount(labels_of(result)).tolist()


@pytest.mark.parametrize("value", [1e200, 1e-200])
def test_magnitudes_past_the_limits_are_refused(value):
    with pytest.raises(InputError, match="'x0' reaches"):
        run([[value, 2 * value, 3 * value]], k=2, min_cell=1)


@pytest.mark.parametrize("exact", [False, True])
def test_a_member_in_other_units_is_told_so_and_nobody_else(exact):
    rng = np.random.default_rng(0)
    notes, weights = [], [rng.normal(70, 12, 200) for _ in range(3)]
    result = run([weights[0], weights[1] * 2.2, weights[2]], notes=notes, k=2, exact=exact)
    assert len(notes) == 1
    assert "has mean 15" in notes[0]
    assert "other units" in notes[0]
    assert result.found.notes == []


@pytest.mark.parametrize("exact", [False, True])
def test_a_dominant_column_suggests_scaling(exact):
    rows = blobs(900, 2, 3) * [1, 1000]
    assert "'x1' holds" in run(thirds(rows), k=3, exact=exact).found.notes[0]
    assert run(thirds(rows), k=3, scale=True, exact=exact).found.notes == []
