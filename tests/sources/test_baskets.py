"""The layouts of baskets, and the names of their items."""

import gzip
import json

import polars as pl
import pytest
import xlsxwriter

from hushmine import limits
from hushmine.data import Baskets, Table
from hushmine.sources import ReadOptions, read_any, read_baskets
from tests.sources.reading import account, baskets, baskets_of, refusal, saved

SHOP = [["bread", "milk", "tea"], ["milk"], ["bread", "milk"], ["jam", "tea"], ["bread", "jam"]]
ITEMS = ["bread", "jam", "milk", "tea"]


def lines(rows, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


def padded(filler=""):
    return [row + [filler] * (3 - len(row)) for row in SHOP]


def numbered(rows, label="{}"):
    return [[label.format(place + 1), *row] for place, row in enumerate(rows)]


def one_hot(yes, no):
    return [[yes if item in row else no for item in ITEMS] for row in SHOP]


LONG = [[place + 1, item] for place, row in enumerate(SHOP) for item in row]
FORMS = {
    "ragged": lines(SHOP),
    "semicolons": lines(SHOP, ";"),
    "tabs": lines(SHOP, "\t"),
    "spaces after commas": lines(SHOP, ", "),
    "quoted": lines([f'"{item}"' for item in row] for row in SHOP),
    "a whole line in quotes": lines([f'"{",".join(row)}"'] for row in SHOP),
    "blank lines": "\n" + lines(SHOP).replace("\n", "\r\n\r\n ,\r\n"),
    "repeated items": lines([*row, row[0].upper(), row[0]] for row in SHOP),
    "title": "Sales of the north shop\n\n" + lines(SHOP),
    "comment": "# exported\n" + lines(SHOP),
    "UTF-16": lines(SHOP).encode("utf-16"),
    "gzip": gzip.compress(lines(SHOP).encode()),
    "padded": lines(padded()),
    "padded with NA": lines(padded("NA")),
    "padded, with a header": lines([["Item 1", "Item 2", "Item 3"], *padded()]),
    "padded by pandas": lines([["", 0, 1, 2], *numbered(padded())]),
    "a row counter": lines(numbered(padded())),
    "ragged, with ids": lines([["TID", "Items"], *numbered(SHOP, "T{}00")]),
    "a count of items": lines(
        [["Item(s)", "Item 1", "Item 2", "Item 3"]] + [[3 - r.count(""), *r] for r in padded()]
    ),
    "a list in a cell": "order_id,items\n" + lines(numbered([f'"{",".join(r)}"'] for r in SHOP)),
    "long": lines([["Transaction", "Item"], *LONG]),
    "long, with more columns": lines(
        [["Date", "order_id", "Product Name", "qty"], *(["2024-01-01", *row, 2] for row in LONG)]
    ),
    "long, below a title": "Till export\n\n" + lines([["Invoice", "Description"], *LONG], ";"),
    "one-hot": lines([ITEMS, *one_hot(1, 0)]),
    "one-hot floats": lines([ITEMS, *one_hot(1.0, 0.0)]),
    "one-hot by pandas": lines([["", *ITEMS], *numbered(one_hot(True, False))]),
    "one-hot with an id": lines([["customer_id", *ITEMS], *numbered(one_hot("yes", "no"))]),
    "one-hot crosses": lines([ITEMS, *one_hot("x", "")]),
    "quantities": lines([ITEMS, *one_hot("2,5", 0)], ";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_shop_in_every_layout(tmp_path, form):
    path = saved(tmp_path, FORMS[form])
    assert baskets(path) == SHOP


@pytest.mark.parametrize("form", ["ragged", "a row counter", "long", "one-hot", "padded by pandas"])
def test_in_a_workbook(tmp_path, form):
    with xlsxwriter.Workbook(tmp_path / "shop.xlsx", {"strings_to_numbers": True}) as book:
        sheet = book.add_worksheet()
        for place, line in enumerate(FORMS[form].splitlines()):
            sheet.write_row(place, 0, line.split(","))
    assert baskets(tmp_path / "shop.xlsx") == SHOP


def test_other_formats(tmp_path):
    assert baskets(saved(tmp_path, lines(SHOP, "  "), "shop.dat")) == SHOP
    assert baskets(saved(tmp_path, "\n".join(map(json.dumps, SHOP)), "shop.jsonl")) == SHOP
    frames = [
        pl.DataFrame({"n": range(5), "bought": SHOP}),
        pl.DataFrame(LONG, ["basket", "item"], orient="row"),
        pl.DataFrame(one_hot(True, None), ITEMS, orient="row"),
        pl.DataFrame(padded(None), ["a", "b", "c"], orient="row"),
    ]
    for frame in frames:
        frame.write_parquet(tmp_path / "shop.parquet")
        assert baskets(tmp_path / "shop.parquet") == baskets(frame) == SHOP


@pytest.mark.parametrize(
    "rows",
    [
        ["ab"] * 7 + ["c"] * 93,
        ["c"] * 400 + ["ab"] * 7,
        ["ab", "ab", "ab", "a", "c"],
        ["abc"] * 2,
        ["abc"],
        ["a", "b"],
        ["abc", "ac", "bd"],
        ["abcdefghijkl"] * 5,
        ["ab", "ac", "ad", "ab"],
        ["ab", "cd", "ab", "cd"],
        ["xy", "xy", "xy"],
        ["ab", "bc", "ca"],
        ["c", "ab", "ab", "ab"],
        ["134", "235", "1235", "25"],
        ["12", "23", "34"],
        ["012", "013", "023"],
        ["0123", "0123", "0123"],
        [["p1", "a"], ["p2", "a", "b"], ["p3"]],
    ],
    ids=lambda rows: " ".join(map("".join, rows))[:30],
)
@pytest.mark.parametrize(("mark", "name"), [(",", "a.csv"), (" ", "a.dat"), (" ", "a.txt")])
def test_small_files_keep_every_basket(tmp_path, rows, mark, name):
    assert baskets(saved(tmp_path, lines(rows, mark), name)) == list(map(sorted, rows))


def test_a_table_of_categories(tmp_path):
    path = saved(tmp_path, "id,sky,wind,play\n1,sun,y,y\n2,rain,n,y\n3,sun,?,n\n4,sun,y,y\n")
    assert baskets(path)[1:3] == [["play=y", "sky=rain", "wind=n"], ["play=n", "sky=sun"]]
    assert baskets(path, layout="table", columns=("sky",))[0] == ["sky=sun"]


@pytest.mark.parametrize(
    ("content", "asked"),
    [
        (lines([["Bon", "Ware"], *LONG]), "--layout"),
        (lines(LONG), "--layout"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", "--layout"),
        ("Invoice,StockCode,Description\n1,A,jam\n1,B,tea\n", "--item"),
        ("Member_number,Date,itemDescription\n1,01-02-2024,jam\n1,02-02-2024,tea\n", "--by"),
        ("a,b\n1,0\n0,1\n" + "1,1\n" * 400 + "1,maybe\n", "row 404: column 'b' holds 'maybe'"),
        ("a,b\n1,0\n0,1\n" + "1,1\n" * 400 + "-1,0\n", "row 404: column 'a' holds '-1'"),
        ("a," + "b" * (limits.MAX_ITEM_BYTES + 1) + "\na\n", "longer than 1,024 bytes"),
        ("a,b,c\n-,-,-\n" + "1,0,1\n0,1,1\n" * 5, "row 2: column 'a' holds '-'"),
        ("", "is empty"),
        ("Date,Transaction,Item\n", "no rows"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_not_plain_is_asked_for(tmp_path, content, asked):
    assert asked in refusal(read_baskets, saved(tmp_path, content))


def test_long_by_several_columns(tmp_path):
    content = "who,day,what\n1,2024-01-01,a\n1,2024-01-02,b\n2,2024-01-01,c\n1,2024-01-01,d\n,,e\n"
    path = saved(tmp_path, content + "3,2024-01-01,\n")
    assert baskets(path, by=("who", "day")) == [["a", "d"], ["b"], ["c"], []]
    told = account(read_baskets, path, by=("who",), item="what")
    assert "the rows of 1 basket span several dates" in told
    assert "--by who,day" in told
    assert "left out 1 row without who" in told
    assert "3 baskets of 0 to 3 items, 1.3 on average" in told


def test_keys_of_several_columns_do_not_run_together(tmp_path):
    path = saved(tmp_path, "p,q,item\na b,c,x\na,b c,y\n")
    assert baskets(path, by=("p", "q")) == [["x"], ["y"]]


def test_a_blank_line_is_no_basket_but_a_row_of_zeros_is(tmp_path):
    assert baskets(saved(tmp_path, "a,b\n1,1\n\n0,0\n")) == [["a", "b"], []]
    assert baskets(saved(tmp_path, "a,b\n\na\n")) == [["a", "b"], ["a"]]


def test_a_short_title_above_many_baskets(tmp_path):
    assert baskets(saved(tmp_path, "Till report\n\n" + lines(SHOP * 3))) == SHOP * 3
    assert baskets(saved(tmp_path, "rye bread\n\n" + lines(SHOP))) == [["rye bread"], *SHOP]


def test_a_no_break_space_is_a_space():
    assert baskets([["rye\u00a0bread"], ["rye bread"]]) == [["rye bread"]] * 2


def test_spellings(tmp_path):
    path = saved(tmp_path, " milk,Cafe\u0301\nMilk,CAFÉ\nMilk ,café,café,STRASSE,straße\n")
    found = read_baskets(path)[0]
    assert list(found.keys) == ["milk", "café", "strasse"]
    assert list(found.spellings)[:2] == ["Milk", "café"]
    assert baskets(path, case_sensitive=True)[0] == ["Cafe\u0301", "milk"]


def test_aliases_and_ignored_items(tmp_path):
    aliases = saved(tmp_path, "local;common\nMilch;Milk\nVollmilch;milk\nTüte;bag\n", "aliases.csv")
    path = saved(tmp_path, "milch,Vollmilch,tea\nMILCH,tüte\nNONE\n")
    assert "--ignore-item NONE" in account(read_baskets, path)
    found = baskets(path, aliases=str(aliases), ignore_item=("none", "Bag"))
    assert found == [["Milk", "tea"], ["Milk"], []]
    for content, told in [("a,b\na,c\n", "row 2: 'a' is already"), ("a,b\nc\n", "row 2: write")]:
        aliases.write_text(content)
        assert told in refusal(read_baskets, path, aliases=str(aliases))


def test_read_any_picks_the_kind(tmp_path):
    for form in ("ragged", "long", "one-hot", "a row counter"):
        assert isinstance(read_any(saved(tmp_path, FORMS[form]))[0], Baskets)
    for content in ("a,b\n1.5,2\n3,4\n", "1,2\n3,4\n", "id,sex,age\n1,m,30\n2,f,\n3,f,41\n"):
        assert isinstance(read_any(saved(tmp_path, content))[0], Table)


@pytest.mark.parametrize(
    ("name", "layout", "count", "items"),
    [
        ("groceries.csv", "basket", 9835, 169),
        ("retail.dat", "basket", 88162, 16470),
        ("T10I4D100K.dat", "basket", 100000, 870),
        ("mushroom.dat", "basket", 8124, 119),
        ("chess.dat", "basket", 3196, 75),
        ("contextPasquier99.txt", "basket", 5, 5),
        ("BreadBasket_DMS.csv", "long", 9531, 95),
        ("basket_analysis.csv", "onehot", 999, 16),
        ("vote.arff", "table", 435, 34),
    ],
)
def test_public_baskets(real_data, name, layout, count, items):
    found, reading = read_any(real_data / "baskets" / name)
    assert (found.count, len(found.keys)) == (count, items)
    assert f"layout {layout}" in "".join(reading.lines())


def test_the_keys_of_long_baskets_follow_their_order(tmp_path, small_memory):
    rows = [[f"k{n % 400}", n % 2, f"k{n % 400} {n % 2}"] for n in range(1200)]
    path = saved(tmp_path, lines([["who", "day", "item"], *rows]))
    found, reading = read_baskets(path, ReadOptions(by=("who", "day")))
    assert [[" ".join(key)] for key in reading.basket_ids().rows()] == baskets_of(found)
    assert read_baskets(SHOP)[1].basket_ids is None


def test_quotes_show_which_mark_separates(tmp_path):
    path = saved(tmp_path, 'a,"""b",c &amp; d\nc &amp; d,a\n' * 2)
    assert baskets(path) == [['"b', "a", "c &amp; d"], ["a", "c &amp; d"]] * 2
