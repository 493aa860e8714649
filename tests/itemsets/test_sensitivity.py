"""No basket moves an opening further than it declares, whatever the requester asks."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.jobs.itemsets import counting
from hushmine.jobs.itemsets.candidates import candidates_above, subsets_of
from hushmine.jobs.itemsets.counting import OwnItems, item_counts
from hushmine.jobs.itemsets.noisy import start
from hushmine.jobs.itemsets.noisy.answers import (
    FULL_WEIGHT,
    MAX_GAIN,
    TERMS,
    UNIT,
    Holdings,
    Scaling,
    TermsQuestion,
)
from hushmine.jobs.itemsets.noisy.pairs import ROUGH_PAIRS
from hushmine.jobs.itemsets.noisy.terms import WHOLE, Terms
from hushmine.jobs.itemsets.omissions import OMISSIONS, own_omissions
from hushmine.privacy.openings import MAX_SENSITIVITY, NAME_UNIT
from hushmine.selection import Selection
from hushmine.selection.baskets import select_baskets
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_baskets
from tests.itemsets.baskets import baskets_of, job_of

KEYS = list("abcdefg")
basket = st.sets(st.sampled_from([*KEYS, "x", "y"])).map(sorted)
scalings = st.builds(
    Scaling,
    st.sampled_from([1, 2**31]) | st.integers(UNIT // 8, 300 * UNIT),
    st.sampled_from([0, 1, 1000, 2**48]),
)


def hostile_terms(random, longest):
    """Every set of up to `longest` items, centered on counts that are made up."""
    terms = Terms.of_items(100, random.integers(0, 120, len(KEYS)))
    for _ in range(1, longest):
        known = replace(terms.tree, count=random.integers(1, 100, len(terms)))
        (candidates,) = candidates_above(known)
        made = subsets_of(candidates, np.arange(len(candidates)))
        terms = terms.with_level(
            known, np.arange(len(terms)), random.integers(0, 9, len(terms)), *made
        )
    return terms


def holdings_of(rows, cuts=(), keys=KEYS):
    baskets = baskets_of(rows, cuts=cuts)
    return Holdings(baskets, OwnItems.of(baskets, item_counts(baskets), keys))


def vector_by_definition(terms, gains, row):
    names = [frozenset()]
    for parent, item in zip(terms.tree.parent[1:], terms.tree.item[1:], strict=True):
        names.append(names[parent] | {KEYS[item]})
    vector = []
    for node in np.flatnonzero(gains):
        rest, with_a, with_b = (names[corner] for corner in terms.corners[node])
        p, q = terms.shares[node].tolist()
        a, b = ((corner - rest) <= set(row) for corner in (with_a, with_b))
        vector.append(int(gains[node]) * (rest <= set(row)) * (WHOLE * a - p) * (WHOLE * b - q))
    return np.array(vector, np.int64)


@pytest.mark.parametrize("layout", ["dense", "sparse", "sparse, rows made afresh"])
@given(st.lists(basket, max_size=12), basket, st.integers(1, 5), scalings, st.integers(0, 10**6))
def test_a_basket_adds_its_own_terms_scaled_within_the_radius(
    monkeypatch, layout, rows, added, longest, scaling, seed
):
    monkeypatch.setattr(counting, "_DENSE_ONE_IN", 10**6 if layout == "dense" else 0)
    if layout.endswith("afresh"):
        monkeypatch.setattr(counting, "_KEPT_ROW_BYTES", 0)
    random = np.random.default_rng(seed)
    terms = hostile_terms(random, longest)
    gains = random.integers(MAX_GAIN + 1, size=len(terms)) * (random.random(len(terms)) < 0.7)
    gains = gains.astype(np.uint8)
    without, with_it = (
        holdings_of(one, cuts=[len(rows) // 2]).answer(terms, gains)
        for one in (rows * 7, [*rows * 7, added])
    )
    moved = with_it.totals(scaling) - without.totals(scaling)
    declared = TERMS.sensitivity(TermsQuestion(scaling, np.count_nonzero(gains)))
    assert math.sqrt(sum(value**2 for value in moved.tolist())) <= declared <= MAX_SENSITIVITY

    vector = vector_by_definition(terms, gains, added)
    length = math.sqrt(sum(value**2 for value in vector.tolist()))
    weight = min(int(FULL_WEIGHT * scaling.radius / max(length, 1)), FULL_WEIGHT)
    assert np.all(abs(moved[:-1] - weight * vector / 2**scaling.dropped_bits) < 1)
    assert sorted(with_it.histogram() - without.histogram())[-2:] == [0, length > 0]
    assert np.all(with_it.histogram() >= without.histogram())


@given(st.lists(basket, max_size=8), st.integers(0, 300), scalings)
def test_a_basket_of_any_length_moves_the_rough_pair_counts_within_the_radius(rows, held, scaling):
    keys = [*KEYS, *map(str, range(293))]
    without, with_it = (
        holdings_of(one, keys=keys).answer_for_all_pairs() for one in (rows, [*rows, keys[:held]])
    )
    moved = with_it.counts(scaling) - without.counts(scaling)
    assert np.linalg.norm(moved) <= ROUGH_PAIRS.sensitivity(scaling)
    assert np.count_nonzero(moved) in (0, math.comb(held, 2))
    assert abs(with_it.histogram() - without.histogram()).sum() == (held > 1)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 63, 64, 65, 1024, 1025, 70_000])
def test_a_basket_of_any_length_moves_the_size_and_the_names_within_their_bounds(length):
    baskets = baskets_of([[f"item {item}" for item in range(length)]])
    assert 64 <= np.linalg.norm(start.own_size(baskets)) <= start.NOISY_BASKETS.sensitivity(None)
    weights = start.name_weights(baskets).tolist()
    assert sum(weight**2 for weight in weights) <= NAME_UNIT**2
    assert sum(map(bool, weights)) == (length if length <= start.MOST_NAMES else 0)


@pytest.mark.parametrize(
    ("lines", "added"),
    [
        (["30,x,u", "70,y,", "20,,v"] * 4, "10,,"),
        (["30,x,u", "70,y,", "20,,v"] * 4, ",,z"),
        (["1,1,", ",1,", "1,,1"] * 4, "0,,"),
    ],
)
def test_a_row_moves_the_blanks_and_the_left_out_within_their_bound(tmp_path, lines, added):
    is_table = "x" in lines[0]
    selection = build(Selection, where=["age > 25"] if is_table else [], missing="drop")
    job = job_of(0.5, epsilon=1.0, selection=selection, blank_columns=("age", "one", "two"))
    figures = []
    for number, content in enumerate((lines, [*lines, added])):
        path = tmp_path / f"{number}.csv"
        path.write_text("\n".join(["age,one,two", *content]))
        baskets, _ = read_baskets(path, ReadOptions(layout="table" if is_table else "onehot"))
        figures.append(own_omissions(job, select_baskets(baskets, selection)))
    assert 0 < np.linalg.norm(figures[1] - figures[0]) <= OMISSIONS.sensitivity(3)
