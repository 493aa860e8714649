"""Signed statements. Each kind has its own label, so that none can stand in for another."""

import hashlib
from typing import Annotated, Any

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hushmine.errors import ProtocolError

Key = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
Digest = Key
Signature = Annotated[bytes, msgspec.Meta(min_length=64, max_length=64)]
Time = Annotated[int, msgspec.Meta(ge=0, le=2**34)]
"""Seconds since 1970."""

_FINGERPRINT_BYTES = 16


class Signed(msgspec.Struct, frozen=True, array_like=True):
    """The body is kept as it was signed, so that no later encoder can change its bytes."""

    body: bytes
    signature: Signature


def sign(key: Ed25519PrivateKey, label: str, body: bytes) -> bytes:
    return key.sign(_labelled(label, body))


def verifies(public_key: bytes, label: str, body: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public_key).verify(signature, _labelled(label, body))
    except (InvalidSignature, ValueError):
        return False
    return True


def signed(key: Ed25519PrivateKey, label: str, statement: msgspec.Struct) -> Signed:
    body = msgspec.msgpack.encode(statement)
    return Signed(body, sign(key, label, body))


def public_bytes(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def fingerprint(key: bytes) -> str:
    """128 bits of a key's hash, in groups that can be read out over the phone."""
    return hashlib.sha256(_labelled("fingerprint", key)).digest()[:_FINGERPRINT_BYTES].hex("-", 2)


def parse(encoded: bytes, kind: Any, what: str) -> Any:
    """Decode bytes that came from another machine."""
    try:
        return msgspec.msgpack.decode(encoded, type=kind)
    except (ValueError, RecursionError):
        cause = f"{what} is malformed, or comes from another version of hushmine"
        raise ProtocolError(f"Stopped, because {cause}.", public=cause) from None


def _labelled(label: str, body: bytes) -> bytes:
    return f"hushmine/1/{label}\0".encode() + body
