"""The command, its files, the clusters of a saved result, and each member's own figures."""

import json

import msgspec
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import hushmine as hm
from hushmine.jobs.describe.differences import standardized_difference
from hushmine.report.page import for_own_eyes
from hushmine.sources import source
from hushmine.sources.shards import placement, spill, workers
from tests.describe.samples import assert_equals_pandas, patients, sites


def saved(folder, frame, members=3):
    files = [folder / f"site{seat}.csv" for seat in range(members)]
    for seat, file in enumerate(files):
        frame[seat::members].to_csv(file, index=False)
    return files


def test_the_terminal_shows_a_papers_layout(tmp_path, cli):
    frame = pd.DataFrame({"arm": list("aaabbb"), "age": [10, 20, 30, 30, 40, 50]})
    frame["smokes"] = ["yes", "no", None, "no", "no", "yes"]
    outcome = cli("describe", *saved(tmp_path, frame, 1), "--group-by", "arm")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert "Rows, n (%) 6 3 (50.0%) 3 (50.0%)" in lines
    assert "age, mean (SD) 30.0 (14.1) 20.0 (10.0) 40.0 (10.0) 2.00" in lines
    assert "median [Q1, Q3] 30.0 [22.5, 37.5] 20.0 [15.0, 25.0] 40.0 [35.0, 45.0]" in lines
    assert "no 3 (60.0%) 1 (50.0%) 2 (66.7%)" in lines
    assert "missing, n (%) 1 (16.7%) 1 (33.3%) 0 (0.0%)" in lines


def test_the_difference_of_a_yes_or_no_is_that_of_two_proportions():
    frame = pd.DataFrame({"arm": [0] * 10 + [1] * 10, "sick": list("yynnnnnnnnyyyyyynnnn")})
    groups = hm.describe(frame, "sick", group_by="arm").result.found.groups[1:]
    expected = (0.6 - 0.2) / np.sqrt((0.6 * 0.4 + 0.2 * 0.8) / 2)
    assert standardized_difference([g.columns["sick"] for g in groups]) == pytest.approx(expected)


def test_out_holds_pooled_files_and_each_members_own(tmp_path, cli):
    hostile = "=<script>alert(1)</script>"
    frame = patients(3000).rename(columns={"spend": hostile}).replace("East", hostile)
    frame.loc[2::3, "age"] *= 12  # The third member counts months.
    out = tmp_path / "out"
    outcome = cli("describe", *saved(tmp_path, frame), "--group-by", "ward", "--out", out)
    assert outcome.status == 0, outcome.err
    assert "±" in outcome.out and "Far from the pool" in outcome.out
    own = [pd.read_csv(out / f"own-{n + 1}-site{n}.csv") for n in range(3)]
    means = [one.query("group == 'all' and column == 'age' and figure == 'mean'") for one in own]
    assert [one.own.item() for one in means] == pytest.approx(
        [frame.age[n::3].mean() for n in range(3)]
    )
    assert [one.stands_out.item() for one in means] == [False, False, True]

    found, report = hm.load(out), (out / "report.html").read_text()
    stored = json.loads((out / "result.json").read_text())
    assert found.groups == stored["groups"] and "own" not in stored
    assert "<script>alert" not in report and "Your own rows" not in report
    assert report.count('class="histogram"') == 3 and "differentially private" in found.methods
    paper = pd.read_csv(out / "table1.csv")
    assert f"'{hostile}" in set(paper.Column) and {"All", "All, margin", "SMD"} <= set(paper)
    table = pd.read_csv(out / "description.csv")
    np.testing.assert_allclose(table["mean"], found.to_pandas()["mean"])
    page = for_own_eyes(found.result, None, own_tables={"own": out / "own-3-site2.csv"})
    assert "Your own rows" in page and "stands out" in page


