"""The relay's server: sockets, queues and rates. It is trusted with nothing but delivery."""

import asyncio
import contextlib
import math
import secrets
import sqlite3
import ssl
import time
from collections import deque
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from hushmine import limits
from hushmine.errors import HushmineError, RefusedError
from hushmine.net import wire
from hushmine.net.connection import QUIET
from hushmine.net.liveness import PING_SECONDS, WatchedServer
from hushmine.net.relay_store import RelayStore
from hushmine.net.signatures import parse
from hushmine.net.switchboard import Caller, Switchboard

_LOGIN_SECONDS = 10
_SWEEP_SECONDS = 3600
_HEALTH_SECONDS = 1
_MAX_STRANGERS = 200
_MAX_ADDRESSES = 10_000
_BURST_SECONDS = 10
_QUEUE_ENTRY_BYTES = 100


class _Rate:
    def __init__(self, per_second: int) -> None:
        self._interval = 1 / per_second
        self._paid_until = 0.0

    def delay(self) -> float:
        """Count one event, unless it comes too soon: then, the seconds to wait."""
        now = time.monotonic()
        early = self._paid_until - now - _BURST_SECONDS
        if early <= 0:
            self._paid_until = max(self._paid_until, now) + self._interval
        return max(early, 0.0)

    async def keep(self) -> None:
        while delay := self.delay():
            await asyncio.sleep(delay)


class _Outbox:
    """What waits for one connection. No sender waits for it, so no member can stall another."""

    total = 0
    """The bytes in all outboxes of this process."""

    def __init__(self, socket: ServerConnection) -> None:
        self._socket = socket
        self._messages: deque[bytes | None] = deque()
        self._bytes = 0
        self._filled = asyncio.Event()

    def put(self, message: bytes | None) -> None:
        crowded = _Outbox.total > limits.MAX_RELAY_QUEUED_BYTES
        if self._bytes <= (limits.MAX_FRAME_BYTES if crowded else limits.MAX_QUEUED_BYTES):
            self._count(message, 1)
            self._messages.append(message)
            self._filled.set()
        elif not (message and message.startswith(wire.PACKET)):
            # A packet is sent again if it is missed. For the rest, the member must reconnect.
            self._socket.transport.abort()

    async def drain(self, first: Iterator[wire.Message]) -> None:
        try:
            for opening in first:
                await self._socket.send(opening.encoded())
            while True:
                await self._filled.wait()
                self._filled.clear()
                while self._messages:
                    message = self._messages.popleft()
                    self._count(message, -1)
                    if message is None:
                        return await self._socket.close()
                    await self._socket.send(message)
        except (ConnectionClosed, sqlite3.Error):
            self._socket.transport.abort()

    def discard(self) -> None:
        while self._messages:
            self._count(self._messages.pop(), -1)

    def _count(self, message: bytes | None, sign: int) -> None:
        size = sign * (len(message or b"") + _QUEUE_ENTRY_BYTES)
        self._bytes += size
        _Outbox.total += size


