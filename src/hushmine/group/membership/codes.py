"""Invitation codes. The secret in a code never reaches the relay; only a key made from it does."""

import base64
import hashlib
from typing import Annotated

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hushmine.errors import InputError
from hushmine.group.storage.identity import derive
from hushmine.net.roster import GroupId
from hushmine.net.signatures import fingerprint

SECRET_BYTES = 16
_PREFIX = "hushmine1-"
_CHECK_BYTES = 3
_MAX_LENGTH = 2000


class Code(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    relay: str
    group_id: GroupId
    inviter: Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)]
    """The inviter's fingerprint."""
    secret: Annotated[bytes, msgspec.Meta(min_length=SECRET_BYTES, max_length=SECRET_BYTES)]

    @property
    def signing_key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(derive(self.secret, "invitation key"))

    @property
    def parcel_key(self) -> bytes:
        return derive(self.secret, "invitation parcel")

    def text(self) -> str:
        packed = msgspec.msgpack.encode(self)
        return _PREFIX + base64.b32encode(packed + _check(packed)).decode().rstrip("=").lower()


def inviter_mark(key: bytes) -> bytes:
    return bytes.fromhex(fingerprint(key).replace("-", ""))


def parse_code(text: str) -> Code:
    """Mail programs wrap and capitalize, so white space and letter case do not matter."""
    typed = "".join(text[: 2 * _MAX_LENGTH].split()).lower()
    digits = typed.removeprefix(_PREFIX)
    try:
        decoded = base64.b32decode(digits + "=" * (-len(digits) % 8), casefold=True)
        packed = decoded[:-_CHECK_BYTES]
        if typed != digits and decoded == packed + _check(packed):
            return msgspec.msgpack.decode(packed, type=Code)
    except (ValueError, RecursionError):
        pass
    raise InputError(
        f"This is not a whole invitation code. Copy all of it, from '{_PREFIX}' to its end."
    )


def _check(packed: bytes) -> bytes:
    return hashlib.sha256(packed).digest()[:_CHECK_BYTES]
