"""A member's outward connection to the relay. It has a thread of its own, and reconnects."""

import asyncio
import contextlib
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Self

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidURI
from websockets.uri import parse_uri

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError
from hushmine.net import wire
from hushmine.net.diagnosis import unreachable
from hushmine.net.liveness import PING_SECONDS, WatchedClient
from hushmine.net.relay_link import RelayLink
from hushmine.net.roster import RosterConflict
from hushmine.net.signatures import parse
from hushmine.text import printable

Event = wire.FromRelay | LostError | None
"""A message, the reason why the connection is down, or None to wake the reader."""

_TICK_SECONDS = 0.1
_FIRST_RETRY, _LONGEST_RETRY, _LONGEST_RETRY_IN_A_JOB = 0.05, 2.0, 0.5
_CLOSE_SECONDS = 1.0
_MAX_EVENTS = 32
_MAX_URL = 500

# The library logs tracebacks for what is routine here, such as a cut connection.
QUIET = logging.Logger("hushmine.websockets", logging.CRITICAL + 1)


def check_url(url: str) -> None:
    try:
        plain = parse_uri(url).user_info is None and len(url) <= _MAX_URL and url.isprintable()
    except (InvalidURI, ValueError):
        plain = False
    if not plain:
        raise InputError("A relay's address looks like ws://HOST:PORT, or wss://HOST with TLS.")


def refused(refusal: wire.Refusal) -> HushmineError:
    kind = RefusedError if refusal.exit_status == RefusedError.exit_status else LostError
    return kind(f"The relay refused: {printable(refusal.cause)}.")


def _is_turned_away_for_now(event: wire.FromRelay) -> bool:
    return (
        isinstance(event, wire.Refusal)
        and event.ticket is None
        and event.exit_status == LostError.exit_status
    )


