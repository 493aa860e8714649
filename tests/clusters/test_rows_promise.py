"""No total, or difference of totals, rests on fewer than min_cell of a member's rows."""

import hashlib
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits
from sklearn.neighbors import KDTree

from hushmine.jobs.clusters import blocks
from hushmine.jobs.clusters.blocks import View, cut_into_blocks
from hushmine.jobs.clusters.moments import Moments
from tests.clusters.runs import ALGORITHMS, blobs, run, table, thirds


def opened_totals(transcript):
    steps = [step for step in transcript if "counts" in step]
    return tuple(np.concatenate([step[field] for step in steps]) for field in ("counts", "sums"))


def rows_recovered(rows, min_cell):
    """Subtract every opened total from every one with a row more, over reruns."""
    transcript = []
    for seed, k in enumerate([8, 9, 10, 10, 11, 12]):
        settings = {"k": k, "seed": seed, "algorithm": ALGORITHMS[seed % 2], "trials": 2}
        run(thirds(rows), transcript, min_cell=min_cell, **settings)
    totals = np.unique(np.column_stack(opened_totals(transcript)).round(6), axis=0)
    totals = np.vstack([totals, np.zeros(totals.shape[1])])
    known, recovered = KDTree(rows), set()
    for count in np.unique(totals[:, 0]):
        smaller, larger = (totals[totals[:, 0] == count + extra, 1:] for extra in (0, 1))
        guesses = (larger[:, None] - smaller).reshape(-1, rows.shape[1])
        guesses = guesses[(guesses.min(axis=1) > -0.01) & (guesses.max(axis=1) < 16.01)]
        if len(guesses):
            gaps, which = known.query(guesses)
            recovered |= set(which[gaps < 1e-3])
    return len(recovered)


def test_subtracting_totals_recovers_rows_only_without_blocks():
    digits = load_digits().data
    assert rows_recovered(digits, min_cell=1) > 20
    assert rows_recovered(digits, min_cell=5) == 0


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("min_cell", [3, 5])
def test_all_that_reruns_open_cannot_tell_apart_the_rows_of_a_block(scale, min_cell):
    # Each row has a column of its own, so a total shows exactly which rows are in it.
    size, rng = 150, np.random.default_rng(0)
    rows = np.hstack([blobs(size, 2, 5), np.eye(size) / 64])
    names = [f"x{place}" for place in range(rows.shape[1])]
    memberships = []
    for seed in range(10):
        order = rng.permutation(len(names))
        sites = [
            table(rng.permutation(own)[:, order], [names[at] for at in order], [0, 1, seed + 2])
            for own in thirds(rows)
        ]
        transcript = []
        ks = {"k": 2 + seed, "k_from": 2 if seed % 3 == 0 else None}
        run(
            sites,
            transcript,
            seed=seed,
            algorithm=ALGORITHMS[seed % 2],
            min_cell=min_cell,
            scale=scale,
            **ks,
        )
        tags = opened_totals(transcript)[1][:, np.argsort(order)][:, 2:] * 64
        assert np.abs(tags - tags.round()).max() < 1e-6
        memberships.append(tags.round().astype(int))
    member = np.repeat(range(3), [len(own) for own in thirds(rows)])
    alike = Counter(map(tuple, np.vstack([member, *memberships]).T))
    assert len(alike) > 10
    assert min(alike.values()) >= min_cell


@given(
    arrays(
        float,
        st.tuples(st.integers(8, 400), st.integers(1, 20)),
        elements=st.floats(-1e6, 1e6, width=32),
    ),
    st.integers(2, 8),
    st.sampled_from(["euclidean", "cosine"]),
    st.booleans(),
)
def test_blocks_have_the_right_sizes_whatever_the_order_of_rows(rows, min_cell, distance, scaled):
    rows[:, 0] += 2e6
    view = View(table(rows).columns, distance, min_cell, scaled)
    cut, again = (
        cut_into_blocks(view, "site", None, given)
        for given in (rows, np.random.default_rng(0).permutation(rows))
    )
    assert min_cell <= cut.counts.min() <= cut.counts.max() < 2 * min_cell
    assert cut.counts.sum() == len(rows)
    assert np.array_equal(cut.counts, again.counts)
    assert np.array_equal(cut.means, again.means)


