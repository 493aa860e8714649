"""Selections against pandas, and what keeps them from opening a side door."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.data import MemoryShard, RowIndex
from hushmine.errors import InputError
from hushmine.selection import Selection, resolved, select
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_table
from hushmine.sources.shards.spill import StreamShard

TYPES = (("id", "number"), ("age", "number"), ("spend", "number"), ("site", "category"))


def table_of(frame):
    types = tuple(pair for pair in TYPES if pair[0] in frame)
    return read_table(frame, ReadOptions(types=types))[0]


def in_parts(table, parts, shard=MemoryShard):
    pieces = np.array_split(np.concatenate(list(table.rows.map(np.asarray))), parts)
    index = [RowIndex(np.ones(len(piece), bool), None) for piece in pieces]
    return replace(table, rows=shard(pieces), index=lambda: iter(index))


def selected(table, columns, notes=None, **settings):
    selection = resolved(build(Selection, **settings), table, columns)
    return select(table, selection, columns, ([] if notes is None else notes).append)


def rows_of(table):
    return [
        tuple(
            None if np.isnan(value) else table.spell(name, value) if name in table.levels else value
            for name, value in zip(table.columns, row, strict=True)
        )
        for part in table.rows.map(np.asarray)
        for row in part.tolist()
    ]


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "age": random.integers(10, 90, 500).astype(float),
            "spend": random.normal(50, 40, 500).round(2),
            "site": random.choice(["North", "north", "South", "East"], 500),
            "cp": random.choice([1.0, 2.0, 4.0, 10.0], 500),
        }
    )
    frame = frame.mask(random.random(frame.shape) < 0.1)
    return frame.assign(smoker=random.random(500) < 0.3)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        (["AGE >= 40", "age < 65"], "40 <= age < 65"),
        (["cp != 4"], "cp != 4 and cp.notna()"),
        (["cp in 1.0,10"], "cp in (1, 10)"),
        (["site = NORTH"], "site in ('North', 'north')"),
        (["site not in north,west"], "site in ('South', 'East')"),
        (["site is missing", "spend is present"], "site.isna() and spend.notna()"),
        (["smoker = true"], "smoker"),
        (["smoker = 0"], "~smoker"),
    ],
)
@pytest.mark.parametrize("shard", [MemoryShard, StreamShard.of])
def test_conditions_keep_what_pandas_keeps(patients, where, query, shard):
    chosen = selected(in_parts(table_of(patients), 3, shard), ["spend", "age"], where=where)
    expected = patients.query(query, engine="python")
    rows = np.concatenate(list(chosen.rows.map(np.asarray)))
    np.testing.assert_array_equal(rows, expected[["spend", "age"]])
    usable = np.concatenate([part.usable for part in chosen.index()])
    assert np.flatnonzero(usable).tolist() == expected.index.tolist()
    assert (chosen.count, chosen.left_out["where"]) == (len(expected), 500 - len(expected))


def test_values_are_checked_then_tested_then_changed():
    frame = pd.DataFrame(
        {
            "age": [39.9, 40, 64.9, 65, 999, 50, 50],
            "spend": [0, np.e - 1, -0.5, -7, 3, 3, 3],
            "site": ["b", "A", "c", None, "a", "a", "a"],
            "cp": [10, 2, 2, 1, 1, -9, 7],
        }
    )
    settings = {"bands": "age=40,65", "log": "spend", "levels": "site=B,a", "categorical": "cp"}
    settings |= {"ranges": ["age=0..120", "cp=1..10"], "where": ["age > 0", "cp != 7"]}
    kept = selected(table_of(frame), list(frame), **settings)
    assert rows_of(kept) == [
        ("<40", 0, "B", "10"),
        ("40-65", 1, "a", "2"),
        ("40-65", None, None, "2"),
        (">=65", None, None, "1"),
    ]
    assert kept.may_have_gaps
    complete = selected(table_of(frame), list(frame), missing="drop", **settings)
    assert rows_of(complete) == rows_of(kept)[:2]
    assert complete.left_out == {"where": 3, "missing": 2, "person": 0}
    assert not complete.may_have_gaps


def test_gaps_are_judged_on_the_jobs_columns_only(patients):
    chosen = selected(table_of(patients), ["age", "site"], missing="drop")
    assert chosen.count == len(patients.dropna(subset=["age", "site"]))


def test_nothing_is_copied_when_there_is_nothing_to_do():
    rows = np.random.default_rng(0).normal(size=(100, 3))
    table = read_table(rows, ReadOptions())[0]
    for settings in ({}, {"missing": "drop"}, {"where": f"{table.columns[0]} < 99"}):
        (part,) = selected(table, table.columns, **settings).rows.map(np.asarray)
        assert np.shares_memory(part, rows)


def test_odd_values_raise_nothing_and_are_told_locally(patients):
    notes = []
    table = table_of(patients.assign(lab=np.nan))
    settings = {"where": ["site = west", "lab = high"], "log": "spend", "levels": "cp=a,b"}
    chosen = selected(table, ["spend", "cp", "lab"], notes, **settings)
    assert (chosen.count, rows_of(chosen)) == (0, [])
    told = "\n".join(notes)
    assert "meets the condition site = west" in told
    assert f"{(patients.spend < 0).sum()} values of spend taken as missing: negative" in told
    assert "of cp taken as missing: not among its levels" in told


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"where": "agee > 3"}, "no column 'agee'.*Did you mean 'age'"),
        ({"log": "spent"}, "Did you mean 'spend'"),
        ({"person": "patient"}, "no column 'patient'"),
        ({"where": "site > 3"}, "'site'.* holds text"),
        ({"bands": "site=3"}, "'site'.* holds text"),
        ({"where": "age = old"}, "'age' holds numbers, and 'old' is not one"),
    ],
)
@pytest.mark.parametrize("rows", [500, 0])
def test_errors_follow_from_the_schema_alone(patients, settings, named, rows):
    table = table_of(patients)
    table = replace(table, rows=table.rows.view(lambda part: part[:rows]), count=rows)
    with pytest.raises(InputError, match=named):
        selected(table, ["age"], **settings)


def test_a_category_may_be_text_at_one_member_and_numbers_at_another():
    selection = build(Selection, categorical="cp", where="cp >= 2", levels="cp=2,3a,4")
    numbers = table_of(pd.DataFrame({"cp": [1.0, 2.0, 4.0, 4.0]}))
    codes = pd.DataFrame({"cp": ["1", "2.0", "3a", "4", "4"]})
    text = read_table(codes, ReadOptions(types=(("cp", "category"),)))[0]
    for table in (numbers, text):
        assert rows_of(select(table, selection, ["cp"])) == [("2",), ("4",), ("4",)]


VISIT = st.tuples(
    st.sampled_from([1.0, 2.0, 3.0, np.nan]),
    st.sampled_from([0.0, 1.0, 2.0, 1e99, np.nan]),
    st.sampled_from(["a", "A", "b", None]),
)


def of_people(visits, most, parts=1):
    frame = pd.DataFrame([*visits, (99.0, 0.0, "z")], columns=["id", "age", "site"])
    table = in_parts(table_of(frame), parts)
    settings = {"person": "id", "per_person": most, "where": "age != 2", "missing": "drop"}
    return selected(table, ["id", "age", "site"], **settings)


@given(st.lists(VISIT, max_size=25), st.integers(1, 3), st.integers(1, 4), st.randoms())
def test_a_persons_rows_depend_on_nobody_elses(visits, most, parts, random):
    chosen = of_people(visits, most)
    kept = Counter(rows_of(chosen))
    assert kept == Counter(rows_of(of_people(random.sample(visits, len(visits)), most, parts)))
    assert chosen.count + sum(chosen.left_out.values()) == len(visits) + 1
    for person in (1, 2, 3):
        usable = [v for v in visits if v[0] == person and v[1] in (0, 1, 1e99) and v[2]]
        own = Counter({row: n for row, n in kept.items() if row[0] == person})
        assert own.total() == min(most, len(usable))
        without = of_people([visit for visit in visits if visit[0] != person], most)
        assert Counter(rows_of(without)) == kept - own
        pooled = [
            chosen.left_out[cause] - without.left_out[cause] for cause in ("where", "missing")
        ]
        assert min(pooled) >= 0 and sum(pooled) + own.total() <= most


@given(st.lists(VISIT, min_size=1, max_size=25), st.integers(1, 3))
def test_one_row_less_brings_in_one_other_at_most(visits, most):
    before, after = (Counter(rows_of(of_people(rows, most))) for rows in (visits, visits[1:]))
    assert (before - after).total() <= 1 and (after - before).total() <= 1


def test_a_choice_between_spellings_rests_on_that_person_alone():
    frame = pd.DataFrame({"id": np.repeat(np.arange(2000), 2), "site": ["North", "north"] * 2000})
    chosen = [
        set(rows_of(selected(table_of(rows), ["id", "site"], person="id")))
        for rows in (frame, frame[2:], frame[::-1])
    ]
    assert len(chosen[0] - chosen[1]) == 1 and chosen[0] == chosen[2]


def test_each_of_a_persons_rows_has_the_same_chance():
    frame = pd.DataFrame({"id": np.repeat(np.arange(4000), 4), "age": [0, 0, 0, 1] * 4000})
    ages = [age for (age,) in rows_of(selected(table_of(frame), ["age"], person="id"))]
    assert len(ages) == 4000 and np.mean(ages) == pytest.approx(0.25, abs=0.03)


def test_the_count_of_rows_past_the_limit_is_never_pooled_under_noise():
    selection = build(Selection, person="id", where="age > 1")
    assert selection.left_out_causes(is_noisy=True) == ("where",)
    assert selection.left_out_causes(is_noisy=False) == ("where", "person")
