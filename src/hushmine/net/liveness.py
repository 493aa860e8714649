"""A connection that moves bytes is alive.

An answer to a ping can wait for long behind other messages, so none is awaited. Both ends send
pings all the same, which makes bytes flow in both directions.
"""

import asyncio

from websockets.asyncio.client import ClientConnection
from websockets.asyncio.connection import Connection
from websockets.asyncio.server import ServerConnection

PING_SECONDS = 10
_SILENT_CHECKS = 3


class _Watched(Connection):
    """Counts checks, not seconds: time for which this process stood still is no silence."""

    _silent_checks = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._next_check = self.loop.call_later(PING_SECONDS, self._check)

    def connection_lost(self, exc: Exception | None) -> None:
        if hasattr(self, "_next_check"):  # Not yet, if TLS through a proxy has failed.
            self._next_check.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._silent_checks = 0
        super().data_received(data)

    def _check(self) -> None:
        self._silent_checks += 1
        if self._silent_checks > _SILENT_CHECKS:
            self.transport.abort()
        else:
            self._next_check = self.loop.call_later(PING_SECONDS, self._check)


class WatchedClient(_Watched, ClientConnection):
    pass


class WatchedServer(_Watched, ServerConnection):
    pass
