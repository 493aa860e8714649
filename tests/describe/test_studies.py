"""The commands of docs/studies.md, as written: on the synthetic files, and on the public ones."""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "studies.md").read_text("utf-8")


@pytest.fixture(params=["synthetic", "public"])
def folder(request, tmp_path, monkeypatch):
    data = request.getfixturevalue("real_data") if request.param == "public" else None
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples" / "study_files.py"))
    if data:
        for number, file in enumerate(sorted((data / "tables" / "heart").glob("*.csv")), 1):
            shutil.copyfile(file, f"hospital{number}.csv")
        lines = pd.read_csv(data / "baskets" / "online-retail-week.csv")
        for shop, own in lines.groupby(lines.CustomerID.fillna(0).astype(int) % 3):
            own.to_csv(f"shop{shop + 1}.csv", index=False)
    return tmp_path


def run_study(cli, name):
    assert (ROOT / "examples" / name).read_text("utf-8") in PAGE
    for command in re.findall(rf"^\$ hushmine (.*{name}.*)", PAGE, re.M):
        words = [
            file
            for word in shlex.split(command)
            for file in (sorted(Path().glob(word)) if "?" in word else [word])
        ]
        outcome = cli(*words)
        assert outcome.status == 0, outcome.err


def pooled(pattern, **options):
    return pd.concat([pd.read_csv(file, **options) for file in sorted(Path().glob(pattern))])


def test_the_heart_study(cli, folder):
    run_study(cli, "heart.toml")
    assert "referred for angiography" in (folder / "plan" / "plan.html").read_text("utf-8")
    profiles = json.loads((folder / "profiles" / "result.json").read_bytes())
    assert len(profiles["job"]["columns"]) == 13 and "thal=7" in profiles["columns"]
    clusters = pooled("profiles/labels-*.csv")["cluster"].to_numpy()
    assert len(clusters) == 920 and set(clusters) == {0, 1, 2, 3}

    is_ill = pooled("hospital?.csv")["num"].to_numpy() > 0
    rates = []
    for group in json.loads((folder / "outcomes" / "result.json").read_bytes())["groups"][1:]:
        num, own = group["columns"]["num"], is_ill[clusters == int(group["name"])]
        assert abs(num["counts"][">=1"] - own.sum()) <= 2 * num["margins"]["counts"][">=1"]
        rates.append(own.mean())
    assert min(rates) < 0.35 and max(rates) > 0.7


def test_the_customer_segments(cli, folder):
    run_study(cli, "customers.toml")
    lines = pooled("shop?.csv", parse_dates=["InvoiceDate"]).query("Quantity > 0")
    lines["paid"] = lines.Quantity * lines.UnitPrice
    customers = lines.groupby("CustomerID").agg(
        last=("InvoiceDate", "max"), frequency=("InvoiceNo", "nunique"), spend=("paid", "sum")
    )
    customers["recency"] = (pd.Timestamp("2010-12-08") - customers["last"].dt.normalize()).dt.days
    customers["cluster"] = pooled("segments/labels-*.csv", index_col="CustomerID")["cluster"]
    assert len(customers) > 400 and customers["cluster"].notna().all()

    found = json.loads((folder / "segments" / "result.json").read_bytes())
    centers = pd.DataFrame(found["centers"], columns=found["columns"])
    logs = np.log1p(customers[["frequency", "spend"]]).groupby(customers["cluster"]).mean()
    np.testing.assert_allclose(centers[["frequency", "spend"]], np.expm1(logs), rtol=0.35)
    recency = customers.groupby("cluster")["recency"].mean()
    np.testing.assert_allclose(centers["recency"], recency, atol=1)
