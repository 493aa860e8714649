"""The untrusted transport under a job's channels."""

from collections.abc import Sequence
from queue import SimpleQueue
from typing import Protocol

from hushmine.errors import LostError

Frame = bytes | bytearray | memoryview


class Link(Protocol):
    """Carries frames between the seats of one job. It is trusted for nothing but delivery."""

    def send(self, peer: int, frame: Frame) -> None:
        """Queue a frame without waiting for the peer to ask for it. The link keeps the buffer."""

    def receive(self, peer: int) -> Frame:
        """The peer's next frame. Raises `LostError` once a member or the relay is gone."""


class Closed(LostError):
    """The other end of an in-memory link has stopped."""


class MemoryLink:
    """One seat's end of the in-memory transport of a rehearsal."""

    def __init__(self, seat: int, queues: Sequence[Sequence[SimpleQueue[Frame | None]]]) -> None:
        self._seat = seat
        self._queues = queues

    def send(self, peer: int, frame: Frame) -> None:
        self._queues[self._seat][peer].put(frame)

    def receive(self, peer: int) -> Frame:
        frame = self._queues[peer][self._seat].get()
        if frame is None:
            raise Closed("Another member stopped.")
        return frame

    def close(self) -> None:
        for queue in self._queues[self._seat]:
            queue.put(None)


def memory_links(size: int) -> list[MemoryLink]:
    queues = [[SimpleQueue[Frame | None]() for _ in range(size)] for _ in range(size)]
    return [MemoryLink(seat, queues) for seat in range(size)]
