"""Reliable, bounded delivery between two members of a job, over a relay that may lose anything.

No I/O happens here: packets go in, and packets come out.
"""

import hmac
import struct
from collections import deque
from typing import NamedTuple

from hushmine import limits
from hushmine.net.link import Frame
from hushmine.net.wire import ROUTE

_COUNTERS = struct.Struct(">QIIIIIII")
_TAG_BYTES = 16
_SIGNED_BYTES = ROUTE.size + _COUNTERS.size
_HEADER_BYTES = _SIGNED_BYTES + _TAG_BYTES
# Small frames count for more than their length, so the window bounds their number too.
_FRAME_COST = 512


class Forged(Exception):
    """A packet was altered on the way, or breaks the rules of the lane."""


class _Counters(NamedTuple):
    serial: int
    length: int
    """Of the frame in this packet, which is frame `sent - 1`; 0 if there is none."""
    sent: int
    queued: int
    received: int
    taken: int
    asked: int
    """How often the sender has asked for a resend. Repeating it means that no request is lost."""
    honored: int


class Lane:
    """One member's end. Counters are authenticated, so the relay cannot fake a sign of life.

    Queueing never blocks, which is why members that all send before they receive cannot deadlock.
    Only `window` bytes are ever on the way or unread, so the relay and the peer need no more room.
    """

    def __init__(self, route: bytes, key: bytes, window: int) -> None:
        self.silent = 0.0
        """Seconds without a packet. The owner adds to it."""
        self.stalled = 0.0
        """Seconds for which a frame has been due. The owner adds to it."""
        self.report_due = False
        self._route, self._key, self._window = route, key, window
        self._serial = self._peer_serial = 0
        self._asked = self._honored = 0

        self._unsent: deque[Frame] = deque()
        self._in_flight: deque[Frame] = deque()
        self._in_flight_cost = 0
        self._peer_taken = 0

        self._inbox: deque[Frame] = deque()
        self._inbox_cost = self._unreported_cost = 0
        self._taken = self._peer_queued = 0

    @property
    def delivered(self) -> bool:
        """Whether the peer has read all that was queued."""
        return not self._unsent and not self._in_flight

    @property
    def overdue(self) -> bool:
        return not self._inbox and self._peer_queued > self._taken

    def queue(self, frame: Frame) -> None:
        self._unsent.append(frame)

    def take(self) -> Frame | None:
        if not self._inbox:
            return None
        frame = self._inbox.popleft()
        self._taken += 1
        self._inbox_cost -= _cost(frame)
        self._unreported_cost += _cost(frame)
        self.report_due |= self._unreported_cost >= self._window // 4
        return frame

    def ask_again(self) -> None:
        """Have the peer resend whatever has not arrived."""
        self._asked += 1
        self.report_due = True

    def next_packet(self) -> bytes | None:
        frame: Frame = b""
        if self._unsent and self._in_flight_cost < self._window:
            frame = self._unsent.popleft()
            self._in_flight.append(frame)
            self._in_flight_cost += _cost(frame)
        elif not self.report_due:
            return None
        self.report_due, self._unreported_cost = False, 0
        self._serial += 1
        sent = self._peer_taken + len(self._in_flight)
        header = self._route + _COUNTERS.pack(
            *_Counters(
                serial=self._serial,
                length=len(frame),
                sent=sent,
                queued=sent + len(self._unsent),
                received=self._taken + len(self._inbox),
                taken=self._taken,
                asked=self._asked,
                honored=self._honored,
            )
        )
        return b"".join((header, self._tag(header), frame))

    def accept(self, packet: bytes) -> None:
        header, tag = packet[:_SIGNED_BYTES], packet[_SIGNED_BYTES:_HEADER_BYTES]
        if header.startswith(self._route) or not hmac.compare_digest(tag, self._tag(header)):
            raise Forged
        theirs = _Counters(*_COUNTERS.unpack_from(header, ROUTE.size))
        frame = memoryview(packet)[_HEADER_BYTES:]
        if len(frame) != theirs.length or len(frame) > limits.MAX_FRAME_BYTES:
            raise Forged
        if theirs.serial <= self._peer_serial:
            return  # Replayed or overtaken. If it held a frame, the gap has been noticed.
        self._peer_serial, self._peer_queued, self.silent = theirs.serial, theirs.queued, 0.0
        self._release(theirs)

        received = self._taken + len(self._inbox)
        if frame and theirs.sent == received + 1:
            if self._inbox_cost >= self._window:
                raise Forged
            self._inbox.append(frame)
            self._inbox_cost += _cost(frame)
            self.stalled = 0.0
        elif theirs.sent > received and theirs.honored == self._asked:
            self.ask_again()

    def _release(self, theirs: _Counters) -> None:
        """Forget the frames that the peer has read, and go back if it asks for that."""
        held = self._peer_taken + len(self._in_flight) + len(self._unsent)
        if not self._peer_taken <= theirs.taken <= theirs.received <= held:
            raise Forged
        # After going back, the peer may turn out to hold frames that were to be sent again.
        while self._peer_taken + len(self._in_flight) < theirs.received:
            self._in_flight.append(self._unsent.popleft())
            self._in_flight_cost += _cost(self._in_flight[-1])
        for _ in range(theirs.taken - self._peer_taken):
            self._in_flight_cost -= _cost(self._in_flight.popleft())
        self._peer_taken = theirs.taken
        if theirs.asked != self._honored:
            self._honored, self.report_due = theirs.asked, True
            while len(self._in_flight) > theirs.received - theirs.taken:
                self._in_flight_cost -= _cost(self._in_flight[-1])
                self._unsent.appendleft(self._in_flight.pop())

    def _tag(self, header: bytes) -> bytes:
        return hmac.digest(self._key, header, "sha256")[:_TAG_BYTES]


def _cost(frame: Frame) -> int:
    return len(frame) + _FRAME_COST
