"""What a noisy job finds, how sure it says it is, and when it refuses."""

import csv
import json
import re
from functools import cache
from itertools import combinations

import numpy as np
import pytest

import hushmine as hm
from hushmine import limits
from hushmine.errors import InputError, RefusedError
from hushmine.jobs.itemsets.listing import Listing
from hushmine.jobs.itemsets.noisy import pairs, start
from hushmine.privacy.accounting import cost_of
from hushmine.sources import read_baskets
from tests.itemsets.baskets import baskets_of, job_of, mined, shop, table, write
from tests.itemsets.noisy_runs import dealt, estimates, f_score, noisy, survey

SHAPES = {"sparse": (shop, 9000, 0.01), "dense": (survey, 3000, 0.08)}


@cache
def shape(name):
    make, count, support = SHAPES[name]
    rows = make(count)
    return rows, support, estimates(mined([rows], support / 2).found)


def frequent(counts, least):
    return [itemset for itemset, (count, _) in counts.items() if count >= least]


@pytest.mark.parametrize("path", ["usual", "ample", "pairs counted roughly"])
@pytest.mark.parametrize("name", SHAPES)
def test_it_is_as_near_as_a_second_sample_and_its_margins_hold(monkeypatch, name, path):
    if path == "ample":
        monkeypatch.setattr(start, "_AMPLE_ROWS", 0)
    if path == "pairs counted roughly":
        monkeypatch.setattr(pairs, "MANY_PAIRS", 10)
    rows, support, truth = shape(name)
    exact, members = frequent(truth, support * len(rows)), dealt(rows)
    scores, resampled, covered = [], [], []
    for seed in range(3):
        first, *others = map(estimates, noisy(members, support, seed))
        assert others == [first, first]
        scores.append(f_score(first, exact))
        covered += [
            abs(n - truth.get(key, (0,))[0]) <= margin for key, (n, margin) in first.items()
        ]
        again = [
            rows[row] for row in np.random.default_rng(seed).integers(len(rows), size=len(rows))
        ]
        resampled.append(f_score(estimates(mined([again], support).found), exact))
    assert len(exact) > 200
    assert np.mean(scores) > np.mean(resampled) - 0.03
    assert np.mean(covered) > 0.9


def test_counts_are_consistent_and_what_is_not_marked_is_nearly_always_right():
    rows, support, truth = shape("dense")
    job = job_of(support, epsilon=3.0, min_confidence=0.7)
    found = noisy(dealt(rows), support, epsilon=3.0, min_confidence=0.7)[0]
    estimated = estimates(found)
    for itemset, (count, _) in estimated.items():
        assert support * found.rows <= count <= found.rows
        less = [frozenset(one) for one in combinations(itemset, len(itemset) - 1) if one]
        assert all(count <= estimated[subset][0] for subset in less)

    def is_right(rule):
        left = frozenset(rule["antecedents"])
        both = truth.get(left | set(rule["consequents"]), (0,))[0]
        return both >= support * len(rows) and both >= 0.7 * truth[left][0]

    rules = Listing(job, found).table().to_dicts()
    assert all(
        rule["confidence_low"] <= rule["confidence"] <= rule["confidence_high"] <= 1
        for rule in rules
    )
    sure, doubtful = (
        [is_right(r) for r in rules if r["doubtful"] == mark] for mark in (False, True)
    )
    assert len(sure) > 50
    assert np.mean(sure) > 0.98 > np.mean(doubtful)


def test_length_has_no_limit_and_closed_itemsets_allow_for_the_margins():
    members = dealt(["abcdefghij"] * 1500 + ["abcxy"] * 1500)
    assert len(noisy(members, 0.3)[0]) == 1023 + 24
    for keep, expected in (
        ("closed", ["abc", "abcdefghij", "abcxy"]),
        ("maximal", ["abcdefghij", "abcxy"]),
    ):
        listed = Listing(job_of(0.3), noisy(members, 0.3, keep=keep)[0]).table()["items"]
        assert sorted(map("".join, listed)) == expected


