"""All that a member remembers, apart from its roster, ledger and results. Stored encrypted."""

from typing import Literal

import msgspec

from hushmine.group.consent.shares import Account, Exposure, Share
from hushmine.group.letters import KeyMeeting, Letter, Offer, Request
from hushmine.group.storage.ledger import Anchor
from hushmine.text import canonical

Stage = Literal["waiting", "called", "running", "done", "ended"]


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

    @property
    def is_open(self) -> bool:
        return self.stage not in ("done", "ended")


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
    confirmed: bytes | None = None
    key: GroupKey | None = None
    meeting: KeyMeeting | None = None
    shares: dict[str, Share] = {}
    accounts: list[Account] = []
    exposures: list[Exposure] = []
    offers: dict[bytes, Offer] = {}
    """Each member's latest, this one's included."""
    requests: dict[str, TrackedRequest] = msgspec.field(default_factory=dict, name="cases")
    outbox: dict[int, Outgoing] = {}
    ledger: Anchor = msgspec.field(default_factory=Anchor)

    def share(self, dataset: str) -> Share | None:
        return self.shares.get(canonical(dataset))
