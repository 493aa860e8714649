"""Which columns and rows of a table are used, and what a bad one is told."""

import gzip
import random

import pytest

from hushmine import limits
from hushmine.sources import read_table
from tests.sources.reading import account, ids_of, refusal, rows, rows_of, saved, table, usable_of


@pytest.mark.parametrize(
    ("content", "columns", "expected"),
    [
        ("1,2\n3,4\n", ("x0", "x1"), [[1, 2], [3, 4]]),
        ("%fat,b,\n1,2,\n", ("%fat", "b"), [[1, 2]]),
        ("# a,b\n1,2\n", ("a", "b"), [[1, 2]]),
        ("5\n6\n", ("x0",), [[5], [6]]),
        ("x\n1\n1\n7\n", ("x",), [[1], [1], [7]]),
        ("  1.5   2\n 30    4 \n", ("x0", "x1"), [[1.5, 2], [30, 4]]),
        ("a b\n1 2\n3 4\n", ("a", "b"), [[1, 2], [3, 4]]),
        (",x\n0,5\n1,6\n", ("x",), [[5], [6]]),
        ("Unnamed: 0,x\n0,5\n1,6\n", ("x",), [[5], [6]]),
        ('"x","y"\n"1",5,6\n"2",7,8\n', ("x", "y"), [[5, 6], [7, 8]]),
        ("0,1\n0.5,2.5\n1.5,3.5\n", ("0", "1"), [[0.5, 2.5], [1.5, 3.5]]),
        ("0,1\n2,3\n4,5\n", ("x0", "x1"), [[0, 1], [2, 3], [4, 5]]),
        ("land,2019,2020\nA,5,6\nB,7,8\n", ("2019", "2020"), [[5, 6], [7, 8]]),
        ("ID,CustomerID,SensorId,order no,lipid,acid\n1,2,3,4,5,6\n", ("lipid", "acid"), [[5, 6]]),
        ("day,ok,x\n2024-01-01,true,1\n2024-01-02,false,2\n", ("x",), [[1], [2]]),
        ('a,b\n12%,($5.00)\n0.5%,"$1,200"\n', ("a", "b"), [[0.12, -5], [0.005, 1200]]),
        ('a\n"1,234"\n950\n', ("a",), [[1234], [950]]),
        ('a\n"12,34,567.5"\n950\n', ("a",), [[1234567.5], [950]]),
        ("a;b\n1.234;0.5\n", ("a", "b"), [[1.234, 0.5]]),
        ("a;b\n1.234;0,5\n", ("a", "b"), [[1234, 0.5]]),
        ("1,5 2,5\n1,25 2,25\n8,5 9,5\n", ("x0", "x1"), [[1.5, 2.5], [1.25, 2.25], [8.5, 9.5]]),
        ("a b\n1,5 2\n-3 4,5\n", ("a", "b"), [[1.5, 2], [-3, 4.5]]),
        ("a,b\n1,5 200\n2,6 300\n", ("a", "b"), [[1, 5200], [2, 6300]]),
        ("a,b,c,\n1,4,7\n", ("a", "b", "c"), [[1, 4, 7]]),
        ("a,b\nmm,kg\n1,2\n3,4\n", ("a", "b"), [[1, 2], [3, 4]]),
        ("a,b\n[cm],\n1,2\n3,4\n", ("a", "b"), [[1, 2], [3, 4]]),
        ("a;b\nmmHg;mmHg\n1;2\n3;4\n", ("a", "b"), [[1, 2], [3, 4]]),
        (
            "q1,q2\nHow old?,How tall?\nage,size\n1,2\n3,4\n5,6\n7,8\n",
            ("q1", "q2"),
            [[1, 2], [3, 4], [5, 6], [7, 8]],
        ),
        ("a,b\n1,2\na,b\n3,4\n5,6\n", ("a", "b"), [[1, 2], [3, 4], [5, 6]]),
        ("a,b\n1,.\n3,4\n5,6\n", ("a", "b"), [[3, 4], [5, 6]]),
        ("x\ty\nMazda\t5\t6\nFiat\t7\t8\n", ("x", "y"), [[5, 6], [7, 8]]),
        ('"a" "b"\n"1" 1 2\n"2" 3 4\n', ("a", "b"), [[1, 2], [3, 4]]),
        ("until,x\ninfinity,1\n2024-01-01,2\ninfinity,3\n", ("x",), [[1], [2], [3]]),
        ("until,x\ninfinity,1\ninfinity,3\n", ("x",), [[1], [3]]),
        ("op,arm,x\npartial,a,1\npartial,a,2\ntotal,,1\n", ("x",), [[1], [2], [1]]),
        ("dx,arm,x\nAML,a,1\nAML,a,2\nALL,,1\n", ("x",), [[1], [2], [1]]),
        ("x,c,y\n1,p,10\n2,q,20\n3,All,30\n", ("x", "y"), [[1, 10], [2, 20]]),
        ("x,who\n1,A\n2,B\n3,Total\n", ("x",), [[1], [2]]),
        ("x,who\n1,A\n2,A\n1.5,Average\n3,Total:\n", ("x",), [[1], [2]]),
        ("x,y\n1,5\n2,6\n3,7\nMean,6\n", ("x", "y"), [[1, 5], [2, 6], [3, 7]]),
        ("who,x\nTotal,3\nA,1\nB,2\n", ("x",), [[1], [2]]),
        (
            "g,x\nN,1\nN,2\nN Total,3\nS,4\nS,6\nS Total,10\nGrand Total,13\n",
            ("x",),
            [[1], [2], [4], [6]],
        ),
        ("rating,x\ngood,1\ngood,2\npoor,3\naverage,7\n", ("x",), [[1], [2], [3], [7]]),
        ("name,x\nAnn,1\nBob,5\nMax,3\n", ("x",), [[1], [5], [3]]),
        ("who,x\nA,1\nB,2\nTotal,3\n", ("x",), [[1], [2]]),
        ("knee,x\ntotal,1\npartial,2\ntotal,3\n", ("x",), [[1], [2], [3]]),
        ("a,b\n1,NA\nNA,2\n3,4\n", ("a", "b"), [[3, 4]]),
        ("1,NA,NA\nNA,2,2\n3,4,5\n", ("x0", "x1", "x2"), [[3, 4, 5]]),
        ("a,b\n1,2\n\n3,4\n5,6\n", ("a", "b"), [[1, 2], [3, 4], [5, 6]]),
        ("a,b,c\n1,,\n\n3,4,5\n6,7,8\n", ("a", "b", "c"), [[3, 4, 5], [6, 7, 8]]),
    ],
)
def test_read_with_no_option(tmp_path, content, columns, expected):
    found = table(saved(tmp_path, content))
    assert (found.columns, rows_of(found)) == (columns, expected)


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ("", "is empty"),
        (" \n\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n,\n", "no column of numbers or categories"),
        (random.Random(0).randbytes(5000), "binary"),
        (b"\x00\x01\x02\x03" * 50, "binary"),
        ("a,b\n1,2\n".encode("utf-16-le") + "10,2\n".encode("utf-16-le"), "--encoding"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 999, mtime=0)[:-9], "gzip"),
        (b"PK\x03\x04 not a workbook", "workbook"),
        (b"PAR1\x15 not parquet", "Parquet"),
        ("a,b\n1,2\n3,4x\n5,6\n", "row 3: column 'b' holds '4x', which is not a number"),
        ("Title\n\na,b\n1,2\n\n3,abc\n5,6\n", "row 6: column 'b' holds 'abc'"),
        ("a\n1O\n2\n3\n", "row 2: column 'a' holds '1O'"),
        ("1.5,2.x\n3,4\n5,6\n", "row 1: column 'x1' holds '2.x'"),
        ("a,b\nlost,lost\n1,2\n3,4\n", "row 2: column 'a' holds 'lost'"),
        ("id,a,b\nP-001,lost,refused\nP-002,1,2\nP-003,3,4\n", "row 2: column 'a' holds 'lost'"),
        ("a,b\n1,4,7\n2,5,8\n3,6,9\n", "ambiguous"),
        ("a,b\n1.5,4,7\n2.5,5,8\n", "ambiguous"),
        ("name,kg\nann,70,5\nbob,80,2\n", "ambiguous"),
        ("a,b\n1,4,7\n1,5,8\n", "row 2: it has 3 fields, where the table has 2"),
        ("0 1:1.5 2:2.5\n1 2:3.5\n", "LIBSVM"),
        ("+1 1:1 3:10 # first\n-1 qid:2 2:1e-3\n", "LIBSVM"),
        ("1 -1 2 -1 -2\n3 -1 4 -1 -2\n", "SPMF"),
        ("1 2:9:4 5\n1 3:7:4 3\n", "SPMF"),
        (",a\n0,oops\n1,2\n2,3\n", "row 2: column 'a' holds 'oops'"),
        ("name,a\nann,1\n\nbob,oops\ncy,3\ndi,4\n", "row 4: column 'a' holds 'oops'"),
        ("a,b\n1,2\n\nc,d\n5,6\n7,8\n", "row 4: column 'a' holds 'c'"),
        ("a,b\n1,2\n3,inf\n", "row 3: column 'b' holds inf"),
        ("a,b\n1,2\n3,1e999\n", "row 3: column 'b' holds inf"),
        ("a,b,c\n1,2,x\n3,4\n5,6,y\n7,8,z\n", "row 3: it has 2 fields, where the table has 3"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "row 3: it has 3 fields"),
        ("a\n1,5\n2,5\n", "--decimal"),
        ('a,b\n1,"2\n3,4\n', "row 2: a quote is opened"),
        ("a;b\n1.234;5\n", "'1.234' in column 'a' could have decimals or thousands"),
        ("a\tb\n1,234\t5\n", "--decimal"),
        ("a;b\n1,5;2,5\n3,5;4.5\n", "row 3: column 'b' holds '4.5', but the decimal mark"),
        ("a\n5%\n6%\n7\n", "row 4: column 'a' holds '7', but only some"),
        ("a,A\n1,2\n", "both called 'A'"),
        ("a,b\nx,y\nz,w\n", "categories: a (id), b (id)"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, content, told):
    message = refusal(read_table, saved(tmp_path, content))
    assert told in message
    assert str(tmp_path / "data.csv") in message