class _DirectConnect(connect):
    """By a redirect, a relay could send a member's requests to any host on its own network."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


class Connection:
    """Messages that are sent while it is down are dropped: each `Welcome` is the cue to repeat."""

    def __init__(self, url: str, greet: Callable[[bytes], wire.Hello]) -> None:
        check_url(url)
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.url = url
        self.challenge: wire.Challenge | None = None
        """The relay's latest greeting."""
        self._greet = greet
        self._links: dict[bytes, RelayLink] = {}
        self._outgoing: deque[bytes] = deque()
        self._online = self._welcomed = self._closing = self._woken = False
        self._hang_up: Callable[[], None] = lambda: None
        self._work = asyncio.Event()
        # Windows's default loop would take the main thread's signal wake-up, and never return it.
        self._loop = asyncio.SelectorEventLoop()
        self._task = self._loop.create_task(self._stay_connected())
        self._thread = threading.Thread(target=self._run, name="hushmine-relay", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._soon(self._close)
        self._thread.join(2 * _CLOSE_SECONDS)

    def send(self, message: wire.ToRelay) -> None:
        self._outgoing.append(message.encoded())
        self._wake()

    def move(self, url: str) -> None:
        """Hang up, and go on at another address."""
        self.url = url
        self._soon(lambda: self._hang_up())

    def attach(self, link: RelayLink) -> None:
        link.wake = self._wake
        self._soon(lambda: self._attach(link))

    def detach(self, link: RelayLink) -> None:
        def leave() -> None:
            self._outgoing.extend(link.packets())
            self._links.pop(link.job, None)
            self.send(wire.Attach(link.job, wanted=False))

        self._soon(leave)

    def _soon(self, action: Callable[[], None]) -> None:
        with contextlib.suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(action)

    def _wake(self) -> None:
        if not self._woken:
            self._woken = True
            self._soon(self._work.set)

    def _attach(self, link: RelayLink) -> None:
        self._links[link.job] = link
        link.resume()
        self.send(wire.Attach(link.job))

    def _close(self) -> None:
        """Let the writer send what is left, if there is a way to."""
        self._closing = True
        self._work.set()
        self._loop.call_later(_CLOSE_SECONDS if self._online else 0, self._task.cancel)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._keep_time())

    async def _keep_time(self) -> None:
        last = time.monotonic()
        while not self._task.done():
            await asyncio.wait([self._task], timeout=_TICK_SECONDS)
            before, last = last, time.monotonic()
            for link in self._links.values():
                # Time for which this process stood still is no other member's silence.
                link.tick(min(last - before, 5 * _TICK_SECONDS), online=self._online)
                self._work.set()

    async def _stay_connected(self) -> None:
        delay = _FIRST_RETRY
        while not self._closing:
            self._welcomed = False
            try:
                await self._converse()
            except Exception as error:  # noqa: BLE001 - jobs depend on this task to keep time
                self._welcomed &= not isinstance(error, ProtocolError)
                if not isinstance(error, LostError):
                    error = unreachable(self.url, error, was_open=self._online)
                await self._report(error)
            self._online = False
            if self._welcomed:
                delay = _FIRST_RETRY
            delay = min(2 * delay, _LONGEST_RETRY_IN_A_JOB if self._links else _LONGEST_RETRY)
            await asyncio.sleep(0 if self._closing else delay)

    async def _converse(self) -> None:
        async with _DirectConnect(
            self.url,
            compression=None,
            max_size=limits.MAX_MESSAGE_BYTES,
            create_connection=WatchedClient,
            ping_interval=PING_SECONDS,
            ping_timeout=None,
            close_timeout=_CLOSE_SECONDS,
            logger=QUIET,
        ) as socket:
            self._hang_up = socket.transport.abort
            opening = await asyncio.wait_for(socket.recv(decode=False), PING_SECONDS)
            challenge = self.challenge = parse(opening, wire.Challenge, "the relay's greeting")
            if challenge.version != wire.VERSION:
                older = "this member" if challenge.version > wire.VERSION else "the relay"
                raise ProtocolError(
                    f"The relay speaks version {challenge.version} of the protocol, and this "
                    f"member version {wire.VERSION}. Upgrade hushmine at {older}."
                )
            hello = self._greet(challenge.nonce)
            await socket.send(hello.encoded())
            self._outgoing.clear()
            for link in list(self._links.values()):
                self._attach(link)
            self._online = True
            writer = asyncio.create_task(self._write(socket))
            try:
                await self._read(socket, hello.roster)
            finally:
                writer.cancel()

    async def _read(self, socket: ClientConnection, roster: wire.Entries) -> None:
        while True:
            message = await socket.recv(decode=False)
            if message.startswith(wire.PACKET) and len(message) >= wire.ROUTE.size:
                _, job, sender, _ = wire.ROUTE.unpack_from(message)
                if link := self._links.get(job):
                    link.accept(sender, message)
                    self._work.set()
                continue
            event = parse(message, wire.FromRelay, "a message from the relay")
            if isinstance(event, wire.Welcome | wire.RosterNews):
                if event.roster[: len(roster)] != roster:
                    raise RosterConflict(is_older=event.roster == roster[: len(event.roster)])
                roster, self._welcomed = event.roster, True
            elif _is_turned_away_for_now(event):
                raise refused(event)  # The relay hangs up next; word of that would hide the cause.
            await self._report(event)

    async def _report(self, event: Event) -> None:
        while self.events.qsize() >= _MAX_EVENTS and not self._closing:
            await asyncio.sleep(_TICK_SECONDS / 10)
        if not self._closing:
            self.events.put(event)

    async def _write(self, socket: ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while True:
                self._work.clear()
                self._woken = False
                batch = [self._outgoing.popleft() for _ in range(len(self._outgoing))]
                batch += [packet for link in self._links.values() for packet in link.packets()]
                for message in batch:
                    await socket.send(message)
                if batch:
                    await asyncio.sleep(0)  # Sending does not yield while the socket has room.
                elif self._closing:
                    return await socket.close()
                else:
                    await self._work.wait()
