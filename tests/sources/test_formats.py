"""Formats against their own specifications, and archives."""

import bz2
import datetime
import gzip
import json
import lzma
import sys
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter

from hushmine import limits
from hushmine.sources import read_table
from hushmine.sources.formats.stored import zstd
from tests.sources.reading import account, baskets, cells, refusal, rows, saved, typed

TYPED = [[2.125, "36,5", 1.125], [3.125, "37,5", "1.234"], [4, "38", "2,5"]]


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for title, records in sheets.items():
            sheet = book.add_worksheet(title)
            for place, row in enumerate(records):
                sheet.write_row(place, 0, row)
    return path


def test_typed_numbers_never_pass_through_text(tmp_path):
    records = [dict(zip("abc", row, strict=True)) for row in TYPED]
    for source in (
        workbook(tmp_path / "a.xlsx", data=[list("abc"), *TYPED]),
        saved(tmp_path, "\n".join(map(json.dumps, records)), "a.jsonl"),
        saved(tmp_path, json.dumps(records), "a.json"),
        pd.DataFrame(records),
        [{**row, "a": Decimal(str(row["a"]))} for row in records],
    ):
        assert rows(source) == [[2.125, 36.5, 1.125], [3.125, 37.5, 1234], [4, 38, 2.5]]


def test_typed_numbers_beside_a_text_file(tmp_path):
    saved(tmp_path, "a;b\n1,5;2\n", "1.csv")
    saved(tmp_path, '{"a": 2.125, "b": 1}', "2.jsonl")
    assert rows(tmp_path) == [[1.5, 2], [2.125, 1]]


def test_odd_cells_of_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["stay", "x", "seen"])
        sheet.write_column(1, 0, [1.5, 0.25], book.add_format({"num_format": "[h]:mm"}))
        sheet.write_formula(1, 1, "=1/0", None, "#DIV/0!")
        sheet.write(2, 1, 3)
        sheet.write(1, 2, datetime.date(2024, 1, 1), book.add_format({"num_format": "d/m/yy"}))
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#DIV/0!", b"#SPILL!"))
    assert cells(tmp_path / "b.xlsx") == {"x": [None, 3]}


def test_a_merged_cell_holds_for_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 1, 0, 2, "Orders of May")
        sheet.write_row(2, 1, ["order_id", "item"])
        sheet.merge_range(3, 1, 4, 1, "A")
        sheet.merge_range(5, 1, 6, 1, "B")
        sheet.write_column(3, 2, ["tea", "jam", "tea", "rye"])
    assert baskets(tmp_path / "a.xlsx") == [["jam", "tea"], ["rye", "tea"]]


@pytest.mark.parametrize("title", ["Contents", "Sheet1"])
def test_a_list_of_contents_is_passed_over(tmp_path, title):
    contents = [["sheet", "rows"], ["Visits", 2], ["Wards", 9]]
    path = workbook(tmp_path / "a.xlsx", **{title: contents}, Visits=[["x", "y"], [1, 2]], Wards=[])
    assert rows(path) == [[1, 2]]
    assert "--sheet chooses among" in refusal(read_table, path, columns=("z",))


ODD_COLUMNS = {
    "zone": pa.array([0, 1], pa.timestamp("us", "+05:30")),
    "json": pa.array(["{}", "[1]"], pa.json_()),
    "uuid": pa.array([b"\xff" * 16, b"0" * 16], pa.uuid()),
    "duration": pa.array([1, 2], pa.duration("s")),
    "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
    "struct": pa.array([{"a": 1}, {"a": 2}]),
    "list": pa.array([[1], []]),
    "wide": pa.array([Decimal("1.5"), None], pa.decimal256(50, 2)),
}


@pytest.mark.parametrize("odd", ODD_COLUMNS)
def test_an_odd_arrow_column_does_not_stop_the_read(tmp_path, capfd, odd):
    data = pa.table({"odd": ODD_COLUMNS[odd], "x": [1.5, 2.5]})
    pyarrow.parquet.write_table(data, tmp_path / "a.parquet")
    pyarrow.feather.write_feather(data, tmp_path / "a.feather")
    for source in (tmp_path / "a.parquet", tmp_path / "a.feather", data):
        assert cells(source)["x"] == [1.5, 2.5]
        assert rows(source, columns=("x",)) == [[1.5], [2.5]]
        assert rows(source, query="SELECT x FROM source") == [[1.5], [2.5]]
    assert capfd.readouterr().err == ""


