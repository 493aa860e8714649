"""One member of a group. This is all that the command line, the console and Python call.

Every method blocks, may be called from any thread, and raises `HushmineError` with advice.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from hushmine import limits
from hushmine.data import Kind
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError
from hushmine.feedback import SILENT, Feedback
from hushmine.group import transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent import budget, loading, policy, sharing, sheet
from hushmine.group.membership import enrollment
from hushmine.group.membership.codes import parse_code
from hushmine.group.running import requests
from hushmine.group.storage import archive, identity
from hushmine.group.storage.home import find_home, make_folder
from hushmine.group.storage.ledger import Entry
from hushmine.group.storage.store import Snapshot, Store, locked
from hushmine.jobs.settings import JobSettings
from hushmine.net.connection import check_url
from hushmine.net.roster import check_name
from hushmine.sources import ReadOptions
from hushmine.text import canonical

# These load the compiler of the kernels, which most commands can do without.
if TYPE_CHECKING:
    from hushmine.group.running.server import Server
    from hushmine.jobs.result import Result

Home = str | os.PathLike[str] | None
_RELAY_PATIENCE = 10.0
_AS_DETECTED = ReadOptions()


@dataclass(frozen=True)
class _News:
    snapshot: Snapshot
    serving: frozenset[int]
    relay_error: str | None


class Member:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.relay_error: str | None = None
        """Set if the last call could not reach the relay. What it changed is sent later."""
        self._server: Server | None = None
        self._last_loaded: dict[tuple[str, Kind], loading.Loaded] = {}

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
            if not identity.exists(folder):
                if [path.name for path in folder.iterdir()] in ([], ["lock"]):
                    folder.chmod(0o700)
                identity.create(folder, passphrase)
        return cls.open(passphrase, folder)

    @property
    def home(self) -> Path:
        return self.store.folder

    # The roster

    def overview(self) -> enrollment.Overview:
        news = self._news()
        return enrollment.overview(news.snapshot, news.serving, news.relay_error)

    def invite(self, name: str, days: float = limits.DEFAULT_DAYS) -> str:
        """A one-use code. Whoever holds it can join under this name."""
        with self._online() as client:
            return enrollment.invite(client, name, days)

    def trust(self, roster_fingerprint: str) -> None:
        """Confirm the roster that `overview` showed. Refused if it has changed since."""
        with self._changing() as snapshot:
            enrollment.trust(snapshot, roster_fingerprint)

    def remove(self, name: str) -> None:
        with self._online() as client:
            enrollment.remove(client, name)

    def leave(self) -> None:
        """The ledger and the results stay."""
        name = self.store.read().me.name
        try:
            self.remove(name)
        except RefusedError:
            if self.store.read().is_member:
                raise

    # Data sets

    @staticmethod
    def preview(
        source: sharing.Source, options: ReadOptions = _AS_DETECTED, kind: Kind | None = None
    ) -> sharing.Preview:
        """How `share` would read a source."""
        return sharing.preview(source, options, kind)

    def share(
        self,
        dataset: str,
        source: sharing.Source | None,
        options: ReadOptions = _AS_DETECTED,
        **terms: Any,
    ) -> tuple[sharing.OwnShare, list[str]]:
        """What is now shared, and warnings for the person. The keywords are `sharing.Terms`.

        Sharing again replaces the offer; without a source, it keeps the one that it had.
        """
        snapshot = self._news().snapshot  # A standing approval is bound to the roster as it is now.
        source = sharing.source_of(snapshot, dataset) if source is None else source
        warnings = sharing.share(self.store, dataset, source, options, sharing.Terms(**terms))
        snapshot = self._news().snapshot
        return sharing.own_share(snapshot, snapshot.state.shares[canonical(dataset)]), warnings

    def unshare(self, dataset: str) -> None:
        """Approvals for the data set lapse, and its running jobs end."""
        with self._changing() as snapshot:
            sharing.unshare(snapshot, dataset)

    def datasets(self) -> list[sharing.DatasetInfo]:
        news = self._news()
        return sharing.datasets(news.snapshot, news.serving)

    def budgets(self) -> list[budget.Budget]:
        state = self._news().snapshot.state
        return [budget.budget_of(state, share) for _, share in sorted(state.shares.items())]

    def load(self, dataset: str, kind: Kind) -> loading.Loaded:
        """This member's data, as it was shared. The next `run` or `submit` need not read again."""
        self.store.read().me  # noqa: B018 - raises for a former member
        loaded = loading.load(self.store, dataset, kind)
        self._last_loaded = {(canonical(dataset), kind): loaded}
        return loaded

    # Requests and jobs

    def requests(self, *, closed: bool = False) -> list[sheet.RequestInfo]:
        """Oldest first. Closed ones are remembered until they would have expired."""
        snapshot = self._news().snapshot
        known = snapshot.state.requests.values()
        return [sheet.describe(snapshot, tracked) for tracked in known if closed or tracked.is_open]

    def request(self, request_id: str) -> sheet.RequestInfo:
        snapshot = self._news().snapshot
        known = snapshot.state.requests
        return sheet.describe(snapshot, known[archive.full_id(request_id, known, "request")])

    def approve(self, request_id: str, *, standing: bool = False) -> sheet.RequestInfo:
        """With `standing`, the data set gets a standing approval for the job's roster."""
        snapshot = self._news().snapshot
        request = requests.find(snapshot, request_id).request
        policy.check(snapshot, request)
        # A source that has changed should be noticed now, not when all have gathered.
        loading.load(self.store, request.dataset, policy.reads(policy.job_of(request)))
        with self._changing() as snapshot:
            tracked = requests.find(snapshot, request.id)
            requests.approve(snapshot, tracked, standing=standing)
        return sheet.describe(snapshot, tracked)

    def deny(self, request_id: str, reason: str | None = None) -> sheet.RequestInfo:
        """The other members are shown the reason. An own request is withdrawn; a job is stopped."""
        self._news()
        with self._changing() as snapshot:
            tracked = requests.find(snapshot, request_id)
            requests.deny(snapshot, tracked, reason)
        return sheet.describe(snapshot, tracked)

    def draft(self, dataset: str, job: JobSettings) -> sheet.Disclosure:
        """What a request would show. Nothing is sent; `hindrance` is why it would be refused."""
        snapshot = self._news().snapshot
        request = requests.drafted(
            snapshot, dataset, job, limits.DEFAULT_TIMEOUT, limits.DEFAULT_DAYS
        )
        return sheet.disclosure_of(snapshot, request, snapshot.me.name)

    def submit(
        self,
        dataset: str,
        job: JobSettings,
        *,
        timeout: float = limits.DEFAULT_TIMEOUT,
        days: float = limits.DEFAULT_DAYS,
    ) -> str:
        """Leave a request, and return its id. It runs once all have approved and are serving."""
        self._take_loaded(dataset, job)
        with self._online() as client:
            with self.store.change() as snapshot:
                tracked = requests.ask(snapshot, dataset, job, timeout, days)
            client.sync()
        return tracked.request.id

    def run(
        self,
        dataset: str,
        job: JobSettings,
        *,
        timeout: float = limits.DEFAULT_TIMEOUT,
        feedback: Feedback = SILENT,
    ) -> "Result[Any, Any]":
        """Ask for a job, wait for the others' approval, and take part in it."""
        from hushmine.group.running.runner import run_as_requester

        loaded = self._take_loaded(dataset, job)
        with self._online(patience=min(timeout, _RELAY_PATIENCE)) as client:
            return run_as_requester(client, dataset, job, loaded, timeout, feedback)

    def server(self, report: Callable[[str], None] = lambda _: None) -> "Server":
        """A server that is yet to be started. `report` is given a line for each piece of news."""
        from hushmine.group.running.server import Server

        self.store.read().me  # noqa: B018 - raises for a former member
        self._server = Server(self.store, report)
        return self._server

    # Records

    def results(self) -> list[archive.StoredResult]:
        return archive.results(self.home)

    def result(self, job_id: str) -> archive.StoredResult:
        """If there is none, but the request is known, the error says what has become of it."""
        with contextlib.suppress(InputError):
            return archive.find(self.home, job_id)
        with contextlib.suppress(HushmineError):  # A former member gets no news.
            self._news()
        known = self.store.read().state.requests
        named = [
            tracked for one, tracked in known.items() if job_id and one.startswith(job_id.lower())
        ]
        if len(named) != 1 or named[0].stage == "done":
            return archive.find(self.home, job_id)
        if named[0].is_open:
            raise InputError(f"This job has no result yet ({sheet.status_of(named[0])}).")
        raise transitions.error_of(named[0])

    def ledger(self) -> list[Entry]:
        """Oldest first. Raises `RefusedError` if the ledger has been altered."""
        return self.store.read_ledger()

    def _take_loaded(self, dataset: str, job: JobSettings) -> loading.Loaded:
        kind = policy.reads(job)
        held = self._last_loaded.pop((canonical(dataset), kind), None)
        return held or loading.load(self.store, dataset, kind)

    @contextlib.contextmanager
    def _online(self, patience: float = 0.0) -> Iterator[RelayClient]:
        if self._server and self._server.active:
            self._server.client.sync(patience)
            self._server.client.catch_up()
            yield self._server.client
        else:
            with RelayClient(self.store) as client:
                client.sync(patience)
                yield client

    def _news(self) -> _News:
        """The state after an exchange with the relay, or as it is if it cannot be reached."""
        try:
            with self._online() as client:
                news = _News(client.snapshot, client.serving, None)
        except ProtocolError:
            raise
        except LostError as error:
            news = _News(self.store.read(), frozenset(), str(error))
        self.relay_error = news.relay_error
        return news

    @contextlib.contextmanager
    def _changing(self) -> Iterator[Snapshot]:
        with self.store.change() as snapshot:
            yield snapshot
            transitions.review(snapshot)
        self._news()
