"""A noisy description is near the truth, says how near, and adds up.

Without an epsilon the noise follows from the rows, so these runs repeat.
"""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import hushmine as hm
from hushmine.jobs import run
from hushmine.secure.streams import Stream
from tests.describe.samples import patients, sites

STATISTICS = ("mean", "sd", "q1", "median", "q3")


@pytest.fixture
def seeded_noise(monkeypatch):
    """Noise that is fresh for each job, and the same in each run of the test."""
    random = np.random.default_rng(7)
    monkeypatch.setattr(run, "Stream", lambda key=None: Stream(key or random.bytes(32)))


def five_columns(random, rows):
    return pd.DataFrame(
        {
            "normal": random.normal(1.7e9, 9, rows),
            "lognormal": random.lognormal(3, 1, rows),
            "exponential": -random.exponential(1e-9, rows),
            "counts": random.poisson(3, rows),
            "mostly zero": (random.random(rows) < 0.2) * random.gamma(2, 50, rows),
        }
    )


@pytest.mark.parametrize(("rows", "epsilon", "group_by"), [(9000, 4, None), (1500, 8, "arm")])
def test_margins_cover_the_truth(seeded_noise, rows, epsilon, group_by):
    random = np.random.default_rng(rows)
    covered, near = defaultdict(list), []
    for _ in range(40):
        frame = five_columns(random, rows)
        columns, frame["arm"] = list(frame), random.integers(2, size=rows)
        for group in hm.describe(sites(frame), columns, group_by=group_by, epsilon=epsilon).groups:
            own = frame if group["name"] == "all" else frame[frame.arm == int(group["name"])]
            covered["rows"].append(abs(group["rows"] - len(own)) <= group["rows_margin"])
            for name, figures in group["columns"].items():
                values = own[name].to_numpy()
                truth = [values.mean(), values.std(ddof=1), *np.quantile(values, [0.25, 0.5, 0.75])]
                for key, true in zip(("present", *STATISTICS), [len(own), *truth], strict=True):
                    error = abs(figures[key] - true)
                    covered[key].append(error <= figures["margins"][key])
                    covered[name].append(error <= figures["margins"][key])
                    if key in ("mean", "median"):
                        near.append((error / truth[1], figures["margins"][key] / truth[1]))
    assert {key: np.mean(hits) for key, hits in covered.items() if np.mean(hits) < 0.9} == {}
    errors, margins = np.quantile(near, 0.9, axis=0)
    assert errors < (0.15 if group_by else 0.05) and margins < (0.5 if group_by else 0.08)


def test_counts_are_whole_add_up_and_are_covered(seeded_noise):
    frame, covered = patients(900), []
    for _ in range(15):
        found = hm.describe(sites(frame), group_by="ward", levels="grade=1,2,10,77", epsilon=8)
        for group in found.groups:
            grade = group["columns"]["grade"]
            assert sum(grade["counts"].values()) == grade["present"]
            for figures in group["columns"].values():
                assert figures["present"] + figures["missing"] == group["rows"]
            counts = [grade["missing"], *grade["counts"].values()]
            assert all(isinstance(count, int) and (count == 0 or count >= 5) for count in counts)
            if group["name"] != "other":
                own = frame if group["name"] == "all" else frame[frame.ward == group["name"]]
                for level, count in grade["counts"].items():
                    error = abs(count - (own.grade == int(level)).sum())
                    covered.append(error <= grade["margins"]["counts"][level])
        shares = found.table1().filter(Column="grade")["All"][1:5]
        assert sum(int(text.split("(")[1][:-2].replace(".", "")) for text in shares) == 1000
    assert np.mean(covered) >= 0.9


def test_the_default_repeats_in_any_order_and_spends_less_on_more_rows():
    frame = patients(3000)
    first = hm.describe(sites(frame), group_by="ward")
    pieces = [frame[seat::3].sample(frac=1, random_state=1) for seat in range(3)]
    assert hm.describe(hm.Sites(pieces), group_by="ward", protocol="rk") == first
    large = hm.describe(sites(patients(90_000)), ["age"]).result.run.protection
    assert (large.kind, large.cap) == ("noisy", 8)
    assert large.epsilon < 2 < first.result.run.protection.epsilon <= 8


def test_too_few_rows_are_refused_and_a_small_group_is_withheld():
    with pytest.raises(hm.RefusedError, match=r"too few rows.*--exact"):
        hm.describe(sites(patients(24)))
    frame = patients(3000)
    frame.loc[:1, "ward"] = "Isolation"
    found = hm.describe(sites(frame), group_by="ward", levels="ward=North,Isolation")
    small = found.groups[2]
    assert small["rows"] is None
    assert {small["columns"]["age"][key] for key in ("present", *STATISTICS)} == {None}


def test_odd_columns_raise_nothing_and_keep_their_margins():
    random = np.random.default_rng(3)
    frame = pd.DataFrame({"constant": 5.0, "flag": np.arange(6000) < 12, "gaps": np.nan}) * 1.0
    frame["huge"] = np.r_[1e308, -1e308, 5e-324, random.normal(size=5997)]
    frame["narrow"] = random.normal(50, 2, 6000)
    found = hm.describe(sites(frame), list(frame), ranges="narrow=0..1e9").groups[0]["columns"]
    assert (found["constant"]["median"], found["flag"]["median"]) == (5, 0)
    assert abs(found["flag"]["mean"] - 0.002) <= found["flag"]["margins"]["mean"] < 0.03
    assert found["gaps"]["mean"] is None and found["gaps"]["missing"] > 5950
    assert found["huge"]["median"] == pytest.approx(0, abs=0.1)
    assert found["narrow"]["sd"] == pytest.approx(2, rel=0.1)


def test_clipping_that_shows_is_said():
    values = np.random.default_rng(0).normal(size=6000)
    values[:60] = np.logspace(3, 60, 60)
    found = hm.describe(sites(pd.DataFrame({"x": values}))).result.found
    assert "x" in found.groups[0].clipped and "were clipped" in found.notes[0]


def test_a_tight_group_gets_bounds_of_its_own():
    random = np.random.default_rng(0)
    arm = random.integers(2, size=20_000)
    frame = pd.DataFrame({"arm": arm, "x": random.normal(100 * arm, 1 + 9 * arm)})
    tight = hm.describe(sites(frame), group_by="arm").groups[1]["columns"]["x"]
    assert abs(tight["sd"] - frame.x[arm == 0].std()) <= tight["margins"]["sd"] < 0.3
