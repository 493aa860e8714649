"""Members whose exports differ get the clean result, or a message that names the cause."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hushmine as hm
from hushmine.errors import InputError
from hushmine.sources import read_baskets
from tests.sources.reading import account, baskets, refusal, rows, saved, table

WIDE = 1100
SALES = [(1, "tea"), (1, "jam"), (2, "tea"), (3, "bun"), (3, "tea"), (4, "jam"), (4, "bun")]
SOLD = [["jam", "tea"], ["tea"], ["bun", "tea"], ["bun", "jam"]]


def written(frame, path):
    if path.suffix == ".arff":
        attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns)
        path.write_text(f"@relation r\n{attributes}@data\n{frame.write_csv(include_header=False)}")
    else:
        writers = {".csv": "csv", ".jsonl": "ndjson", ".parquet": "parquet", ".xlsx": "excel"}
        getattr(frame, f"write_{writers[path.suffix]}")(path)
    return path


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet", "xlsx", "arff", "pandas", "polars"])
def test_over_a_thousand_columns_read_in_every_format(tmp_path, form):
    matrix = np.random.default_rng(0).integers(0, 2, (6, WIDE))
    names = [f"c{place}z" for place in range(WIDE)]
    source = pl.DataFrame(matrix, names, orient="row")
    if form == "pandas":
        source = pd.DataFrame(matrix, columns=names)
    elif form != "polars":
        source = written(source, tmp_path / f"wide.{form}")
    assert rows(source) == matrix.tolist()
    assert baskets(source) == [sorted(np.compress(row, names)) for row in matrix]


@pytest.mark.parametrize("first", [[0, 1], [0, 1, 2], [0, 1, 2, 3, 4]])
def test_a_first_row_that_counts_from_zero_is_data_below_a_header(tmp_path, first):
    names = list("abcd")[: len(first) - 1]
    values = [first[1:], *([7.5 + row] * len(names) for row in range(5))]
    path = saved(tmp_path, pd.DataFrame(values, columns=names, dtype=object).to_csv())
    assert table(path).columns == tuple(names)
    assert rows(path) == values


def test_long_baskets_keep_their_header_when_pandas_adds_an_index(tmp_path):
    frame = pd.DataFrame(SALES, columns=["Transaction", "Item"])
    assert baskets(saved(tmp_path, frame.to_csv())) == SOLD


@pytest.mark.parametrize("marks", [("no", "yes"), ("", "x")])
def test_columns_of_words_keep_their_header_when_pandas_adds_an_index(tmp_path, marks):
    held = {item: [marks[item in basket] for basket in SOLD] for item in ("tea", "jam", "bun")}
    assert baskets(saved(tmp_path, pd.DataFrame(held).to_csv())) == SOLD


def test_a_handful_of_baskets_is_not_taken_for_categories(tmp_path):
    path = saved(tmp_path, "butter,milk,eggs\ntea,bread,jam\n")
    assert "--layout basket" in refusal(read_baskets, path)
    assert baskets(path, layout="basket") == [["butter", "eggs", "milk"], ["bread", "jam", "tea"]]


def test_a_rename_that_matches_nothing_is_mentioned(cli, tmp_path):
    path = saved(tmp_path, "a\tb\n1\t2\n")
    shown = cli("inspect", path, "--delimiter=TAB", "--rename=A=c", "--rename=z=y").out
    assert "2 columns of numbers: c, b" in shown
    assert "found no column called z\n" in shown


@pytest.mark.parametrize("row", ["2024-01-05,{0},{1}", "{1},{0}", "T{0},{1}", "{0},{1}"])
def test_long_rows_without_their_header_are_not_taken_for_baskets(tmp_path, row):
    path = saved(tmp_path, "".join(row.format(*sale) + "\n" for sale in SALES))
    assert "seems to have no header" in refusal(read_baskets, path)


@pytest.mark.parametrize("mark", ["n/a", "None", "NA", ""])
def test_rows_without_a_key_make_no_basket(tmp_path, mark):
    sales = [*SALES, (mark, "tea"), (mark, "jam")]
    path = saved(tmp_path, "order,item\n" + "".join(f"{key},{item}\n" for key, item in sales))
    assert baskets(path) == SOLD
    assert "left out 2 rows without order" in account(read_baskets, path)


@pytest.mark.parametrize("job", [("cluster", "-k", 2), ("itemsets", "--min-support", 0.4)])
def test_pieces_of_a_file_that_lost_the_header_are_refused(cli, tmp_path, job):
    body = "1,0,1\n0,1,1\n1,1,0\n" * 3
    paths = [saved(tmp_path, "a,b,c\n" + body, "xaa"), saved(tmp_path, body, "xab")]
    outcome = cli(*job, *paths, paths[1])
    assert outcome.status == 2
    assert f"{paths[1]} has no column names" in outcome.err
    renames = [f"--rename=x{place}={name}" for place, name in enumerate("abc")]
    assert cli(*job, *paths, paths[1], *renames, "--exact", "--json").json["rows"] == 27


@pytest.mark.parametrize(
    "odd",
    [[], 7, [[1, 2], [3]], [[1.0, np.inf]] * 9, [[1, 2, 3]] * 9, [["a", "b"]] * 9],
)
def test_errors_name_the_site_whose_data_is_in_memory(odd):
    sound = np.arange(40.0).reshape(20, 2)
    with pytest.raises(hm.HushmineError, match="site 2") as caught:
        hm.KMeans(n_clusters=2).fit(hm.Sites([sound, odd, sound]))
    assert str(caught.value).count("site 2") == 1


def test_a_matrix_is_not_pooled_with_named_items():
    frame = pd.DataFrame({"tea": [1, 0] * 5, "jam": [1] * 10})
    with pytest.raises(InputError, match="site 2 has no column names"):
        hm.frequent_itemsets(hm.Sites([frame, frame.to_numpy(), frame]), min_support=0.5)


@pytest.mark.parametrize("source", [SOLD, pd.DataFrame({"tea": [1], "jam": [0]}), np.eye(2)])
def test_a_list_of_sources_is_not_mined_as_baskets(source):
    with pytest.raises(InputError, match="wrap it in Sites"):
        hm.frequent_itemsets([source] * 3, min_support=0.5)


@pytest.mark.parametrize("text", ['a,b\n"1,752",3\n2,"0,125"\n', '"a";"b"\n"1,752";3\n2;0,125\n'])
def test_naming_the_decimal_comma_leaves_the_separator_alone(tmp_path, text):
    assert rows(saved(tmp_path, text), decimal=",") == [[1.752, 3], [2, 0.125]]
    assert rows(saved(tmp_path, '"a"\n1,5\n2,5\n'), decimal=",") == [[1.5], [2.5]]


def test_notes_name_the_site_whose_data_is_in_memory(caplog):
    common = [["tea", "jam"]] * 20
    hm.frequent_itemsets(hm.Sites([common, common, [["chai"]] * 6]), min_support=0.5, exact=True)
    assert any("site 3" in line and "chai" in line for line in caplog.messages)
    with pytest.raises(InputError, match="the data"):
        hm.frequent_itemsets([], min_support=0.5)


def test_apply_shows_the_keys_of_long_baskets(cli, tmp_path):
    old, out = saved(tmp_path, "tea,jam\ntea,jam\nbun\n", "old.csv"), tmp_path / "out"
    cli("rules", old, "--layout=basket", "--min-support=0.5", "--min-confidence=1", "--out", out)
    new = saved(tmp_path, "shop,basket,item\nA,9,bun\nB,9,tea\nA,07,jam\nA,9,tea\nA,9,jam\n")
    arguments = "apply", out, new, "--by", "shop,basket", "--item", "item"
    offers = list(csv.reader(io.StringIO(cli(*arguments).out)))
    assert [offer[:4] for offer in offers] == [
        ["basket", "shop", "basket_", "item"],
        ["2", "B", "9", "jam"],
        ["3", "A", "07", "tea"],
    ]
    shown = cli(*arguments, "--json").json["recommendations"]
    assert [(offer["shop"], offer["basket_"]) for offer in shown] == [("B", "9"), ("A", "07")]
