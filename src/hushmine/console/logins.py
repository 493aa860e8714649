"""Who is logged in.

A browser sends a host's cookies to all its ports, so any program on this machine could collect
them. Each login therefore lives under a random path, and its cookie goes to that path alone.
"""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from hushmine import limits
from hushmine.console.page import KeptPages
from hushmine.console.service import same_secret

COOKIE = "hushmine"


@dataclass
class Login:
    last_used: float
    path: str = field(default_factory=lambda: f"/{secrets.token_hex(16)}/")
    cookie: str = field(default_factory=secrets.token_urlsafe)
    csrf: str = field(default_factory=secrets.token_urlsafe)
    messages: list[tuple[str, str]] = field(default_factory=list)
    """For the next page: each one's tone and text."""
    kept: KeptPages = field(default_factory=KeptPages)


class Logins:
    def __init__(self, idle_seconds: float, clock: Callable[[], float] = time.time) -> None:
        """The wall clock, unlike the monotonic one, runs on while a laptop sleeps."""
        self.idle_seconds = idle_seconds
        self.kept = KeptPages()
        """For the forms that come before a login."""
        self._clock = clock
        self._by_path: dict[str, Login] = {}
        self._lock = threading.Lock()

    def begin(self) -> Login:
        login = Login(self._clock())
        with self._lock:
            if len(self._by_path) >= limits.MAX_LOGINS:
                del self._by_path[min(self._by_path.values(), key=lambda one: one.last_used).path]
            self._by_path[login.path] = login
        return login

    def find(self, path: str, cookie: str) -> Login | None:
        with self._lock:
            self._by_path = {
                one.path: one for one in self._by_path.values() if self.seconds_left(one) >= 0
            }
            login = self._by_path.get(path)
        return login if login and same_secret(cookie, login.cookie) else None

    def seconds_left(self, login: Login) -> float:
        return login.last_used + self.idle_seconds - self._clock()

    def renew(self, login: Login) -> None:
        login.last_used = self._clock()

    def end_all(self) -> None:
        """A login's cookie reaches only its own path, so nothing tells which share a browser."""
        with self._lock:
            self._by_path.clear()
