"""Attacks that read rows out of release 0.1's default jobs, through the documented options.

Each finds rows in an exact job, which shows that it works, and none at the defaults.
"""

import numpy as np
import pytest
from scipy.optimize import nnls
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KDTree

import hushmine as hm
from tests.clusters.runs import blobs, run, thirds

# Measurements lie on a grid, as real ones do. A guess that rounds to a row has found it.
STEP = 0.1
ROWS = np.round(10 * blobs(360, 4, 3, spread=2), 1)


def found_among(guesses):
    gaps, which = KDTree(ROWS, metric="chebyshev").query(np.reshape(guesses, (-1, 4)))
    return set(which[gaps < STEP / 2].tolist())


def totals_of(model):
    """The sum of each cluster's rows, from the result alone."""
    return model.cluster_sizes_[:, None] * np.array(model.result_.found.means)


def opened_totals(transcript):
    steps = [step for step in transcript if "counts" in step and "sums" in step]
    return np.vstack([np.column_stack([step["counts"], step["sums"]]) for step in steps])


def one_row_apart(totals):
    """The differences between every two totals whose counts differ by one."""
    totals = np.vstack([np.unique(totals, axis=0), np.zeros(totals.shape[1])])
    larger, smaller = np.nonzero(np.rint(totals[:, None, 0] - totals[:, 0]) == 1)
    return totals[larger, 1:] - totals[smaller, 1:]


def by_sweeping_the_starting_centers(exact):
    """One Lloyd step from two centers, with the border between them moved a little each time."""
    middle, across, totals = np.median(ROWS, axis=0), np.array([50.0, 0, 0, 0]), []
    for shift in np.arange(20) * 0.004:
        init, transcript = middle + np.outer([shift - 1, shift + 1], across), []
        init = tuple(map(tuple, init.tolist()))
        run(thirds(ROWS), transcript, k=2, init=init, max_iterations=1, exact=exact)
        totals.append(opened_totals(transcript))
    return one_row_apart(np.vstack(totals))


def by_trying_twenty_seeds(exact):
    transcript = []
    for seed in range(20):
        run(thirds(ROWS), transcript, k=4, seed=seed, exact=exact)
    return one_row_apart(opened_totals(transcript))


def by_asking_for_many_clusters(exact):
    transcript = []
    try:
        run(thirds(ROWS), transcript, k=len(ROWS) // 5, exact=exact)
    except hm.RefusedError:
        assert not any("sums" in step for step in transcript)
        return np.full(4, 1e9)
    return one_row_apart(opened_totals(transcript))


def by_waiting_for_one_more_row(exact):
    results = [run(thirds(ROWS[:count]), k=2, exact=exact).found for count in range(350, 360)]
    return np.diff([np.multiply(found.mean, found.rows) for found in results], axis=0)


@pytest.mark.parametrize(
    "attack",
    [
        by_sweeping_the_starting_centers,
        by_trying_twenty_seeds,
        by_asking_for_many_clusters,
        by_waiting_for_one_more_row,
    ],
)
def test_subtracting_totals_finds_rows_only_in_exact_jobs(attack):
    assert len(found_among(attack(exact=True))) >= 3
    assert found_among(attack(exact=False)) == set()


def test_results_alone_give_up_rows_only_in_exact_jobs():
    """Through the estimator, with no transcript: two cohorts that differ by one row."""
    cuts = np.unique(ROWS[:, 0])[-9:]

    def guesses(exact):
        models = [hm.KMeans(2, where=f"x0 <= {cut}", exact=exact, random_state=0) for cut in cuts]
        totals = [totals_of(model.fit(hm.Sites(thirds(ROWS)))).sum(axis=0) for model in models]
        return np.diff(totals, axis=0)

    assert len(found_among(guesses(exact=True))) >= 3
    assert found_among(guesses(exact=False)) == set()


def test_a_center_on_a_guessed_row_confirms_it_only_in_an_exact_job():
    """The guess is fenced in by other centers, so that its own can draw no other row."""
    fence = STEP * np.vstack([np.zeros(4), np.eye(4), -np.eye(4)])
    rows = np.round(10 * blobs(1500, 4, 3, spread=2), 1)
    guesses, is_real = np.vstack([rows[:20], rows[20:40] + 3 * STEP]), np.arange(40) < 20

    def count_at(guess, exact):
        init, transcript = tuple(map(tuple, (guess + fence).tolist())), []
        run(thirds(rows), transcript, k=9, init=init, max_iterations=1, exact=exact)
        return opened_totals(transcript)[0, 0]

    assert [count_at(guess, exact=True) for guess in guesses] == is_real.tolist()
    # At epsilon 8 no test reaches an AUC over 0.86, even with the whole job's budget.
    assert roc_auc_score(is_real, [count_at(guess, exact=False) for guess in guesses]) < 0.86


def test_totals_show_who_carries_a_rare_flag_only_in_exact_jobs():
    """The attacker knows everyone's measurements, and solves the totals for the flags."""
    random = np.random.default_rng(0)
    known = random.normal(size=(150, 4))
    flags = random.permutation(len(known)) < 8
    rows = np.column_stack([known, flags])

    def auc(exact):
        memberships, flagged = [], []
        for _ in range(36):
            centers, transcript = known[random.choice(len(known), 3, replace=False)] + 0.013, []
            init = tuple((*center, 0.0) for center in centers.tolist())
            run(thirds(rows), transcript, k=3, init=init, max_iterations=1, exact=exact)
            memberships += list(np.eye(3)[KDTree(centers).query(known)[1][:, 0]].T)
            flagged += list(opened_totals(transcript)[:3, -1])
        return roc_auc_score(flags, nnls(np.array(memberships), flagged)[0])

    assert auc(exact=True) > 0.9
    assert auc(exact=False) < 0.75
