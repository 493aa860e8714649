import csv
import json

import numpy as np
import pytest

from tests.clusters.runs import blobs, thirds


@pytest.fixture
def sites(tmp_path):
    paths = [tmp_path / f"{name}.csv" for name in ("north", "south", "west")]
    for path, rows in zip(paths, thirds(blobs(300, 2, 3, spread=0.5)), strict=True):
        lines = [f"{path.stem}-{at},{age},{bmi}" for at, (age, bmi) in enumerate(rows)]
        path.write_text("\n".join(["id,age,bmi", *lines, f"{path.stem}-gap,NA,NA"]))
    return paths


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_rehearsal_prints_only_json_and_says_what_it_is(cli, sites):
    outcome = cli("cluster", *sites, "-k", 3, "--exact", "--json")
    result = outcome.json
    assert (result["members"], result["rows"], result["columns"]) == (3, 300, ["age", "bmi"])
    assert sum(result["sizes"]) == 300
    assert all(
        result[name] > 0 for name in ("sse", "iterations", "rounds", "seconds", "peak_memory_mb")
    )
    assert "rehearsal" in outcome.err


def test_out_labels_every_input_row_as_apply_does(cli, sites, tmp_path):
    out = tmp_path / "out"
    outcome = cli(
        "cluster", *sites, "-k", "2..5", "--algorithm", "bisecting", "--exact", "--out", out
    )
    assert "3 clusters of 300 rows" in outcome.out
    labels = read(out / "labels-1-north.csv")
    assert (len(labels), labels[-1]) == (61, {"id": "north-gap", "cluster": ""})
    assert list(csv.DictReader(cli("apply", out, sites[0]).out.splitlines())) == labels
    applied = cli("apply", out / "result.json", sites[0], "--json").json["labels"]
    assert applied == [int(line["cluster"]) if line["cluster"] else None for line in labels]
    assert {"centers.csv", "profiles.csv", "tree.csv", "curve.csv"} < {
        p.name for p in out.iterdir()
    }


def test_written_centers_serve_as_init(cli, sites, tmp_path):
    first = cli("cluster", *sites, "-k", 3, "--exact", "--json", "--out", tmp_path / "out").json
    again = cli(
        "cluster", *sites, "-k", 3, "--exact", "--json", "--init", tmp_path / "out/centers.csv"
    ).json
    np.testing.assert_allclose(again["centers"], first["centers"])


def test_the_transcript_has_totals_in_the_datas_units(cli, sites, tmp_path):
    path = tmp_path / "transcript.jsonl"
    result = cli(
        "cluster", *sites, "-k", 3, "--scale", "--exact", "--json", "--transcript", path
    ).json
    steps = [json.loads(line) for line in path.read_text().splitlines()]
    assert {step["step"] for step in steps} == set(result["opened"])
    last = next(step for step in steps if step["step"] == "sizes and SSE")
    assert sum(last["counts"]) == 300
    assert np.sum(last["sums"], axis=0) == pytest.approx(300 * np.array(result["mean"]))


def test_geo_takes_its_columns_in_the_order_given(cli, tmp_path):
    path = tmp_path / "phones.csv"
    path.write_text("lon,calls,lat\n179,1,10\n-179,2,10\n")
    result = cli("cluster", path, "-k", 1, "--geo", "LAT,lon", "--json").json
    assert result["columns"] == ["lat", "lon"]
    assert np.abs(result["centers"][0]) == pytest.approx([10, 180], abs=0.01)
    assert "latitude" in cli("cluster", path, "-k", 1, "--geo", "lon,lat").err


def test_compare_runs_four_jobs_and_warns_about_sse(cli, sites):
    runs = cli("compare", *sites, "-k", 3, "--exact", "--json").json["runs"]
    assert len({(run["algorithm"], run["distance"]) for run in runs}) == 4
    assert runs[0]["sse"] == cli("cluster", *sites, "-k", 3, "--exact", "--json").json["sse"]
    assert "SSE is comparable only within a distance" in cli("compare", *sites, "-k", 3).out


@pytest.mark.parametrize(
    ("west", "status", "cause"),
    [
        (b"", 2, "empty"),
        (b"\x00\x01\xff\xfe\x00\x9c" * 50, 2, "text"),
        (b"age,weight\n" + b"1,2\n" * 9, 2, "'bmi'"),
        (b"age,bmi\n" + b"1,2\n" * 9 + b"1,2O\n", 2, "2O"),
    ],
)
def test_a_bad_source_is_named_with_the_cause(cli, sites, west, status, cause):
    sites[2].write_bytes(west)
    outcome = cli("cluster", *sites, "-k", 2)
    message = outcome.err.splitlines()[-1]
    assert (outcome.status, outcome.out) == (status, "")
    assert "west.csv" in message
    assert cause in message


@pytest.mark.parametrize(
    ("count", "options", "status", "cause"),
    [
        (2, ["-k", 2], 3, "three members"),
        (0, ["-k", 2], 2, "SOURCE"),
        (1, ["-k", 0], 2, "k must be"),
        (1, ["-k", "5..2"], 2, "range"),
        (1, ["-k", "many"], 2, "2..12"),
        (1, ["-k", 2, "--min-cell", 0], 2, "min_cell"),
        (1, ["-k", 2, "--submit"], 2, "--dataset"),
    ],
)
def test_bad_usage_gets_its_exit_status(cli, sites, count, options, status, cause):
    outcome = cli("cluster", *sites[:count], *options)
    assert outcome.status == status
    assert cause in outcome.err


def test_a_transcript_never_overwrites_a_source(cli, sites):
    before = sites[0].read_bytes()
    assert cli("cluster", sites[0], "-k", 2, "--transcript", sites[0]).status == 2
    assert sites[0].read_bytes() == before


def test_out_never_overwrites_a_source(cli, sites, tmp_path):
    out = tmp_path / "out"
    assert (
        cli("cluster", sites[0], "-k", "2..3", "--algorithm", "bisecting", "--out", out).status == 0
    )
    written = sorted(out.glob("*.csv"))
    assert len(written) == 7
    for source in written:
        source.write_bytes(sites[0].read_bytes())
        assert "overwrite" in cli("cluster", source, "-k", 2, "--out", out).err
        assert "overwrite" in cli("apply", out, source, "--out", out).err
        assert source.read_bytes() == sites[0].read_bytes()


def test_hostile_names_stay_text(cli, tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("id,=cmd(),\x1b[2J[bold]\n@SUM(1),1,2\n-5,3,4\n", encoding="utf-8")
    outcome = cli("cluster", path, "-k", 2, "--out", tmp_path)
    assert "\x1b" not in outcome.out + outcome.err
    assert "[bold]" in outcome.out
    assert "'=cmd()" in read(tmp_path / "centers.csv")[0]
    assert [line["id"] for line in read(tmp_path / "labels.csv")] == ["'@SUM(1)", "-5"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99}, "upgrade"),
        ({"centers": [[1.0]]}, "centers do not match"),
        ({"tree": [{"center": [0, 0], "size": 1, "children": [0, 0], "cluster": None}]}, "tree"),
        ({"spread": [-1, 1]}, "spread"),
        ({"job": None}, "job"),
    ],
)
def test_a_damaged_result_is_refused(cli, sites, tmp_path, change, cause):
    result = cli("cluster", sites[0], "-k", 2, "--algorithm", "bisecting", "--json").json
    (tmp_path / "result.json").write_text(json.dumps(result | change))
    outcome = cli("apply", tmp_path / "result.json", sites[0])
    assert outcome.status == 2
    assert cause in outcome.err
