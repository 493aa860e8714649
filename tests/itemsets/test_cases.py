"""Small cases with known answers, through the command line: alone, and as a rehearsal."""

import csv
import json

import pytest

import hushmine as hm
from tests.itemsets.baskets import write


@pytest.fixture(params=[1, 3], ids=["alone", "rehearsal"])
def run(request, cli, tmp_path):
    def invoke(command, rows, *options):
        members = request.param if len(rows) >= request.param else 1
        paths = [write(tmp_path, f"{seat}.csv", rows[seat::members]) for seat in range(members)]
        return cli(command, *paths, "--layout", "basket", "--min-cell", 1, *options)

    return invoke


def counts(outcome):
    return {"".join(one["items"]): one["count"] for one in outcome.json["itemsets"]}


def rules(outcome):
    sides = ("antecedents", "consequents")
    return sorted(">".join("".join(one[side]) for side in sides) for one in outcome.json["rules"])


@pytest.mark.parametrize("support", ["0.07", "7%", "7/100", "7e-2"])
def test_seven_of_a_hundred_is_frequent_at_seven_percent(run, support):
    outcome = run("itemsets", ["ab"] * 7 + ["c"] * 93, "--min-support", support, "--json")
    assert counts(outcome) == {"c": 93, "a": 7, "b": 7, "ab": 7}
    assert outcome.json["rows"] == 100
    expected = {"items": ["a", "b"], "count": 7, "support": 0.07, "excess_support": 0}
    assert outcome.json["itemsets"][-1] == expected | {"margin": 0, "doubtful": False}


def test_a_rule_at_exactly_the_confidence_is_kept(run):
    options = ("--min-support", 0.1, "--min-confidence", 0.75, "--json")
    outcome = run("rules", ["ab", "ab", "ab", "a", "c"], *options)
    assert rules(outcome) == ["a>b", "b>a"]
    convictions = {one["antecedents"][0]: one["conviction"] for one in outcome.json["rules"]}
    assert convictions == {"a": 1.6, "b": None}


def test_rules_have_consequents_of_any_size_and_no_empty_side(run):
    outcome = run("rules", ["abc"] * 2, "--min-support", 1, "--min-confidence", 1, "--json")
    assert " ".join(rules(outcome)) == "a>b a>bc a>c ab>c ac>b b>a b>ac b>c bc>a c>a c>ab c>b"


@pytest.mark.parametrize("command", [["itemsets"], ["rules", "--min-confidence", "0.5"]])
def test_nothing_frequent_gives_empty_tables_and_a_note(run, tmp_path, command):
    kind, *options = command
    out = tmp_path / "out"
    outcome = run(kind, ["a", "b", "c"], *options, "--min-support", 0.9, "--out", out)
    assert outcome.status == 0
    assert "No item is in 3 of the 3 baskets" in outcome.err
    assert json.loads((out / "result.json").read_bytes())[kind] == []
    assert len((out / f"{kind}.csv").read_text().splitlines()) == 1
    assert hm.load(out / "result.json").to_pandas().empty


def test_an_item_in_every_basket_and_an_item_twice_in_one(run):
    outcome = run("itemsets", ["aab", "a", "ac"], "--min-support", 0.5, "--json")
    assert outcome.json["itemsets"] == [
        {
            "items": ["a"],
            "count": 3,
            "support": 1,
            "excess_support": 1.5,
            "margin": 0,
            "doubtful": False,
        }
    ]


def test_length_has_no_hidden_cap(run):
    assert len(counts(run("itemsets", ["abcdefghijkl"] * 5, "--min-support", 1, "--json"))) == 4095


def test_non_redundant_drops_a_rule_when_a_simpler_one_is_as_confident(run):
    options = ("--min-support", 0.3, "--min-confidence", 0.5, "--json")
    assert "ab>c" in rules(run("rules", ["abc", "ac", "bd"], *options))
    kept = rules(run("rules", ["abc", "ac", "bd"], *options, "--non-redundant"))
    assert "ab>c" not in kept
    assert "a>c" in kept


def test_two_rules_for_one_item_recommend_it_once(run, cli, tmp_path):
    out = tmp_path / "out"
    run("rules", ["ac", "bc", "d"], "--min-support", 0.3, "--min-confidence", 1, "--out", out)
    arguments = (out / "result.json", write(tmp_path, "new.csv", ["d", "ab"]), "--layout", "basket")
    [offer] = cli("apply", *arguments, "--json", "--out", out).json["recommendations"]
    assert (offer["basket"], offer["item"], offer["confidence"]) == (2, "c", 1)
    with (out / "recommendations.csv").open(newline="") as file:
        assert [row["item"] for row in csv.DictReader(file)] == ["c"]
    assert cli("apply", *arguments).out == (out / "recommendations.csv").read_text()


def test_spellings_that_differ_in_case_and_spaces_are_one_item(cli, tmp_path):
    paths = [
        write(tmp_path, f"{n}.csv", [[name, "x"]])
        for n, name in enumerate(["Milk", " milk", "MILK"])
    ]
    options = ("--layout", "basket", "--min-cell", 1, "--min-support", 1, "--json")
    assert counts(cli("itemsets", *paths, *options)) == {"Milk": 3, "x": 3, "Milkx": 3}
    assert counts(cli("itemsets", *paths, *options, "--case-sensitive")) == {"x": 3}


def test_the_pooled_count_decides(cli, tmp_path):
    members = [["ab", "ab"], ["cd"] * 5, ["a", "b", "a"]]
    paths = [write(tmp_path, f"{seat}.csv", rows) for seat, rows in enumerate(members)]
    options = ("--layout", "basket", "--min-cell", 1, "--min-support", 0.3, "--json")
    assert counts(cli("itemsets", *paths, *options)) == {"a": 4, "b": 3, "c": 5, "d": 5, "cd": 5}


def test_a_blank_line_is_no_basket_but_an_empty_list_or_a_row_of_zeros_is(cli, tmp_path):
    blank = write(tmp_path, "blank.csv", ["ab", "", "a"])
    zeros = write(tmp_path, "zeros.csv", ["ab", "11", "00", "10"])
    assert cli("itemsets", blank, "--min-support", 0.1, "--json").json["rows"] == 2
    assert cli("itemsets", zeros, "--min-support", 0.1, "--json").json["rows"] == 3
    assert hm.frequent_itemsets([["a", "b"], [], ["a"]], 0.1).rows == 3
