"""Finding the relay, and proving to it who is calling."""

import contextlib
import os
import queue
from collections.abc import Callable
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hushmine import limits
from hushmine.errors import LostError
from hushmine.net import wire
from hushmine.net.connection import Connection, refused
from hushmine.net.signatures import public_bytes, sign

ANSWER_SECONDS = 15.0


def greeting(
    key: Ed25519PrivateKey, group_id: bytes, roster: wire.Entries = (), *, serving: bool = False
) -> Callable[[bytes], wire.Hello]:
    def greet(nonce: bytes) -> wire.Hello:
        signature = sign(key, wire.LOGIN, nonce + group_id)
        return wire.Hello(group_id, public_bytes(key), signature, roster, serving)

    return greet


def relay_url(stored: str) -> str:
    return os.environ.get("HUSHMINE_RELAY") or stored


def expect(connection: Connection, kind: Any, stale_before: int = 0) -> Any:
    """The next message of this kind, on a connection that no `RelayClient` reads."""
    with contextlib.suppress(queue.Empty):
        for _ in range(limits.MAX_ROSTER_ENTRIES):
            event = connection.events.get(timeout=ANSWER_SECONDS)
            if isinstance(event, kind):
                return event
            if isinstance(event, LostError):
                raise event
            if isinstance(event, wire.Refusal) and event.ticket not in range(stale_before):
                raise refused(event)
    raise LostError("The relay does not answer.")
