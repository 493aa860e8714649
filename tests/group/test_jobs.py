"""Jobs between real processes, through a real relay."""

import asyncio
import csv
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from hushmine.jobs.documents import from_json
from hushmine.net.signatures import fingerprint
from tests.group.sites import (
    CLUSTERS,
    COLUMNS,
    EVERY_KIND,
    JOBS,
    WILLING,
    Group,
    assert_right,
    pooled,
    until,
)


@pytest.fixture(scope="module")
def served(relay, tmp_path_factory):
    with Group(tmp_path_factory.mktemp("served"), relay.url, share=WILLING) as group:
        for site in group:
            site.share_many(auto_approve=True)
        for dataset, job in EVERY_KIND:  # Kernels compile here, and not in three processes at once.
            group.rehearsal(dataset, job)
        group.serve(*group)
        yield group


def stored(site, result):
    job_id = result.attestation.job_id
    until(lambda: site.tracked(job_id).stage == "done")
    return site.member.result(job_id)


def test_the_group_key_is_made_without_a_job_and_is_the_same_for_all(served, at):
    until(lambda: all(site.member.overview().key_fingerprint for site in served))
    shown = [at(site, "members", "--json").json for site in served]
    assert shown[0] == shown[1] == shown[2] and shown[0]["key_fingerprint"]
    expected = [(site.name, fingerprint(site.member.store.identity.key)) for site in served]
    assert [(one["name"], one["fingerprint"]) for one in shown[1]["members"]] == expected


@pytest.mark.parametrize("protocol", ["pairwise", "rk", "extended-rk"])
@pytest.mark.parametrize("dataset", JOBS)
def test_every_member_holds_the_rehearsals_result(served, dataset, protocol):
    job = msgspec.structs.replace(JOBS[dataset], protocol=protocol)
    result = served.sites[1].run(dataset, job)
    assert result.run.mode == "group"
    assert pooled(result) == pooled(served.rehearsal(dataset, job))
    for site in served:
        theirs = from_json(stored(site, result).document.read_bytes())
        assert (pooled(theirs), theirs.attestation) == (pooled(result), result.attestation)


@pytest.mark.parametrize(("dataset", "job"), EVERY_KIND)
def test_each_kind_of_job_is_right_and_charged_at_every_member(served, dataset, job):
    before = [site.spent(dataset) for site in served]
    result = served.sites[2].run(dataset, job)
    assert_right(result, served.exactly(dataset, job))
    for site, spent in zip(served, before, strict=True):
        assert pooled(site.member.verified(stored(site, result).record.id)) == pooled(result)
        assert (site.spent(dataset) > spent) == job.is_noisy


def test_a_groups_noise_is_fresh(served):
    first, second = (served.sites[0].run("many patients").found.centers for _ in range(2))
    assert first != second


def test_the_command_line_gives_the_result_and_each_member_its_own_labels(served, at, tmp_path):
    north, _, west = served
    ours = at(north, "cluster", "--dataset", "patients", "-k", 3, "--exact", "--json").json
    rehearsed = at(
        north, "cluster", *(s.patients for s in served), "--id", "id", "-k", 3, "--exact", "--json"
    )
    for field in ("members", "rows", "centers", "sizes", "sse"):
        assert ours[field] == rehearsed.json[field]

    job_id = ours["attestation"]["job_id"]
    until(lambda: west.tracked(job_id).stage == "done")
    assert job_id in at(west, "results").out
    assert at(west, "results", job_id[:6], "--out", tmp_path).status == 0
    labels = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    for label, row in zip(
        labels, csv.DictReader(west.patients.read_text().splitlines()), strict=True
    ):
        gaps = [
            sum(
                (float(row[name]) - value) ** 2 for name, value in zip(COLUMNS, center, strict=True)
            )
            for center in ours["centers"]
        ]
        assert label == {"id": row["id"], "cluster": str(gaps.index(min(gaps)))}


def test_jobs_at_once_do_not_mix(served):
    north, south, west = served
    two = msgspec.structs.replace(CLUSTERS, k=2)
    work = [
        (north, "patients", CLUSTERS),
        (north, "prescriptions", None),
        (south, "patients", two),
        (west, "prescriptions", None),
    ]
    with ThreadPoolExecutor(len(work)) as threads:
        results = list(threads.map(lambda one: one[0].run(*one[1:]), work))
    for (_, dataset, job), result in zip(work, results, strict=True):
        assert pooled(result) == pooled(served.rehearsal(dataset, job))
        assert pooled(from_json(stored(west, result).document.read_bytes())) == pooled(result)


def test_a_job_runs_inside_an_event_loop(served):
    async def notebook_cell():
        return served.sites[0].run()

    assert asyncio.run(notebook_cell()).found.rows == 360


def test_the_ledger_holds_the_request_the_decisions_and_what_was_opened(served, at):
    north, south, _ = served
    result = north.run()
    stored(south, result)
    entries = at(south, "log", "--json").json["entries"]
    about = {one["text"]: one for one in entries if one["request"] == result.attestation.job_id}
    assert about["north asked for clusters, k=3 on patients."]["details"]["job"]["k"] == 3
    assert "With whom" in about["south approved, by its standing rule."]["details"]["sheet"]
    opened = [one["details"]["opened"] for one in about.values() if one["event"] == "opened"]
    assert opened == [result.run.opened]


@pytest.mark.parametrize(
    "change",
    [
        lambda document: document["centers"][0].__setitem__(0, 0.5),
        lambda document: document["job"].update(min_cell=50),
        lambda document: document["attestation"].update(dataset="other"),
        lambda document: document["attestation"]["signers"].pop(),
        lambda document: document["attestation"]["signers"][1].update(name="east"),
    ],
)
def test_verify_needs_no_passphrase_and_notices_a_change(served, at, tmp_path, change):
    north = served.sites[0]
    original = stored(north, north.run()).document
    checked = at(tmp_path / "stranger", "verify", original, passphrase="")
    assert checked.status == 0 and "Compare the fingerprints" in checked.out
    assert all(one.fingerprint in checked.out for one in north.member.overview().members)
    assert "own copy of the roster" in at(north, "verify", original, passphrase="").out

    document = json.loads(original.read_bytes())
    change(document)
    (tmp_path / "result.json").write_text(json.dumps(document))
    refused = at(north, "verify", tmp_path)
    assert refused.status == 3 and "altered" in refused.err


def test_state_is_owner_only_and_names_no_source_in_the_clear(served):
    north = served.sites[0]
    stored(north, north.run())
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o077 for path in [north.home, *north.home.rglob("*")]} == {0}
    assert b"patients" not in (north.home / "state.json").read_bytes()


def test_commands_that_run_no_job_do_not_load_the_compiler():
    modules = ", ".join(
        f"hushmine.cli.{name}" for name in ("relay", "membership", "approval", "records", "sharing")
    )
    code = f"import sys, {modules}; print('numba' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
