"""A job's link over the relay: it outlasts cuts, and notices who has gone."""

import threading
from collections.abc import Callable, Mapping
from typing import NamedTuple

from hushmine.errors import HushmineError, LostError, ProtocolError
from hushmine.net.lane import Forged, Lane
from hushmine.net.link import Frame
from hushmine.net.wire import PACKET, ROUTE

# A member accepts this much unread data, shared among its peers.
_UNREAD_BYTES = 2**25
_LARGEST_WINDOW = 2**23
_REPORTS_PER_TIMEOUT = 8
_LONGEST_REPORT_GAP = 5.0
_LONGEST_FAREWELL = 10.0
# Windows cannot interrupt an endless wait with Ctrl-C.
_WAKE_SECONDS = 0.25


class Peer(NamedTuple):
    name: str
    number: int
    key: bytes
    """Known to this pair only, and used for this job only."""


class RelayLink:
    """The job's thread sends and receives. The connection's thread moves packets and keeps time,
    so a member that computes for long still shows signs of life."""

    def __init__(self, job: bytes, number: int, peers: Mapping[int, Peer], timeout: float) -> None:
        self.job = job
        self.wake: Callable[[], None] = lambda: None
        """Set by the connection; tells it that there may be a packet to fetch."""
        window = min(_LARGEST_WINDOW, _UNREAD_BYTES // len(peers))
        self._lanes = {
            seat: Lane(ROUTE.pack(PACKET, job, number, peer.number), peer.key, window)
            for seat, peer in peers.items()
        }
        self._peers = peers
        self._seats = {peer.number: seat for seat, peer in peers.items()}
        self._timeout = timeout
        self._since_report = self._offline = 0.0
        self._failure: HushmineError | None = None
        self._changed = threading.Condition()

    def send(self, peer: int, frame: Frame) -> None:
        self.check()
        with self._changed:
            self._lanes[peer].queue(frame)
        self.wake()

    def receive(self, peer: int) -> Frame:
        lane = self._lanes[peer]
        with self._changed:
            while (frame := lane.take()) is None:
                self.check()
                if lane.report_due:
                    self.wake()
                self._changed.wait(_WAKE_SECONDS)
        if lane.report_due:
            self.wake()
        return frame

    def check(self) -> None:
        """Raise the error that has ended this job, if there is one."""
        if self._failure:
            raise self._failure

    def fail(self, error: HushmineError) -> None:
        with self._changed:
            self._failure = self._failure or error
            self._changed.notify_all()

    def finish(self) -> None:
        """Stay until the others have read the last frames, in case those must be sent again."""
        lanes = self._lanes.values()
        with self._changed:
            for lane in lanes:
                lane.report_due = True
            self.wake()
            self._changed.wait_for(
                lambda: self._failure or all(lane.delivered for lane in lanes),
                min(self._timeout, _LONGEST_FAREWELL),
            )

    # The rest is for the connection's thread.

    def resume(self) -> None:
        with self._changed:
            for lane in self._lanes.values():
                lane.ask_again()

    def packets(self) -> list[bytes]:
        """At most one for each peer, so that none of them waits behind another's long message."""
        with self._changed:
            return [packet for lane in self._lanes.values() if (packet := lane.next_packet())]

    def accept(self, sender: int, packet: bytes) -> None:
        if (seat := self._seats.get(sender)) is None:
            return
        with self._changed:
            try:
                self._lanes[seat].accept(packet)
            except Forged:
                cause = (
                    f"a message from {self._peers[seat].name} was altered on the way, "
                    "or belongs to another job or roster"
                )
                self.fail(ProtocolError(f"Stopped, because {cause}.", public=cause))
            self._changed.notify_all()

    def tick(self, seconds: float, *, online: bool) -> None:
        with self._changed:
            self._since_report += seconds
            gap = min(self._timeout / _REPORTS_PER_TIMEOUT, _LONGEST_REPORT_GAP)
            report = self._since_report >= gap
            if report:
                self._since_report = 0.0
            for lane in self._lanes.values():
                lane.report_due |= report
                lane.clock += seconds
                lane.silent += seconds
                lane.stalled = lane.stalled + seconds if lane.overdue else 0.0
            heard = any(lane.silent < self._timeout / 2 for lane in self._lanes.values())
            self._offline = 0.0 if heard else self._offline + (0.0 if online else seconds)
            if cause := self._loss(heard):
                self.fail(LostError(f"Stopped, because {cause}.", public=cause))

    def _loss(self, heard: bool) -> str | None:
        span = f"for {self._timeout:g} s"
        if any(lane.silent >= self._timeout for lane in self._lanes.values()):
            if self._offline:
                return f"the relay could not be reached, and nobody was heard {span}"
            names = self._names(lambda lane: lane.silent >= self._timeout * 3 / 4)
            doubt = "" if heard else ", or the relay passes nothing on"
            return f"contact with {names} was lost {span}{doubt}"
        # A member that dies just after announcing a piece should be named for its silence.
        if names := self._names(
            lambda lane: lane.stalled >= self._timeout and lane.silent < self._timeout / 2
        ):
            return f"the relay has withheld messages from {names} {span}"
        return None

    def _names(self, chosen: Callable[[Lane], bool]) -> str:
        return " and ".join(
            self._peers[at].name for at, lane in self._lanes.items() if chosen(lane)
        )
