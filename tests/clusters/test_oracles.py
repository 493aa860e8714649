"""Clustering against scikit-learn and brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import cluster, metrics, preprocessing

from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM, Space
from hushmine.jobs.clusters.model import Model
from hushmine.jobs.clusters.partition import Partition
from tests.clusters.runs import ALGORITHMS, blobs, labels_of, median_sse, run, thirds

both_algorithms = pytest.mark.parametrize("algorithm", ALGORITHMS)


@given(
    st.integers(1, 70),
    st.integers(1, 40),
    st.integers(1, 70),
    st.sampled_from([0, 1e3, 1e9]),
    st.sampled_from([1e-30, 1e-6, 1, 1e40]),
    st.sampled_from([0, 0.02, 0.5]),
)
def test_nearest_centers_are_those_of_float64(rows, columns, k, far, size, gaps):
    rng = np.random.default_rng(rows)
    centers = rng.normal(size=(k, columns)) + far * rng.integers(2, size=(k, 1))
    # Halfway between two centers, give or take far less than float32 can see.
    points = centers[rng.integers(k, size=(2, rows))].mean(axis=0)
    points += rng.normal(size=points.shape) * 1e-9 * max(far, 1)
    factors = rng.uniform(0.5, 2, columns)
    points[rng.random(points.shape) < gaps] = np.nan
    squares = np.nansum(np.square((points[:, None] * size - centers * size) * factors), axis=2)
    space = Space("euclidean", np.zeros(columns, int), None, factors, np.zeros(columns, bool))
    labels = Partition(space, centers * size).label(points * size)
    assert np.all(squares[np.arange(rows), labels] <= squares.min(axis=1) * (1 + 1e-14))
    assert (labels < 0).tolist() == np.isnan(points).all(axis=1).tolist()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [False, True])
def test_from_given_centers_a_job_is_lloyds_algorithm(seed, scale):
    rows = blobs(1500, 2 + 5 * seed, 7, seed, spread=6) * np.arange(1, 3 + 5 * seed)
    divisors = rows.std(axis=0) if scale else 1
    start = rows[:7]
    oracle = cluster.KMeans(7, init=start / divisors, n_init=1, tol=0, max_iter=1000)
    oracle.fit(rows / divisors)
    init = tuple(map(tuple, start.tolist()))
    result = run(thirds(rows), k=7, init=init, min_cell=1, scale=scale)
    np.testing.assert_allclose(result.found.centers, oracle.cluster_centers_ * divisors, atol=1e-9)
    assert result.found.sse == pytest.approx(oracle.inertia_, rel=1e-9)
    assert labels_of(result).tolist() == oracle.labels_.tolist()


@both_algorithms
@pytest.mark.parametrize(("columns", "k", "spread"), [(2, 12, 0.7), (10, 20, 3), (40, 8, 8)])
def test_exact_sse_is_as_low_as_scikit_learns(algorithm, columns, k, spread):
    rows = blobs(6000, columns, k, spread=spread)
    found = run(thirds(rows), k=k, algorithm=algorithm, exact=True).found
    assert found.sse <= 1.01 * median_sse(rows, k, algorithm)


@both_algorithms
@pytest.mark.parametrize(
    ("name", "k"), [("s1", 15), ("a3", 50), ("unbalance", 8), ("birch1", 100), ("letter", 26)]
)
def test_exact_sse_on_real_tables(real_data, algorithm, name, k):
    rows = np.loadtxt(real_data / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
    found = run(thirds(rows), k=k, algorithm=algorithm, exact=True).found
    assert found.sse <= 1.01 * median_sse(rows, k, algorithm)


def test_a_small_far_cluster_is_not_missed():
    rows = np.concatenate([blobs(50_000, 4, 3), blobs(12, 4, 1) + 3000])
    assert 12 in run(thirds(rows), k=4, exact=True).found.sizes


@given(
    arrays(float, st.tuples(st.integers(15, 80), st.integers(1, 4)), elements=st.integers(-4, 4)),
    st.integers(1, 7),
    st.sampled_from(ALGORITHMS),
    st.sampled_from([1, 3]),
    st.booleans(),
)
def test_sizes_and_sse_are_those_of_the_labels(rows, k, algorithm, min_cell, scale):
    settings = {"algorithm": algorithm, "min_cell": min_cell, "scale": scale}
    result = run(thirds(rows), k=k, exact=True, **settings)
    found, labels = result.found, labels_of(result)
    divisors = preprocessing.StandardScaler().fit(rows).scale_ if scale else 1
    squares = np.square((rows[:, None] - found.centers) / divisors).sum(axis=2)
    own = squares[np.arange(len(rows)), labels]
    assert found.sizes == np.bincount(labels, minlength=len(found.centers)).tolist()
    assert found.sizes == sorted(found.sizes, reverse=True)
    assert min(found.sizes) >= min_cell
    assert found.sse == pytest.approx(own.sum(), abs=1e-9)
    assert Model(found, result.job).label(rows).tolist() == labels.tolist()
    for cluster_number, mean in enumerate(found.means):
        assert mean == pytest.approx(rows[labels == cluster_number].mean(axis=0))
    assert found.mean == pytest.approx(rows.mean(axis=0))
    assert found.spread == pytest.approx(rows.std(axis=0), abs=1e-7)
    if algorithm == "kmeans":
        assert own == pytest.approx(squares.min(axis=1))
    if min_cell == 1:
        assert len(found.centers) == min(k, len(np.unique(rows, axis=0)))


@both_algorithms
@pytest.mark.parametrize("scale", [False, True])
def test_cosine_sse_is_the_sum_of_squared_cosine_distances(algorithm, scale):
    rows = blobs(900, 6, 4) * np.random.default_rng(0).uniform(0.1, 50, (900, 1))
    result = run(thirds(rows), k=4, algorithm=algorithm, distance="cosine", scale=scale, exact=True)
    scaled = rows / rows.std(axis=0) if scale else rows
    distances = metrics.pairwise.cosine_distances(scaled, result.found.centers)
    assert np.linalg.norm(result.found.centers, axis=1) == pytest.approx(1)
    own = distances[np.arange(900), labels_of(result)]
    assert result.found.sse == pytest.approx(np.square(own).sum())
    assert own.mean() < 0.03


@pytest.mark.parametrize(
    ("rule", "centers"), [("largest", [0.5, 2.5, 150]), ("sse", [1.5, 100, 200])]
)
def test_the_split_rule_chooses_the_next_cluster(rule, centers):
    rows = [0, 1, 2, 3] * 5 + [100, 200]
    found = run([rows], k=3, algorithm="bisecting", split=rule, min_cell=1).found
    assert np.ravel(found.centers).tolist() == centers


@both_algorithms
@pytest.mark.parametrize("scale", [False, True])
def test_a_range_of_k_scores_each_and_suggests_the_true_one(algorithm, scale):
    rows = blobs(1200, 6, 4, spread=0.5)
    result = run(
        thirds(rows), k_from=1, k=7, algorithm=algorithm, min_cell=1, scale=scale, split="sse"
    )
    found, best = result.found, result.found.curve[3]
    scaled = rows / rows.std(axis=0) if scale else rows
    assert [score.k for score in found.curve] == list(range(1, 8))
    assert (found.suggested_k, len(found.centers)) == (4, 4)
    assert best.sse == pytest.approx(found.sse)
    assert best.calinski_harabasz == pytest.approx(
        metrics.calinski_harabasz_score(scaled, labels_of(result))
    )
    assert found.curve[0].calinski_harabasz is None


@both_algorithms
def test_geo_is_right_across_the_date_line_and_at_the_pole(algorithm):
    rng = np.random.default_rng(0)
    date_line = rng.normal([-17, 180], 0.3, (300, 2))
    date_line[:, 1] = (date_line[:, 1] + 180) % 360 - 180
    pole = np.column_stack([rng.uniform(89.5, 90, 200), rng.uniform(-180, 180, 200)])
    rows = rng.permutation(np.concatenate([date_line, pole]))
    result = run(thirds(rows), k_from=1, k=2, distance="geo", algorithm=algorithm, exact=True)
    found = result.found
    assert found.sizes == [300, 200]
    assert np.abs(found.centers[0]) == pytest.approx([17, 180], abs=0.1)
    assert found.centers[1][0] > 89.9
    arcs = metrics.pairwise.haversine_distances(np.radians(rows), np.radians(found.centers))
    assert found.sse == pytest.approx(np.square(arcs.min(axis=1) * EARTH_RADIUS_KM).sum())
    assert found.curve[1].sse == pytest.approx(found.sse, rel=1e-3)


def test_the_tree_adds_up_and_its_leaves_are_the_clusters():
    found = run(thirds(blobs(2000, 3, 9)), k=9, algorithm="bisecting").found
    assert (len(found.tree), found.tree[0].size) == (17, 2000)
    for node in found.tree:
        if node.children:
            assert node.size == sum(found.tree[child].size for child in node.children)
        else:
            assert (node.center, node.size) == (
                found.centers[node.cluster],
                found.sizes[node.cluster],
            )


def test_profiles_are_standard_scores_of_the_centers():
    rows = blobs(500, 3, 3)
    found = run(thirds(rows), k=3, exact=True).found
    scores = preprocessing.StandardScaler().fit(rows).transform(found.centers)
    np.testing.assert_allclose(found.profiles, scores)


@pytest.mark.parametrize("seed", range(3))
def test_exact_bisecting_splits_the_largest_by_the_best_two_means(seed):
    rows = blobs(800, 3, 7, seed)
    groups = [rows]
    while len(groups) < 5:
        largest = groups.pop(int(np.argmax([len(group) for group in groups])))
        sides = cluster.KMeans(2, n_init=40, tol=0, random_state=0).fit_predict(largest)
        groups += [largest[sides == 0], largest[sides == 1]]
    found = run(thirds(rows), k=5, algorithm="bisecting", exact=True, trials=60).found
    assert found.sizes == sorted(map(len, groups), reverse=True)
    assert found.sse == pytest.approx(sum(len(one) * one.var(axis=0).sum() for one in groups))
