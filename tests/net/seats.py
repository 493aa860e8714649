"""Members on in-memory links, for tests that stand where the relay stands."""

from concurrent.futures import ThreadPoolExecutor

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hushmine.net.handshake import Seating, open_channels
from hushmine.net.link import memory_links

NAMES = ("north", "south", "west")
NORTH, SOUTH, WEST = range(3)
KEYS = [Ed25519PrivateKey.generate() for _ in NAMES]


def seating(seat):
    return Seating(seat, NAMES, [key.public_key() for key in KEYS], KEYS[seat])


class Wire:
    """A link that keeps what is sent, and delivers only what a test puts in `inbox`."""

    def __init__(self, *inbox):
        self.inbox = list(inbox)
        self.sent = []

    def send(self, peer, frame):
        self.sent.append((peer, bytes(frame)))

    def receive(self, peer):
        return self.inbox.pop(0)

    def sent_to(self, wanted):
        return [frame for peer, frame in self.sent if peer == wanted]


def connected(contexts=(b"job",) * 3, salts=(b"group key",) * 3, padded=False):
    """Each member's channels after a real key exchange, and the `Wire` now under them."""
    links = memory_links(len(NAMES))

    def connect(seat):
        channels = open_channels(
            links[seat], seating(seat), context=contexts[seat], salt=salts[seat], padded=padded
        )
        wire = Wire()
        links[seat].send, links[seat].receive = wire.send, wire.receive
        return channels, wire

    with ThreadPoolExecutor(len(NAMES)) as threads:
        return list(threads.map(connect, range(len(NAMES))))
