"""A finished job, as one member holds it."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

import msgspec

from hushmine.privacy.protection import Protection

Mode = Literal["alone", "rehearsal", "group"]

JobT = TypeVar("JobT", covariant=True)
FoundT = TypeVar("FoundT", covariant=True)


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """How a job went."""

    mode: Mode
    members: int
    protection: Protection
    rounds: int
    opened: dict[str, int]
    """How many values each step opened."""
    seconds: float
    peak_memory_mb: float
    bytes_sent: int
    """By this member; in a rehearsal, by the member that sent the most."""


class Signer(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    public_key: bytes
    signature: bytes


class Attestation(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Every member's signature on a group's result."""

    group: str
    job_id: str
    requester: str
    dataset: str
    roster_head: bytes
    signers: list[Signer]
    signed: bytes = b""
    """What they signed; see `documents.statement`. Format version 1 did not store it."""


@dataclass(frozen=True)
class Result(Generic[JobT, FoundT]):
    job: JobT
    found: FoundT
    run: Run
    attestation: Attestation | None = None
    own: tuple[Any, ...] = field(default=(), repr=False, compare=False)
    """`Outcome.own` for each local source. It is never part of a saved result."""
    document: bytes | None = field(default=None, repr=False, compare=False)
    """A signed result as it was stored. It is written out again unchanged."""
