"""Files that an earlier release wrote must stay readable. Add samples; never regenerate these.

version-1 holds a relay's data and two of a group's three homes, after one job of each kind. South
has an uncollected request. The passphrase is a sample's, and the data was synthetic.
"""

import contextlib
import json
import shutil
from pathlib import Path

import pytest

from hushmine.group import Member, inbox, letters, transitions
from hushmine.group.membership import codes
from hushmine.group.running.attestation import verify
from hushmine.jobs.documents import read_result
from hushmine.net.relay_store import RelayStore
from hushmine.net.signatures import fingerprint, public_bytes

SAMPLES = Path(__file__).with_name("version-1")
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())


@pytest.fixture
def samples(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "samples")


def test_keys_roster_and_state(samples):
    snapshot = Member.open(EXPECTED["passphrase"], samples / "north").store.read()
    assert {one.name: fingerprint(one.key) for one in snapshot.roster.members} == EXPECTED[
        "members"
    ]
    assert snapshot.me.name == "north" and snapshot.is_confirmed
    assert fingerprint(snapshot.state.key.key) == EXPECTED["key"]
    assert snapshot.state.share("patients").rule.view.min_cell == 5
    assert [tracked.stage for tracked in snapshot.state.requests.values()] == [
        "done",
        "done",
        "waiting",
    ]


def test_a_shared_source_keeps_its_fingerprint(samples, monkeypatch):
    monkeypatch.chdir(samples)
    north = Member.open(EXPECTED["passphrase"], "north")
    assert north.load("patients", "table").data.count == 30
    assert north.load("prescriptions", "baskets").data.count == 30


def test_ledger(samples):
    entries = Member.open(EXPECTED["passphrase"], samples / "north").ledger()
    assert entries[0].text == "north founded the group."
    # The request that was open has been ended since.
    assert [one.event for one in entries[EXPECTED["ledger"] :]] == ["end"]


def test_stored_results(samples):
    north = Member.open(EXPECTED["passphrase"], samples / "north")
    rules, clusters = north.results()
    assert (rules.record.title, clusters.record.title) == ("rules", "clusters, k=3")
    assert len(clusters.labels.read_text().splitlines()) == 31
    assert read_result(clusters.document).found.sse == EXPECTED["sse"]
    assert len(read_result(rules.document).found) == EXPECTED["rules"]
    for stored in (rules, clusters):
        assert verify(read_result(stored.document), north.home).on_own_roster


def test_relay_data_with_a_letter_and_an_invitation(samples):
    south = Member.open(EXPECTED["passphrase"], samples / "south").store
    roster, code = south.read().roster, codes.parse_code(EXPECTED["code"])
    with contextlib.closing(RelayStore(samples / "relay")) as relay:
        assert relay.roster(roster.group_id) == roster
        (waiting,) = relay.waiting(roster.group_id, 1)
        entry_pass = relay.entry_pass(code.group_id, public_bytes(code.signing_key))
    sender, request = letters.unseal(waiting.letter, south.identity, roster)
    assert (sender.name, request.id) == ("north", EXPECTED["request"])
    assert roster.check_invitation(entry_pass.invitation).name == "east"


def test_a_request_that_was_open_ends_with_the_reason(samples, monkeypatch):
    south = Member.open(EXPECTED["passphrase"], samples / "south").store
    with contextlib.closing(RelayStore(samples / "relay")) as relay, south.change() as snapshot:
        (waiting,) = relay.waiting(snapshot.roster.group_id, 1)
        made = letters.unseal(waiting.letter, south.identity, snapshot.roster)[1].made
        monkeypatch.setattr(transitions, "now", lambda: made)
        inbox.read(snapshot, waiting.letter)
    assert "north must upgrade" in south.read().state.requests[EXPECTED["request"]].error


def test_the_state_is_written_in_the_new_format_with_nothing_lost(samples):
    north = Member.open(EXPECTED["passphrase"], samples / "north").store
    before = north.read().state
    with north.change() as snapshot:
        snapshot.state.roster_seen += 1
    assert json.loads((samples / "north/state.json").read_text())["version"] == 2
    before.roster_seen += 1
    assert north.read().state == before and before.exposures and before.shares


def test_a_job_that_was_running_at_the_upgrade_is_entered_as_opened(samples):
    north = Member.open(EXPECTED["passphrase"], samples / "north")
    with north.store.change() as snapshot:
        tracked = snapshot.state.requests[EXPECTED["request"]]
        tracked.stage, tracked.taken = "running", True
    assert [one.event for one in north.ledger()[EXPECTED["ledger"] :]] == ["opened", "end"]
