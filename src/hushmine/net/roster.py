"""The roster: a signed, hash-chained list of joins and departures.

Members and the relay check it by the same rules. Members never rely on the relay's check.
"""

import hashlib
import itertools
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from hushmine import limits, unicode14
from hushmine.errors import InputError, ProtocolError, RefusedError
from hushmine.net.signatures import (
    Digest,
    Key,
    Signature,
    Signed,
    Time,
    parse,
    public_bytes,
    sign,
    signed,
    verifies,
)
from hushmine.text import canonical

GROUP_ID_BYTES = 16
GroupId = Annotated[bytes, msgspec.Meta(min_length=GROUP_ID_BYTES, max_length=GROUP_ID_BYTES)]

_ENTRY, _INVITATION, _PROOF = "roster entry", "invitation", "invitation proof"
_MAX_ENTRY_BYTES = 1536


class RosterConflict(ProtocolError):
    """The relay's roster does not continue the one that this member holds."""

    def __init__(self, *, is_older: bool) -> None:
        cause = (
            "the relay shows an older roster than this member has already seen"
            if is_older
            else "the relay shows a roster that contradicts the one this member has already seen"
        )
        super().__init__(
            f"Stopped, because {cause}. If the relay was restored from a backup, "
            "`hushmine reconcile` shows the difference and mends it.",
            public=cause,
        )


def check_name(name: str, whose: str) -> None:
    """For a new name of a group, member or data set."""
    _check_listed_name(name, whose)
    if unicode14.has_unassigned(name):
        raise InputError(
            f"The name of {whose} has a character that is newer than Unicode 14, which not every "
            "member's machine can show. Choose another name."
        )


def _check_listed_name(name: str, whose: str) -> None:
    """Release 0.1 let in whatever its Python could print, and those rosters stay valid."""
    fits = 0 < len(name) <= limits.MAX_NAME_LENGTH
    if not fits or unicode14.has_unprintable(name) or name != name.strip(" "):
        raise InputError(
            f"The name of {whose} takes 1 to {limits.MAX_NAME_LENGTH} printable characters, "
            "with no space at either end."
        )


class Person(msgspec.Struct, frozen=True, array_like=True):
    name: str
    key: Key
    """Verifies the member's signatures. Its fingerprint is the member's."""
    sealing_key: Key

    def __post_init__(self) -> None:
        _check_listed_name(self.name, "a member")
        # Raises ValueError for a key to which nothing can be sealed.
        X25519PrivateKey.generate().exchange(X25519PublicKey.from_public_bytes(self.sealing_key))


class Invitation(msgspec.Struct, frozen=True, array_like=True):
    name: str
    key: Key
    """Its private half follows from the code's secret."""
    inviter: Key
    roster_head: Digest
    expires: Time


class Founding(msgspec.Struct, frozen=True, array_like=True, tag="founding/1"):
    at: Time
    group: str
    person: Person
    nonce: Key

    def __post_init__(self) -> None:
        _check_listed_name(self.group, "a group")


class Joining(msgspec.Struct, frozen=True, array_like=True, tag="joining/1"):
    at: Time
    previous: Digest
    person: Person
    invitation: Signed
    proof: Signature


class Departure(msgspec.Struct, frozen=True, array_like=True, tag="departure/1"):
    at: Time
    previous: Digest
    member: Key
    by: Key


@dataclass(frozen=True)
class Enrolled:
    """One current member."""

    person: Person
    number: int
    """The place of its entry in the chain. The relay routes by it."""
    joined: int
    invited_by: str | None = None
    invitation: Invitation | None = None

    @property
    def name(self) -> str:
        return self.person.name

    @property
    def key(self) -> bytes:
        return self.person.key


