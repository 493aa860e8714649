"""The member behind a console: unlocking it, and keeping it online."""

import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hushmine.errors import HushmineError, RefusedError
from hushmine.group import Member

if TYPE_CHECKING:
    from hushmine.group.running.server import Activity, Server

_FIRST_DELAY = 1.0
_LONGEST_DELAY = 16.0


class BusyError(RefusedError):
    """Another passphrase is being checked."""


class MemberService:
    """Once unlocked, the member serves until `close`, whoever is logged in."""

    def __init__(self, home: Path, report: Callable[[str], None]) -> None:
        self.home = home
        self.setup_code = secrets.token_hex(6)
        """Stands in for the passphrase while there is none. Else any user of this machine could
        choose one, and then read files as the user who started the console."""
        self._report = report
        self._member: Member | None = None
        self._server: Server | None = None
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._delay = _FIRST_DELAY

    @property
    def is_new(self) -> bool:
        return not Member.exists(self.home)

    @property
    def member(self) -> Member:
        assert self._member is not None  # Every login follows an unlocking.
        return self._member

    @property
    def is_serving(self) -> bool:
        return self._server is not None and not self.failure

    @property
    def failure(self) -> HushmineError | None:
        """Why serving has ended for good, as when the member was removed."""
        server = self._server
        return server.failure if server else None

    def activity(self, request_id: str) -> "Activity | None":
        jobs = self._server.jobs() if self._server else []
        return next((job for job in jobs if job.id == request_id), None)

    def log_in(self, passphrase: str) -> None:
        with self._one_at_a_time():
            opened = self._open(passphrase)
            if not self.is_serving:
                self.serve(opened)

    def enrol(self, passphrase: str, setup_code: str, enter: Callable[[], Member]) -> None:
        """`enter` creates or joins a group."""
        with self._one_at_a_time():
            if not self.is_new:
                self._open(passphrase)
            elif not same_secret(setup_code, self.setup_code):
                raise self._slow_refusal("That is not the setup code. It is in the terminal.")
            self.serve(enter())

    def serve(self, member: Member) -> None:
        """A former member can still read its records."""
        self._stop_serving()
        self._member = member
        if not member.departure:
            self._server = member.server(self._report).start()

    def close(self) -> None:
        self._closed.set()
        self._stop_serving()

    def _stop_serving(self) -> None:
        server, self._server = self._server, None
        if server:
            server.stop()

    @contextmanager
    def _one_at_a_time(self) -> Iterator[None]:
        """Attempts that come during another, or during its delay, are not looked at."""
        if not self._turn.acquire(blocking=False):
            raise BusyError("Another attempt is being checked. Wait a moment, then try again.")
        try:
            yield
        finally:
            self._turn.release()

    def _open(self, passphrase: str) -> Member:
        try:
            member = Member.open(passphrase, self.home)
        except RefusedError:
            raise self._slow_refusal("Wrong passphrase.") from None
        self._delay = _FIRST_DELAY
        return member

    def _slow_refusal(self, message: str) -> RefusedError:
        self._report(f"A login failed. The next can be tried in {self._delay:g} s.")
        self._closed.wait(self._delay)
        self._delay = min(2 * self._delay, _LONGEST_DELAY)
        return RefusedError(message)


def same_secret(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())
