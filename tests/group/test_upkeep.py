"""What an administrator does: passphrase, move, invitations, doctor."""

import json
import os
import sqlite3
import time
from types import SimpleNamespace

import pytest

from hushmine.errors import RefusedError
from hushmine.group import Member, doctor
from tests.group.sites import PASSPHRASE, WILLING, Group, Relay, until


def test_a_new_passphrase_opens_the_same_member_and_the_old_one_does_not(group, at, monkeypatch):
    north = group.sites[0]
    before = at(north, "members", "--json").json
    monkeypatch.setenv("HUSHMINE_NEW_PASSPHRASE", "")
    assert at(north, "passphrase").status == 2
    monkeypatch.setenv("HUSHMINE_NEW_PASSPHRASE", "battery staple")
    assert at(north, "passphrase", passphrase="wrong").status == 3
    assert at(north, "passphrase").status == 0
    assert at(north, "members").status == 3
    assert at(north, "members", "--json", passphrase="battery staple").json == before


def test_a_first_attempt_that_fails_does_not_fix_the_passphrase(group, tmp_path):
    north, folder = group.sites[0].member, tmp_path / "east"
    code = north.invite("east")
    north.uninvite("east")
    with pytest.raises(RefusedError, match="withdrawn"):
        Member.join("mistyped", code, folder)
    assert not Member.exists(folder)
    Member.join(PASSPHRASE, north.invite("east"), folder).leave()
    with pytest.raises(RefusedError, match="Wrong passphrase"):
        Member.join("another", north.invite("east"), folder)


def test_a_group_moves_to_an_empty_relay_while_serving(own_relay, tmp_path, at):
    with Group(tmp_path, own_relay.url, share=WILLING) as group:
        north = group.sites[0]
        group.serve_here(*group.sites[1:])
        other = Relay(tmp_path / "other")
        group.callback(other.kill)
        assert at(north, "move", "relay.example.org").status == 2
        for site in group:
            assert at(site, "move", other.url).status == 0
        until(lambda: sum(one.online for one in north.member.overview().members) == 2)
        own_relay.kill()
        assert north.run().found.rows == 360
        assert group.admit("east").member.overview().relay == other.url
        moved = at(north, "move", own_relay.url)
        assert moved.status == 0 and "cannot be reached" in moved.err


def test_any_member_lists_and_withdraws_open_invitations(group, at, tmp_path):
    north, south, _ = group
    assert "No invitation" in at(south, "invitations").out
    codes = [north.member.invite(name) for name in ("east", "East", "late")]
    listed = at(south, "invitations", "--json").json["invitations"]
    assert {(one["name"], one["invited_by"]) for one in listed} == {
        (name, "north") for name in ("east", "East", "late")
    }
    assert at(south, "uninvite", "east").status == 0
    assert [at(tmp_path / "new", "join", code).status for code in codes] == [3, 3, 0]
    assert not north.member.invitations()
    assert "hushmine remove" in at(south, "uninvite", "late").err
    assert at(south, "uninvite", "east").status == 2


def test_a_restored_relay_does_not_revive_a_withdrawn_invitation(own_relay, tmp_path):
    with Group(tmp_path, own_relay.url) as group:
        north = group.sites[0]
        early, late = north.member.invite("early"), north.member.invite("late")
        restore = own_relay.back_up()
        for name in ("early", "late"):
            north.member.uninvite(name)
        restore()
        Member.join(PASSPHRASE, early, tmp_path / "early")
        with pytest.raises(
            RefusedError, match="early joined with an invitation that was withdrawn"
        ):
            north.trust()
        with pytest.raises(RefusedError, match="withdrawn"):
            Member.join(PASSPHRASE, late, tmp_path / "late")


def test_remove_refuses_a_name_that_has_passed_to_another_member(group, tmp_path):
    north = group.sites[0].member
    seen = north.overview().members[2]
    north.remove("west")
    Member.join(PASSPHRASE, north.invite("west"), tmp_path / "new")
    with pytest.raises(RefusedError, match="not the member"):
        north.remove("west", seen.fingerprint)


def status_at(viewer, holder, dataset="patients"):
    (info,) = (one for one in viewer.member.datasets() if one.name == dataset)
    return next(one.status for one in info.members if one.name == holder.name)


def test_datasets_says_changed_to_everyone_until_the_source_is_shared_again(willing, at):
    north, south, west = willing
    willing.serve_here(south, west)
    sound = north.patients.read_text()
    os.utime(north.patients)
    assert status_at(north, north) == "ready"

    north.patients.write_text(f"{sound}new,1,2,3\n")
    assert "patients: a table, not ready" in at(north, "datasets").out
    assert status_at(north, north).startswith("changed since")
    assert status_at(south, north) == status_at(north, north)
    assert status_at(north, north, "prescriptions") == "ready"
    north.patients.unlink()
    assert "cannot be read" in status_at(north, north)
    north.patients.write_text(f"{sound}new,1,2,3\n")
    north.share()
    assert status_at(north, north) == "ready" and "changed" not in status_at(south, north)


def test_a_change_that_is_still_in_sqlites_log_is_noticed(group, tmp_path):
    north = group.sites[0]
    database = sqlite3.connect(tmp_path / "clinic.sqlite", isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2), (3, 5)"
    )
    north.member.share("live", tmp_path / "clinic.sqlite", kind="table")
    database.execute("INSERT INTO t VALUES (8, 9)")
    assert status_at(north, north, "live").startswith("changed since")
    database.close()


def test_doctor_passes_a_sound_member_and_names_each_fault(own_relay, tmp_path, at, monkeypatch):
    def failed():
        shown = at(north, "doctor", "--json")
        faults = [one for one in json.loads(shown.out)["findings"] if one["exit_status"]]
        assert shown.status == (faults[0]["exit_status"] if faults else 0)
        return [one["subject"] for one in faults]

    with Group(tmp_path, own_relay.url, share={}) as group:
        north = group.sites[0]
        shown = at(north, "doctor")
        assert shown.status == 0 and "Not online: south, west" in shown.out
        subjects = ("relay", "proxy", "TLS", "clock", "versions", "roster", "data set patients")
        assert all(f"{subject}: " in shown.out for subject in subjects)

        with monkeypatch.context() as patch:
            patch.setattr(doctor, "time", SimpleNamespace(time=lambda: time.time() + 3600))
            assert failed() == ["clock"]
        north.patients.write_text(f"{north.patients.read_text()}new,1,2,3\n")
        group.admit("east")
        assert failed() == ["roster", "data set patients"]
        own_relay.kill()
        ledger = north.home / "ledger.jsonl"
        ledger.write_bytes(ledger.read_bytes().replace(b"founded", b"created"))
        assert failed() == ["relay", "roster", "ledger", "data set patients"]
