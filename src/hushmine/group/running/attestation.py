"""Every member's signature on a result: collecting them, and checking them later."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hushmine import limits
from hushmine.errors import InputError, ProtocolError, RefusedError
from hushmine.group.running.meeting import exchange
from hushmine.group.running.signing import LABEL
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import stored_rosters
from hushmine.jobs.documents import read_result, signed_bytes, statement
from hushmine.jobs.result import Attestation, Result, Signer
from hushmine.net.channels import Channels
from hushmine.net.roster import Roster
from hushmine.net.signatures import fingerprint, sign, verifies


class Disagreement(ProtocolError):
    """Members have signed different results."""


@dataclass(frozen=True)
class Verified:
    attestation: Attestation
    signers: list[tuple[str, str]]
    """Names and fingerprints."""
    on_own_roster: bool
    """Whether this machine holds the roster that the job ran with. If not, only the fingerprints
    tell who signed: anyone can make keys under any names."""


def unsigned(result: Result[Any, Any], roster: Roster, tracked: TrackedRequest) -> Result[Any, Any]:
    """The result with its statement, and a blank for each signature."""
    request = tracked.request
    signers = [Signer(one.name, one.key, b"") for one in roster.members]
    attestation = Attestation(
        roster.group, request.id, tracked.requester, request.dataset, roster.head, signers
    )
    signed = statement(replace(result, attestation=attestation))
    return replace(result, attestation=msgspec.structs.replace(attestation, signed=signed))


def collect(draft: Attestation, key: Ed25519PrivateKey, channels: Channels) -> Attestation:
    """With all signatures, if every member has reached exactly this result."""
    digest = hashlib.sha256(draft.signed).digest()
    own = sign(key, LABEL, digest)
    signatures = {channels.seat: own, **exchange(channels, own)}
    signers = [
        msgspec.structs.replace(one, signature=signatures[seat])
        for seat, one in enumerate(draft.signers)
    ]
    if others := _not_signing(signers, digest):
        cause = f"the result that {', '.join(others)} signed is not the one reached here"
        raise Disagreement(f"Stopped, because {cause}.", public=cause)
    return msgspec.structs.replace(draft, signers=signers)


def verify(result: Result[Any, Any], folder: Path) -> Verified:
    """Check a result's signatures, against the rosters in `folder` if it has any."""
    attestation = result.attestation
    if attestation is None:
        raise InputError("This result has no signatures. Only the result of a group's job does.")
    signers = attestation.signers
    distinct = len({one.public_key for one in signers})
    if not limits.MIN_MEMBERS <= distinct == len(signers) == result.run.members:
        raise RefusedError("This result has been altered: its signers are not its members.")
    if others := _not_signing(signers, hashlib.sha256(signed_bytes(result)).digest()):
        raise RefusedError(
            f"This result has been altered: it does not match the signature of {', '.join(others)}."
        )
    head = attestation.roster_head
    held = next((one for one in stored_rosters(folder) if head in one.heads), None)
    if held:
        members = Roster().extended(held.entries[: held.heads.index(head) + 1]).members
        if [(one.name, one.key) for one in members] != [(s.name, s.public_key) for s in signers]:
            raise RefusedError("This result is forged: its signers are not the roster's members.")
    names = [(one.name, fingerprint(one.public_key)) for one in signers]
    return Verified(attestation, names, held is not None)


def verify_file(path: Path, folder: Path) -> tuple[Result[Any, Any], Verified]:
    result = read_result(path)
    return result, verify(result, folder)


def _not_signing(signers: list[Signer], digest: bytes) -> list[str]:
    return [
        one.name for one in signers if not verifies(one.public_key, LABEL, digest, one.signature)
    ]
