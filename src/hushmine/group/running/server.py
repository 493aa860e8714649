"""Staying online: approved jobs run here, each on a thread of its own."""

import contextlib
import gc
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from filelock import BaseFileLock

from hushmine.errors import HushmineError, LostError, local_failure
from hushmine.feedback import Feedback
from hushmine.group import letters, offers, releases, source_checks, transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent import standing
from hushmine.group.membership import enrollment
from hushmine.group.running import requests, status
from hushmine.group.running.meeting import Meeting
from hushmine.group.running.runner import JobRunner
from hushmine.group.storage import job_folders
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import Snapshot, Store, now
from hushmine.net.signatures import fingerprint
from hushmine.net.wire import JOB_ID_BYTES

_REMEMBERED_JOBS = 50
_MEETING_SECONDS = 30
_STOP_SECONDS = 3.0
_SOURCE_SECONDS = 10


@dataclass(frozen=True)
class Activity:
    """A job that this server runs, or has run."""

    id: str
    dataset: str
    requester: str
    title: str
    started: datetime
    running: bool = True
    progress: str = "Starting"
    notes: tuple[str, ...] = ()
    error: str | None = None


class Server:
    """Works on threads of its own between `start` and `stop`, or inside a `with` block."""

    def __init__(self, store: Store, report: Callable[[str], None]) -> None:
        self.client = RelayClient(store, on_change=self._act)
        self.client.on_trouble = self._tell
        self.active = False
        self._listener = report
        self._jobs: dict[str, Activity] = {}
        self._threads: list[threading.Thread] = []
        known = self.client.snapshot.state.requests
        self._reported = {
            key: _news(tracked) for key, tracked in known.items() if not tracked.is_open
        }
        self._next_meeting = 0.0
        self._stopping = threading.Event()

    def start(self) -> Self:
        self.active = True
        self.client.__enter__()
        threading.Thread(target=self._watch_sources, name="hushmine-sources", daemon=True).start()
        return self

    def stop(self) -> None:
        """Running jobs end, and the other members are told."""
        if not self.active:
            return
        self.active = False
        self._stopping.set()
        deadline = time.monotonic() + _STOP_SECONDS
        stopped = LostError("This member's server was stopped.", public="its server was stopped")
        self.client.interrupt(stopped)
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        for job in self.jobs():
            if job.running:  # Deep in a computation, which the process's end will cut short.
                self.client.post_unrecorded(transitions.ending(job.id, "stopped the job", stopped))
        self.client.__exit__()

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self) -> None:
        """Until the server is stopped. Raises if it cannot go on, as when the member is removed."""
        while self.active:
            self.client.wait_for(lambda: not self.active, 1)

    @property
    def error(self) -> str | None:
        """Why the server is not working at the moment."""
        problem = self.client.fatal or self.client.trouble
        return str(problem) if problem else None

    @property
    def failure(self) -> HushmineError | None:
        """Why the server has stopped for good."""
        return self.client.fatal

    def jobs(self) -> list[Activity]:
        """Newest first."""
        return list(self._jobs.values())[::-1]

    def _report(self, news: str) -> None:
        with contextlib.suppress(OSError):  # A log on a full disk must not stop the server.
            self._listener(news)

    def _watch_sources(self) -> None:
        while not self._stopping.wait(_SOURCE_SECONDS):
            with contextlib.suppress(HushmineError, OSError):  # The client reports its own files.
                source_checks.check(self.client.store, "touched files")

    def _act(self) -> None:
        """On the client's thread, after each of its reviews."""
        client = self.client
        if not self.active:
            return
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._tell()
        if client.online:
            for request_id, tracked in client.snapshot.state.requests.items():
                if self._is_due(client.snapshot, tracked):
                    self._begin(request_id)
            self._see_to_the_key(client.snapshot)

    def _tell(self) -> None:
        """Report each matter when it changes."""
        snapshot = self.client.snapshot
        state, names = snapshot.state, ", ".join(snapshot.roster.names)
        advice = (
            "" if snapshot.is_confirmed else " No job runs until you check it: `hushmine trust`."
        )
        matters = {"roster": f"The roster is {names}.{advice}"}
        if self.client.online or self.client.trouble:
            online = f"{snapshot.me.name} is online in the group {snapshot.roster.group}."
            matters["relay"] = f"{self.error} Trying again." if self.error else online
        if mismatch := releases.among_members(snapshot):
            matters["releases"] = f"No job can run: {mismatch.public}."
        for key, share in state.shares.items():
            if (check := state.source_check(key)) and check.trouble:
                matters[f"source {key}"] = check.message
            if share.rule and share.rule.suspended:
                matters[f"rule {key}"] = f"{share.name}: {standing.in_words(snapshot, share)}"
        if state.key:
            matters["key"] = f"The group key is {fingerprint(state.key.key)}."
        matters |= {request_id: _news(tracked) for request_id, tracked in state.requests.items()}
        for matter, text in matters.items():
            if self._reported.get(matter) != text:
                self._report(text)
        self._reported = matters

    def _is_due(self, snapshot: Snapshot, tracked: TrackedRequest) -> bool:
        if tracked.taken or not tracked.is_open:
            return False
        if tracked.requester != snapshot.me.name:
            return tracked.stage == "called" and requests.has_turn(snapshot, tracked)
        return not requests.awaited(snapshot, tracked, self.client.serving)

    def _begin(self, request_id: str) -> None:
        with self.client.store.change() as snapshot:
            transitions.review(snapshot)
            tracked = snapshot.state.requests.get(request_id)
            if tracked is None or not self._is_due(snapshot, tracked):
                return
            if not (lock := requests.take_on(snapshot, tracked)):
                return
            requests.start(snapshot, tracked)
        self.client.poke()
        dataset, title = tracked.request.dataset, status.request_title(tracked)
        finished = [job.id for job in self.jobs() if not job.running]
        for old in finished[_REMEMBERED_JOBS:]:
            del self._jobs[old]
        self._jobs[request_id] = Activity(
            request_id, dataset, tracked.requester, title, datetime.now(UTC)
        )
        self._spawn(lock, lambda: self._run(snapshot, request_id))

    def _run(self, snapshot: Snapshot, request_id: str) -> None:
        def update(**changes: object) -> None:
            self._jobs[request_id] = replace(self._jobs[request_id], **changes)  # type: ignore[arg-type]

        def note(text: str) -> None:
            update(notes=(*self._jobs[request_id].notes, text))
            self._report(f"{request_id}: {text}")

        feedback = Feedback(note=note, progress=lambda text: update(progress=text))
        try:
            JobRunner(self.client, snapshot, request_id, feedback).run()
            update(running=False, progress="Done")
        except Exception as error:  # noqa: BLE001 - one job's failure must not end the server
            update(running=False, progress="Failed", error=str(local_failure(error)))
        gc.collect()  # An error's traceback would hold the job's data until some later time.

    def _see_to_the_key(self, snapshot: Snapshot) -> None:
        """The first member calls a meeting once all can come. Else the first job makes the key."""
        if not enrollment.working_head(snapshot) or releases.among_members(snapshot):
            return
        first, meeting = snapshot.roster.members[0], snapshot.state.meeting
        if first is snapshot.me:
            all_there = all(
                one.number in self.client.serving and offers.has_confirmed(snapshot, one.key)
                for one in snapshot.others
            )
            due = (
                not snapshot.state.key
                and not self._threads
                and time.monotonic() > self._next_meeting
            )
            if not (all_there and due):
                return
            self._next_meeting = time.monotonic() + _MEETING_SECONDS / 10
            expires = now() + transitions.CLOCK_SLACK_SECONDS
            meeting = letters.KeyMeeting(
                secrets.token_hex(JOB_ID_BYTES), snapshot.roster.head, expires
            )
            self.client.post_unrecorded(meeting)
        if not meeting or meeting.expires < now():
            return
        if lock := job_folders.create(snapshot.store.folder, meeting.id):
            gathering = Meeting(snapshot, meeting.id, first.key, _MEETING_SECONDS)
            self._spawn(lock, lambda: self._make_key(gathering))

    def _make_key(self, meeting: Meeting) -> None:
        try:
            with meeting.held(self.client):
                meeting.group_key()
        except (HushmineError, OSError) as error:
            if self.active and not self.client.snapshot.state.key:
                self._report(f"No group key yet. {local_failure(error)}")

    def _spawn(self, lock: BaseFileLock, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                lock.release()
                self.client.poke()

        thread = threading.Thread(target=run, name="hushmine-job", daemon=True)
        self._threads.append(thread)
        thread.start()


def _news(tracked: TrackedRequest) -> str:
    request_id = tracked.request.id
    title, dataset = status.request_title(tracked), tracked.request.dataset
    what = f"{request_id}: {title} on {dataset}, for {tracked.requester}"
    if tracked.stage == "done":
        return f"{what}: done. See `hushmine results {request_id}`."
    if tracked.stage == "ended":
        return f"{what}: ended. {tracked.error}"
    if tracked.fingerprint is None:
        return f"{what}: waiting for your decision. See `hushmine requests`."
    return f"{what}: {'running' if tracked.stage == 'running' else 'approved'}."
