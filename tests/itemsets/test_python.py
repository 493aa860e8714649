"""`hushmine.frequent_itemsets`, and results that are saved and loaded."""

import asyncio
import base64
import json
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import hushmine as hm
from hushmine.jobs.documents import from_json, to_json
from tests.itemsets.baskets import mined, shop, write

ODD = [["a, b", 'say "hi"', "<b>&</b>"], ["a, b", 'say "hi"', "two\nlines"], ["a, b", "Ünï"]]


def supports(found):
    return dict(found.to_pandas()[["itemsets", "support"]].itertuples(index=False))


def test_every_form_of_input_gives_the_same_itemsets(tmp_path):
    flags = np.random.default_rng(0).random((60, 5)) < 0.6
    flags[:, 0] = True
    names = list("01234")
    rows = [[names[item] for item in np.flatnonzero(row)] for row in flags]
    expected = supports(hm.frequent_itemsets(rows, 0.2))
    assert len(expected) > 15
    for data in (
        [set(map(int, row)) for row in rows],
        pd.DataFrame(flags, columns=names),
        pl.DataFrame(flags, schema=names),
        sparse.csr_array(flags),
        write(tmp_path, "baskets.csv", rows),
        hm.Sites(
            [rows[:10], pd.DataFrame(flags[10:30], columns=names), sparse.csr_array(flags[30:])]
        ),
    ):
        assert supports(hm.frequent_itemsets(data, 0.2, exact=True)) == expected


def test_polars_tables_match_pandas_tables():
    itemsets = hm.frequent_itemsets(shop(300, items=40), "2%")
    intervals = ["confidence_low", "confidence_high", "lift_low", "lift_high"]
    for found, extra in (
        (itemsets, ["excess_support"]),
        (itemsets.rules(0.5), ["p_value", "q_value", *intervals]),
    ):
        pandas, polars = found.to_pandas(extended=True), found.to_polars(extended=True)
        expected = [*found.to_pandas().columns, "count", *extra, "margin", "doubtful"]
        assert polars.columns == expected == list(pandas.columns)
        assert len(polars) == len(found) > 50
        for column in polars:
            values = list(map(frozenset, column) if column.dtype == pl.List else column)
            assert values == pandas[column.name].tolist()


def test_later_choices_equal_the_same_choices_made_first():
    rows = shop(300, items=40)
    found = hm.frequent_itemsets(rows, 0.02)
    assert found.closed() == hm.frequent_itemsets(rows, 0.02, closed=True) != found
    assert found.maximal() == hm.frequent_itemsets(rows, 0.02, maximal=True)
    with pytest.raises(hm.InputError, match="closed=True"):
        hm.frequent_itemsets(rows, 0.02, max_length=np.int64(2)).closed()


def test_rules_can_be_narrowed_to_an_item_and_recommend_it():
    found = hm.frequent_itemsets([["Tea", "milk"], ["Tea", "milk", "jam"], ["jam"]], 0.5)
    rules = found.rules(0.9, consequents="TEA")
    assert rules.to_polars().select("antecedents", "consequents").rows() == [(["milk"], ["Tea"])]
    assert rules.recommend([["MILK", "new"], [], ["milk", "tea"]]) == [["Tea"], [], []]


def test_a_result_saves_and_loads_without_loss(tmp_path):
    path = tmp_path / "result.json"
    closed = hm.frequent_itemsets(ODD, 0.3, closed=True, min_length=2)
    for found in (closed, closed.rules(0.5)):
        found.save(path)
        loaded = hm.load(path)
        assert loaded == found == pickle.loads(pickle.dumps(found))
        pd.testing.assert_frame_equal(loaded.to_pandas(), found.to_pandas())
    closed.save(path)
    assert frozenset(ODD[1]) in supports(hm.load(path))
    assert hm.load(path).rules(0.5) == closed.rules(0.5)


def test_a_result_too_large_to_write_is_refused_and_can_be_narrowed(tmp_path):
    found = hm.frequent_itemsets([[letter * 1000 for letter in "abcdefghijklmnopqr"]], 1)
    with pytest.raises(hm.InputError, match=r"262,143 rows, which would take 2\.4 GB"):
        found.save(tmp_path / "result.json")
    assert not (tmp_path / "result.json").exists()
    found.closed().save(tmp_path / "result.json")
    assert len(hm.load(tmp_path / "result.json")) == 1


def test_a_notebook_shows_the_first_rows_as_text():
    found = hm.frequent_itemsets(ODD, 0.3)
    page = found._repr_html_()
    assert "&lt;b&gt;&amp;" in page
    assert "<b>" not in page + found.rules(0.5)._repr_html_()
    assert "3 more" in page
    assert "13 frequent itemsets in 3 baskets" in repr(found)


def test_it_works_inside_a_running_event_loop():
    async def cell():
        return hm.frequent_itemsets(hm.Sites([[["a", "b"]] * 5] * 3), 0.5, exact=True)

    assert len(asyncio.run(cell())) == 3


def test_without_pandas_the_error_says_what_to_install(monkeypatch):
    found = hm.frequent_itemsets([["a"]], 1)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(hm.InputError, match=r"\[all\]"):
        found.to_pandas()


@pytest.fixture(scope="module")
def document():
    return to_json(mined([["abcd"] * 3 + ["Abe", "bc", "ce"]], 0.3, min_confidence=0.7))


def test_a_result_survives_another_json_tool(document):
    tidied = json.dumps(json.loads(document), indent=2, sort_keys=True).encode()
    assert json.loads(to_json(from_json(tidied))) == json.loads(document)


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved["rules"][0].update(lift=9.0),
        lambda saved: saved["rules"][0].update(count=2),
        lambda saved: saved["rules"][0].update(p_value=1e-9),
        lambda saved: saved["rules"][0].update(consequents=["e"]),
        lambda saved: saved["rules"][0].update(comment="safe"),
        lambda saved: saved["rules"].pop(),
        lambda saved: saved.pop("rules"),
        lambda saved: saved.update(itemsets=[]),
        lambda saved: saved.update(rows=7),
        lambda saved: saved["tree"]["spellings"].reverse(),
        lambda saved: saved["tree"].update(counts="AAAA"),
    ],
)
def test_a_changed_figure_is_noticed(document, change):
    saved = json.loads(document)
    change(saved)
    with pytest.raises(hm.InputError, match="not a usable hushmine result"):
        from_json(json.dumps(saved).encode())


@settings(max_examples=300)
@given(st.sampled_from(["parents", "items", "counts"]), st.data())
def test_a_damaged_tree_is_refused(document, column, data):
    saved = json.loads(document)
    kind = {"parents": "<i4", "items": "<u2", "counts": "<i8"}[column]
    values = np.frombuffer(base64.b64decode(saved["tree"][column]), kind).copy()
    # The first item is in no rule, so a change to its count would show in no figure.
    place = data.draw(st.integers(1, len(values) - 1))
    step = data.draw(st.sampled_from([-1, 1, -3, 2, 60_000, 1 - 2**31]))
    values[place] = np.int64(int(values[place]) + step).astype(kind)
    saved["tree"][column] = base64.b64encode(values.tobytes()).decode()
    with pytest.raises(hm.InputError):
        from_json(json.dumps(saved).encode())
