"""Three members' links through a simulated relay, on a simulated clock."""

from collections import deque

import pytest

from hushmine.net.relay_link import Peer, RelayLink
from hushmine.net.wire import ROUTE

SEATS, STEP, FRAME = range(3), 0.1, bytes(2**20)


class Pipe:
    """It buffers without limit, as a proxy may."""

    def __init__(self, rate):
        self.rate, self.packets, self.credit, self.longest_wait = rate, deque(), 0, 0

    def passed(self):
        self.longest_wait = max(self.longest_wait, sum(map(len, self.packets)) / self.rate)
        self.credit = self.credit + self.rate * STEP if self.packets else 0
        while self.packets and len(self.packets[0]) <= self.credit:
            self.credit -= len(self.packets[0])
            yield self.packets.popleft()


def transfer(rates, routes, frames):
    """The seconds that it took, and the longest that a letter would have waited."""
    links = [
        RelayLink(bytes(8), me, {at: Peer(str(at), at, b"k") for at in SEATS if at != me}, 20)
        for me in SEATS
    ]
    ups, downs = [Pipe(rate) for rate in rates], [Pipe(rate) for rate in rates]
    due = dict.fromkeys(routes, frames)
    for sender, reader in routes * frames:
        links[sender].send(reader, FRAME)
    for step in range(10_000):
        for link, up, down in zip(links, ups, downs, strict=True):
            link.tick(STEP, online=True)
            link.check()
            while packets := link.packets():
                up.packets += packets
            for packet in up.passed():
                downs[ROUTE.unpack_from(packet)[3]].packets.append(packet)
            for packet in down.passed():
                link.accept(ROUTE.unpack_from(packet)[2], packet)
        for sender, reader in routes:
            while (frame := links[reader]._lanes[sender].take()) is not None:
                assert frame == FRAME
                due[sender, reader] -= 1
        if not any(due.values()):
            return step * STEP, max(pipe.longest_wait for pipe in ups + downs)
    pytest.fail("the transfer does not end")


@pytest.mark.parametrize(
    "routes",
    [[(2, 0)], [(0, 2)], [(0, 2), (1, 2), (2, 0), (2, 1)]],
    ids=["up", "down", "all"],
)
def test_six_megabytes_pass_a_link_of_24_kb_a_second_and_nobody_seems_lost(routes):
    frames = 6 if len(routes) == 1 else 3
    seconds, longest_wait = transfer([1e9, 1e9, 24_000], routes, frames)
    assert seconds < 1.3 * 6 * len(FRAME) / 24_000
    assert longest_wait < 10


def test_a_fast_link_is_filled_within_a_few_round_trips():
    seconds, _ = transfer([1e9] * 3, [(0, 1)], frames=16)
    assert seconds < 2.5