def test_missing_and_differing_files(tmp_path):
    assert "no such file" in refusal(read_table, tmp_path / "absent.csv")
    assert "holds no CSV" in refusal(read_table, tmp_path)
    saved(tmp_path, "a,b\n1,2\n", "1.csv")
    saved(tmp_path, "a,c\n1,2\n", "2.csv")
    assert "only one has b, c" in refusal(read_table, tmp_path)
    assert rows(tmp_path, rename=(("C", "b"),)) == [[1, 2], [1, 2]]


def test_options(tmp_path):
    path = saved(tmp_path, "id,code,a,b,ok\n1,10,5,-99,True\n2,20,6,7,false\n3,30,x,8,true\n")
    chosen = table(path, columns=("B", "id", "ok"))
    assert (chosen.columns, rows_of(chosen)[1]) == (("b", "id", "ok"), [7, 2, 0])
    found = table(path, id="code", na=("x", "-99.0"))
    assert (rows_of(found), ids_of(found)) == ([[6, 7]], ["10", "20", "30"])
    assert usable_of(found) == [False, True, False]
    assert table(path, exclude=("a", "code")).columns == ("b",)
    assert "has no column 'c'" in refusal(read_table, path, columns=("c",))

    path = saved(tmp_path, "1.234;5\n2.000;6\n")
    assert rows(path, decimal=",") == [[1234, 5], [2000, 6]]
    assert rows(path, decimal=".", header=True) == [[2, 6]]
    assert rows(saved(tmp_path, "a\n1,5\n2,5\n"), decimal=",") == [[1.5], [2.5]]
    assert rows(saved(tmp_path, "a:b\n1:2\n"), delimiter=":") == [[1, 2]]