@pytest.mark.parametrize(
    "change",
    [
        lambda found: found["groups"].clear(),
        lambda found: found["groups"][0]["columns"].pop("age"),
        lambda found: found["groups"][1]["columns"]["grade"]["counts"].popitem(),
        lambda found: found["groups"][0]["columns"]["age"].update(sd=-1),
        lambda found: found["histograms"]["age"]["edges"].reverse(),
    ],
)
def test_a_damaged_result_is_refused(tmp_path, change):
    hm.describe(patients(90), group_by="ward", categorical="grade").save(tmp_path / "result.json")
    found = json.loads((tmp_path / "result.json").read_text())
    change(found)
    (tmp_path / "result.json").write_text(json.dumps(found))
    with pytest.raises(hm.InputError, match="not a usable"):
        hm.load(tmp_path)


@pytest.mark.parametrize("algorithm", ["kmeans", "bisecting"])
def test_outcomes_by_the_clusters_of_a_saved_result(tmp_path, cli, algorithm):
    frame = patients(600).assign(stay=np.arange(600) % 17)
    (pooled,), files = saved(tmp_path / "..", frame, 1), saved(tmp_path, frame)
    study = ["--columns", "spend,ward,grade", "--categorical", "grade", "--log", "spend"]
    study += ["--where", "age >= 40", "--missing", "drop", "--algorithm", algorithm]
    assert cli("cluster", pooled, "-k", 3, *study, "--out", tmp_path / "k").status == 0
    frame["cluster"] = pd.read_csv(tmp_path / "k" / "labels.csv")["cluster"]
    asked = ["--clusters", tmp_path / "k", "--columns", "stay,spend,grade", "--min-cell", 1]
    found = cli("describe", *files, *asked, "--json").json
    assert [group["name"] for group in found["groups"]] == ["all", "0", "1", "2"]
    assert_equals_pandas(found["groups"], frame.dropna(subset="cluster"), "cluster", ["grade"])
    assert found["left_out"] == {"where": frame.cluster.isna().sum()}
    assert str(tmp_path) not in json.dumps(found["job"]) and "sizes" not in found["job"]["clusters"]


def test_a_model_gives_noisy_groups_and_each_members_spread_over_them():
    frame = patients(6000)
    model = hm.KMeans(2).fit(frame[["age"]])
    found = hm.describe(sites(frame), "spend", clusters=model)
    sizes = np.bincount(model.labels_)
    assert [group["rows"] for group in found.groups[1:]] == pytest.approx(sizes, abs=30)
    shares = found.own(1).filter(figure="share of rows")["own"].to_list()
    assert shares == pytest.approx(np.bincount(model.labels_[1::3]) / 2000)
    job = msgspec.to_builtins(found.result.job)
    job["clusters"]["centers"][0].append(1.0)
    with pytest.raises(ValueError, match="cannot be used"):
        msgspec.convert(job, type(found.result.job))
    with pytest.raises(hm.InputError, match="fitted"):
        hm.describe(frame, clusters=hm.KMeans(2))


def study(tmp_path):
    frame = patients(3000).assign(patient_id=[f"p{n % 1100}" for n in range(3000)])
    files = saved(tmp_path, frame)
    hm.KMeans(2).fit(frame[["age"]]).save(tmp_path / "k.json")
    selection = ["--person", "patient_id", "--where", "spend > 5", "--band", "age=45,60"]
    return ["describe", *files, *selection, "--clusters", tmp_path / "k.json", "--json"]


@pytest.mark.parametrize("protection", [[], ["--exact"]])
def test_streamed_rows_give_the_same_figures(tmp_path, cli, monkeypatch, protection):
    command = [*study(tmp_path), *protection]
    expected = cli(*command).json
    monkeypatch.setattr(spill, "MEMORY_BYTES", 2000)
    monkeypatch.setattr(placement, "PART_BYTES", 4000)
    monkeypatch.setattr(source, "_LOCAL_BYTES", 4000)
    outcome = cli(*command)
    assert "streamed" in outcome.err and outcome.json["groups"] == expected["groups"]


def test_rows_on_dask_give_the_same_figures(tmp_path, cli, monkeypatch):
    command = study(tmp_path)
    expected = cli(*command).json
    monkeypatch.setattr(source, "_DASK_BYTES", 20_000)
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        outcome = cli(*command, "--scheduler", cluster.scheduler_address)
        workers._clients.pop(cluster.scheduler_address).close()
    assert "Dask workers" in outcome.err and outcome.json["groups"] == expected["groups"]
