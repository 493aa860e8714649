"""Numbers, categories, gaps and ids: what each column becomes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushmine import limits
from hushmine.data import NO_KEY
from hushmine.errors import InputError
from hushmine.sources import read_table
from hushmine.sources.cells import as_names, column_of
from hushmine.text import value_name
from tests.sources.reading import (
    account,
    cells,
    columns_of,
    ids_of,
    refusal,
    saved,
    typed,
    usable_of,
)


def one_column(folder, name, values, **options):
    lines = "".join(f'{n}.5,"{value}"\n' for n, value in enumerate(values))
    return typed(saved(folder, f"x,{name}\n{lines}"), **options)


def test_every_row_is_kept_with_its_gaps_and_categories(tmp_path):
    path = saved(tmp_path, "id,sex,age,ok,lab\n1,m,40,TRUE,\n2,NA,?,false,\n3,F,50,,\n4,m,,true,\n")
    found = typed(path)
    assert columns_of(found) == {
        "sex": ["m", None, "F", "m"],
        "age": [40, None, 50, None],
        "ok": ["true", "false", None, "true"],
        "lab": [None] * 4,
    }
    assert (found.numbers, found.levels["sex"]) == (("age",), ("F", "m"))
    assert (found.skipped, found.empty) == ({"id": "id"}, {"lab"})
    chosen = found.select(["AGE", "Sex"])
    assert (chosen.levels, chosen.numbers) == ({"Sex": ("F", "m")}, ("AGE",))
    with pytest.raises(InputError, match="'id' was skipped") as caught:
        found.select(["id"])
    assert "skipped" not in caught.value.public


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("who", [f"P-{n:04}" for n in range(40)]),
        ("who", [f"P-{n % 4:04}" for n in range(40)]),
        ("who", [f"P-{n % 15:04}" for n in range(40)]),
        ("who", [f"person {chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(300)]),
        ("Last name", ["Smith", "Jones"] * 20),
        ("notes", ["none", "call back"] * 20),
        ("history", ["was seen " * 10, "came back " * 10] * 20),
        ("seen", ["2024-01-01", "2024-01-02"] * 20),
        ("patient_id", ["a", "b"] * 20),
    ],
)
def test_ids_dates_and_free_text_are_never_offered(tmp_path, name, values):
    assert one_column(tmp_path, name, values).columns == ("x",)
    assert one_column(tmp_path, name, values, types=((name, "category"),)).levels.keys() == {name}


@pytest.mark.parametrize(
    "values",
    [
        ["I10", "E11", "I10", "J45"],
        ["I109", "E119", "I109", "J459"],
        ["None", "Mild", "Mild"],
        ["7", "007", "07"],
    ],
)
def test_codes_and_answers_are_categories(tmp_path, values):
    assert columns_of(one_column(tmp_path, "c", values))["c"] == values


def test_ids_that_begin_like_a_category_are_judged_by_all_rows(tmp_path, small_chunks):
    values = ["a", "b"] * 600 + [f"{n:x}q" for n in range(3000)]
    assert one_column(tmp_path, "who", values).columns == ("x",)


def test_a_third_answer_far_down_makes_a_category(tmp_path, small_chunks):
    found = one_column(tmp_path, "ok", ["true", "false"] * 2500 + ["true", "maybe", "true"])
    assert found.levels == {"ok": ("false", "maybe", "true")}


def test_day_numbers_of_a_spreadsheet_are_pointed_out(tmp_path):
    path = saved(
        tmp_path, "seen,pay\n" + "".join(f"{45306 + n * n},{41000 + 500 * n}\n" for n in range(9))
    )
    assert "data.csv: seen may hold dates as numbers" in account(read_table, path)


def test_a_column_named_by_columns_is_a_category_or_a_number(tmp_path):
    path = saved(tmp_path, "town,ok,kg\nA,true,5 kg\nB,false,6 kg\n")
    assert cells(path, columns=("town", "ok")) == {"town": ["A", "B"], "ok": [1, 0]}
    assert typed(path, columns=("ok",)).spell("ok", 1.0) == "true"
    assert "'5 kg', which is not a number" in refusal(read_table, path, columns=("kg",))


def test_a_category_of_mostly_numbers_needs_its_type(tmp_path):
    path = saved(tmp_path, "stage\n1\n2.0\n2a\n1.0\n")
    assert "--type 'stage=category'" in refusal(read_table, path)
    assert cells(path, types=(("Stage", "category"),)) == {"stage": ["1", "2", "2a", "1"]}


def test_too_many_levels(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 2)
    assert "over 2 different" in refusal(
        read_table, saved(tmp_path, "c\na\nb\nc\n"), columns=("c",), header=True
    )


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (["1", "1.0", " 1.00 ", 1, 1.0], "1"),
        ([".7", "0.70", 0.7], "0.7"),
        (["-0.0", -0.0], "0"),
        (["0.0000001", 1e-7], "0.0000001"),
        ([1e16, 10**16], "10000000000000000"),
        (["007"], "007"),
        (["100"], "100"),
        (["1e3"], "1e3"),
    ],
)
def test_one_value_has_one_name(values, name):
    for value in values:
        assert value_name(value) == as_names(column_of([value]))[0] == name


def test_zeros_that_fill_a_number_stay_in_its_name(tmp_path):
    found = one_column(tmp_path, "zip", ["007", "120"])
    assert [found.spell("zip", value) for value in columns_of(found)["zip"]] == ["007", "120"]


def test_a_mark_for_one_column(tmp_path):
    path = saved(tmp_path, "chol,peak,sex\n0,0,unknown\n0.0,1,m\n200,-9,m\n")
    marks = (("CHOL", "0"), ("sex", "Unknown"))
    assert cells(path, na_in=marks, na=("-9",)) == {
        "chol": [None, None, 200],
        "peak": [0, 1, None],
        "sex": [None, "m", "m"],
    }
    assert cells(np.array([[0, 0]]), na_in=(("x0", "0"),)) == {"x0": [None], "x1": [0]}
    assert "no column called cholest" in account(read_table, path, na_in=(("cholest", "0"),))


def test_keys_follow_the_value_alone(tmp_path, small_memory):
    people = [f"P-{n % 150:04}" if n % 7 else None for n in range(600)]
    frame = pd.DataFrame({"row": range(600), "who": people, "ward": list("abc") * 200, "x": 1.5})
    frame.to_csv(tmp_path / "a.csv", index=False)
    for column in ("row", "who", "ward"):
        keys, again = (
            np.concatenate(list(typed(source).keys(column).map(np.copy)))
            for source in (frame, tmp_path / "a.csv")
        )
        assert np.array_equal(keys, again)
        assert np.array_equal(keys == NO_KEY, frame[column].isna())
        assert np.array_equal(pd.factorize(keys)[0], pd.factorize(frame[column].fillna(""))[0])


def test_labels_find_their_rows(tmp_path):
    found = typed(saved(tmp_path, "Title\n\nx,y\n1,2\n,\n3,4\n\n\n"))
    assert (found.first_row, usable_of(found)) == (4, [True, False, True])
    assert ids_of(typed(saved(tmp_path, "x,who\n1,P-0001\n,\n2,P-0002\n"))) == ["P-0001", "P-0002"]


def test_a_total_far_down_and_a_level_called_total(tmp_path, small_chunks):
    lines = "1,a\n2,b\n" * 1500
    assert typed(saved(tmp_path, f"x,c\n{lines}4500,Total\n")).count == 3000
    assert typed(saved(tmp_path, f"x,c\n1,Total\n{lines}4500,Total\n")).count == 3002


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.sampled_from(["a", "B", "b", "é", None]), st.none() | st.integers(-5, 5)),
        max_size=400,
    )
)
def test_any_cut_gives_the_same_table(tmp_path, small_memory, records):
    records = [("a", 1), ("a", 2), *sorted(records, key=str)]
    lines = "".join(f"{n},{c or ''},{'' if x is None else x}\n" for n, (c, x) in enumerate(records))
    found = cells(saved(tmp_path, "id,c,x\n" + lines))
    assert list(zip(found["c"], found["x"], strict=True)) == records
