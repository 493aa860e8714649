"""Sealed, ordered messages between the members of one job."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hushmine import limits
from hushmine.errors import ProtocolError
from hushmine.net.link import Frame, Link
from hushmine.net.padding import size_class

# A frame is one of these bytes, then AES-GCM of a piece of the message. The nonce is the frame's
# number, so a dropped, repeated or reordered frame fails to open just as an altered one does.
# A padded last piece is followed by zeros, and then by its own length.
_LAST, _MORE, _PADDED_LAST = b"\0", b"\1", b"\2"
_OVERHEAD = 1 + 16
_LENGTH_BYTES = 4
_PIECE_BYTES = limits.MAX_FRAME_BYTES - _OVERHEAD - _LENGTH_BYTES


class PairKeys(NamedTuple):
    sending: bytes
    receiving: bytes
    masks: bytes


class Channels:
    """One member's channels to all the others. Used by one thread."""

    def __init__(
        self,
        link: Link,
        seat: int,
        names: Sequence[str],
        keys: Mapping[int, PairKeys],
        *,
        padded: bool = False,
    ) -> None:
        """`padded` hides each message's length within its size class."""
        self._padded = padded
        self.seat = seat
        self.names = names
        self.peers = list(keys)
        self.mask_keys = {peer: pair.masks for peer, pair in keys.items()}
        self.bytes_sent = 0
        self.messages_sent = 0
        self._link = link
        self._sealers = {peer: (AESGCM(pair.sending), count()) for peer, pair in keys.items()}
        self._openers = {peer: (AESGCM(pair.receiving), count()) for peer, pair in keys.items()}

    def send(self, peer: int, message: Frame) -> None:
        rest, full_frames = memoryview(message), 0
        while len(rest) > _PIECE_BYTES:
            self._send_frame(peer, _MORE, rest[:_PIECE_BYTES])
            rest, full_frames = rest[_PIECE_BYTES:], full_frames + 1
        if self._padded:
            least = full_frames * limits.MAX_FRAME_BYTES + len(rest) + _LENGTH_BYTES + _OVERHEAD
            zeros, length = bytes(size_class(least) - least), len(rest).to_bytes(_LENGTH_BYTES)
            self._send_frame(peer, _PADDED_LAST, b"".join((rest, zeros, length)))
        else:
            self._send_frame(peer, _LAST, rest)
        self.messages_sent += 1

    def receive(self, peer: int, size: int) -> memoryview:
        """The peer's next message, which must be exactly `size` bytes. The buffer is writable."""
        message = np.empty(size, np.uint8).data
        filled, kind = 0, _MORE
        while kind == _MORE:
            kind, piece = self._receive_frame(peer, message[filled:])
            filled += len(piece)
        if filled != size:
            raise self.violation(peer, "a message of the wrong length")
        return message

    def receive_up_to(self, peer: int, limit: int) -> bytes:
        pieces, kind = [], _MORE
        while kind == _MORE:
            kind, piece = self._receive_frame(peer, None)
            pieces.append(piece)
            limit -= len(piece)
            if limit < 0:
                raise self.violation(peer, "a message that is too long")
        return b"".join(pieces)

    def violation(self, peer: int, what: str) -> ProtocolError:
        cause = f"{self.names[peer]} sent {what}"
        return ProtocolError(f"Stopped, because {cause}.", public=cause)

    def _send_frame(self, peer: int, kind: bytes, piece: Frame) -> None:
        cipher, numbers = self._sealers[peer]
        frame = np.empty(len(piece) + _OVERHEAD, np.uint8).data
        frame[:1] = kind
        cipher.encrypt_into(next(numbers).to_bytes(12), piece, kind, frame[1:])
        self.bytes_sent += len(frame)
        self._link.send(peer, frame)

    def _receive_frame(self, peer: int, room: memoryview | None) -> tuple[bytes, memoryview]:
        """Open the next frame, straight into `room` if it belongs there."""
        frame = memoryview(self._link.receive(peer))
        kind, size = bytes(frame[:1]), len(frame) - _OVERHEAD
        if not 0 <= size <= _PIECE_BYTES + _LENGTH_BYTES:
            raise self._altered(peer)
        in_place = room is not None and size <= len(room) and kind != _PADDED_LAST
        piece = room[:size] if room is not None and in_place else memoryview(bytearray(size))
        cipher, numbers = self._openers[peer]
        try:
            cipher.decrypt_into(next(numbers).to_bytes(12), frame[1:], kind, piece)
        except InvalidTag:
            raise self._altered(peer) from None
        if kind == _PADDED_LAST:
            piece = piece[: int.from_bytes(piece[-_LENGTH_BYTES:])]
        elif kind != (_MORE if kind == _MORE and size == _PIECE_BYTES else _LAST):
            raise self.violation(peer, "a frame of an unknown kind")
        if room is not None and not in_place:
            if len(piece) > len(room):
                raise self.violation(peer, "a message of the wrong length")
            room[: len(piece)] = piece
        return kind, piece

    def _altered(self, peer: int) -> ProtocolError:
        cause = (
            f"a message from {self.names[peer]} was altered, dropped, repeated or reordered on "
            "the way, or was sealed under another group key"
        )
        return ProtocolError(f"Stopped, because {cause}.", public=cause)
