"""What members tell each other outside a job. Each letter is signed, then sealed to its reader."""

import hashlib
from typing import Annotated, Literal

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

from hushmine import limits
from hushmine.data import Kind
from hushmine.errors import ProtocolError
from hushmine.group.storage.identity import Identity
from hushmine.net.padding import largest_class_within, size_class
from hushmine.net.roster import Enrolled, Roster
from hushmine.net.signatures import Digest, Key, Signature, Time, parse, sign, verifies
from hushmine.net.wire import JOB_ID_BYTES, Number
from hushmine.text import printable

Id = Annotated[str, msgspec.Meta(pattern=rf"\A[0-9a-f]{{{2 * JOB_ID_BYTES}}}\Z")]
Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.MAX_NAME_LENGTH)]
How = Literal["refused the job", "denied the request", "stopped the job", "withdrew the request"]

Trouble = Literal["changed", "unreadable"]
Progress = Literal["undecided", "approved", "running"]
Serial = Annotated[int, msgspec.Meta(ge=0, le=2**62)]

PROTOCOL = 2
"""Raise it when members of two releases could no longer run a job together. Release 0.1 spoke 1,
and did not say so. It skips fields and letters that it does not know."""
MAX_CAUSE = 2000
OVERHEAD = 1024
"""Before padding, a request is at most this much longer than its job."""
_SEALING_BYTES = 128  # What HPKE and the relay's message add for each reader, and to spare.
_LABEL = "letter"
_SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_INFO = b"hushmine/1/letter"


class Request(msgspec.Struct, frozen=True, kw_only=True, tag=True, omit_defaults=True):
    nonce: Key
    requester: Key
    roster_head: Digest
    dataset: Name
    job: bytes
    """As JSON. It is checked apart from the letter, so that a bad job can be refused."""
    made: Time
    expires: Time
    submitted: bool
    """If not, the requester is waiting now."""
    timeout: Annotated[float, msgspec.Meta(gt=0, le=limits.MAX_TIMEOUT)]
    protocol: int = 1

    @property
    def digest(self) -> bytes:
        """Without `protocol`, so that every release knows a request by the same id."""
        common = msgspec.structs.replace(self, protocol=1)
        return hashlib.sha256(msgspec.msgpack.encode(common)).digest()

    @property
    def id(self) -> str:
        return self.digest[:JOB_ID_BYTES].hex()


class Approval(msgspec.Struct, frozen=True, tag=True):
    id: Id
    protocol: int = 1


class Call(msgspec.Struct, frozen=True, tag=True):
    """From the requester: all have approved and are online, so start."""

    id: Id


class Ending(msgspec.Struct, frozen=True, tag=True):
    id: Id
    how: How
    exit_status: Literal[2, 3, 4]
    cause: Annotated[str, msgspec.Meta(max_length=MAX_CAUSE)]
    protocol: int = 1


def ending(request_id: str, how: How, cause: str, exit_status: int = 3) -> Ending:
    shown = printable(cause)[:MAX_CAUSE]
    return Ending(request_id, how, exit_status, shown, PROTOCOL)  # type: ignore[arg-type]


class KeyMeeting(msgspec.Struct, frozen=True, tag="Meeting"):
    """Come and make the group key."""

    id: Id
    roster_head: Digest
    expires: Time


class Offered(msgspec.Struct, frozen=True, array_like=True):
    name: Name
    kind: Kind
    min_cell: Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_MIN_CELL)]
    columns: Digest
    """Enough to see whether two members have the same columns."""
    trouble: Trouble | None = None


class Checkpoint(msgspec.Struct, frozen=True, tag=True):
    """A member's totals, sealed to itself. As a letter, it is being handed back."""

    serial: Serial
    sealed: Annotated[bytes, msgspec.Meta(max_length=limits.MAX_CHECKPOINT_BYTES)]


class Signatures(msgspec.Struct, frozen=True, tag=True):
    """For a member that signed a result, and was cut off before it had everyone's signature."""

    id: Id
    signatures: Annotated[list[Signature], msgspec.Meta(max_length=limits.MAX_MEMBERS)]
    """Empty if the sender never signed, so that nobody can have them all."""


class Recap(msgspec.Struct, frozen=True, kw_only=True):
    """Where the sender stands."""

    made: Serial
    requests: dict[Id, tuple[Number, Progress]]
    """Those that are open there, each with its requester."""
    unsigned: list[Id]
    checkpoint: Checkpoint
    serials_held: dict[Number, Serial]
    """Of the other members' checkpoints."""


class Offer(msgspec.Struct, frozen=True, tag=True):
    """The sender has confirmed this roster, and shares these data sets.

    The relay keeps each member's latest offer, and hands it over at every login.
    """

    serial: Serial
    roster_head: Digest
    datasets: Annotated[tuple[Offered, ...], msgspec.Meta(max_length=limits.MAX_DATASETS)]
    protocol: int = 1
    recap: Recap | None = None
    """Added as the offer is posted, and never stored."""

    def says_the_same(self, other: "Offer") -> bool:
        return self == msgspec.structs.replace(other, serial=self.serial)


Letter = Request | Approval | Call | Ending | KeyMeeting | Offer | Checkpoint | Signatures


class _Envelope(msgspec.Struct, frozen=True, array_like=True):
    sender: Key
    body: bytes
    signature: Signature
    padding: bytes = b""
    """Else a letter's length would tell the relay an approval from a denial."""


def room_for_job(readers: int) -> int:
    return largest_class_within(limits.MAX_MESSAGE_BYTES // readers - _SEALING_BYTES) - OVERHEAD


def _padded(envelope: _Envelope) -> bytes:
    # msgpack lets a short string have a long header, which keeps this sum simple.
    def with_padding(size: int) -> bytes:
        padding = msgspec.Raw(b"\xc6" + size.to_bytes(4) + bytes(size))
        return msgspec.msgpack.encode((envelope.sender, envelope.body, envelope.signature, padding))

    least = len(with_padding(0))
    return with_padding(size_class(least) - least)


def seal(letter: Letter, sender: Identity, roster: Roster, reader: Enrolled) -> bytes:
    body = msgspec.msgpack.encode(letter)
    signature = sign(sender.signing_key, _LABEL, roster.group_id + reader.key + body)
    envelope = _padded(_Envelope(sender.key, body, signature))
    return _SUITE.encrypt(
        envelope, X25519PublicKey.from_public_bytes(reader.person.sealing_key), _INFO
    )


def unseal(sealed: bytes, reader: Identity, roster: Roster) -> tuple[Enrolled, Letter] | None:
    """None for anything but a well-formed letter from a current member to this reader."""
    try:
        opened = _SUITE.decrypt(sealed, reader.sealing_key, _INFO)
        envelope: _Envelope = parse(opened, _Envelope, "a letter")
        sender = roster.with_key(envelope.sender)
        statement = roster.group_id + reader.key + envelope.body
        if sender and verifies(sender.key, _LABEL, statement, envelope.signature):
            return sender, parse(envelope.body, Letter, "a letter")
    except (InvalidTag, ValueError, ProtocolError):
        pass
    return None
