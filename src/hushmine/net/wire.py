"""What members and the relay say to each other.

A message is msgpack, except for a job's packets: those start with `ROUTE`, and the relay passes
them on as they are.
"""

import struct
from typing import Annotated, Literal

import msgspec

from hushmine import limits
from hushmine.net.roster import GroupId
from hushmine.net.signatures import Key, Signature, Signed, Time

VERSION = 1
"""Members and a relay must have the same. Fields may be added without changing it."""
REVISION = 2
"""What the relay can do. From 2 on, it lists and withdraws invitations."""
LOGIN = "relay login"

JOB_ID_BYTES = 8
JobId = Annotated[bytes, msgspec.Meta(min_length=JOB_ID_BYTES, max_length=JOB_ID_BYTES)]
Number = Annotated[int, msgspec.Meta(ge=0, lt=limits.MAX_ROSTER_ENTRIES)]
Ticket = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Entries = Annotated[tuple[Signed, ...], msgspec.Meta(max_length=limits.MAX_ROSTER_ENTRIES)]

PACKET = b"\0"
ROUTE = struct.Struct(f">c{JOB_ID_BYTES}sHH")
"""`PACKET`, the job, and the numbers of the sender and the recipient."""


class Message(msgspec.Struct, frozen=True, tag=True):
    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(self)


class Challenge(Message, frozen=True):
    version: int
    nonce: Key
    revision: int = 1
    time: Time | None = None


class Hello(Message, frozen=True):
    """From a member, or from an invitee under its invitation's key."""

    group: GroupId
    key: Key
    signature: Signature
    """On the challenge's nonce and the group."""
    roster: Entries
    """This founds a group, and refills a relay that has lost its data."""
    serving: bool


class Pass(msgspec.Struct, frozen=True, array_like=True):
    """What the relay keeps for an invitee."""

    invitation: Signed
    parcel: Annotated[bytes, msgspec.Meta(max_length=256)]
    """Sealed under the invitation's secret."""


class Welcome(Message, frozen=True):
    """The answer to `Hello`. A member then gets its waiting letters, and a `Presence`."""

    roster: Entries
    entry_pass: Pass | None = None


class RosterNews(Message, frozen=True):
    roster: Entries


class Presence(Message, frozen=True):
    serving: Annotated[frozenset[Number], msgspec.Meta(max_length=limits.MAX_MEMBERS)]


class Append(Message, frozen=True):
    ticket: Ticket
    entry: Signed


class Invite(Message, frozen=True):
    ticket: Ticket
    entry_pass: Pass


class ListInvitations(Message, frozen=True):
    ticket: Ticket


class Withdraw(Message, frozen=True):
    """Forget the invitations with these keys."""

    ticket: Ticket
    keys: Annotated[list[Key], msgspec.Meta(max_length=limits.MAX_INVITATIONS)]


class Post(Message, frozen=True):
    """Sealed letters, by recipient, to be kept until they are collected."""

    ticket: Ticket
    letters: Annotated[dict[Number, bytes], msgspec.Meta(max_length=limits.MAX_MEMBERS)]
    standing: bool
    """Such a letter replaces its sender's last one, and waits however long it takes."""


class Delivery(Message, frozen=True):
    serial: Ticket
    letter: bytes


class Collected(Message, frozen=True):
    serials: Annotated[list[Ticket], msgspec.Meta(max_length=limits.MAX_WAITING_LETTERS)]


class Attach(Message, frozen=True):
    """Send this job's packets for this member here, or stop doing so."""

    job: JobId
    wanted: bool = True


class Done(Message, frozen=True):
    ticket: Ticket
    invitations: Annotated[tuple[Signed, ...], msgspec.Meta(max_length=limits.MAX_INVITATIONS)] = ()
    """The answer to `ListInvitations`."""


class Refusal(Message, frozen=True):
    ticket: Ticket | None
    """None if the connection itself is refused."""
    exit_status: Literal[3, 4]
    """4 if trying again later may help."""
    cause: Annotated[str, msgspec.Meta(max_length=500)]


Call = Append | Invite | ListInvitations | Withdraw | Post
ToRelay = Call | Collected | Attach
FromRelay = Welcome | RosterNews | Presence | Delivery | Done | Refusal