@dataclass(frozen=True)
class Roster:
    """A chain that has been verified. It grows only through `extended`."""

    group: str = ""
    entries: tuple[Signed, ...] = ()
    heads: tuple[bytes, ...] = ()
    events: tuple[str, ...] = ()
    """Each entry in words."""
    members: tuple[Enrolled, ...] = ()
    """In order of joining, which is also their order in a job."""
    spent: frozenset[bytes] = frozenset()
    """The keys of the invitations that were used."""
    departures: Mapping[bytes | str, int] = field(default_factory=dict)
    """For a former member's key, and for its canonical name: the entry of its last departure."""

    @property
    def group_id(self) -> bytes:
        return self.heads[0][:GROUP_ID_BYTES]

    @property
    def head(self) -> bytes:
        return self.heads[-1]

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    def with_key(self, key: bytes) -> Enrolled | None:
        return next((member for member in self.members if member.key == key), None)

    def named(self, name: str) -> Enrolled | None:
        return next((one for one in self.members if canonical(one.name) == canonical(name)), None)

    def why_absent(self, key: bytes) -> str:
        if key in self.departures:
            return f"this member is no longer in the group: {self.events[self.departures[key]]}"
        return "this member is not on the group's roster"

    def entries_in_common(self, entries: Iterable[Signed]) -> int:
        """How long this chain and another stay the same."""
        same = (ours == theirs for ours, theirs in zip(self.entries, entries, strict=False))
        return sum(itertools.takewhile(bool, same))

    def extended(self, entries: Iterable[Signed]) -> "Roster":
        roster = self
        for entry in entries:
            roster = roster._add(entry)
        return roster

    def check_invitation(self, statement: Signed) -> Invitation:
        """The invitation, if it could still be used on this roster. Expiry is for the caller."""
        invitation: Invitation = parse(statement.body, Invitation, "an invitation")
        if not verifies(invitation.inviter, _INVITATION, statement.body, statement.signature):
            raise _invalid("the invitation's signature is wrong")
        if invitation.key in self.spent:
            raise _invalid("this invitation has already been used")
        if invitation.roster_head not in self.heads:
            raise _invalid("the invitation was made for another roster, or a later one")
        issued = self.heads.index(invitation.roster_head)
        inviter = self.with_key(invitation.inviter)
        if inviter is None or inviter.number > issued:
            raise _invalid("the member who made this invitation is no longer in the group")
        if self.departures.get(canonical(invitation.name), -1) > issued:
            raise _invalid("this invitation is older than that member's departure")
        if self.named(invitation.name):
            raise _invalid("the group already has a member of that name")
        if len(self.members) >= limits.MAX_MEMBERS:
            raise _invalid(f"a group has at most {limits.MAX_MEMBERS} members")
        return invitation

    def _add(self, entry: Signed) -> "Roster":
        if len(self.entries) >= limits.MAX_ROSTER_ENTRIES or len(entry.body) > _MAX_ENTRY_BYTES:
            raise _invalid(f"a roster holds at most {limits.MAX_ROSTER_ENTRIES:,} short entries")
        change = parse(entry.body, Founding | Joining | Departure, "a roster entry")
        previous = None if isinstance(change, Founding) else change.previous
        if previous != (self.head if self.heads else None):
            raise _invalid("a roster entry does not follow from the one before it")
        signer = change.by if isinstance(change, Departure) else change.person.key
        if not verifies(signer, _ENTRY, entry.body, entry.signature):
            raise _invalid("a roster entry's signature is wrong")

        if isinstance(change, Founding):
            founder = Enrolled(change.person, 0, change.at)
            roster = replace(self, group=change.group, members=(founder,))
            event = f"{founder.name} founded the group"
        elif isinstance(change, Joining):
            roster, event = self._joined(change)
        else:
            roster, event = self._departed(change)
        return replace(
            roster,
            entries=(*self.entries, entry),
            heads=(*self.heads, hashlib.sha256(entry.body).digest()),
            events=(*self.events, event),
        )

    def _joined(self, change: Joining) -> tuple["Roster", str]:
        invitation, person = self.check_invitation(change.invitation), change.person
        proven = verifies(invitation.key, _PROOF, change.previous + person.key, change.proof)
        if not proven or person.name != invitation.name:
            raise _invalid("a member joined without the code of its invitation")
        if change.at > invitation.expires:
            raise _invalid("this invitation has expired")
        if self.with_key(person.key):
            raise _invalid("a member cannot join twice")
        inviter = next(one.name for one in self.members if one.key == invitation.inviter)
        newcomer = Enrolled(person, len(self.entries), change.at, inviter, invitation)
        roster = replace(
            self, members=(*self.members, newcomer), spent=self.spent | {invitation.key}
        )
        return roster, f"{person.name} joined, invited by {inviter}"

    def _departed(self, change: Departure) -> tuple["Roster", str]:
        gone, by = self.with_key(change.member), self.with_key(change.by)
        if gone is None or by is None:
            raise _invalid("only a current member can leave, remove or be removed")
        place = len(self.entries)
        roster = replace(
            self,
            members=tuple(member for member in self.members if member is not gone),
            departures={**self.departures, gone.key: place, canonical(gone.name): place},
        )
        return roster, f"{gone.name} left" if gone is by else f"{by.name} removed {gone.name}"


def founding(key: Ed25519PrivateKey, person: Person, group: str, now: int) -> Signed:
    return signed(key, _ENTRY, Founding(now, group, person, secrets.token_bytes(32)))


def inviting(key: Ed25519PrivateKey, invitation: Invitation) -> Signed:
    return signed(key, _INVITATION, invitation)


def joining(
    roster: Roster,
    key: Ed25519PrivateKey,
    person: Person,
    invitation: Signed,
    invitation_key: Ed25519PrivateKey,
    now: int,
) -> Signed:
    proof = sign(invitation_key, _PROOF, roster.head + person.key)
    return signed(key, _ENTRY, Joining(now, roster.head, person, invitation, proof))


def departing(roster: Roster, key: Ed25519PrivateKey, member: bytes, now: int) -> Signed:
    return signed(key, _ENTRY, Departure(now, roster.head, member, public_bytes(key)))


def _invalid(cause: str) -> RefusedError:
    return RefusedError(f"Refused, because {cause}.", public=cause)