ARFF = """% A comment
@RELATION r
@attribute 'the level'\t{NA, 'a % b', high} % declared
@attribute\tx\tNUMERIC
@data
NA,1 % trailing, with 'a quote
'a % b'\t2.5
high 3, {1}
?,?
{1 5} % sparse
{0 high, 1 6}, {1.0}
"""


def test_arff(tmp_path):
    assert cells(saved(tmp_path, ARFF, "a.arff")) == {
        "the level": ["NA", "a % b", "high", None, "NA", "high"],
        "x": [1, 2.5, 3, None, 5, 6],
    }


@pytest.mark.parametrize(
    ("more", "told"),
    [
        ("high,1,{5}", "instance weight"),
        ("{1 2}, {0.5}", "instance weight"),
        ("low,1", "no declared value"),
    ],
)
def test_arff_that_is_refused(tmp_path, more, told):
    assert told in refusal(read_table, saved(tmp_path, ARFF + more, "a.arff"))


SURVEY = pd.DataFrame({"sex": [1.0, 2, 1, 9], "age": [40.125, 99, 50, 60], "ward": list("aaba")})
LABELS = {"sex": {1: "Male", 2: "Female"}, "age": {99: "Not asked"}}


def test_spss(tmp_path):
    path, missing = tmp_path / "a.sav", {"sex": [9], "age": [{"lo": 98, "hi": 99}]}
    pyreadstat.write_sav(SURVEY, path, variable_value_labels=LABELS, missing_ranges=missing)
    assert cells(path) == {
        "sex": ["Male", "Female", "Male", None],
        "age": [40.125, None, 50, 60],
        "ward": list("aaba"),
    }
    assert cells(path, types=(("sex", "number"),))["sex"] == [1, 2, 1, None]
    assert baskets(path, layout="table", columns=("sex",))[1] == ["sex=Female"]
    assert rows(path, query="SELECT age FROM source WHERE sex = 'Male'") == [[40.125], [50]]


def test_stata_as_pandas_writes_it(tmp_path):
    frame = SURVEY.assign(sex=pd.Categorical(["Male", "Female", "Male", None]))
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    found = cells(tmp_path / "a.dta")
    assert (found["sex"], found["age"]) == (["Male", "Female", "Male", None], [40.125, 99, 50, 60])


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(SURVEY.replace(99.0, float("nan")), tmp_path / "a.xpt")
    assert cells(tmp_path / "a.xpt")["age"] == [40.125, None, 50, 60]


@pytest.mark.parametrize(
    ("name", "told"),
    [
        ("a.sav", "SPSS"),
        ("a.dta", "Stata"),
        ("a.sas7bdat", "SAS"),
        ("a.feather", "Feather"),
        ("a.json", "JSON"),
    ],
)
def test_a_damaged_file_names_its_format(tmp_path, name, told):
    assert told in refusal(read_table, saved(tmp_path, '[{"a": 1}, ', name))


def test_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert 'pip install ".[stats]"' in refusal(read_table, saved(tmp_path, "x", "a.sav"))


PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}


@pytest.mark.parametrize("suffix", [*PACKERS, "zip"])
def test_an_archive_past_the_limit_is_refused(tmp_path, monkeypatch, suffix):
    content, path = b"1,2\n" * 2**19, tmp_path / f"a.csv.{suffix}"
    if suffix == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.csv", content)
    else:
        path.write_bytes(PACKERS[suffix](content))
    assert typed(path).count == 2**19
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    assert "limit for an archive" in refusal(read_table, path)
    path.write_bytes(path.read_bytes()[:-20])
    monkeypatch.undo()
    assert "copy it again" in refusal(read_table, path).lower()


def test_an_archive_is_a_folder(tmp_path, small_chunks):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.csv", "x\n" + "2\n" * 900)
        archive.writestr("../a.csv", "x\n9\n")
        archive.writestr("in/a.csv", "x\n1\n")
        archive.writestr("__MACOSX/._a.csv", "\0\0")
        archive.writestr("notes.pdf", "")
    assert rows(tmp_path / "a.zip") == [[2]] * 900 + [[1]]
    assert "passed over notes.pdf" in account(read_table, tmp_path / "a.zip")
