"""Reliable, bounded delivery between two members of a job, over a relay that may lose anything.

No I/O happens here: packets go in, and packets come out.
"""

import hmac
import struct
from collections import deque
from typing import NamedTuple

from hushmine import limits
from hushmine.net.link import Frame
from hushmine.net.pacing import LARGEST_PIECE, SMALLEST_PIECE, Pacer
from hushmine.net.wire import ROUTE

_COUNTERS = struct.Struct(">QI?IIIIII")
_TAG_BYTES = 16
_SIGNED_BYTES = ROUTE.size + _COUNTERS.size
_HEADER_BYTES = _SIGNED_BYTES + _TAG_BYTES
# Small pieces count for more than their length, so the window bounds their number too.
_PIECE_COST = 512


class Forged(Exception):
    """A packet was altered on the way, or breaks the rules of the lane."""


class _Counters(NamedTuple):
    serial: int
    length: int
    """Of the piece in this packet, which is piece `sent - 1`; 0 if there is none."""
    more: bool
    """Whether the next piece belongs to the same frame."""
    sent: int
    queued: int
    received: int
    taken: int
    asked: int
    """How often the sender has asked for a resend. Repeating it means that no request is lost."""
    honored: int


class _Piece(NamedTuple):
    data: Frame
    more: bool

    @property
    def cost(self) -> int:
        return len(self.data) + _PIECE_COST


class Lane:
    """One member's end. Counters are authenticated, so the relay cannot fake a sign of life.

    Queueing never blocks, which is why members that all send before they receive cannot deadlock.
    Only `window` bytes are ever on the way or unread, so the relay and the peer need no more room.
    """

    def __init__(self, route: bytes, key: bytes, window: int) -> None:
        self.silent = 0.0
        """Seconds without a packet. The owner adds to it."""
        self.stalled = 0.0
        """Seconds for which a piece has been due. The owner adds to it."""
        self.clock = 0.0
        """Seconds in all. The owner adds to it."""
        self.report_due = False
        self._route, self._key, self._window = route, key, window
        self._serial = self._peer_serial = 0
        self._asked = self._honored = 0

        self._uncut: deque[Frame] = deque()
        self._to_resend: deque[_Piece] = deque()
        self._unread: deque[_Piece] = deque()
        self._unread_cost = self._peer_taken = 0
        self._pacer = Pacer(window)

        self._inbox: deque[_Piece] = deque()
        self._frame_so_far: list[Frame] = []
        self._inbox_cost = self._unreported_taken = self._unreported_arrived = 0
        self._taken = self._peer_queued = self._arriving_cost = 0

    @property
    def delivered(self) -> bool:
        """Whether the peer has read all that was queued."""
        return not (self._uncut or self._to_resend or self._unread)

    @property
    def overdue(self) -> bool:
        return not self._inbox and self._peer_queued > self._taken

    def queue(self, frame: Frame) -> None:
        self._uncut.append(frame)

    def take(self) -> Frame | None:
        """The next frame, once all of it has come."""
        while self._inbox:
            piece = self._inbox.popleft()
            self._taken += 1
            self._inbox_cost -= piece.cost
            self._unreported_taken += piece.cost
            self.report_due |= self._unreported_taken >= self._window // 4
            parts = self._frame_so_far
            parts.append(piece.data)
            if not piece.more:
                self._frame_so_far = []
                return parts[0] if len(parts) == 1 else b"".join(parts)
        return None

    def ask_again(self) -> None:
        """Have the peer resend whatever has not arrived."""
        self._asked += 1
        self.report_due = True

    def next_packet(self) -> bytes | None:
        piece = _Piece(b"", more=False)
        has_room = self._unread_cost < self._window and self._pacer.has_room
        if has_room and (self._to_resend or self._uncut):
            piece = self._to_resend.popleft() if self._to_resend else self._cut()
            self._unread.append(piece)
            self._unread_cost += piece.cost
            self._pacer.sent(piece.cost, self.clock)
        elif not self.report_due:
            return None
        self.report_due, self._unreported_taken, self._unreported_arrived = False, 0, 0
        self._serial += 1
        sent = self._peer_taken + len(self._unread)
        header = self._route + _COUNTERS.pack(
            *_Counters(
                serial=self._serial,
                length=len(piece.data),
                more=piece.more,
                sent=sent,
                queued=sent + len(self._to_resend) + len(self._uncut),
                received=self._taken + len(self._inbox),
                taken=self._taken,
                asked=self._asked,
                honored=self._honored,
            )
        )
        return b"".join((header, self._tag(header), piece.data))

    def _cut(self) -> _Piece:
        frame, size = memoryview(self._uncut.popleft()), self._pacer.piece_bytes
        if len(frame) > size:
            self._uncut.appendleft(frame[size:])
        return _Piece(frame[:size], more=len(frame) > size)

    def accept(self, packet: bytes) -> None:
        header, tag = packet[:_SIGNED_BYTES], packet[_SIGNED_BYTES:_HEADER_BYTES]
        if header.startswith(self._route) or not hmac.compare_digest(tag, self._tag(header)):
            raise Forged
        theirs = _Counters(*_COUNTERS.unpack_from(header, ROUTE.size))
        data = memoryview(packet)[_HEADER_BYTES:]
        if len(data) != theirs.length or len(data) > LARGEST_PIECE:
            raise Forged
        if theirs.serial <= self._peer_serial:
            return  # Replayed or overtaken. If it held a piece, the gap has been noticed.
        self._peer_serial, self._peer_queued, self.silent = theirs.serial, theirs.queued, 0.0
        self._release(theirs)

        received = self._taken + len(self._inbox)
        if data and theirs.sent == received + 1:
            self._receive(_Piece(data, theirs.more))
        elif theirs.sent > received and theirs.honored == self._asked:
            self.ask_again()

    def _receive(self, piece: _Piece) -> None:
        self._arriving_cost = self._arriving_cost + piece.cost if piece.more else 0
        if self._inbox_cost >= self._window or self._arriving_cost > 2 * limits.MAX_FRAME_BYTES:
            raise Forged
        self._inbox.append(piece)
        self._inbox_cost += piece.cost
        self._unreported_arrived += piece.cost
        self.report_due |= self._unreported_arrived >= SMALLEST_PIECE
        self.stalled = 0.0

    def _release(self, theirs: _Counters) -> None:
        """Forget the pieces that the peer has read, and go back if it asks for that."""
        ever_sent = self._peer_taken + len(self._unread) + len(self._to_resend)
        if not self._peer_taken <= theirs.taken <= theirs.received <= ever_sent:
            raise Forged
        # After going back, the peer may turn out to hold pieces that were to be sent again.
        while self._peer_taken + len(self._unread) < theirs.received:
            self._unread.append(self._to_resend.popleft())
            self._unread_cost += self._unread[-1].cost
        for _ in range(theirs.taken - self._peer_taken):
            self._unread_cost -= self._unread.popleft().cost
        self._peer_taken = theirs.taken
        arrived_unread = theirs.received - theirs.taken
        self._pacer.arrived_all_but(len(self._unread) - arrived_unread, self.clock)
        if theirs.asked != self._honored:
            self._honored, self.report_due = theirs.asked, True
            self._pacer = Pacer(self._window)  # The link may be another one now.
            while len(self._unread) > arrived_unread:
                self._unread_cost -= self._unread[-1].cost
                self._to_resend.appendleft(self._unread.pop())

    def _tag(self, header: bytes) -> bytes:
        return hmac.digest(self._key, header, "sha256")[:_TAG_BYTES]
