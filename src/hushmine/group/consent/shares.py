"""What a member keeps about the data that it shares. Part of the stored state."""

import msgspec

from hushmine.data import Kind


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