def test_a_rule_is_redundant_unless_it_gains_more_than_its_margin():
    members = dealt(["abc", "ac", "ab", "a", "abc", "ac", "b", "abcd", "acd", "d"] * 400)
    asked = {"min_confidence": 0.6, "then_items": ("c",), "max_consequents": 1}
    for seed in range(3):
        found = noisy(members, 0.05, seed, non_redundant=True, **asked)[0]
        kept = Listing(job_of(0.05, **asked), found).table()["antecedents"]
        assert "ad" in set(map("".join, kept))  # Always, where a alone is right 3 times in 4.
        assert not {"ab", "abd"} & set(map("".join, kept))


def test_a_rehearsal_repeats_whatever_the_order_the_parts_and_the_protocol():
    rows = survey(1500)

    def run(members, **asked):
        return table(mined(members, 0.15, min_cell=5, exact=False, **asked))

    usual = run([rows[seat::3] for seat in range(3)])
    backward = [[row[::-1] for row in rows[seat::3][::-1]] for seat in range(3)]
    assert run([baskets_of(one, cuts=[0, 7, 300]) for one in backward]).equals(usual)
    for protocol in ("rk", "extended-rk"):
        assert run(backward, protocol=protocol).equals(usual)
    assert not run(backward, epsilon=8.0).equals(run(backward, epsilon=8.0))


def test_a_refusal_is_early_and_cheap_and_names_a_support_that_works():
    members, transcript = dealt(shop(1500)), []
    with pytest.raises(RefusedError, match="--exact") as refusal:
        noisy(members, 0.008, transcript=transcript)
    assert {step["step"] for step in transcript} == {"baskets"}
    assert sum(step["cost"] for step in transcript) < 0.03 * cost_of(8)
    lowest = re.search(r"works is about ([0-9.]+%)", refusal.value.public)[1]
    assert all(len(noisy(members, lowest, seed)[0]) > 20 for seed in range(3))


def test_no_count_under_min_cell_is_shown():
    members = dealt(survey(3000))
    with pytest.raises(RefusedError, match=r"under 600 \(min_cell\)") as refusal:
        noisy(members, 0.1, min_cell=600)
    lowest = re.search(r"works is ([0-9.]+)$", refusal.value.public)[1]
    assert min(estimates(noisy(members, lowest, 1, min_cell=600)[0]).values())[0] >= 600


def test_a_list_that_the_noise_would_shift_as_a_whole_is_refused():
    random = np.random.default_rng(0)
    rows = [[str(item) for item in range(14) if random.random() < 0.9] for _ in range(400)]
    with pytest.raises(RefusedError, match="mostly noise"):
        noisy(dealt(rows), 0.58, epsilon=4.0)


@pytest.mark.parametrize("rows", [[], ["ab"] * 6])
def test_a_handful_of_baskets_is_always_refused(rows):
    for seed in range(20):
        with pytest.raises(RefusedError, match="too few baskets for any support"):
            noisy(dealt(rows), 0.9, seed)


def test_nothing_frequent_gives_an_empty_result():
    rows = [[f"item {basket}"] for basket in range(3000)]
    for asked in ({}, {"items": ("item 1", "tea")}):
        found = noisy(dealt(rows), 0.5, min_confidence=0.5, **asked)[0]
        assert (len(found), found.keys) == (0, [])
        assert "No item is in" in found.notes[0]


def test_more_baskets_take_a_smaller_epsilon():
    flags = np.random.default_rng(0).random((300_000, 6)) < 0.3
    spent = []
    for rows in (3000, 300_000):
        found = hm.frequent_itemsets(hm.Sites([flags[seat:rows:3] for seat in range(3)]), 0.02)
        spent.append(found.protection.epsilon)
    assert spent[1] <= 1 < 4 <= spent[0] <= 8


def test_too_many_candidates_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_NOISY_CANDIDATES", 500)
    with pytest.raises(InputError, match="over 500 sets to count"):
        noisy(dealt(survey(3000)), 0.05)


@pytest.fixture
def files(tmp_path):
    rows = [[item.title() for item in row] for row in survey(2400, questions=4)]
    paths = [write(tmp_path, f"{seat}.csv", rows[seat::3]) for seat in range(3)]
    return [*paths, "--layout", "basket"]


