"""A description with a real group."""

import json

import pandas as pd
import pytest

import hushmine as hm
from tests.group.sites import PASSPHRASE, until


def test_all_sign_the_same_figures_and_each_keeps_its_own(willing, at, tmp_path):
    north, *others = willing
    for site in willing:
        site.share_many(auto_approve=True)
    willing.serve_here(*others)
    patients = hm.Group.open(passphrase=PASSPHRASE, home=north.home).dataset("many patients")
    hm.KMeans(3, epsilon=2).fit(patients).save(tmp_path / "clusters.json")
    spent = north.spent()

    asked = ["--clusters", tmp_path / "clusters.json", "--where", "bilirubin > -99", "--epsilon", 2]
    found = at(north, "describe", "--dataset", "many patients", *asked, "--json").json
    assert [group["rows"] for group in found["groups"]] == pytest.approx(
        [6000, *[2000] * 3], rel=0.1
    )
    assert len(found["attestation"]["signers"]) == 3 and north.spent() > spent

    job_id = found["attestation"]["job_id"]
    for site in willing:
        until(lambda site=site: site.tracked(job_id).stage == "done")
        stored = site.member.result(job_id)
        assert json.loads(stored.document.read_bytes())["groups"] == found["groups"]
        own = pd.read_csv(stored.own_tables["own"]).query("group == 'all' and figure == 'mean'")
        rows = pd.read_csv(site.home.with_name(f"{site.name}-many-patients.csv"))
        assert own["own"].tolist() == pytest.approx(rows[own["column"]].mean().tolist())
    shown = at(others[0], "results", job_id)
    assert shown.status == 0 and "Cluster 2" in shown.out
