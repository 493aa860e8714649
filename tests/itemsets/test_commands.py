"""The options of `itemsets` and `rules`, their messages, and `--explain`."""

import csv
import json

import msgspec
import pytest

from hushmine.errors import InputError
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.settings import ItemsetJob
from tests.itemsets.baskets import job_of, write

MEMBERS = [["abc", "ab", "ac", "x", "a"], ["ab"] * 4 + ["c"], ["bc", "c", "ac", "b", "y"] * 2]


@pytest.fixture
def sources(tmp_path):
    paths = [write(tmp_path, f"{seat}.csv", rows) for seat, rows in enumerate(MEMBERS)]
    return [*paths, "--layout", "basket", "--exact"]


def test_explain_shows_partial_and_excess_supports_and_opens_nothing_more(cli, sources, tmp_path):
    plain, explained = tmp_path / "plain.jsonl", tmp_path / "explained.jsonl"
    cli("itemsets", *sources, "--min-support", 0.25, "--transcript", plain)
    outcome = cli(
        "itemsets", *sources, "--min-support", 0.25, "--transcript", explained, "--explain"
    )
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert "Level 2: 3 candidates, 1 passed." in lines
    assert "a 4 +2.75 10 +5" in lines
    assert "x 1 -0.25 not opened below zero" in lines
    assert "a, b 2 +0.75 6 +1" in lines
    assert "a, c 2 +0.75 not opened below zero" in lines
    assert not any(line.startswith("y ") for line in lines)
    assert explained.read_bytes() == plain.read_bytes()
    assert json.loads(plain.read_text().splitlines()[-1]) == {
        "step": "itemset counts",
        "length": 2,
        "itemsets": [["a", "b"]],
        "values": [6],
    }


def test_explain_keeps_standard_output_for_the_json(cli, sources):
    outcome = cli("itemsets", *sources, "--min-support", 0.25, "--explain", "--json")
    assert (outcome.json["members"], outcome.json["rows"]) == (3, 20)
    assert "Partial support" in outcome.err


def test_the_options_of_rules_reach_the_job(cli, sources):
    options = (
        "--if",
        "A",
        "--then",
        "b",
        "--min-lift",
        1.1,
        "--max-consequents",
        1,
        "--max-length",
        2,
    )
    outcome = cli(
        "rules",
        *sources,
        "--min-support",
        "25%",
        "--min-confidence",
        "50%",
        *options,
        "--sort",
        "p-value",
    )
    assert "1 rule in 20 baskets" in outcome.out
    assert "a b 6 30.00% 60.0% 1.20 0.33 1" in " ".join(outcome.out.split())


def test_a_named_item_that_is_not_frequent_gets_a_note(cli, sources):
    options = ("--min-support", 0.25, "--min-confidence", 0.5, "--then", "bb", "--json")
    outcome = cli("rules", *sources, *options)
    assert outcome.json["rules"] == []
    assert "'bb' is not a frequent item" in outcome.err


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--min-support", "5"], 2, "For 5 percent, write 5%"),
        (["--min-support", "0"], 2, "above 0"),
        (["--min-support", "0,01"], 2, "--min-support must be a number such as 0.01"),
        (["--min-support", "nan"], 2, "must be a number"),
        (["--min-support", "1e999999999"], 2, "must be a number"),
        (["--min-support", "1/0"], 2, "must be a number"),
        (["--min-support", ".5", "--closed", "--maximal"], 2, "not both"),
        (["--min-support", ".5", "--min-length", "3", "--max-length", "2"], 2, "maximum length"),
        (["--min-support", "0.1"], 3, "the lowest support that works is 0.25."),
        (["--min-support", "0.5", "--min-cell", "6"], 3, "0.csv has 5 baskets"),
    ],
)
def test_a_mistake_gets_one_message(cli, sources, options, status, message):
    outcome = cli("itemsets", *sources, *options)
    assert (outcome.status, outcome.out) == (status, "")
    assert message in outcome.err


def test_names_stay_text_in_the_terminal_and_in_a_spreadsheet(cli, tmp_path):
    source = tmp_path / "odd.csv"
    source.write_text('=cmd(),"x, y",z\x1b[2J\n' * 2)
    outcome = cli(
        "itemsets", source, "--layout", "basket", "--min-support", 1, "--out", tmp_path / "out"
    )
    assert "\x1b" not in outcome.out
    with (tmp_path / "out" / "itemsets.csv").open(newline="") as file:
        cells = [row["items"] for row in csv.DictReader(file)]
    assert '\'=cmd(), "x, y"' in cells


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.07, (7, 100)), (5 / 6, (5, 6)), (0.1 + 0.2, (3, 10)), (7 / 88162, (7, 88162)), (1, (1, 1))],
)
def test_a_float_stands_for_the_fraction_that_was_meant(value, expected):
    assert Ratio.parse(value, "support") == Ratio(*expected)


def test_a_float_just_above_a_fraction_stays_above_it():
    assert Ratio.parse(0.07 + 1e-13, "support").of(100) == 8


@pytest.mark.parametrize(
    "change",
    [
        {"min_support": {"numerator": 1, "denominator": 0}},
        {"min_support": {"numerator": -1, "denominator": 2}},
        {"min_support": {"numerator": 1, "denominator": 10**30}},
        {"min_confidence": {"numerator": 3, "denominator": 2}},
        {"min_confidence": None, "non_redundant": True},
        {"if_items": ["a"] * 101},
        {"then_items": ["a" * 1025]},
        {"max_consequents": 0},
        {"path": "baskets.csv"},
    ],
)
def test_a_job_off_the_wire_is_checked(change):
    job = job_of(0.5, min_confidence=0.5)
    sent = msgspec.to_builtins(job)
    assert msgspec.json.decode(msgspec.json.encode(sent), type=ItemsetJob) == job
    with pytest.raises((msgspec.ValidationError, InputError)):
        msgspec.json.decode(msgspec.json.encode(sent | change), type=ItemsetJob)
