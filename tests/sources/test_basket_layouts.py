"""Random baskets in every layout, under random column names, come back or are refused."""

import csv
import io
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushmine.errors import InputError
from tests.sources.reading import baskets, saved

CATALOGS = [
    ["tea", "jam", "rye bread", "whole milk", "eggs", "soap", "rice", "figs"],
    ["I10", "E11", "J45", "K21", "M54", "F32", "N18", "C50"],
    ["501", "502", "613", "724", "835", "946", "1057", "1168"],
    ["Q1", "Q2", "Q3", "Q4", "Q5", "Q6", "Q7", "Q8"],
]
KEYS = ["{}", "10{}", "T{}", "INV-00{}"]
FLAGS = [("1", "0"), ("1.0", "0.0"), ("yes", "no"), ("True", "False"), ("Checked", "Unchecked")]
LISTS = [str, json.dumps, "|".join, ";".join, ", ".join, lambda row: "{" + ",".join(row) + "}"]


def ragged(shop, names, keys, chance):
    return shop


def keyed(shop, names, keys, chance):
    rows = [[key, *row] for key, row in zip(keys, shop, strict=True)]
    return [names[:2]] * chance.randint(0, 1) + rows


def padded(shop, names, keys, chance):
    width = max(map(len, shop))
    header = chance.choice([[], [names[:width]], [[f"{names[0]}{n + 1}" for n in range(width)]]])
    return header + [row + [""] * (width - len(row)) for row in shop]


def long(shop, names, keys, chance):
    extras = chance.randint(0, 2)
    rows = [
        [key, item, *[chance.randint(1, 3), chance.randint(0, 1)][:extras]]
        for key, row in zip(keys, shop, strict=True)
        for item in row
    ]
    header = chance.choice([names, ["order_id", "product", "quantity", names[0]]])
    return [header[: 2 + extras], *rows]


def one_hot(shop, names, keys, chance):
    items, (yes, no) = sorted(set().union(*shop)), chance.choice(FLAGS)
    rows = [items, *([yes if item in row else no for item in items] for row in shop)]
    if chance.random() < 0.5:
        return rows
    return [[key, *row] for key, row in zip([names[0], *keys], rows, strict=True)]


def listed(shop, names, keys, chance):
    write, width = chance.choice(LISTS), chance.randint(2, 3)
    rows = [[key, write(row), "2024-01-05"] for key, row in zip(keys, shop, strict=True)]
    return [row[:width] for row in [names, *rows]]


def outcome(folder, layout, seed):
    chance = random.Random(seed)
    catalog = chance.choice(CATALOGS)[: chance.randint(3, 8)]
    # Baskets of one size with no item in common would be a table of categories just as well.
    shop = [catalog[:3], catalog[1:2], catalog[2:0:-1]]
    more = chance.choice([0, 2, 8, 40])
    shop += [chance.sample(catalog, chance.randint(1, len(catalog))) for _ in range(more)]
    chance.shuffle(shop)
    names = ["".join(chance.choices("abcdefgh_", k=5)) + chance.choice("xy1") for _ in range(8)]
    key = chance.choice(KEYS)
    rows = layout(shop, names, [key.format(n + 1) for n in range(len(shop))], chance)
    text = io.StringIO()
    csv.writer(text, delimiter=chance.choice(",;\t")).writerows(rows)
    try:
        found = baskets(saved(folder, text.getvalue()))
    except InputError as error:
        assert "--" in str(error), text.getvalue()
        return "refused"
    assert found == list(map(sorted, shop)), text.getvalue()
    return "read"


LAYOUTS = pytest.mark.parametrize("layout", [ragged, keyed, padded, long, one_hot, listed])


@LAYOUTS
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_the_same_baskets_or_a_refusal_that_names_an_option(tmp_path, layout, seed):
    outcome(tmp_path, layout, seed)


@LAYOUTS
def test_refusing_is_not_the_rule(tmp_path, layout):
    outcomes = [outcome(tmp_path, layout, seed) for seed in range(30)]
    assert outcomes.count("read") >= (10 if layout in (long, padded) else 24)