class _Relay:
    def __init__(self, store: RelayStore, max_groups: int) -> None:
        self._store, self._switchboard = store, Switchboard(store, max_groups)
        self._checked_at, self._storage_error = -math.inf, ""
        self._connections = 0
        self._strangers: list[ServerConnection] = []
        self._logins: dict[str, _Rate] = {}

    def screen(self, socket: ServerConnection, request: Request) -> Response | None:
        is_health = request.path.partition("?")[0].rstrip("/").endswith("/health")
        if "Upgrade" not in request.headers and is_health:
            return self._health(socket, request)
        if len(self._logins) > _MAX_ADDRESSES:
            self._logins.clear()
        address = socket.remote_address[0]
        if self._logins.setdefault(address, _Rate(limits.MAX_LOGINS_PER_SECOND)).delay():
            return socket.respond(HTTPStatus.TOO_MANY_REQUESTS, "Too many connections a second.\n")
        if self._connections >= limits.MAX_CONNECTIONS:
            return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many connections.\n")
        return None

    def _health(self, socket: ServerConnection, request: Request) -> Response:
        if time.monotonic() > self._checked_at + _HEALTH_SECONDS:  # Anyone may ask, and often.
            self._checked_at, self._storage_error = time.monotonic(), ""
            try:
                self._store.check_writable()
            except sqlite3.Error as error:
                self._storage_error = f"Its storage failed: {error}.\n"
        status = HTTPStatus.SERVICE_UNAVAILABLE if self._storage_error else HTTPStatus.OK
        response = socket.respond(status, self._storage_error or "ok\n")
        if request.method == "HEAD":
            response.body = b""
        return response

    async def attend(self, socket: ServerConnection) -> None:
        outbox = _Outbox(socket)
        self._connections += 1
        try:
            await self._attend(socket, outbox)
        except (ConnectionClosed, TimeoutError):
            pass
        finally:
            self._connections -= 1
            outbox.discard()

    async def _attend(self, socket: ServerConnection, outbox: _Outbox) -> None:
        nonce = secrets.token_bytes(32)
        await socket.send(
            wire.Challenge(wire.VERSION, nonce, wire.REVISION, int(time.time())).encoded()
        )
        answer = await self._first_message(socket)
        try:
            hello = parse(answer, wire.Hello, "the greeting")
            caller, opening = self._switchboard.admit(hello, nonce, outbox.put)
        except (HushmineError, sqlite3.Error) as error:
            outbox.put(_refusal(None, error))
            outbox.put(None)
            return await outbox.drain(iter(()))
        writer = asyncio.create_task(outbox.drain(opening))
        try:
            await self._listen(socket, caller)
        except HushmineError as error:
            outbox.put(_refusal(None, error))
            outbox.put(None)
            await asyncio.wait([writer], timeout=_LOGIN_SECONDS)
        finally:
            self._switchboard.leave(caller)
            writer.cancel()

    async def _first_message(self, socket: ServerConnection) -> bytes:
        """The oldest stranger makes room for a new one, so idlers cannot keep members out."""
        if len(self._strangers) >= _MAX_STRANGERS:
            self._strangers.pop(0).transport.abort()
        self._strangers.append(socket)
        try:
            return await asyncio.wait_for(socket.recv(decode=False), _LOGIN_SECONDS)
        finally:
            if socket in self._strangers:
                self._strangers.remove(socket)

    async def _listen(self, socket: ServerConnection, caller: Caller) -> None:
        calls, packets = _Rate(limits.MAX_CALLS_PER_SECOND), _Rate(limits.MAX_PACKETS_PER_SECOND)
        while True:
            received = await socket.recv(decode=False)
            if received.startswith(wire.PACKET):
                self._switchboard.route(caller, received)
                await packets.keep()
                continue
            message = parse(received, wire.ToRelay, "a message")
            ticket = message.ticket if isinstance(message, wire.Call) else None
            try:
                if answer := self._switchboard.handle(caller, message):
                    caller.send(answer.encoded())
            except (HushmineError, sqlite3.Error) as error:
                if ticket is not None:
                    caller.send(_refusal(ticket, error))
                elif isinstance(error, HushmineError):
                    raise
            await calls.keep()


def _refusal(ticket: int | None, error: HushmineError | sqlite3.Error) -> bytes:
    cause = error.public if isinstance(error, HushmineError) else f"its storage failed ({error})"
    return wire.Refusal(ticket, 3 if isinstance(error, RefusedError) else 4, cause).encoded()


@contextlib.asynccontextmanager
async def listening(
    host: str,
    port: int,
    data: Path,
    *,
    tls: ssl.SSLContext | None = None,
    max_groups: int = limits.DEFAULT_MAX_GROUPS,
) -> AsyncIterator[int]:
    """Run a relay. Yields its port, which the system chooses if `port` is 0."""
    with contextlib.closing(RelayStore(data)) as store:
        relay = _Relay(store, max_groups)
        async with serve(
            relay.attend,
            host,
            port,
            ssl=tls,
            process_request=relay.screen,
            origins=[None],  # No web page may use a relay that its visitor can reach.
            server_header=None,
            compression=None,
            max_size=limits.MAX_MESSAGE_BYTES,
            max_queue=4,
            create_connection=WatchedServer,
            ping_interval=PING_SECONDS,
            ping_timeout=None,
            close_timeout=1,
            logger=QUIET,
        ) as server:
            sweeper = asyncio.create_task(_sweep(store))
            try:
                yield next(iter(server.sockets)).getsockname()[1]
            finally:
                sweeper.cancel()


async def _sweep(store: RelayStore) -> None:
    while True:
        with contextlib.suppress(sqlite3.Error):
            store.sweep()
        await asyncio.sleep(_SWEEP_SECONDS)
