"""Bringing all members together: the link, the group key, and channels under that key."""

import hashlib
import secrets
import struct
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from hushmine.group.client import RelayClient
from hushmine.group.letters import PROTOCOL
from hushmine.group.storage.state import GroupKey
from hushmine.group.storage.store import Snapshot
from hushmine.net.channels import Channels
from hushmine.net.handshake import Seating, open_channels
from hushmine.net.relay_link import Peer, RelayLink
from hushmine.net.signatures import fingerprint
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import SecureJoint
from hushmine.secure.protocols import SumProtocol

_KEY_BYTES = 32
_MODULUS = 2 ** (8 * _KEY_BYTES)
_KEY_NOTICE = struct.Struct(">I32s")
_GROUP_KEY = Opening("group key", "The sum of one random number from each member.")


class Meeting:
    """One member's part in one job, or in one making of the group key."""

    def __init__(self, snapshot: Snapshot, job_id: str, starter: bytes, timeout: float) -> None:
        members, me = snapshot.roster.members, snapshot.store.identity
        self._snapshot = snapshot
        self._occasion = snapshot.roster.head + bytes.fromhex(job_id)
        self.starter = [one.key for one in members].index(starter)
        self.seating = Seating(
            members.index(snapshot.me),
            snapshot.roster.names,
            [Ed25519PublicKey.from_public_bytes(one.key) for one in members],
            me.signing_key,
        )
        peers = {
            seat: Peer(one.name, one.number, me.lane_key(one.person, self._occasion))
            for seat, one in enumerate(members)
            if seat != self.seating.seat
        }
        self.link = RelayLink(bytes.fromhex(job_id), snapshot.me.number, peers, timeout)

    @contextmanager
    def held(self, client: RelayClient) -> Iterator[None]:
        with client.carrying(self.link):
            yield
            self.link.finish()

    def group_key(self) -> bytes:
        """The key that all hold for this roster. If any lacks it, all make a new one."""
        channels = open_channels(self.link, self.seating, context=self._context("group key"))
        held = self._snapshot.state.key
        digest = hashlib.sha256(self._occasion + held.key).digest() if held else b""
        notice = _KEY_NOTICE.pack(held.generation if held else 0, digest)
        notices = {notice, *exchange(channels, notice).values()}
        if held and len(notices) == 1:
            return held.key

        value = self._snapshot.store.identity.private_value(self._occasion)
        if self.seating.seat == self.starter:
            value += secrets.randbelow(_MODULUS)  # R
        joint = SecureJoint(channels, SumProtocol())
        bound = (joint.size + 1) * _MODULUS
        (total,) = joint.sum(np.array([value], dtype=object), bound=bound, opening=_GROUP_KEY)
        generation = max(_KEY_NOTICE.unpack(one)[0] for one in notices) + 1
        made = GroupKey(generation % 2**32, (total % _MODULUS).to_bytes(_KEY_BYTES))
        self._keep(made)
        return made.key

    def channels(self, job_digest: bytes, group_key: bytes) -> Channels:
        context = self._context("job", job_digest, self._snapshot.membership.name_key)
        return open_channels(self.link, self.seating, context=context, salt=group_key, padded=True)

    def _context(self, purpose: str, *bound: bytes) -> bytes:
        return msgspec.msgpack.encode((PROTOCOL, purpose, self._occasion, bound))

    def _keep(self, made: GroupKey) -> None:
        with self._snapshot.store.change() as snapshot:
            # If two jobs each made a key, every member keeps the same one of them.
            newer = snapshot.state.key is None or snapshot.state.key < made
            if newer and snapshot.roster.head == self._snapshot.roster.head:
                snapshot.state.key = made
                snapshot.log("key", f"The members made the group key {fingerprint(made.key)}.")


def exchange(channels: Channels, message: bytes) -> dict[int, bytes]:
    """Every other seat's message of the same length."""
    for peer in channels.peers:
        channels.send(peer, message)
    return {peer: bytes(channels.receive(peer, len(message))) for peer in channels.peers}
