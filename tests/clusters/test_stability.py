"""Stability, the silhouette and the suggested k, against data whose structure is known."""

import numpy as np
import pytest
from sklearn import metrics

import hushmine as hm
from hushmine.jobs.clusters import remarks
from hushmine.jobs.clusters.stability import _adjusted_rand
from tests.clusters.runs import ALGORITHMS, labels_of, run, thirds

each_protection = pytest.mark.parametrize("exact", [True, False], ids=["exact", "noisy"])


def apart(k, columns, rows=3000, gap=8, seed=0):
    """Round clusters of spread 1, the nearest two `gap` apart."""
    random = np.random.default_rng(seed)
    centers = random.normal(size=(k, columns))
    centers *= gap / metrics.pairwise_distances(centers)[np.triu_indices(k, 1)].min()
    return centers[random.integers(k, size=rows)] + random.normal(size=(rows, columns))


@each_protection
@pytest.mark.parametrize(("k", "columns"), [(2, 2), (5, 2), (4, 6), (6, 30)])
def test_clear_blobs_are_stable(k, columns, exact):
    found = run(thirds(apart(k, columns)), k=k, exact=exact).found
    assert min(found.stability, *found.cluster_stability) >= 0.9
    assert found.clear_structure
    assert "strong" in remarks.on_trust(found)[0]


@each_protection
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("columns", [2, 3, 10])
def test_one_round_cloud_cut_in_five_is_called_weak(columns, algorithm, exact):
    for seed in range(3):
        cloud = np.random.default_rng(seed).normal(size=(3000, columns))
        found = run(thirds(cloud), k=5, algorithm=algorithm, exact=exact).found
        assert 0 <= found.stability <= 0.75
        assert not found.clear_structure
        assert "weak" in remarks.on_trust(found)[0]


@each_protection
@pytest.mark.parametrize("columns", [2, 3, 10])
def test_following_a_result_does_not_make_it_look_stable(columns, exact):
    def followed(rows):
        sites = hm.Sites(thirds(rows))
        first = hm.KMeans(5, exact=exact, random_state=0).fit(sites)
        return hm.KMeans(follow=first, exact=exact, random_state=0).fit(sites).stability_

    assert followed(np.random.default_rng(0).normal(size=(3000, columns))) <= 0.75
    assert followed(apart(5, columns)) >= 0.9


@each_protection
def test_each_cluster_has_its_own_stability(exact):
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(size=(3000, 4)), random.normal(30, 0.3, size=(500, 4))])
    found = run(thirds(rows), k=4, exact=exact).found
    assert found.centers[3][0] == pytest.approx(30, abs=1)
    assert found.cluster_stability[3] > 0.95 > 0.75 > max(found.cluster_stability[:3])


def test_many_clusters_are_judged_region_by_region():
    grid = 12 * np.indices((10, 10)).reshape(2, -1).T
    rows = grid.repeat(40, axis=0) + np.random.default_rng(0).normal(size=(4000, 2))
    found = run([rows], k=100, exact=True).found
    assert min(found.stability, np.median(found.cluster_stability)) > 0.9


def test_the_weighted_rand_index_is_scikit_learns_on_many_rows():
    random = np.random.default_rng(0)
    first = random.integers(4, size=50_000)
    second = np.where(random.random(len(first)) < 0.7, first, random.integers(5, size=len(first)))
    shared = metrics.cluster.contingency_matrix(first, second).astype(float)
    assert _adjusted_rand(shared) == pytest.approx(metrics.adjusted_rand_score(first, second), 1e-3)


@each_protection
@pytest.mark.parametrize(("k", "columns"), [(2, 3), (3, 2), (5, 4), (8, 10)])
def test_a_range_suggests_the_true_k_with_its_silhouette(k, columns, exact):
    rows = apart(k, columns, gap=7, seed=k)
    result = run(thirds(rows), k_from=2, k=10, exact=exact)
    found = result.found
    assert (found.suggested_k, found.clear_structure) == (k, True)
    expected = metrics.silhouette_score(rows, labels_of(result), sample_size=1000, random_state=0)
    assert found.curve[k - 2].silhouette == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("ks", [(4, 7), (2, 4)])
def test_the_true_k_is_found_at_either_end_of_the_range(ks):
    assert run([apart(4, 3)], k_from=ks[0], k=ks[1], exact=True).found.suggested_k == 4


@each_protection
@pytest.mark.parametrize("columns", [2, 8])
@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential"])
def test_noise_has_no_clear_structure(draw, columns, exact):
    rows = getattr(np.random.default_rng(0), draw)(size=(3000, columns))
    found = run(thirds(rows), k_from=2, k=8, exact=exact).found
    assert "no clear structure" in remarks.on_trust(found)[0]


@each_protection
@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("a3", 50), ("unbalance", 8)])
def test_the_true_k_of_the_benchmark_sets(real_data, name, k, exact):
    rows = np.loadtxt(real_data / "tables" / f"{name}.csv", delimiter=",", skiprows=1)
    sites = hm.Sites(thirds(np.random.default_rng(0).permutation(rows)))
    models = (hm.KMeans(range(2, k + 11), exact=exact, random_state=seed) for seed in range(5))
    suggested = [len(model.fit(sites).cluster_centers_) for model in models]
    # Under noise, a3's clusters of 150 rows are at the limit of what the survey shows.
    assert abs(np.median(suggested) - k) <= (name == "a3" and not exact)
