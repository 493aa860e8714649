"""Passphrases, invitations, the roster and the group key."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from hushmine.errors import HushmineError, LostError, RefusedError
from hushmine.group.member import Member
from hushmine.group.membership import enrollment, invitations, roster_changes
from hushmine.group.membership.codes import parse_code
from hushmine.group.running import meeting
from hushmine.group.storage import store
from hushmine.group.storage.identity import Identity
from hushmine.net import roster as rosters
from hushmine.net.signatures import public_bytes
from tests.group.sites import CLUSTERS, PASSPHRASE, WILLING, pooled, until


def refused(outcome, cause, status=3):
    assert (outcome.status, outcome.out) == (status, ""), outcome
    assert cause in outcome.err


@pytest.mark.parametrize(
    "command", [["members"], ["serve"], ["log"], ["cluster", "--dataset", "patients", "-k", 2]]
)
def test_a_wrong_passphrase_is_refused(group, at, command):
    refused(at(group.sites[0], *command, passphrase="wrong"), "Wrong passphrase")


def test_a_command_without_a_member_says_what_to_do(at, tmp_path):
    refused(at(tmp_path / "nobody", "members"), "hushmine create", status=2)
    assert not (tmp_path / "nobody").exists()


def test_create_can_be_tried_again_after_a_wrong_address(at, relay, tmp_path):
    create = ["create", "clinics", "--name", "north", "--relay"]
    refused(at(tmp_path, *create, "http://127.0.0.1"), "ws://HOST:PORT", status=2)
    assert at(tmp_path, *create, relay.url).status == 0
    refused(at(tmp_path, *create, relay.url), "already holds north", status=2)
    assert at(tmp_path, "members", "--json").json["key_fingerprint"] is None


def test_an_invitation_works_once_and_survives_a_mail_program(group, at, tmp_path):
    code = at(group.sites[1], "invite", "east").out.strip()
    refused(at(tmp_path / "east", "join", code[:-4]), "not a whole invitation code", status=2)
    wrapped = f" {code[:40].upper()}\r\n{code[40:]}\n"
    assert at(tmp_path / "east", "join", wrapped).status == 0
    refused(at(tmp_path / "another", "join", code), "already been used")
    last = group.sites[0].member.overview().members[-1]
    assert (last.name, last.invited_by) == ("east", "south")


def test_an_expired_invitation_is_refused(group, at, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(invitations, "now", lambda: int(time.time()) - 8 * 86_400)
        code = group.sites[0].member.invite("east")
    refused(at(tmp_path / "east", "join", code), "expired")


def test_a_join_backdated_with_the_relays_help_cannot_be_confirmed(group):
    """The entry is valid by its own date. The member knows that it was not there in time."""
    north, long_ago = group.sites[0].member, store.now() - 86_400
    me, east, ticket = north.store.identity, Identity(b"e" * 32), Identity(b"t" * 32).signing_key
    roster = north.store.read().roster
    invitation = rosters.Invitation("east", public_bytes(ticket), me.key, roster.head, long_ago)
    voucher = rosters.inviting(me.signing_key, invitation)
    entry = rosters.joining(
        roster, east.signing_key, east.person("east"), voucher, ticket, long_ago
    )
    with north.store.change() as snapshot:
        roster_changes.adopt(snapshot, [*roster.entries, entry])
    with pytest.raises(RefusedError, match="east joined after its invitation had expired"):
        group.sites[0].trust()


def test_an_invitation_lapses_with_its_inviter(group, at, tmp_path):
    north, south, _ = group
    code = south.member.invite("east")
    north.member.remove("SOUTH")
    refused(at(tmp_path / "east", "join", code), "no longer in the group")


def test_members_can_join_at_the_same_moment(group, tmp_path):
    codes = {f"site {at}": group.sites[0].member.invite(f"site {at}") for at in range(6)}
    with ThreadPoolExecutor(len(codes)) as threads:
        list(threads.map(lambda name: Member.join(PASSPHRASE, codes[name], tmp_path / name), codes))
    assert {one.name for one in group.sites[2].member.overview().members[3:]} == set(codes)


def test_a_join_that_was_cut_short_is_finished_by_running_it_again(group, tmp_path, monkeypatch):
    code = group.sites[0].member.invite("east")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(enrollment, "_enrol", lambda *_: 1 / 0)
        Member.join(PASSPHRASE, code, tmp_path / "east")
    assert Member.join(PASSPHRASE, code, tmp_path / "east").overview().me == "east"


def test_trust_confirms_only_the_roster_that_was_shown(group):
    north = group.sites[0].member
    shown = north.overview().roster_fingerprint
    group.admit("east")
    assert north.overview().changes == ["east joined, invited by north"]
    with pytest.raises(RefusedError, match="not the one that you checked"):
        north.trust(shown)


def test_an_unconfirmed_roster_is_refused_by_name(willing, at):
    north, south, west = willing
    east = willing.admit("east")
    cluster = ["cluster", "--dataset", "patients", "-k", 3]
    refused(at(north, *cluster), "has not confirmed the current roster")
    for site in (north, south, east):
        site.trust()
    east.share()
    willing.serve_here(south, west, east)
    refused(at(north, *cluster), "west refused the job: it has not confirmed the current roster")


def test_a_removed_member_is_refused_and_keeps_its_records(willing, at):
    north, south, west = willing
    willing.serve(west)
    assert at(north, "remove", "west").status == 0
    assert west.server.popen.wait(60) == 3
    assert "north removed west" in west.server.output
    for command in (["members"], ["invite", "x"], ["cluster", "--dataset", "patients", "-k", 3]):
        refused(at(west, *command), "north removed west")
    assert "north removed west" in at(west, "log").out

    south.trust()
    refused(at(south, "cluster", "--dataset", "patients", "-k", 3), "at least three members")


def test_a_member_that_left_can_come_back_but_shares_nothing_yet(group, at):
    north, _, west = group
    spare = north.member.invite("east")
    assert at(west, "leave").status == 0
    assert [one.name for one in north.member.overview().members] == ["north", "south"]
    assert at(west, "join", north.member.invite("west")).status == 0
    assert not west.member.store.read().state.shares
    assert "west left" in at(west, "log").out
    assert parse_code(spare).group_id == west.member.store.read().roster.group_id


def key_of(site):
    return site.member.store.read().state.key


def test_each_change_of_the_roster_retires_the_key_and_an_old_one_is_refused(willing, monkeypatch):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run()
    old, name_key = key_of(north), north.member.store.read().membership.name_key
    assert key_of(south) == old

    willing.admit("east").member.leave()
    willing.sites.pop()
    for site in willing:
        assert site.member.overview().key_fingerprint is None
        site.trust()
        site.share(**WILLING)
    assert pooled(north.run()) == pooled(willing.rehearsal("patients"))
    assert key_of(north) == key_of(west) and key_of(north).key != old.key
    assert {site.member.store.read().membership.name_key for site in willing} == {name_key}

    current = meeting.Meeting.group_key

    def stale_at_west(self):
        key = current(self)
        return old.key if self.seating.seat == 2 else key

    monkeypatch.setattr(meeting.Meeting, "group_key", stale_at_west)
    with pytest.raises(LostError, match="another group key"):
        north.run()


def test_the_key_is_r_plus_the_private_values(willing, monkeypatch):
    north, south, west = willing
    values, derive = [], Identity.private_value

    def noted(self, occasion):
        values.append(derive(self, occasion))
        return values[-1]

    monkeypatch.setattr(Identity, "private_value", noted)
    monkeypatch.setattr(meeting, "secrets", SimpleNamespace(randbelow=lambda top: top - 12345))
    willing.serve_here(south, west)
    north.run()
    assert len(set(values)) == 3
    assert int.from_bytes(key_of(south).key) == (sum(values) - 12345) % 2**256


def test_a_member_that_missed_the_key_causes_a_new_one(willing):
    north, south, west = willing
    willing.serve_here(south, west)
    north.run()
    first = key_of(north)
    with west.member.store.change() as snapshot:
        snapshot.state.key = None
    north.run()
    assert key_of(north) == key_of(south) == key_of(west) != first


def test_a_change_of_the_roster_ends_waiting_requests(group):
    north, south, _ = group
    request_id = north.member.submit("patients", CLUSTERS)
    until(lambda: south.member.requests())
    group.admit("east")
    south.trust()
    with pytest.raises(HushmineError, match="The roster changed: east joined"):
        south.member.approve(request_id)
