"""Each column's place and spread: exactly, and under noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hushmine.data import MemoryShard
from hushmine.jobs.columns import exact, magnitudes, noisy, ranges
from hushmine.jobs.columns.rows import Rows
from hushmine.privacy.accounting import Accountant
from hushmine.privacy.mechanism import Mechanism
from hushmine.secure.joint import LoneJoint
from hushmine.secure.streams import Stream

ANY_VALUE = st.floats(allow_infinity=False) | st.sampled_from([np.nan, 0, 1, 2, -1, 0.5])
ANY_ROW = arrays(float, 4, elements=ANY_VALUE)


def rows_of(values):
    return Rows(MemoryShard([np.array(values, float)]))


def summarized(table, seed, levels=None):
    joint = LoneJoint()
    joint.begin_job(noisy.OPENINGS, Mechanism(Accountant(8), 3, Stream(bytes([seed]) * 32).read))
    width = table.shape[1]
    levels = np.array(levels or [0] * width)
    unknown = np.full((width, 2), np.nan)
    return noisy.summarize(joint, rows_of(table), levels, unknown, len(table), (0.1, 0.2))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("place", "spread"), [(0, 1), (50, 9), (-3e-12, 1e-12), (1.7e9, 3e3), (1e15, 1e14), (0, 1e90)]
)
def test_noise_finds_a_column_of_any_place_and_size(place, spread, seed):
    table = np.random.default_rng(seed).normal(place, spread, (4000, 3))
    found = summarized(table, seed)
    assert np.abs(found.mean - table.mean(axis=0)).max() < 0.05 * spread
    assert found.spread == pytest.approx(table.std(axis=0), rel=0.12)


def test_constants_gaps_and_levels_show_through_noise():
    random = np.random.default_rng(0)
    gappy = np.where(random.random(3000) < 0.4, np.nan, random.normal(5, 1, 3000))
    level = random.choice(3, 3000, p=[0.6, 0.3, 0.1])
    table = np.column_stack([np.zeros(3000), gappy, level, np.full(3000, np.nan)])
    found = summarized(table, 0, [0, 0, 3, 0])
    assert found.spread[[0, 5]].tolist() == [0, 0]
    assert found.mean[:5] == pytest.approx([0, 5, 0.6, 0.3, 0.1], abs=0.05)
    assert found.present == pytest.approx([1, 0.6, 1, 1, 1, 0], abs=0.03)


@pytest.mark.parametrize(("place", "spread"), [(0, 1), (1e15, 5), (1e-80, 1e-90), (0.1, 0)])
def test_exact_moments_keep_their_digits(place, spread):
    table = np.random.default_rng(0).normal(place, spread, (500, 2))
    table[::7, 1] = np.nan
    found = exact.summarize(LoneJoint(), rows_of(table), ["a", "b"], 500)
    assert found.mean == pytest.approx(place + np.nanmean(table - place, axis=0), 1e-14, 0)
    assert found.spread == pytest.approx(np.nanstd(table - place, axis=0), 1e-12, 0)
    assert found.present.tolist() == [1, 428 / 500]


@given(ANY_ROW, st.lists(st.integers(0, 3), min_size=1, max_size=4))
def test_one_row_moves_the_magnitudes_no_more_than_declared(row, columns):
    moved = magnitudes.own_magnitudes(rows_of([row]), np.array(columns))
    assert moved.sum() == np.count_nonzero(~np.isnan(row[columns]))
    assert np.linalg.norm(moved) <= magnitudes.MAGNITUDES.sensitivity(columns)


@given(ANY_ROW, st.floats(-1e100, 1e100), st.floats(1e-300, 1e100), st.integers(1, 50))
def test_one_row_moves_the_histograms_no_more_than_declared(row, low, width, bins):
    columns = np.array([0, 2, 2])
    zoom = ranges.Zoom(columns, np.full(3, low), np.full(3, low + width), bins, 1.0)
    moved = ranges.own_histograms(rows_of([row]), zoom)
    assert np.linalg.norm(moved) <= ranges.HISTOGRAMS.sensitivity(zoom)


@given(ANY_ROW, st.floats(-1e120, 1e120) | st.just(0), st.floats(1e-149, 1e120) | st.just(1.0))
def test_one_row_moves_the_moments_no_more_than_declared(row, middle, reach):
    look = noisy.Look(np.full(4, float(middle)), np.full(4, reach), 1.0)
    others, levels = [[0.5, 1, 2, np.nan]] * 3, np.array([0, 0, 3, 0])
    before = noisy.own_moments(rows_of(others), levels, look)
    after = noisy.own_moments(rows_of([*others, row]), levels, look)
    assert np.linalg.norm(after - before) <= noisy.MOMENTS.sensitivity(look)
