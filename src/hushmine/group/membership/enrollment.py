"""Founding, joining and leaving a group, and confirming who is in it."""

import queue
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from hushmine import limits
from hushmine.errors import InputError, LostError, ProtocolError, RefusedError
from hushmine.group import transitions
from hushmine.group.client import ANSWER_SECONDS, RelayClient, greeting, relay_url
from hushmine.group.consent.sheet import moment
from hushmine.group.membership.codes import SECRET_BYTES, Code
from hushmine.group.storage import identity
from hushmine.group.storage.state import Membership, State
from hushmine.group.storage.store import Snapshot, Store, now
from hushmine.net import roster as rosters
from hushmine.net import wire
from hushmine.net.connection import Connection, refused
from hushmine.net.roster import Invitation, Roster, check_name
from hushmine.net.signatures import fingerprint, parse, public_bytes

M = TypeVar("M")

# An entry is refused if another member's got there first. It is then made again.
_ATTEMPTS = 20


@dataclass(frozen=True)
class MemberInfo:
    name: str
    fingerprint: str
    is_me: bool
    online: bool
    """Whether its `serve` or console is connected."""
    confirmed: bool
    """Whether it has confirmed the current roster."""
    joined: datetime
    invited_by: str | None


@dataclass(frozen=True)
class Overview:
    group: str
    me: str
    relay: str
    relay_error: str | None
    """If set, the rest is as it was when the relay was last reached."""
    members: list[MemberInfo]
    roster_fingerprint: str
    """Equal at all members who see the same roster. `Member.trust` takes it."""
    confirmed: bool
    changes: list[str]
    """What has happened since this member last confirmed the roster."""
    key_fingerprint: str | None


def overview(snapshot: Snapshot, serving: frozenset[int], relay_error: str | None) -> Overview:
    state, roster = snapshot.state, snapshot.roster
    since = roster.heads.index(state.confirmed) + 1 if state.confirmed in roster.heads else 0
    members = [
        MemberInfo(
            name=one.name,
            fingerprint=fingerprint(one.key),
            is_me=one is snapshot.me,
            online=one.number in serving,
            confirmed=snapshot.is_confirmed
            if one is snapshot.me
            else has_confirmed(snapshot, one.key),
            joined=moment(one.joined),
            invited_by=one.invited_by,
        )
        for one in roster.members
    ]
    return Overview(
        group=roster.group,
        me=snapshot.me.name,
        relay=relay_url(snapshot.membership.relay),
        relay_error=relay_error,
        members=members,
        roster_fingerprint=fingerprint(roster.head),
        confirmed=snapshot.is_confirmed,
        changes=list(roster.events[since:]),
        key_fingerprint=fingerprint(state.key.key) if state.key else None,
    )


def has_confirmed(snapshot: Snapshot, key: bytes) -> bool:
    offer = snapshot.state.offers.get(key)
    return offer is not None and offer.roster_head == snapshot.roster.head


def found(store: Store, group: str, name: str, relay: str) -> None:
    _require_free(store.read())
    me = store.identity
    roster = Roster().extended([rosters.founding(me.signing_key, me.person(name), group, now())])
    with Connection(relay, greeting(me.signing_key, roster.group_id, roster.entries)) as connection:
        _expect(connection, wire.Welcome)
    _enrol(store, Membership(roster.group_id, relay, secrets.token_bytes(32)), roster)


def invite(client: RelayClient, name: str, days: float) -> str:
    check_name(name, "a member")
    if not 0 < days <= limits.MAX_DAYS:
        raise InputError(f"An invitation lasts for at most {limits.MAX_DAYS} days.")
    snapshot, me = client.snapshot, client.store.identity
    if snapshot.roster.named(name):
        raise InputError(f"The group already has a member named {name}. Choose another name.")
    code = Code(
        relay_url(snapshot.membership.relay),
        snapshot.roster.group_id,
        _fingerprint_bytes(me.key),
        secrets.token_bytes(SECRET_BYTES),
    )
    expires = now() + int(days * 86_400)
    invitation = Invitation(
        name, public_bytes(code.signing_key), me.key, snapshot.roster.head, expires
    )
    entry_pass = wire.Pass(
        rosters.inviting(me.signing_key, invitation),
        identity.encrypt(code.parcel_key, snapshot.membership.name_key),
    )
    client.call(lambda ticket: wire.Invite(ticket, entry_pass))
    with client.store.change() as snapshot:
        text = f"{snapshot.me.name} invited {name}, until {moment(expires):%Y-%m-%d %H:%M} UTC."
        snapshot.log("invitation", text)
    return code.text()


def join(store: Store, code: Code) -> None:
    _require_free(store.read())
    me, url = store.identity, relay_url(code.relay)
    with Connection(url, greeting(code.signing_key, code.group_id)) as connection:
        welcome = _expect(connection, wire.Welcome)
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
            news = _expect(connection, wire.RosterNews, stale_before=ticket)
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


def remove(client: RelayClient, name: str) -> None:
    """Remove a member, who may be this one."""
    target = client.snapshot.roster.named(name)
    if target is None:
        names = ", ".join(client.snapshot.roster.names)
        raise InputError(f"The group has no member named {name}. It has {names}.")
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


def _open_pass(
    code: Code, roster: Roster, entry_pass: wire.Pass | None
) -> tuple[wire.Pass, Invitation, bytes]:
    if entry_pass and roster.entries and roster.group_id == code.group_id:
        invitation: Invitation = parse(entry_pass.invitation.body, Invitation, "the invitation")
        name_key = identity.decrypt(code.parcel_key, entry_pass.parcel)
        if name_key and _fingerprint_bytes(invitation.inviter) == code.inviter:
            return entry_pass, invitation, name_key
    raise ProtocolError("The relay shows another group or invitation than the one in the code.")


def _fingerprint_bytes(key: bytes) -> bytes:
    return bytes.fromhex(fingerprint(key).replace("-", ""))


def _expect(connection: Connection, kind: type[M], stale_before: int = 0) -> M:
    try:
        for _ in range(limits.MAX_ROSTER_ENTRIES):
            event = connection.events.get(timeout=ANSWER_SECONDS)
            if isinstance(event, kind):
                return event
            if isinstance(event, LostError):
                raise event
            if isinstance(event, wire.Refusal) and event.ticket not in range(stale_before):
                raise refused(event)
    except queue.Empty:
        pass
    raise LostError("The relay does not answer.")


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
        snapshot.state = State(membership=membership, ledger=past.ledger, exposures=past.exposures)
        snapshot.roster = Roster()
        transitions.adopt_roster(snapshot, roster.entries)
