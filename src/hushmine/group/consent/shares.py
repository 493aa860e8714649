"""What a member keeps about the data that it shares. Part of the stored state.

Fields with a default were added after format version 1, and their defaults say what it meant.
"""

import msgspec

from hushmine.data import Kind
from hushmine.privacy.accounting import Spend
from hushmine.text import canonical

KIND_WORDS: dict[Kind, str] = {"table": "a table", "baskets": "baskets"}
# A fingerprint's first bytes stand for the rows or baskets, and any more for other columns.
_ROWS_BYTES = 16


class View(msgspec.Struct, frozen=True):
    """The choices to which release 0.1 bound a standing approval."""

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
    view: View | None = None
    """Of an approval from release 0.1; None until its first job."""
    is_from_first_release: bool = True
    selection: dict[str, str] | None = None
    """The one that exact jobs must keep to; None until the first of them."""
    suspended: str | None = None
    """Why a person must decide until the approval is given again."""


class Share(msgspec.Struct, kw_only=True):
    name: str
    source: bytes
    """May hold a password. Show `label` instead."""
    label: str
    options: bytes
    """`ReadOptions` as they were given, in JSON."""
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
    pinned: bytes | None = None
    """`options` with nothing left to detect. None if release 0.1 shared it, which offered only
    numbers, and only rows without gaps."""
    source_marks: tuple[str, ...] = ()
    budget: float | None = None
    """The epsilon past which jobs are refused, whoever approves."""
    allow_exact: bool = False
    levels: dict[str, tuple[str, ...]] = {}
    """Each category's first levels, for this member's own forms."""
    ids: tuple[str, ...] = ()
    """Columns that may tell whose row it is, and nothing else."""

    @property
    def marks(self) -> set[str]:
        """Data sets with a mark in common are taken to hold the same people."""
        return _marks(self.name, self.origin, *self.fingerprints.values()) | {*self.source_marks}


class Account(msgspec.Struct, kw_only=True):
    """What has been spent on one set of people."""

    marks: list[str] = []
    elsewhere: float = 0.0
    """The cost of use outside this folder."""
    charges: dict[str, Spend] = {}
    """By request. While a job runs, its charge is what it has reserved."""
    had_exact_job: bool = False


class Total(msgspec.Struct, frozen=True):
    """An account in brief, to be left with the other members against a lost or restored folder."""

    marks: list[str]
    spend: Spend
    had_exact_job: bool


class Exposure(msgspec.Struct, frozen=True):
    """A job without noise has opened totals over this data, with these members."""

    dataset: str
    fingerprint: bytes
    view: View
    members: dict[bytes, str]
    origin: bytes = b""
    selection: dict[str, str] | None = None
    """None for a job of release 0.1."""

    @property
    def marks(self) -> set[str]:
        return _marks(self.dataset, self.origin, self.fingerprint)


def name_mark(dataset: str) -> str:
    return f"name:{canonical(dataset)}"


def digest_mark(digest: bytes) -> str:
    return f"digest:{digest.hex()}"


def rows_mark(fingerprint: bytes) -> str:
    """The same baskets are the same people, whatever columns are shared beside them."""
    return digest_mark(fingerprint[:_ROWS_BYTES])


def _marks(name: str, origin: bytes, *fingerprints: bytes) -> set[str]:
    marks = {name_mark(name), *map(rows_mark, filter(None, fingerprints))}
    return marks | {digest_mark(origin)} if origin else marks