def test_the_commands_show_save_load_and_apply_a_noisy_result(cli, files, tmp_path):
    out = tmp_path / "out"
    shown = cli("rules", *files, "--min-support", "10%", "--min-confidence", 0.6, "--out", out)
    assert "Noisy: epsilon" in shown.out
    assert re.search(r"Baskets +± +Support", shown.out)
    stored = json.loads((out / "result.json").read_bytes())
    assert abs(stored["rows"] - 2400) <= 2 * stored["rows_margin"]
    assert all(
        rule["margin"] > 0 and rule["q_value"] >= rule["p_value"] for rule in stored["rules"]
    )
    with (out / "itemsets.csv").open(encoding="utf-8-sig") as file:
        assert {"margin", "doubtful"} < set(next(csv.reader(file)))
    assert len(hm.load(out).to_pandas()) == len(stored["rules"]) > 5
    assert cli("apply", out, files[0], "--layout", "basket", "--json").json["recommendations"]

    stored["rules"][0]["margin"] -= 1
    (out / "result.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match="do not follow from its counts"):
        hm.load(out)


def test_explain_gives_the_estimates_their_margins(cli, files):
    out = cli("itemsets", *files, "--min-support", "10%", "--explain").out
    assert re.search(r"Q0=\d +\d+ +[-+]\d+ +[\d,]+ ± \d+", out)
    assert "not kept" in out
    assert "not opened" not in out


@pytest.mark.parametrize("protection", [["--exact"], ["--epsilon", 8]])
def test_a_list_of_items_takes_the_place_of_finding_names(cli, files, tmp_path, protection):
    listed, transcript = tmp_path / "items.txt", tmp_path / "transcript.jsonl"
    listed.write_bytes('\ufeffQ0=2\r\n\r\n Q1=1 \r\n"tea, green"\r\nQ0=2'.encode())
    options = ("--min-support", "10%", "--items", listed, "--transcript", transcript, "--json")
    found = cli("itemsets", *files, *protection, *options).json
    assert {item for one in found["itemsets"] for item in one["items"]} == {"Q0=2", "Q1=1"}
    assert "tea, green" in found["job"]["items"]
    steps = {json.loads(line)["step"] for line in transcript.read_text().splitlines()}
    assert not steps & {"item names", "hash prefixes"}

    listed.write_text("\n")
    assert "lists no item" in cli("itemsets", *files, *protection, *options).err


@pytest.mark.parametrize("protection", [{"exact": True}, {}])
def test_a_result_states_what_was_left_out_and_each_columns_blanks(tmp_path, protection):
    lines = [f"{20 + row % 50},{'fm'[row % 2]},{'' if row % 4 else 'high'}" for row in range(1000)]
    paths = [tmp_path / f"{seat}.csv" for seat in range(3)]
    for path in paths:
        path.write_text("\n".join(["age,sex,chol", *lines]))
    sites = hm.Sites(paths, layout="table")
    found = hm.frequent_itemsets(sites, 0.2, where="age >= 40", bands={"age": [60]}, **protection)
    found.save(tmp_path / "result.json")
    stored = json.loads((tmp_path / "result.json").read_bytes())
    margin = 2 * stored["omissions_margin"]
    assert stored["left_out"] == {"where": pytest.approx(1200, abs=margin)}
    assert stored["blanks"] == {"chol": pytest.approx(2250, abs=margin)}
    assert (margin == 0) == bool(protection)
    assert "did not meet the conditions" in hm.load(tmp_path / "result.json").result.found.notes[0]
    assert frozenset({"age=<60"}) in set(found.to_pandas()["itemsets"])


@pytest.mark.parametrize(
    ("name", "support", "epsilon", "least"),
    [
        ("retail.dat", 0.01, None, 0.98),
        ("retail.dat", 0.01, 1.0, 0.96),
        ("retail.dat", 0.005, 1.0, 0.90),
        ("mushroom.dat", 0.25, None, 0.97),
        ("mushroom.dat", 0.25, 1.0, 0.92),
        ("groceries.csv", 0.01, None, 0.93),
        ("groceries.csv", 0.02, 1.0, 0.82),
    ],
)
def test_public_files_reach_their_scores(real_data, name, support, epsilon, least):
    lines = (real_data / "baskets" / name).read_text().splitlines()
    rows = [line.split("," if name.endswith(".csv") else None) for line in lines]
    members = [read_baskets(rows[seat::3])[0] for seat in range(3)]
    exact = estimates(mined(members, support).found)
    found = [noisy(members, support, seed, epsilon=epsilon)[0] for seed in range(3)]
    assert np.mean([f_score(estimates(one), exact) for one in found]) >= least
