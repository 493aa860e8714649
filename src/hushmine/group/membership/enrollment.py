"""Founding, joining and leaving a group, and confirming who is in it."""

import secrets

from hushmine import limits
from hushmine.errors import InputError, LostError, ProtocolError, RefusedError
from hushmine.group.client import RelayClient
from hushmine.group.membership import roster_changes
from hushmine.group.membership.codes import Code, inviter_mark
from hushmine.group.relay_login import expect, greeting, relay_url
from hushmine.group.storage import identity
from hushmine.group.storage.state import Membership, State
from hushmine.group.storage.store import Snapshot, Store, now
from hushmine.net import roster as rosters
from hushmine.net import wire
from hushmine.net.connection import Connection
from hushmine.net.roster import Invitation, Roster
from hushmine.net.signatures import fingerprint, parse

# An entry is refused if another member's got there first. It is then made again.
_ATTEMPTS = 20


def found(store: Store, group: str, name: str, relay: str) -> None:
    _require_free(store.read())
    me = store.identity
    roster = Roster().extended([rosters.founding(me.signing_key, me.person(name), group, now())])
    with Connection(relay, greeting(me.signing_key, roster.group_id, roster.entries)) as connection:
        expect(connection, wire.Welcome)
    _enrol(store, Membership(roster.group_id, relay, secrets.token_bytes(32)), roster)


def join(store: Store, code: Code) -> None:
    _require_free(store.read())
    me, url = store.identity, relay_url(code.relay)
    with Connection(url, greeting(code.signing_key, code.group_id)) as connection:
        welcome = expect(connection, wire.Welcome)
        roster = Roster().extended(welcome.roster)
        entry_pass, invitation, name_key = _open_pass(code, roster, welcome.entry_pass)
        for ticket in range(_ATTEMPTS):
            # A join that was cut short after the relay took it is finished by running it again.
            if (mine := roster.with_key(me.key)) and mine.invitation == invitation:
                return _enrol(store, Membership(code.group_id, url, name_key), roster)
            person, voucher = me.person(invitation.name), entry_pass.invitation
            entry = rosters.joining(
                roster, me.signing_key, person, voucher, code.signing_key, now()
            )
            roster.extended([entry])
            connection.send(wire.Append(ticket, entry))
            news = expect(connection, wire.RosterNews, stale_before=ticket)
            roster = roster.extended(news.roster[len(roster.entries) :])
    raise LostError("The roster keeps changing. Try again in a moment.")


def trust(snapshot: Snapshot, roster_fingerprint: str) -> None:
    state, roster, me = snapshot.state, snapshot.roster, snapshot.me
    if roster_fingerprint != fingerprint(roster.head):
        raise RefusedError("The roster is not the one that you checked. Look at it again.")
    if late := [one.name for one in roster.members if one.key in state.latecomers]:
        raise RefusedError(
            f"{late[0]} joined after its invitation had expired, which an honest relay prevents. "
            "Remove that member with `hushmine remove`, and invite it again if it belongs."
        )
    for one in roster.members:
        if one.key in state.to_remove:
            raise RefusedError(
                f"{one.name} was removed before the relay was restored. Remove that member again "
                "with `hushmine remove`."
            )
        if one.invitation and one.invitation.key in state.withdrawn:
            raise RefusedError(
                f"{one.name} joined with an invitation that was withdrawn here. Remove that member "
                "with `hushmine remove`, and invite it again if it belongs."
            )
    if not snapshot.is_confirmed:
        state.confirmed = roster.head
        names = {one.name: fingerprint(one.key) for one in roster.members}
        snapshot.log("trust", f"{me.name} confirmed the roster: {', '.join(names)}.", members=names)
    for share in state.shares.values():
        if share.rule and share.rule.roster_head is None:
            share.rule.roster_head = working_head(snapshot)


def working_head(snapshot: Snapshot) -> bytes | None:
    """The roster's head, if this member could run a job with it."""
    usable = snapshot.is_confirmed and len(snapshot.roster.members) >= limits.MIN_MEMBERS
    return snapshot.roster.head if usable else None


def remove(client: RelayClient, name: str, expected_fingerprint: str | None = None) -> None:
    """Remove a member, who may be this one."""
    target = client.snapshot.roster.named(name)
    if target is None:
        names = ", ".join(client.snapshot.roster.names)
        raise InputError(f"The group has no member named {name}. It has {names}.")
    if expected_fingerprint not in (None, fingerprint(target.key)):
        raise RefusedError(f"{name} is not the member that you looked at. See the roster again.")
    for _ in range(_ATTEMPTS):
        roster = client.snapshot.roster
        entry = rosters.departing(roster, client.store.identity.signing_key, target.key, now())
        try:
            client.call(lambda ticket: wire.Append(ticket, entry))  # noqa: B023
        except RefusedError:
            if client.snapshot.roster.head == roster.head:
                raise
        if not client.snapshot.roster.with_key(target.key):
            return
    raise LostError("The relay does not show the change in the roster. Try again in a moment.")


def leave_unheard(store: Store) -> None:
    """For when the relay takes no entry. To the others, this member is then just offline."""
    with store.change() as snapshot:
        roster, me = snapshot.roster, snapshot.me
        entry = rosters.departing(roster, store.identity.signing_key, me.key, now())
        roster_changes.adopt(snapshot, [*roster.entries, entry])


def _open_pass(
    code: Code, roster: Roster, entry_pass: wire.Pass | None
) -> tuple[wire.Pass, Invitation, bytes]:
    if entry_pass and roster.entries and roster.group_id == code.group_id:
        invitation: Invitation = parse(entry_pass.invitation.body, Invitation, "the invitation")
        name_key = identity.decrypt(code.parcel_key, entry_pass.parcel)
        if name_key and inviter_mark(invitation.inviter) == code.inviter:
            return entry_pass, invitation, name_key
    raise ProtocolError("The relay shows another group or invitation than the one in the code.")


def _require_free(snapshot: Snapshot) -> None:
    if snapshot.is_member:
        raise InputError(
            f"{snapshot.store.folder} already holds {snapshot.me.name}, of the group "
            f"{snapshot.roster.group}. Run `hushmine leave` first, or set HUSHMINE_HOME to another "
            "folder for another group."
        )


def _enrol(store: Store, membership: Membership, roster: Roster) -> None:
    """Of an earlier membership only the records stay. Nothing is shared with the new group."""
    with store.change() as snapshot:
        _require_free(snapshot)
        past = snapshot.state
        snapshot.state = State(
            membership=membership,
            ledger=past.ledger,
            accounts=past.accounts,
            exposures=past.exposures,
            checkpoint_serial=past.checkpoint_serial,
        )
        snapshot.roster = Roster()
        roster_changes.adopt(snapshot, roster.entries)
