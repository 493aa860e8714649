"""Noisy jobs, against scikit-learn and against the rows as they are labelled.

A rehearsal without an epsilon repeats its noise, so none of these can fail now and then.
"""

import numpy as np
import pytest
from sklearn import metrics

from hushmine.errors import RefusedError
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM
from hushmine.jobs.clusters.model import Model
from hushmine.jobs.clusters.remarks import on_trust
from hushmine.selection import Selection
from hushmine.settings import build
from tests.clusters.runs import ALGORITHMS, blobs, labels_of, median_sse, run, thirds

both_algorithms = pytest.mark.parametrize("algorithm", ALGORITHMS)


def true_sse(rows, result):
    offsets = rows - np.array(result.found.centers)[labels_of(result)]
    return np.square(offsets / (result.found.divisors or 1)).sum()


@both_algorithms
@pytest.mark.parametrize(
    ("rows", "columns", "k", "spread", "epsilon", "ratio"),
    [
        (400, 4, 3, 2, 8, 1.04),
        (3000, 12, 6, 5, 8, 1.03),
        (9000, 3, 12, 1, 4, 1.02),
        (10**5, 8, 10, 3, 2, 1.01),
    ],
)
def test_the_defaults_come_close_to_scikit_learn(
    algorithm, rows, columns, k, spread, epsilon, ratio
):
    data = blobs(rows, columns, k, spread=spread)
    results = [run(thirds(data), k=k, algorithm=algorithm, seed=seed) for seed in range(3)]
    assert all(0 < result.run.protection.epsilon <= epsilon for result in results)
    assert all(result.run.rounds <= 60 for result in results)
    median = np.median([true_sse(data, result) for result in results])
    assert median <= (ratio if algorithm == "kmeans" else 1.04) * median_sse(data, k, algorithm)


@both_algorithms
@pytest.mark.parametrize("scale", [False, True])
def test_margins_cover_the_rows_as_they_are_labelled(algorithm, scale):
    sizes, means, errors = [], [], []
    for seed in range(20):
        rows = blobs(1000, 3, 4, seed, spread=2) * [1, 3, 0.2]
        result = run(thirds(rows), k=4, algorithm=algorithm, scale=scale)
        found, labels = result.found, labels_of(result)
        assert found.sizes == sorted(found.sizes, reverse=True)
        assert Model(found, result.job).label(rows).tolist() == labels.tolist()
        sizes += list(np.abs(np.bincount(labels) - found.sizes) <= found.size_margins)
        true_means = [rows[labels == cluster].mean(axis=0) for cluster in range(4)]
        means += list((np.abs(np.array(true_means) - found.means) <= found.mean_margins).ravel())
        errors.append(abs(true_sse(rows, result) - found.sse) <= found.sse_margin)
        assert max(found.size_margins) < 20
        assert found.sse_margin < 0.25 * found.sse
    assert min(np.mean(sizes), np.mean(means), np.mean(errors)) >= 0.9


@pytest.mark.parametrize(
    ("size", "place"), [(1e-90, 0), (1e-12, 0), (1e15, 0), (1e90, 0), (1, 1.7e9)]
)
def test_no_bounds_are_needed_at_any_magnitude(size, place):
    rows = blobs(6000, 3, 4, spread=0.5)
    result = run(thirds(rows * size + place), k=4)
    assert true_sse(rows * size + place, result) / size**2 < 1.03 * median_sse(rows, 4, "kmeans")


@both_algorithms
@pytest.mark.parametrize("scale", [False, True])
def test_cosine_finds_directions(algorithm, scale):
    rows = blobs(4000, 6, 4) * np.random.default_rng(0).uniform(0.5, 5, (4000, 1))
    result = run(
        thirds(rows), k=4, algorithm=algorithm, distance="cosine", scale=scale, split="sse"
    )
    found = result.found
    distances = metrics.pairwise.cosine_distances(rows / (found.divisors or 1), found.centers)
    own = distances[np.arange(4000), labels_of(result)]
    assert own.mean() < 0.03
    assert np.linalg.norm(found.centers, axis=1) == pytest.approx(1)
    assert abs(found.sse - np.square(own).sum()) <= 1.5 * found.sse_margin < found.sse
    assert result.run.rounds <= 60


@both_algorithms
@pytest.mark.parametrize("spread", [0.002, 2])
def test_geo_works_within_a_town_and_across_the_date_line(algorithm, spread):
    rows = blobs(3000, 2, 3, seed=3, spread=0.4) * spread + [-17, 180]
    rows[:, 1] = (rows[:, 1] + 180) % 360 - 180
    found = run(thirds(rows), k=3, distance="geo", algorithm=algorithm, split="sse").found
    exact = run([rows], k=3, distance="geo", exact=True).found
    arcs = metrics.pairwise.haversine_distances(np.radians(rows), np.radians(found.centers))
    assert np.square(arcs.min(axis=1) * EARTH_RADIUS_KM).sum() < 1.03 * exact.sse
    assert found.sse == pytest.approx(exact.sse, rel=0.15)


def test_a_place_off_the_globe_is_left_out_and_only_its_holder_is_told():
    sites, notes = thirds(blobs(2000, 2, 3)), []
    sites[1][0] = 120, 40
    result = run(sites, notes=notes, k=3, distance="geo")
    assert labels_of(result)[len(sites[0])] == -1
    assert any("off the globe" in note for note in notes)
    assert result.found.notes == []


@both_algorithms
def test_a_range_of_k_suggests_the_true_one(algorithm):
    rows = blobs(5000, 6, 4, spread=0.7)
    result = run(thirds(rows), k_from=2, k=8, algorithm=algorithm, split="sse")
    found = result.found
    assert (found.suggested_k, len(found.centers)) == (4, 4)
    assert found.curve[2].sse == found.sse
    assert found.curve[0].sse == pytest.approx(median_sse(rows, 2, "kmeans"), rel=0.3)
    assert found.stability > 0.9