def test_the_account_lists_what_was_used_and_left_out(tmp_path):
    lines = "".join(f"{n},p{n},{n + 1},{n * n if n else '?'},{n} kg\n" for n in range(30))
    told = account(read_table, saved(tmp_path, "id,name,n,x,weight\n" + lines))
    assert "2 columns of numbers: n, x" in told
    assert "skipped id (id), name (text), weight (text)" in told
    assert "30 rows; values missing: 1 in x" in told
    assert "column 'n' counts the rows" in told
    assert "'weight' is skipped because of text such as '0 kg'" in told


@pytest.mark.parametrize("chunks", ["tmp_path", "small_chunks"])
class TestFarDown:
    """The first rows never have the last word."""

    @pytest.fixture(autouse=True)
    def _cut(self, request, chunks):
        request.getfixturevalue(chunks)

    def test_a_typo_is_an_error(self, tmp_path):
        path = saved(tmp_path, "a,b\n" + "1,2.5\n" * 3000 + "1,2..5\n")
        assert "row 3002: column 'b' holds '2..5'" in refusal(read_table, path)

    def test_a_column_that_starts_empty_is_used(self, tmp_path):
        path = saved(tmp_path, "a,b,c\n" + "1,,\n" * 3000 + "2,3,\n")
        assert rows(path) == [[2, 3]]

    def test_a_column_that_starts_with_text_is_not_skipped(self, tmp_path):
        path = saved(tmp_path, "a,b\n" + "1,unknown\n" * 1200 + "1,2\n" * 4000)
        assert "row 2: column 'b' holds 'unknown'" in refusal(read_table, path)

    def test_the_decimal_mark_is_one_for_all_rows(self, tmp_path):
        start = "a;b\n" + "1;2\n" * 3000
        assert rows(saved(tmp_path, start + "1.234;2\n" * 500 + "1;2,5\n"))[-2:] == [
            [1234, 2],
            [1, 2.5],
        ]
        assert rows(saved(tmp_path, start + "1.234;2.5\n"))[-1] == [1.234, 2.5]
        assert "--decimal" in refusal(read_table, saved(tmp_path, start + "1.234;2\n"))

    def test_a_cell_of_several_lines_is_never_cut(self, tmp_path):
        path = saved(tmp_path, "note,x\n" + '"one\n2,3\nfour",5\n' * 300)
        assert rows(path) == [[5]] * 300


