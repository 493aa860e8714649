"""Opening a member, and its way to the relay."""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hushmine.data import Kind
from hushmine.errors import LostError, RefusedError
from hushmine.group import transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent.loading import Loaded
from hushmine.group.membership import enrollment
from hushmine.group.membership.codes import parse_code
from hushmine.group.storage import identity
from hushmine.group.storage.home import find_home, make_folder
from hushmine.group.storage.store import Snapshot, Store, locked
from hushmine.net.connection import check_url
from hushmine.net.roster import check_name

if TYPE_CHECKING:  # It loads the compiler of the kernels, which most commands can do without.
    from hushmine.group.running.server import Server

Home = str | os.PathLike[str] | None


@dataclass(frozen=True)
class News:
    snapshot: Snapshot
    serving: frozenset[int]
    relay_error: str | None


class MemberBase:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.relay_error: str | None = None
        """Set if the last call could not use the relay. What it changed is sent later."""
        self._server: Server | None = None
        self._last_loaded: dict[tuple[str, Kind], Loaded] = {}

    @staticmethod
    def exists(home: Home = None) -> bool:
        """Whether the folder holds a member, present or former, and so has a passphrase."""
        return identity.is_in_use(find_home(home))

    @classmethod
    def require(cls, home: Home = None) -> None:
        if not cls.exists(home):
            raise identity.not_in_a_group(find_home(home))

    @classmethod
    def open(cls, passphrase: str, home: Home = None) -> Self:
        folder = find_home(home)
        return cls(Store(folder, identity.unlock(folder, passphrase)))

    @classmethod
    def create(cls, passphrase: str, group: str, name: str, relay: str, home: Home = None) -> Self:
        check_name(group, "a group")
        check_name(name, "a member")
        check_url(relay)
        member = cls._open_or_make(passphrase, home)
        enrollment.found(member.store, group, name, relay)
        return member

    @classmethod
    def join(cls, passphrase: str, code: str, home: Home = None) -> Self:
        invitation = parse_code(code)
        member = cls._open_or_make(passphrase, home)
        enrollment.join(member.store, invitation)
        return member

    @classmethod
    def _open_or_make(cls, passphrase: str, home: Home) -> Self:
        folder = make_folder(find_home(home))
        with locked(folder):
            if identity.exists(folder):
                try:
                    return cls.open(passphrase, folder)
                except RefusedError:
                    if identity.is_in_use(folder):
                        raise
            elif [path.name for path in folder.iterdir()] in ([], ["lock"]):
                folder.chmod(0o700)
            identity.create(folder, passphrase)
        return cls.open(passphrase, folder)

    @property
    def home(self) -> Path:
        return self.store.folder

    def change_passphrase(self, passphrase: str) -> None:
        with self.store.change() as snapshot:
            identity.change_passphrase(self.home, self.store.identity, passphrase)
            snapshot.log("passphrase", "The passphrase was changed.")

    def server(self, report: Callable[[str], None] = lambda _: None) -> "Server":
        """A server that is yet to be started. `report` is given a line for each piece of news."""
        from hushmine.group.running.server import Server

        self.store.read().me  # noqa: B018 - raises for a former member
        self._server = Server(self.store, report)
        return self._server

    @property
    def _serving_client(self) -> RelayClient | None:
        return self._server.client if self._server and self._server.active else None

    @contextlib.contextmanager
    def _online(self, patience: float = 0.0) -> Iterator[RelayClient]:
        if client := self._serving_client:
            client.sync(patience)
            client.catch_up()
            yield client
        else:
            with RelayClient(self.store) as client:
                client.sync(patience)
                yield client

    def _news(self, fresh: bool = True) -> News:
        """The state after an exchange with the relay, or as it is if there can be none."""
        if not fresh and (client := self._serving_client):
            trouble = client.fatal or client.trouble
            news = News(self.store.read(), client.serving, str(trouble) if trouble else None)
        else:
            try:
                with self._online() as client:
                    news = News(client.snapshot, client.serving, None)
            except (LostError, RefusedError) as error:
                with self.store.change() as snapshot:
                    transitions.review(snapshot, may_approve=False)
                news = News(snapshot, frozenset(), str(error))
        news.snapshot.me  # noqa: B018 - raises for a former member
        self.relay_error = news.relay_error
        return news

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Snapshot]:
        with self.store.change() as snapshot:
            yield snapshot
            transitions.review(snapshot, may_approve=False)
        self._news()
