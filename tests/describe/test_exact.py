"""An exact description equals pandas on the pooled rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hushmine as hm
from tests.describe.samples import HEART, assert_equals_pandas, patients, sites


@pytest.mark.parametrize("group_by", [None, "ward", "grade"])
def test_three_members_get_the_figures_of_pandas(group_by):
    frame = patients(600)
    found = hm.describe(sites(frame), group_by=group_by, categorical="grade", min_cell=1)
    assert set(found.groups[0]["columns"]) == set(frame) - {group_by}
    assert_equals_pandas(found.groups, frame, group_by, categories=["grade"])
    assert found.result.run.protection.kind == "exact"


VALUES = st.lists(
    st.one_of(st.integers(-5, 5).map(float), st.floats(-1, 1, width=32), st.just(np.nan)),
    min_size=1,
    max_size=12,
)


@settings(max_examples=60)
@given(VALUES, st.sampled_from([(0, 1), (1.7e9, 1), (0, 1e-12), (0, 1e15), (-1e90, 1e85)]))
def test_any_size_of_value_and_any_few_rows(values, placing):
    frame = pd.DataFrame({"x": placing[0] + placing[1] * np.array(values), "y": 1.0})
    found = hm.describe(frame, ["x", "y"], types={"x": "number"})
    assert_equals_pandas(found.groups, frame)


def test_one_enormous_value_does_not_blur_the_quartiles():
    found = hm.describe(pd.DataFrame({"x": [3.25, 1.5, 2, 9, 7, 4, 999_999_999]}))
    figures = found.groups[0]["columns"]["x"]
    assert (figures["q1"], figures["median"], figures["q3"]) == (2.625, 4, 8)


def test_the_histogram_counts_every_value():
    frame = patients(600)
    histograms = hm.describe(frame, ["age", "spend"], log="spend").result.found.histograms
    for name, histogram in histograms.items():
        expected = np.histogram(frame[name].dropna(), [-np.inf, *histogram.edges, np.inf])[0]
        assert histogram.counts == expected.tolist()
    assert {10, 20, 50, 100} <= set(histograms["spend"].edges)


def test_a_logged_column_is_described_in_its_own_units():
    found = hm.describe(pd.DataFrame({"spend": [-4, 0, 10, 50.5, 1000]}), log="spend")
    figures = found.groups[0]["columns"]["spend"]
    assert (figures["missing"], figures["mean"], figures["median"]) == (1, 265.125, 30.25)


def test_no_count_under_min_cell_is_shown_or_sent(tmp_path, cli):
    frame = pd.DataFrame(
        {
            "ward": ["north"] * 30 + ["south"] * 9 + ["isolation"] * 3,
            "smokes": ["yes"] * 28 + ["no"] * 8 + ["yes"] * 6,
            "weight": [*np.arange(32.0), *[np.nan] * 7, 777.25, 777.25, 777.25],
        }
    )
    files = [tmp_path / f"{seat}.csv" for seat in range(3)]
    for seat, file in enumerate(files):
        frame[seat::3].to_csv(file, index=False)
    log = tmp_path / "opened.jsonl"
    outcome = cli(
        "describe", *files, "--exact", "--group-by", "ward", "--json", "--transcript", log
    )
    _, north, south, other = outcome.json["groups"]
    assert north["columns"]["smokes"]["counts"] == {"no": None, "yes": 28}
    assert (south["rows"], south["columns"]["weight"]["missing"]) == (9, 7)
    assert {south["columns"]["weight"][name] for name in ("present", "mean", "median")} == {None}
    assert (other["name"], other["rows"], other["columns"]["weight"]["mean"]) == (
        "other",
        None,
        None,
    )
    assert other["columns"]["smokes"]["counts"] == {"no": None, "yes": None}
    steps = pd.read_json(log, lines=True)
    counts = steps[steps.step.isin(["exact counts", "level counts"])]["values"].sum()
    assert min(counts) >= 5
    assert [len(sums) for sums in steps[steps.step == "exact sums"]["values"]] == [2, 2]
    assert "isolation" not in outcome.out + log.read_text()


def test_too_few_rows_and_too_many_cells_are_refused():
    frame = patients(60)
    with pytest.raises(hm.RefusedError, match="no row is left"):
        hm.describe(frame, where="age > 500")
    wide = pd.DataFrame({"a": np.arange(2002) // 2, "b": np.arange(2002) % 200})
    with pytest.raises(hm.InputError, match="1,000 levels"):
        hm.describe(wide, "b", group_by="a")
    with pytest.raises(hm.InputError, match="20,000"):
        hm.describe(wide[:400], "b", group_by="a", categorical="b")
    with pytest.raises(hm.InputError, match="past 1e"):
        hm.describe(pd.DataFrame({"x": [1, 1e200]}))
    with pytest.raises(hm.InputError, match="only 1e-100"):
        hm.describe(pd.DataFrame({"x": [0, -1e-200]}))


def test_the_heart_study(real_data, cli):
    files = sorted((real_data / "tables" / "heart").glob("*.csv"))
    found = cli("describe", *files, *HEART, "--exact", "--json").json
    columns = found["groups"][0]["columns"]
    age, chol = columns["age"], columns["chol"]
    assert (found["rows"], columns["sex"]["counts"]["1"], chol["present"]) == (920, 726, 718)
    assert (round(age["mean"], 3), round(age["sd"], 3), age["median"]) == (53.511, 9.425, 54)
    assert round(chol["mean"], 2) == 246.83
    for conditions, rows in ((["age>=50"], 628), (["num>0"], 509), (["exang=1", "cp=4"], 276)):
        where = [word for condition in conditions for word in ("--where", condition)]
        assert cli("describe", *files, *HEART, *where, "--exact", "--json").json["rows"] == rows
