"""Arrays, frames, lists and sparse matrices."""

import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from hushmine.sources import read_baskets, read_table
from tests.sources.reading import baskets, refusal, rows, rows_of, table, usable_of

MATRIX = [[1, 0, 2], [0, 0, 0], [0, 3, 1]]


def test_a_float_array_is_not_copied():
    array = np.random.default_rng(0).normal(size=(50, 3))
    found = table(array)
    assert found.columns == ("x0", "x1", "x2")
    assert next(found.rows.map(lambda part: np.shares_memory(part, array)))


@pytest.mark.parametrize(
    "data",
    [
        MATRIX,
        tuple(map(tuple, MATRIX)),
        np.asfortranarray(MATRIX, np.float32),
        np.array(MATRIX, ">i4"),
        np.array(MATRIX, object),
        np.array(MATRIX).astype(str),
        sparse.csc_array(MATRIX),
        pd.DataFrame(MATRIX),
        pd.DataFrame(MATRIX).astype({0: "Int64", 1: "Float32", 2: "str"}),
        pd.DataFrame(MATRIX).map(Decimal),
        pd.DataFrame(MATRIX).astype(pd.SparseDtype(float, 0)),
        pl.DataFrame(MATRIX, ["x0", "x1", "x2"], orient="row"),
    ],
    ids=lambda data: type(data).__name__,
)
def test_tables(data):
    found = table(data)
    assert (found.columns, rows_of(found)) == (("x0", "x1", "x2"), MATRIX)
    assert all(found.rows.map(lambda part: part.flags.c_contiguous and part.dtype == float))


def test_missing_values_leave_their_rows_out():
    for data in (
        np.array([[1, np.nan], [3, 4]]),
        np.ma.array([[1, 2], [3, 4]], mask=[[0, 1], [0, 0]]),
        [[1, None], [3, 4]],
        pd.DataFrame({"a": [1, 3], "b": pd.array([None, 4], "Int64")}),
        pl.DataFrame({"a": [None, 3], "b": [None, 4.0]}),
    ):
        assert (rows(data), usable_of(table(data))) == ([[3, 4]], [False, True])


def test_only_a_frames_measurements_are_used():
    frame = pd.DataFrame(
        {
            "id": [7, 8],
            "when": pd.to_datetime(["2024-01-01", None]),
            "kind": pd.Categorical([1, 2]),
            "mixed": [{"a": 1}, "b"],
            "x": [1.5, 2.5],
        }
    )
    assert rows(frame) == [[1.5], [2.5]]
    assert rows(np.array(MATRIX), columns=("x2",)) == [[2], [0], [1]]
    assert rows(pd.Series([1, 2])) == rows(np.array([1, 2])) == [[1], [2]]


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (np.array([[1, 2], [3, np.inf]]), "row 2: column 'x1' holds inf"),
        (pd.DataFrame({"a": [1, 2, "x"]}), "row 3: column 'a' holds 'x'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "both called"),
        (np.ones((2, 2), complex), "Complex"),
        (np.ones((2, 2, 2)), "3 dimensions"),
        ([[1, 2], [3]], "differ in length"),
        ([], "empty"),
        (pl.DataFrame({"a": []}), "no rows"),
        (None, "no source"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_tables(data, told):
    assert told in refusal(read_table, data)


@pytest.mark.parametrize(
    "data",
    [
        [[0, 2, 0], [], [1, 2]],
        [["0", 2, 0], [None], {"1", "2"}],
        [np.array([0, 2]), (), [np.int32(1), 2.0, float("nan")]],
        pd.Series([[0, 2], [], [1, 2]]),
        pl.Series([[0, 2], [], [1, 2]]),
        np.array(MATRIX) > 0,
        (np.array(MATRIX) > 0).tolist(),
        np.asfortranarray(MATRIX).clip(0, 1),
        sparse.csr_matrix(MATRIX),
        sparse.coo_array(([1, 0, 1, 1, 1, 1], ([0, 1, 0, 2, 2, 2], [0, 1, 2, 1, 2, 2]))),
        pd.DataFrame(MATRIX) > 0,
        pd.DataFrame(MATRIX).clip(0, 1),
        pd.DataFrame(MATRIX, columns=["0", "1", "2"]).clip(0, 1).astype(float),
        (pd.DataFrame(MATRIX) > 0).astype(pd.SparseDtype(bool, False)),
        pl.DataFrame(np.array(MATRIX) > 0, ["0", "1", "2"]),
    ],
    ids=lambda data: type(data).__name__,
)
def test_baskets(data):
    assert baskets(data) == [["0", "2"], [], ["1", "2"]]


def test_an_unused_column_is_no_item():
    frame = pd.DataFrame({"a": [True, True], "unused": [False, False], "b": [False, True]})
    assert list(read_baskets(frame)[0].keys) == ["a", "b"]
    assert baskets(frame) == [["a"], ["a", "b"]]


def test_every_string_in_a_list_is_an_item():
    odd = ["NA", "a,b", 'say "x"', "\0", "two\nlines", "é" * 300, str(2**70), "-5"]
    assert baskets([[*odd[:-2], 2**70, -5], odd]) == [sorted(odd)] * 2


def test_more_items_than_the_first_table_holds():
    many = [[f"a long item name {n}", n] for n in range(40_000)]
    assert baskets(many) == [sorted(map(str, basket)) for basket in many]


def test_frames_in_other_layouts():
    long = pd.DataFrame({"order": [1.0, 2, 1], "product": ["a", "b", "c"]})
    assert baskets(long) == [["a", "c"], ["b"]]
    assert baskets(pd.DataFrame([["a", "b"], ["b", None], ["b", "a"]])) == [
        ["a", "b"],
        ["b"],
        ["a", "b"],
    ]
    assert baskets([[1, "a"], [1, "b"]], layout="long") == [["a", "b"]]
    assert baskets(np.array(MATRIX), layout="onehot")[0] == ["0", "2"]
    assert baskets(np.array(MATRIX), layout="basket")[2] == ["0", "1", "3"]


@pytest.mark.parametrize(
    ("data", "told"),
    [
        (["bread", "milk"], "must be a list of items"),
        ([], "no baskets"),
        (np.array(MATRIX), "not plain"),
        (sparse.csr_array([[-1]]), "neither true"),
        ([["\ud800"]], "Unicode"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_baskets(data, told):
    assert told in refusal(read_baskets, data)


def test_a_csv_table_loads_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n1,2\n")
    script = (
        "import sys, hushmine.sources as sources\n"
        "assert 'polars' not in sys.modules\n"
        "sources.read_table(sys.argv[1])\n"
        "print({'pandas', 'scipy', 'numba', 'distributed', 'pyarrow'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.csv"], text=True)
    assert printed.strip() == "set()"
