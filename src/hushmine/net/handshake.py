"""The fresh, signed key exchange that opens a job's channels."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from hushmine.errors import ProtocolError
from hushmine.net.channels import Channels, PairKeys
from hushmine.net.link import Link

_KEY_BYTES = 32


@dataclass(frozen=True)
class Seating:
    """Who takes part in one job, in an order that all of them agree on."""

    seat: int
    names: Sequence[str]
    identities: Sequence[Ed25519PublicKey]
    signing_key: Ed25519PrivateKey


def open_channels(
    link: Link, seating: Seating, *, context: bytes, salt: bytes = b"", padded: bool = False
) -> Channels:
    """Agree on keys with every other seat, in one step.

    `context` is all that the members must agree on (the job and the roster); it is signed but not
    sent. `salt` is the group key: without it, no message can be read or written.
    """
    me, names = seating.seat, seating.names
    binding = hashlib.sha256(msgspec.msgpack.encode((context, list(names)))).digest()
    secret = X25519PrivateKey.generate()
    offer = secret.public_key().public_bytes_raw()
    hello = offer + seating.signing_key.sign(_statement(binding, me, offer))
    peers = [peer for peer in range(len(names)) if peer != me]
    for peer in peers:
        link.send(peer, hello)

    keys = {}
    for peer in peers:
        answer = bytes(link.receive(peer))
        theirs, signature = answer[:_KEY_BYTES], answer[_KEY_BYTES:]
        try:
            seating.identities[peer].verify(signature, _statement(binding, peer, theirs))
            shared = secret.exchange(X25519PublicKey.from_public_bytes(theirs))
        except (InvalidSignature, ValueError):
            cause = (
                f"the key exchange with {names[peer]} failed: it sees another job or roster, "
                "or a message was altered on the way"
            )
            raise ProtocolError(f"Stopped, because {cause}.", public=cause) from None
        # The seats go in too, so a member that repeats another's offer does not repeat its keys.
        pair = msgspec.msgpack.encode(sorted([(me, offer), (peer, theirs)]))
        material = HKDF(
            SHA256(), 3 * _KEY_BYTES, salt, b"hushmine/1/pair keys" + binding + pair
        ).derive(shared)
        upward, downward, masks = (
            material[start : start + _KEY_BYTES] for start in range(0, len(material), _KEY_BYTES)
        )
        keys[peer] = (
            PairKeys(upward, downward, masks) if me < peer else PairKeys(downward, upward, masks)
        )
    return Channels(link, me, names, keys, padded=padded)


def _statement(binding: bytes, seat: int, offer: bytes) -> bytes:
    return b"hushmine/1/key offer" + binding + seat.to_bytes(2) + offer