@pytest.mark.parametrize("distance", ["euclidean", "cosine"])
@pytest.mark.parametrize("repeated", [False, True])
def test_data_in_many_parts_opens_the_same_however_it_is_stored(monkeypatch, distance, repeated):
    monkeypatch.setattr(blocks, "_VALUES_PER_PART", 40)
    rows = blobs(900, 3, 4)
    if repeated:  # Leaves some buckets empty and some with a row or two.
        rows[:850] = rows[:3].repeat(300, axis=0)[:850]
    whole, pieces = [], []
    found = run(thirds(rows), whole, k=4, distance=distance).found
    stored = [table(own[::-1], chunks=[0, 1, 1, 3, 100]) for own in thirds(rows)]
    assert run(stored, pieces, k=4, distance=distance).found == found
    np.testing.assert_equal(pieces, whole)
    counts = opened_totals(whole)[0]
    assert counts[counts > 0].min() >= 5


def test_another_members_data_does_not_move_a_members_blocks(monkeypatch):
    seen = []
    monkeypatch.setattr(
        "hushmine.jobs.clusters.preparation.cut_into_blocks",
        lambda *given: seen.append(cut := cut_into_blocks(*given)) or cut,
    )
    own = blobs(200, 3, 4)
    for stretch in (1, [1000, 1, 0.01]):
        run(
            [own, blobs(90, 3, 2, 1) * stretch, blobs(80, 3, 2, 2)],
            k=3,
            scale=True,
            distance="cosine",
        )
    first, second = (cut.counts for cut in seen if cut.moments.rows == 200)
    assert np.array_equal(first, second)


def test_a_members_share_of_a_wide_sum_has_no_telltale_zeros():
    rows = blobs(50, 2, 2)
    cut = cut_into_blocks(View(("a", "b"), "euclidean", 5, False), "site", None, rows)
    moments = Moments.of_parts([cut.moments])
    assert moments.mean == pytest.approx(rows.mean(axis=0), rel=1e-14)
    assert all(value % 2**40 for value in [*moments.sums, *moments.squares])


def test_a_starting_center_cannot_probe_for_a_single_row():
    sites = thirds(blobs(300, 2, 1))
    sites[1][0] = guess = sites[1].mean(axis=0) + 12
    found = run(
        sites, k=2, init=(tuple(sites[0].mean(axis=0).tolist()), tuple(guess.tolist()))
    ).found
    assert found.sizes == [300]
    assert "drew no block" in found.notes[0]


def test_a_column_that_one_member_fills_does_not_show_its_row_count():
    sites = [blobs(rows, 8, 2, seed=rows) for rows in (101, 60, 70)]
    sites[1][:], sites[2][:] = 0, 0
    view = View(table(sites[0]).columns, "euclidean", 5, False)
    pooled = Moments.of_parts(cut_into_blocks(view, "site", None, own).moments for own in sites)
    assert math.gcd(*pooled.sums) % 101


@pytest.mark.parametrize(
    ("distance", "scaled", "digest"),
    [
        ("euclidean", False, "e3705eebeb57dfc5"),
        ("euclidean", True, "7e517dcfc0858cb3"),
        ("cosine", True, "93d83b7e567168e7"),
    ],
)
def test_blocks_are_those_of_every_release(distance, scaled, digest):
    # Totals over one release's blocks, less totals over another's, could be single rows.
    rows = (np.arange(20_000 * 18).reshape(-1, 18) ** 2 % 10_007 * np.arange(1, 19)).astype(float)
    cut = cut_into_blocks(View(table(rows).columns, distance, 5, scaled), "site", None, rows)
    assert hashlib.sha256(cut.counts.tobytes() + cut.means.tobytes()).hexdigest()[:16] == digest
    assert blocks._VALUES_PER_PART == 2**23
