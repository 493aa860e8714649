"""The console's web server, on loopback only."""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from hushmine.console.app import build
from hushmine.console.guard import ADDRESS
from hushmine.console.logins import Logins
from hushmine.console.service import MemberService
from hushmine.errors import InputError

_STOP_SECONDS = 2


@contextmanager
def listening(service: MemberService, logins: Logins, port: int) -> Iterator[str]:
    """Serve on a thread, and give the address. Afterwards the member is offline."""
    with _bound(port) as listener:
        port = listener.getsockname()[1]
        config = uvicorn.Config(
            build(service, logins, port),
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            # Paths are secret, and what a stranger sends should not reach the terminal.
            log_config=None,
            log_level="critical",
            timeout_graceful_shutdown=_STOP_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(
            target=server.run, args=([listener],), name="hushmine-console", daemon=True
        )
        thread.start()
        try:
            yield f"http://{ADDRESS}:{port}/"
        finally:
            server.should_exit = True
            service.close()
            thread.join(2 * _STOP_SECONDS)


def _bound(port: int) -> socket.socket:
    try:
        return socket.create_server((ADDRESS, port))
    except OSError as error:
        raise InputError(
            f"The console cannot listen on port {port}: {os.strerror(error.errno or 0)}. "
            "If another console is running, open that one, or choose another --port."
        ) from None
