"""All that a member remembers, apart from its roster, ledger and results. Stored encrypted."""

from typing import Literal

import msgspec

from hushmine.data import Kind
from hushmine.group.ledger import Anchor
from hushmine.group.letters import Letter, Meeting, Offer, Request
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


class View(msgspec.Struct, frozen=True):
    """The choices on which a member's blocks depend."""

    kind: Kind
    min_cell: int
    columns: tuple[str, ...] = ()
    distance: str | None = None
    scale: bool = False


class Rule(msgspec.Struct):
    """A standing approval."""

    kind: Kind
    roster_head: bytes | None
    """None until this member has confirmed a roster that is large enough for a job."""
    view: View | None
    """None until the first job."""


class Share(msgspec.Struct, kw_only=True):
    name: str
    source: bytes
    """May hold a password. Show `label` instead."""
    label: str
    options: bytes
    """`ReadOptions`, as JSON."""
    kind: Kind
    other_kind: bool
    """Whether a person may approve reading the source as the other kind."""
    columns: tuple[str, ...]
    rows: int
    reading: list[str]
    fingerprints: dict[Kind, bytes]
    min_cell: int
    rule: Rule | None
    origin: bytes = b""
    """Equal for shares of one file, sheet, table or query, however they read it."""


class Exposure(msgspec.Struct, frozen=True):
    """Jobs have opened totals over this data, under this view, with these members."""

    dataset: str
    fingerprint: bytes
    view: View
    members: dict[bytes, str]
    origin: bytes = b""


class Case(msgspec.Struct, kw_only=True):
    """One request, and how far it has come here."""

    request: Request
    requester: str
    members: list[str]
    stage: Stage = "waiting"
    approved_by: list[str] = []
    fingerprint: bytes | None = None
    """Of the data that this member approved the job for. None until it has."""
    by_rule: bool = False
    claimed: bool = False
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
    meeting: Meeting | None = None
    shares: dict[str, Share] = {}
    exposures: list[Exposure] = []
    offers: dict[bytes, Offer] = {}
    """Each member's latest, this one's included."""
    cases: dict[str, Case] = {}
    outbox: dict[int, Outgoing] = {}
    ledger: Anchor = msgspec.field(default_factory=Anchor)

    def share(self, dataset: str) -> Share | None:
        return self.shares.get(canonical(dataset))
