"""Whatever the question, one more row moves the integers sent by no more than is declared."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hushmine.data import MemoryShard
from hushmine.jobs.clusters import sample
from hushmine.jobs.clusters.geometry import Space
from hushmine.jobs.clusters.labelling import label_part
from hushmine.jobs.clusters.noisy import final, steps
from hushmine.jobs.clusters.partition import NO_TREE, Partition, links_of
from hushmine.jobs.columns.rows import Rows
from hushmine.lanes import padded
from hushmine.privacy.openings import MAX_SENSITIVITY

ANY_VALUE = st.floats(allow_infinity=False) | st.sampled_from([np.nan, 0, 1, 2, 1e300, 5e-324])
MODEST = st.floats(-3, 3)
ANY_SIZE = st.sampled_from([1e-150, 1e-9, 0.3, 1, 2, 1e9, 1e150])


@st.composite
def situations(draw):
    """A question that members accept, some rows, and one more: any at all, or a duplicate."""
    distance = draw(st.sampled_from(["euclidean", "cosine", "geo"]))
    levels = np.array(
        [0, 0] if distance == "geo" else draw(st.sampled_from([[0], [0, 3], [0] * 19]))
    )
    entries = int(np.maximum(levels, 1).sum())
    divisors = (
        None if distance == "geo" else draw(st.none() | arrays(float, entries, elements=ANY_SIZE))
    )
    space = Space.of(distance, levels, divisors, *np.zeros((2, entries), bool))
    children = draw(st.sampled_from([NO_TREE, links_of(np.array([0, 2]))]))
    nodes = draw(arrays(float, (5, space.width), elements=MODEST | st.floats(-1e125, 1e125)))
    partition = Partition(space, nodes, children)
    radii = draw(arrays(float, len(partition), elements=ANY_SIZE))
    stretch = draw(arrays(float, space.width, elements=ANY_SIZE | st.just(0.0)))
    rows = np.random.default_rng(draw(st.integers(0, 9))).normal(size=(40, len(levels))).round(1)
    row = draw(arrays(float, len(levels), elements=ANY_VALUE | MODEST) | st.just(rows[3]))
    return partition, radii, stretch, rows, np.insert(rows, draw(st.integers(0, 40)), row, axis=0)


def step_totals(question, rows):
    return steps.own_totals(Rows(MemoryShard([rows]), question.partition.space.points), question)


def final_totals(question, rows):
    width = question.partition.space.width
    _, totals = label_part(
        question.partition, partial(final.add, question), padded(width) + 4, rows
    )
    return final.encoded(totals[:-1], totals[-1, :2], width)


@settings(max_examples=300)
@given(situations())
def test_cluster_totals(situation):
    partition, radii, stretch, rows, more = situation
    question = steps.Question(partition, radii, stretch, 0, 1.0, None)
    moved = step_totals(question, more) - step_totals(question, rows)
    assert np.linalg.norm(moved) <= steps.CLUSTER_TOTALS.sensitivity(question) <= MAX_SENSITIVITY


@settings(max_examples=300)
@given(situations(), ANY_SIZE)
def test_sizes_and_sse(situation, cap):
    partition, radii, stretch, rows, more = situation
    question = final.Question(partition, radii, stretch, float(cap))
    moved = final_totals(question, more) - final_totals(question, rows)
    assert 0 < np.linalg.norm(moved) <= final.SIZES_AND_SSE.sensitivity(question) <= MAX_SENSITIVITY


def test_a_far_row_reaches_both_bounds_so_no_budget_is_wasted():
    space = Space.of("euclidean", np.zeros(2, int), None, *np.zeros((2, 2), bool))
    asked, far = (
        (Partition(space, np.zeros((1, 2))), np.ones(1), np.ones(2)),
        np.array([[30.0, 40]]),
    )
    step, last = steps.Question(*asked, 0, 1.0, None), final.Question(*asked, 1.0)
    assert np.linalg.norm(step_totals(step, far)) > 0.9999 * steps.CLUSTER_TOTALS.sensitivity(step)
    assert np.linalg.norm(final_totals(last, far)) > 0.9999 * final.SIZES_AND_SSE.sensitivity(last)


@given(
    arrays(float, 3, elements=ANY_VALUE), st.sampled_from([1e-300, 0.01, 0.25]), st.integers(0, 99)
)
def test_one_more_row_changes_the_sample_by_that_row_at_most(row, rate, place):
    rows = np.random.default_rng(0).integers(4, size=(200, 3)).astype(float)
    before, after = sample.draw(rate, rows), sample.draw(rate, np.insert(rows, place, row, axis=0))
    gained = np.diff(after.ends - before.ends, prepend=0)
    assert np.abs(gained).sum() <= sample.SAMPLE_SIZES.sensitivity(rate)
    others = [one for one in after.rows.tolist() if not np.array_equal(one, row, equal_nan=True)]
    assert others == [one for one in before.rows.tolist() if one != row.tolist()]


@pytest.mark.parametrize(("far", "factor"), [(1, 1), (1e30, 1e140), (1e-163, 1), (1e100, 1e100)])
@pytest.mark.parametrize("width", [2, 19])
def test_no_row_changes_anothers_label_at_a_near_tie(far, factor, width):
    """Where float64 overflows or underflows, the quick path and the careful one can disagree."""
    random = np.random.default_rng(0)
    space = Space("euclidean", np.zeros(width, int), None, np.full(width, factor, float), None)
    rows = random.normal(size=(64, width)) * min(far, 1) * 1e-7
    rows[random.random(rows.shape) < 0.02] = np.nan
    for lead in np.geomspace(1e-7, 1e-4, 60):
        centers = np.zeros((2, width))
        centers[:, 0] = -far * (1 + lead), far
        label = Partition(space, centers).label
        assert label(rows).tolist() == [label(row[None])[0] for row in rows]
