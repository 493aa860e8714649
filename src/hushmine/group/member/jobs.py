"""A member's calls about requests and jobs."""

from typing import TYPE_CHECKING, Any

from hushmine import limits
from hushmine.feedback import SILENT, Feedback
from hushmine.group.consent import loading, policy, sheet
from hushmine.group.member.base import MemberBase
from hushmine.group.running import requests, status
from hushmine.group.storage import archive
from hushmine.jobs.settings import JobSettings
from hushmine.text import canonical

if TYPE_CHECKING:
    from hushmine.jobs.result import Result

_RELAY_PATIENCE = 10.0


class JobCalls(MemberBase):
    def requests(self, *, closed: bool = False, fresh: bool = True) -> list[status.RequestInfo]:
        """Oldest first. Closed ones are remembered until they would have expired."""
        snapshot = self._news(fresh).snapshot
        known = snapshot.state.requests.values()
        return [
            status.describe(snapshot, tracked) for tracked in known if closed or tracked.is_open
        ]

    def request(self, request_id: str, *, fresh: bool = True) -> status.RequestInfo:
        snapshot = self._news(fresh).snapshot
        known = snapshot.state.requests
        return status.describe(snapshot, known[archive.full_id(request_id, known, "request")])

    def approve(self, request_id: str, *, standing: bool = False) -> status.RequestInfo:
        """With `standing`, the data set gets a standing approval for the job's roster."""
        snapshot = self._news().snapshot
        request = requests.find(snapshot, request_id).request
        policy.check(snapshot, request)
        # A source that has changed should be noticed now, not when all have gathered.
        loading.load(self.store, request.dataset, policy.reads(policy.job_of(request)))
        with self._changing() as snapshot:
            tracked = requests.find(snapshot, request.id)
            requests.approve(snapshot, tracked, standing=standing)
        return status.describe(snapshot, tracked)

    def deny(self, request_id: str, reason: str | None = None) -> status.RequestInfo:
        """The other members are shown the reason. An own request is withdrawn; a job is stopped."""
        self._news()
        with self._changing() as snapshot:
            tracked = requests.find(snapshot, request_id)
            requests.deny(snapshot, tracked, reason)
        return status.describe(snapshot, tracked)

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

    def _take_loaded(self, dataset: str, job: JobSettings) -> loading.Loaded:
        kind = policy.reads(job)
        held = self._last_loaded.pop((canonical(dataset), kind), None)
        return held or loading.load(self.store, dataset, kind)