def test_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_COLUMNS", 2)
    assert "the limit is 2" in refusal(read_table, saved(tmp_path, "a,b,c\n1,2,3\n"))
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 2**20)
    endless = saved(tmp_path, gzip.compress(b"1" * 2**22))
    assert "a line of over 1 MB" in refusal(read_table, endless)


@pytest.mark.parametrize(
    ("name", "count", "width"),
    [
        ("penguins", 342, 5),
        ("winequality-red", 1599, 12),
        ("mall_customers", 200, 3),
        ("breast_cancer_original", 683, 10),
        ("letter", 20000, 16),
        ("birch1", 100000, 2),
        ("s1", 5000, 2),
        ("a3", 7500, 2),
        ("unbalance", 6500, 2),
    ],
)
def test_public_tables(real_data, name, count, width):
    found = table(real_data / "tables" / f"{name}.csv")
    assert (found.count, len(found.columns)) == (count, width)


@pytest.mark.parametrize(
    ("start", "row", "last", "told"),
    [
        ("\ufeffTitle\r\n\r\na,b\r\n", "1,2.5000\r\n", "3,4", [3, 4]),
        ("Title\ra,b\n", "1,2.5000\n", "3,4", [3, 4]),
        ("n;a;b\n", "x;1;2,5\n", "x;3.000;4", [3000, 4]),
        ("a,b,n\n", "1,2.5,x\n", '1,2.5,5"\n3,4,6"', [3, 4]),
        ("a,b,n\n", "1,2.5,x\n", "3,4", "row 80002: it has 2 fields"),
        ("a,b\n", "1,2.5000\n", "3,4,5", "row 80002: it has 3 fields"),
        ("a,b\n", "1,2.5000\n", "3,inf", "row 80002: column 'b' holds inf"),
    ],
)
def test_a_large_file_is_read_as_carefully_as_a_small_one(tmp_path, start, row, last, told):
    path = saved(tmp_path, start + row * (80_000 - last.count("\n")) + last)
    if isinstance(told, str):
        assert told in refusal(read_table, path)
    else:
        assert rows(path) == [[1, 2.5]] * 80_000 + [told]
