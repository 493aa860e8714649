"""Selections on baskets, against pandas."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from hushmine.errors import InputError
from hushmine.selection import Selection
from hushmine.selection.baskets import select_baskets, select_items
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_baskets
from tests.sources.reading import baskets_of, saved

ITEMS = ["jam", "rye", "tea"]
CLINIC = "id,age,sex,chol\n1,39,f,high\n2,40,M,\n3,65,m,low\n4,200,f,low\n5,,x,high\n"


def chosen(source, options=None, note=lambda _: None, **terms):
    read, _ = read_baskets(source, ReadOptions(**options or {}))
    return baskets_of(select_baskets(read, build(Selection, **terms), note))


def clinic(folder, **terms):
    return chosen(saved(folder, CLINIC), {"layout": "table"}, **terms)


@pytest.fixture(scope="module")
def orders():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "order_id": np.arange(1, 401),
            "customer_id": random.integers(100, 190, 400),
            "country": random.choice(["France", "Peru"], 400),
            "age": random.integers(18, 90, 400),
        }
    )
    frame["items"] = [
        sorted(random.choice(ITEMS, n, False).tolist()) for n in random.integers(1, 4, 400)
    ]
    return frame


def written(orders, layout, folder):
    if layout == "long":
        frame = orders.explode("items").sample(frac=1, random_state=0)
    elif layout == "lists":
        frame = orders.assign(items=orders["items"].map("|".join))
    else:
        flags = {item: [int(item in held) for held in orders["items"]] for item in ITEMS}
        frame = orders.drop(columns="items").assign(**flags)
    options = {"layout": "onehot"} if layout == "onehot" else {}
    return saved(folder, frame.to_csv(index=False), f"{layout}.csv"), options


@pytest.fixture(params=["in memory", "streamed"])
def storage(request):
    if request.param == "streamed":
        request.getfixturevalue("small_memory")


@pytest.mark.parametrize("layout", ["long", "lists", "onehot"])
def test_conditions_and_bands_on_the_other_columns(tmp_path, orders, layout, storage):
    found = chosen(
        *written(orders, layout, tmp_path), where=["country = france", "age < 70"], bands=["age=40"]
    )
    cohort = orders[(orders.country == "France") & (orders.age < 70)]
    bands = np.where(cohort.age < 40, "age=<40", "age=>=40")
    assert sorted(found) == sorted(
        [band, *held] for band, held in zip(bands, cohort["items"], strict=True)
    )


@pytest.mark.parametrize("most", [1, 3])
def test_each_person_keeps_the_same_few_baskets_in_any_layout(tmp_path, orders, storage, most):
    marked = orders.assign(country="c" + orders.customer_id.astype(str))
    terms = {"person": "Customer_ID", "per_person": most, "categorical": ["country"]}
    results = [
        sorted(chosen(*written(marked, layout, tmp_path), **terms))
        for layout in ("lists", "onehot")
    ]
    assert results[0] == results[1]
    for found in (results[0], chosen(*written(marked, "long", tmp_path), **terms)):
        sizes = marked.groupby("country").size().clip(upper=most)
        assert Counter(held[0].removeprefix("country=") for held in found) == sizes.to_dict()
        own = Counter((f"country={row.country}", *row.items) for row in marked.itertuples())
        assert not Counter(map(tuple, found)) - own


@pytest.mark.parametrize("layout", ["long", "lists"])
def test_what_is_left_out_is_counted_in_baskets_and_never_under_person(tmp_path, orders, layout):
    read, _ = read_baskets(written(orders, layout, tmp_path)[0])
    selection = build(Selection, where=["country = Peru"])
    assert select_baskets(read, selection).left_out["where"] == sum(orders.country != "Peru")
    assert not select_baskets(read, selection.but(person="customer_id")).left_out


def test_one_persons_rows_change_no_other_persons_baskets(tmp_path):
    rows = [f"{order},{order % 7},i{order % 5}" for order in range(60)]
    # The last person's rows also fall into other people's orders.
    more = [f"{order},99,own" for order in range(0, 90, 3)]
    before, after = (
        chosen(
            saved(tmp_path, "\n".join(["order,customer,item", *lines, "0,0,j"])), person="customer"
        )
        for lines in (rows, more + rows[::-1])
    )
    assert sorted(after) == sorted([*before, ["own"]])


def test_the_person_before_a_lines_items(tmp_path):
    path = saved(tmp_path, "customer,items\n1,tea,jam\n1,jam,tea\n2,rye\n,tea\n")
    assert chosen(path, person="customer") == [["jam", "tea"], ["rye"]]


def test_a_tables_bands_ranges_and_levels(tmp_path):
    terms = {"bands": ["age=40,65"], "ranges": ["age=0..120"], "levels": ["sex=f,m"]}
    assert clinic(tmp_path, **terms) == [
        ["age=<40", "chol=high", "sex=f"],
        ["age=40-65", "sex=m"],
        ["age=>=65", "chol=low", "sex=m"],
        ["chol=low", "sex=f"],
        ["chol=high"],
    ]
    assert [held[0] for held in clinic(tmp_path, **terms, missing="drop")] == [
        "age=<40",
        "age=>=65",
    ]
    assert [held[0] for held in clinic(tmp_path, ranges=["age=40..120"], missing="drop")] == [
        "age=65"
    ]
    assert len(clinic(tmp_path, where=["chol is missing"])) == 1


def test_blanks_and_many_values_are_noted(tmp_path, orders):
    notes = []
    clinic(tmp_path, note=notes.append)
    assert "age 1, chol 1" in notes[0] and "--missing drop" in notes[0]
    chosen(orders[["country", "age"]], {"layout": "table"}, notes.append)
    assert "--band 'age=" in notes[1]
    chosen(orders[["country", "age"]], {"layout": "table"}, notes.append, bands=["age=40"])
    assert len(notes) == 2


def test_a_blank_among_flags_is_a_gap(tmp_path):
    path, notes = saved(tmp_path, "tea,jam\n0,\n1,0\n0,1\n"), []
    assert chosen(path, note=notes.append, missing="drop") == [["tea"], ["jam"]]
    assert "jam 1" in notes[0]


def test_one_row_moves_a_columns_blanks_by_one_at_most(tmp_path):
    ticks = "tea,jam\n" + "1,\n,1\n" * 20
    before, after = (
        read_baskets(saved(tmp_path, text), ReadOptions(layout="onehot"))[0].blanks
        for text in (ticks, ticks + "0,\n")
    )
    assert (dict(before), dict(after)) == ({}, {"jam": 1})


def test_a_frame_of_flags():
    frame = pd.DataFrame({"tea": [True, True, False], "jam": [True, False, True]})
    assert chosen(frame, where=["tea = true"]) == [["jam", "tea"], ["tea"]]


@pytest.mark.parametrize("layout", ["long", "lists", "onehot"])
def test_no_value_raises(tmp_path, orders, layout):
    odd = orders.astype({"age": object}).copy()
    odd.loc[399, ["age", "country"]] = ["old", "x" * 5000]
    source = written(odd, layout, tmp_path)
    assert chosen(*source, where=["country = Mars"], person="customer_id") == []
    assert len(chosen(*source, where=["age > 0"], categorical=["country"])) == 399
    assert len(chosen(*source, categorical=["country"])) == 400


def test_a_column_that_gives_no_items_can_be_tested_here_but_is_not_shared(tmp_path):
    path, options = saved(tmp_path, CLINIC), ReadOptions(layout="table", columns=("sex",))
    selection = build(Selection, where=["age = 65"])
    read, reading = read_baskets(path, options)
    assert baskets_of(select_baskets(read, selection)) == [["sex=m"]]
    assert read.columns == ("sex",)
    with pytest.raises(InputError, match="has no column 'age'"):
        select_baskets(read_baskets(path, reading.pinned(options))[0], selection)


def test_only_offered_columns_can_be_named(tmp_path, orders):
    path, _ = written(orders, "long", tmp_path)
    read, _ = read_baskets(path, ReadOptions(exclude=("age",)))
    for baskets, where in [
        (read, "age > 1"),
        (read, "customer_id = 100"),
        (replace(read, columns=()), "country = Peru"),
    ]:
        with pytest.raises(InputError, match="has no column") as refused:
            select_baskets(baskets, build(Selection, where=[where]))
        assert "country," not in refused.value.public
    with pytest.raises(InputError, match="--log"):
        select_baskets(read, build(Selection, log=["country"]))


@pytest.mark.parametrize("layout", ["long", "lists"])
def test_for_apply_every_basket_keeps_its_place(tmp_path, orders, layout, storage):
    read, reading = read_baskets(written(orders, layout, tmp_path)[0])
    found = select_items(read, build(Selection, where=["country = Peru"], person="customer_id"))
    ids = (
        reading.basket_ids()["order_id"].cast(int).to_list()
        if layout == "long"
        else orders.order_id
    )
    rows = orders.set_index("order_id").loc[ids]
    assert baskets_of(found) == [
        row.items if row.country == "Peru" else [] for row in rows.itertuples()
    ]


def test_real_customers(real_data):
    path = real_data / "baskets" / "online-retail-week.csv"
    assert len(chosen(path, {"item": "Description"}, person="CustomerID")) == 423
    sales = pd.read_csv(path).query("Quantity > 0 and Country == 'France'")
    found = chosen(path, {"item": "Description"}, where=["Country = France"])
    assert len(found) == sales.InvoiceNo.nunique()
