"""A finished job, as one member holds it."""

from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

import msgspec

from hushmine.data import Array, Shard

Mode = Literal["alone", "rehearsal", "group"]

JobT = TypeVar("JobT", covariant=True)
FoundT = TypeVar("FoundT", covariant=True)


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """How a job went."""

    mode: Mode
    members: int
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


@dataclass(frozen=True)
class Result(Generic[JobT, FoundT]):
    job: JobT
    found: FoundT
    run: Run
    attestation: Attestation | None = None
    labels: tuple[Shard[Array], ...] = field(default=(), repr=False, compare=False)
    """For clustering: each local source's labels, one for each usable row; -1 for a zero row
    under cosine distance. They are never part of a saved result."""