def test_given_centers_keep_their_order_and_an_idle_one_is_moved():
    truth = np.array([[0.0, 0], [10, 0], [0, 10]])
    rows = (
        truth[np.repeat([0, 1, 2], [500, 1000, 2000])]
        + blobs(3500, 2, 1)
        - blobs(1, 2, 1, spread=0)
    )
    for start in ((2.0, 2.0), (7.0, 1.0), (1.0, 7.0)), ((2.0, 2.0), (7.0, 1.0), (300.0, 300.0)):
        found = run(thirds(rows), k=3, init=start).found
        assert np.sort(found.sizes) == pytest.approx([500, 1000, 2000], abs=60)
        assert np.array(found.centers[1]) == pytest.approx(truth[1], abs=0.3)


def test_too_few_rows_are_refused_with_what_would_work():
    with pytest.raises(
        RefusedError, match=r"about \d+ rows.*fewer clusters.*--exact.*give rows away"
    ):
        run(thirds(blobs(200, 4, 3)), k=20)
    with pytest.raises(RefusedError, match="no column varies"):
        run(thirds(np.full((500, 2), 5.0)), k=2)


def test_a_condition_that_matches_nothing_at_one_member_stops_nothing():
    rows = blobs(2000, 2, 2)
    sites = [rows[:1000], rows[1000:], rows[:300] - 500]
    found = run(sites, k=2, selection=build(Selection, where=["x0 > -100"])).found
    assert (found.rows, found.left_out["where"]) == pytest.approx((2000, 300), abs=30)


def test_a_column_in_which_few_rows_differ_is_ignored_and_named():
    rows = np.column_stack([blobs(600, 2, 3), np.arange(600) < 4])
    found = run(thirds(rows), k=3, scale=True).found
    assert found.ignored == ["x2"]
    assert "Ignored 'x2'" in found.notes[0]


def test_heavy_tails_are_reported_and_logarithms_cure_them():
    rows = np.random.default_rng(0).lognormal(3, 1.5, (5000, 2))
    result = run(thirds(rows), k=3)
    assert result.found.is_clipped
    assert result.found.sse < true_sse(rows, result)
    assert "--log" in result.found.notes[0]
    logged = run(thirds(rows), k=3, selection=Selection(log=("x0", "x1")))
    offsets = np.log1p(rows) - np.log1p(logged.found.centers)[labels_of(logged)]
    assert not logged.found.is_clipped
    assert "SSE would then be higher" in on_trust(logged.found)[-1]
    assert np.square(offsets).sum() < 1.03 * median_sse(np.log1p(rows), 3, "kmeans")


@both_algorithms
def test_no_cluster_under_min_cell_is_shown(algorithm):
    rows = np.concatenate([blobs(3000, 2, 3), blobs(150, 2, 1) + 60])
    result = run(thirds(rows), k=4, min_cell=200, algorithm=algorithm, split="sse")
    assert min(result.found.sizes) >= 200
    assert np.bincount(labels_of(result)) == pytest.approx(result.found.sizes, abs=30)


@pytest.mark.parametrize("exact", [False, True])
def test_a_large_table_of_few_distinct_rows_is_not_judged_by_a_sample(exact):
    points = blobs(12, 3, 12)
    rows = np.repeat(points, [60_000] + [3000] * 11, axis=0)
    result = run(thirds(rows), k=12, exact=exact)
    assert true_sse(rows, result) < 1e-3 * np.square(rows - rows.mean(axis=0)).sum()


def test_round_trips_stay_few_at_a_large_k():
    result = run(thirds(np.random.default_rng(0).random((60_000, 2))), k=400)
    assert result.run.rounds <= 60
    assert len(result.found.centers) > 390


def test_ten_members_do_nearly_as_well_as_three():
    rows = blobs(3000, 5, 5, spread=2)
    assert true_sse(rows, run(np.split(rows, 10), k=5)) < 1.03 * median_sse(rows, 5, "kmeans")


@pytest.mark.parametrize("exact", [False, True])
def test_the_transcript_holds_each_question_with_its_counts_and_sums(exact):
    rows, transcript = blobs(3000, 2, 3), []
    result = run(thirds(rows), transcript, k=3, exact=exact)
    steps = [entry for entry in transcript if entry["step"] in ("cluster totals", "sizes and SSE")]
    for step in steps[-3:]:
        labels = metrics.pairwise_distances_argmin(rows, step["question"]["centers"])
        big = np.bincount(labels).argmax()
        assert step["counts"][big] == pytest.approx(np.sum(labels == big), abs=0 if exact else 60)
        mean = step["sums"][big] / step["counts"][big]
        assert mean == pytest.approx(rows[labels == big].mean(axis=0), abs=1e-9 if exact else 0.3)
    assert all(("cost" in entry) != exact for entry in transcript)
    assert sorted(np.rint(steps[-1]["counts"])) == sorted(result.found.sizes)


def test_a_trees_splits_stay_clear_of_tight_clusters():
    """Clipped rows that crossed a split once drew it after them, and doubled the SSE."""
    rows = blobs(60_000, 32, 30)
    errors = [
        true_sse(rows, run(thirds(rows), k=30, algorithm="bisecting", seed=seed))
        for seed in range(3)
    ]
    assert np.median(errors) < 1.15 * rows.size


def test_a_hundred_members_finish():
    rows = blobs(20_000, 3, 3)
    result = run(np.split(rows, 100), k=3)
    assert true_sse(rows, result) < 1.02 * rows.size
    assert result.run.rounds <= 60
