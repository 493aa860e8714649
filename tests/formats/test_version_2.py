"""Samples of format version 2. Add samples; never regenerate these.

They hold a relay's data and two of a group's three homes, after an exact and a noisy job of each
kind. South has an uncollected request. The passphrase is a sample's, and the data was synthetic.
"""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from hushmine.group import Member, letters
from hushmine.group.consent import budget, policy
from hushmine.group.running import checkpoints
from hushmine.jobs.kinds import kind_of
from hushmine.net.relay_store import RelayStore
from hushmine.net.signatures import fingerprint

SAMPLES = Path(__file__).with_name("version-2")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.fixture
def north(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))
    return Member.open(EXPECTED["passphrase"], "north")


def spent(state):
    return {one.name: budget.budget_of(state, one).spent for one in state.shares.values()}


def test_roster_totals_ledger_and_sources(north):
    snapshot = north.store.read()
    members = {one.name: fingerprint(one.key) for one in snapshot.roster.members}
    assert members == EXPECTED["members"] and snapshot.is_confirmed
    assert spent(snapshot.state) == EXPECTED["spent"]
    assert len(north.store.read_ledger()) == EXPECTED["ledger"]
    assert north.load("patients", "table").data.count == 300
    assert north.load("prescriptions", "baskets").data.count == 600


@pytest.mark.parametrize("job_id", EXPECTED["results"])
def test_a_result_is_still_signed_and_can_be_shown(north, job_id, cli, tmp_path, monkeypatch):
    result = north.verified(job_id)
    assert EXPECTED["results"][job_id] == {
        "kind": kind_of(result.job).name,
        "protection": result.run.protection.kind,
        "rows": result.found.rows,
    }
    assert north.result(job_id).job == result.job
    monkeypatch.setenv("HUSHMINE_HOME", str(north.home))
    monkeypatch.setenv("HUSHMINE_PASSPHRASE", EXPECTED["passphrase"])
    assert cli("results", job_id, "--out", tmp_path / "out").status == 0


def test_the_checkpoint_that_another_member_holds_restores_the_totals(north):
    held = Member.open(EXPECTED["passphrase"], "south").store.read().state.checkpoints
    with north.store.change() as snapshot:
        snapshot.state.accounts, snapshot.state.checkpoint_serial = [], 0
        checkpoints.catch_up(snapshot, held[north.store.identity.key], "south")
    assert snapshot.state.checkpoint_serial == EXPECTED["checkpoint"]
    assert spent(snapshot.state) == EXPECTED["spent"]


def test_the_letters_that_wait_at_the_relay(north):
    south = Member.open(EXPECTED["passphrase"], "south").store
    roster = south.read().roster
    with contextlib.closing(RelayStore(Path("relay"))) as relay:
        sealed = [one.letter for one in relay.waiting(roster.group_id, 1)]
    waiting = [letters.unseal(one, south.identity, roster)[1] for one in sealed]
    (request,) = {one for one in waiting if isinstance(one, letters.Request)}  # It was resent.
    assert request.id == EXPECTED["request"] and policy.job_of(request).group_by == "ward"
    assert sum(isinstance(one, letters.Offer) and bool(one.recap) for one in waiting) == 3
