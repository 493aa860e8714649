"""All that a member remembers, apart from its roster, ledger and results. Stored encrypted.

A field that format version 1 lacked has a default which says what that version meant.
"""

from typing import Literal

import msgspec

from hushmine.group.consent.shares import Account, Exposure, Share
from hushmine.group.letters import Checkpoint, Ending, KeyMeeting, Letter, Offer, Request, Trouble
from hushmine.group.storage.ledger import Anchor
from hushmine.text import canonical

Stage = Literal["waiting", "called", "running", "done", "ended"]
Outcome = Literal["denied", "withdrawn", "stopped", "expired", "failed"]


class Membership(msgspec.Struct, frozen=True):
    group_id: bytes
    relay: str
    name_key: bytes
    """Keys the hash of item names. The founder draws it, invitations hand it on, and it never
    changes: reruns under other keys would each show more about rare items."""


class GroupKey(msgspec.Struct, frozen=True, order=True):
    generation: int
    key: bytes


class TrackedRequest(msgspec.Struct, kw_only=True):
    """One request, and how far it has come here."""

    request: Request
    requester: str
    members: list[str]
    stage: Stage = "waiting"
    approved_by: list[str] = []
    fingerprint: bytes | None = None
    """Of the data that this member approved the job for. None until it has."""
    by_rule: bool = False
    taken: bool = msgspec.field(default=False, name="claimed")
    """Whether a process here has taken it on."""
    error: str | None = None
    exit_status: int = 0
    outcome: Outcome | None = None
    own_ending: Ending | None = None
    """What the others were told, if this member ended it."""
    may_open: bool = False
    """From just before the job sends its first figure, until the ledger says what it opened."""

    @property
    def is_open(self) -> bool:
        return self.stage not in ("done", "ended")


class Unsigned(msgspec.Struct, frozen=True):
    """A result that this member has saved and signed, and that lacks the others' signatures."""

    digest: bytes
    signers: list[bytes]
    expires: int


class SourceCheck(msgspec.Struct, frozen=True):
    """What the last reading of a shared source found."""

    fingerprint: bytes
    """Of the data as it was shared then."""
    stamp: list[int] | None
    trouble: Trouble | None
    message: str


class Outgoing(msgspec.Struct, frozen=True):
    letter: Letter
    readers: list[int]


class State(msgspec.Struct, kw_only=True):
    membership: Membership | None = None
    roster_length: int = 0
    """How much of the roster has been entered in the ledger."""
    roster_seen: int = 0
    """When the relay last showed the roster, to the hour."""
    latecomers: list[bytes] = []
    """Members who appeared on the roster after their invitations had expired."""
    withdrawn: dict[bytes, int] = {}
    """The keys of the invitations that this member has withdrawn, and when they expire."""
    to_remove: list[bytes] = []
    """Removed members whom a restored relay has brought back."""
    confirmed: bytes | None = None
    key: GroupKey | None = None
    meeting: KeyMeeting | None = None
    shares: dict[str, Share] = {}
    source_checks: dict[str, SourceCheck] = {}
    accounts: list[Account] = []
    exposures: list[Exposure] = []
    offers: dict[bytes, Offer] = {}
    """Each member's latest, this one's included."""
    requests: dict[str, TrackedRequest] = msgspec.field(default_factory=dict, name="cases")
    unsigned: dict[str, Unsigned] = {}
    checkpoint_serial: int = 0
    checkpoints: dict[bytes, Checkpoint] = {}
    """Held for the other members."""
    answered: dict[bytes, int] = {}
    """When each member made the last recap that was answered."""
    outbox: dict[int, Outgoing] = {}
    ledger: Anchor = msgspec.field(default_factory=Anchor)

    def share(self, dataset: str) -> Share | None:
        return self.shares.get(canonical(dataset))

    def source_check(self, dataset: str) -> SourceCheck | None:
        """None if the data set has been shared again since."""
        check, share = self.source_checks.get(canonical(dataset)), self.share(dataset)
        is_current = check and share and check.fingerprint == share.fingerprints[share.kind]
        return check if is_current else None
