"""Whole studies at the command line: selections, noise as it is shown, and following a result."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from hushmine.privacy.accounting import cost_of

WARDS = np.array(["east", "north", "south"])
STUDY = ["--columns", "age,spend,ward", "--log", "spend", "--where", "age >= 18", "-k", 3]


def patients(count=1800, seed=0):
    random = np.random.default_rng(seed)
    kind = random.choice(3, count, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame(
        {
            "patient": [f"P-{at:04}" for at in range(count)],
            "age": random.normal(np.array([30, 55, 80])[kind], 3).round(),
            "spend": random.lognormal(np.array([3, 6, 9])[kind], 0.3).round(2),
            "ward": WARDS[np.where(random.random(count) < 0.8, kind, (kind + 1) % 3)],
            "grade": random.integers(1, 5, count),
        }
    )
    frame.loc[::10, "spend"] = np.nan
    frame.loc[5::30, "age"] = 9
    return frame


def saved(frame, folder):
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{name}.csv" for name in "abc"]
    for place, path in enumerate(paths):
        frame[place::3].to_csv(path, index=False)
    return paths


def labels_in(folder):
    return pd.concat(map(pd.read_csv, sorted(folder.glob("labels*.csv")))).set_index("patient")


@pytest.fixture
def sites(tmp_path):
    return saved(patients(), tmp_path / "january")


def test_an_exact_summary_shows_what_pandas_finds(cli, sites, tmp_path):
    text = cli("cluster", *sites, *STUDY, "--exact", "--out", tmp_path / "out").out
    frame = patients().join(labels_in(tmp_path / "out"), on="patient")
    assert frame["cluster"].isna().tolist() == (frame["age"] < 18).tolist()
    assert text.startswith("Exact: ")
    assert "±" not in text
    assert "Left out: 60 rows did not meet the conditions." in text
    assert f"spend {frame['spend'][frame['age'] >= 18].isna().mean():.0%}" in text
    for cluster, rows in frame.groupby("cluster"):
        shares = rows["ward"].value_counts(normalize=True)
        line = next(one for one in text.splitlines() if one.startswith(f"Cluster {cluster:.0f} "))
        assert line.endswith(f"{shares.index[0]} ({shares.iloc[0]:.0%})")
        spend = float(line.split()[3].replace(",", ""))
        assert spend == pytest.approx(np.expm1(np.log1p(rows["spend"]).mean()), rel=1e-3)
    assert re.search(r"ward: east \(\d\d%\)", text)


def test_a_noisy_summary_says_so_first_and_lists_margins_that_hold(cli, sites, tmp_path):
    out = tmp_path / "out"
    text = cli("cluster", *sites, *STUDY, "--out", out).out
    sizes, counted = pd.read_csv(out / "sizes.csv"), labels_in(out).value_counts().sort_index()
    assert text.startswith("Noisy: epsilon ")
    assert (abs(sizes["size"] - counted.to_numpy()) < 2.5 * sizes["margin"]).all()
    for size, margin in zip(sizes["size"], sizes["margin"], strict=True):
        assert f"{size:,} ± {np.ceil(margin):.0f}" in text
    means, result = pd.read_csv(out / "means.csv"), json.loads((out / "result.json").read_text())
    np.testing.assert_allclose(means["margin"], np.ravel(result["mean_margins"]))
    assert means["column"].tolist() == result["columns"] * 3


@pytest.mark.parametrize("protection", [[], ["--exact"]], ids=["noisy", "exact"])
def test_apply_repeats_the_selection(cli, sites, tmp_path, protection):
    out = tmp_path / "out"
    assert cli("cluster", *sites, *STUDY, *protection, "--out", out).status == 0
    assert cli("apply", out, sites[1]).out == (out / "labels-2-b.csv").read_text()
    (tmp_path / "new.csv").write_text("ward,spend,age\nSOUTH,8000,81\nwest,,29\neast,20,12\n")
    assert cli("apply", out, tmp_path / "new.csv", "--json").json["labels"] == [2, 0, None]


def test_centers_with_categories_serve_as_init(cli, sites, tmp_path):
    first = cli("cluster", *sites, *STUDY, "--exact", "--json", "--out", tmp_path / "out").json
    (tmp_path / "own.csv").write_text("age,spend,ward\n30,20,east\n55,400,north\n80,8000,south\n")
    for centers in (tmp_path / "out/centers.csv", tmp_path / "own.csv"):
        again = cli("cluster", *sites, *STUDY, "--exact", "--json", "--init", centers).json
        assert again["sizes"] == first["sizes"]


def test_a_column_of_codes_gets_a_hint(cli, sites):
    assert re.search("grade.*--categorical", cli("cluster", sites[0], "-k", 2).err)
    assert "--categorical" not in cli("cluster", sites[0], "-k", 2, "--categorical", "grade").err


def test_labels_carry_the_sources_own_row_numbers(cli, tmp_path):
    path = tmp_path / "sheet.csv"
    path.write_text("Ward 7\n\nage,bmi\n30,20.5\n31,21.5\n\n80,30.5\n81,31.5\n85,30.5\n")
    assert cli("cluster", path, "-k", 2, "--out", tmp_path / "out").status == 0
    labels = pd.read_csv(tmp_path / "out/labels.csv").dropna()
    lines = path.read_text().splitlines()
    ages = {int(lines[row - 1][:2]): cluster for row, cluster in labels.itertuples(index=False)}
    assert ages == {30: 1, 31: 1, 80: 0, 81: 0, 85: 0}


@pytest.mark.parametrize(("asked", "cap"), [([], 8), (["--epsilon", 6], 6)])
def test_the_runs_of_compare_add_up_to_one_cap(cli, sites, tmp_path, asked, cap):
    transcript = tmp_path / "transcript.jsonl"
    options = ["--columns", "age,grade", "-k", 2, *asked, "--transcript", transcript]
    compared = cli("compare", *sites, *options, "--json").json
    spent = sum(json.loads(line)["cost"] for line in transcript.read_text().splitlines())
    assert 0.98 * cost_of(cap) < spent <= cost_of(cap)
    assert compared["protection"]["cap"] == cap >= compared["protection"]["epsilon"]
    assert [run["protection"]["kind"] for run in compared["runs"]] == ["noisy"] * 4


def test_a_dry_run_of_compare_opens_nothing(cli, sites):
    outcome = cli("compare", *sites, "-k", 2, "--dry-run")
    assert "They share one cap" in outcome.out
    assert "Time (s)" not in outcome.out


@pytest.fixture
def february(tmp_path):
    """Six hundred of the youngest have grown old, so the largest cluster becomes the smallest."""
    frame = patients()
    aged = frame.index[frame["age"].between(18, 42) & frame["spend"].notna()][:600]
    frame.loc[aged, ["age", "spend", "ward"]] = 84, 8000, "south"
    return saved(frame, tmp_path / "february"), set(frame["patient"][aged])


@pytest.mark.parametrize("algorithm", ["kmeans", "bisecting"])
@pytest.mark.parametrize("protection", [[], ["--exact"]], ids=["noisy", "exact"])
def test_follow_keeps_the_numbers_and_says_what_moved(
    cli, sites, february, tmp_path, protection, algorithm
):
    (sources, aged), out = february, tmp_path / "out"
    options = [*protection, "--out", out]
    first = cli("cluster", *sites, *STUDY, "--algorithm", algorithm, *options, "--json").json
    text = cli("cluster", *sources, "--follow", out, *options).out
    second = json.loads((out / "result.json").read_text())

    for kept in ("columns", "divisors", "levels"):
        assert second[kept] == first[kept]
    assert second["job"]["selection"] == first["job"]["selection"]
    movement = pd.read_csv(out / "movement.csv").set_index(["figure", "cluster"])
    sizes = movement.loc["size"]
    assert (abs(sizes["change"] - [-600, 0, 600]) <= 2.5 * sizes["margin"] + 5).all()
    assert sizes["beyond_margin"].tolist() == (abs(sizes["change"]) > sizes["margin"]).tolist()
    assert movement.loc[("age", 2), "beyond_margin"]
    assert re.search(r"^ +2 .* \+\d{3}.* age \+[23]", text, re.M)

    moves = pd.concat(map(pd.read_csv, out.glob("moves-*.csv")))
    assert set(moves.query("before == 0 and now == 2")["patient"]) == aged
    assert "Your own rows in" in text
    assert not re.search(r"P-\d{4}", (out / "report.html").read_text() + json.dumps(second))


def test_follow_keeps_the_number_of_a_cluster_that_has_emptied(cli, sites, tmp_path):
    assert cli("cluster", *sites, *STUDY, "--exact", "--out", tmp_path / "out").status == 0
    frame = patients()
    frame = frame[~frame["age"].between(42, 68) & (frame["ward"] != "north")]
    sources = saved(frame, tmp_path / "later")
    outcome = cli("cluster", *sources, "--follow", tmp_path / "out", "--exact", "--out", tmp_path)
    sizes = pd.read_csv(tmp_path / "sizes.csv")["size"]
    assert (sizes[1], sizes[2]) == (0, (frame["age"] > 68).sum())
    assert "no rows are left" in outcome.out


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-k", 4], "3 clusters"),
        (["--where", "age > 40"], "age >= 18"),
        (["--init", "x"], "--init"),
    ],
)
def test_follow_refuses_another_study(cli, sites, tmp_path, options, cause):
    assert cli("cluster", sites[0], *STUDY, "--out", tmp_path / "out").status == 0
    assert cli("cluster", sites[0], *STUDY, "--follow", tmp_path / "out").status == 0
    outcome = cli("cluster", sites[0], "--follow", tmp_path / "out", *options)
    assert outcome.status == 2
    assert cause in outcome.err


def test_any_member_gets_its_moves_from_apply(cli, tmp_path):
    rows, out, labels = tmp_path / "rows.csv", tmp_path / "out", tmp_path / "out/labels.csv"
    rows.write_text("id,x\n=a,1\n007,2\ntwice,1\ntwice,2\ngone,3\nhigh,90\n")
    assert cli("cluster", rows, "-k", 2, "--id", "id", "--out", out).status == 0
    rows.write_text("id,x\nhigh,91\n007,88\n=a,1\ntwice,1\nnew,2\n")
    outcome = cli("apply", out, rows, "--id", "id", "--earlier-labels", labels, "--out", out)
    assert "66.7% of 3 kept their cluster" in outcome.out
    expected = ["id,before,now", "high,1,1", "007,0,1", "'=a,0,0", "new,,0", "gone,0,"]
    assert (out / "moves.csv").read_text().splitlines() == expected
    assert (
        "not a file of labels" in cli("apply", out, rows, "--earlier-labels", out / "means.csv").err
    )


def test_row_numbers_are_never_taken_for_ids(cli, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("x,y\n1,1\n2,2\n90,1\n")
    assert cli("cluster", rows, "-k", 2, "--out", tmp_path / "out").status == 0
    outcome = cli("cluster", rows, "--follow", tmp_path / "out", "--out", tmp_path / "out")
    assert "only by an id" in outcome.err
    assert not (tmp_path / "out/moves.csv").exists()
