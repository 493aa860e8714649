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

from hushmine import limits
from hushmine.errors import HushmineError, LostError, RefusedError
from hushmine.feedback import Feedback
from hushmine.group import claims, desk, letters, membership, requests, sheet
from hushmine.group.meeting import Meeting
from hushmine.group.runner import Run
from hushmine.group.session import Session, local_failure
from hushmine.group.state import Case
from hushmine.group.store import Books, Store, now
from hushmine.net.signatures import fingerprint
from hushmine.net.wire import JOB_ID_BYTES

_REMEMBERED_JOBS = 50
_MEETING_SECONDS = 30
_STOP_SECONDS = 3.0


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
        self.session = Session(store, on_change=self._act)
        self.session.on_trouble = self._tell
        self.active = False
        self._listener = report
        self._jobs: dict[str, Activity] = {}
        self._threads: list[threading.Thread] = []
        cases = self.session.books.state.cases
        self._reported = {key: _news(case) for key, case in cases.items() if not case.is_open}
        self._next_meeting = 0.0

    def start(self) -> Self:
        self.active = True
        self.session.__enter__()
        return self

    def stop(self) -> None:
        """Running jobs end, and the other members are told."""
        if not self.active:
            return
        self.active = False
        deadline = time.monotonic() + _STOP_SECONDS
        stopped = LostError("This member's server was stopped.", public="its server was stopped")
        self.session.interrupt(stopped)
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))
        for job in self.jobs():
            if job.running:  # Deep in a computation, which the process's end will cut short.
                self.session.post_unrecorded(desk.ending(job.id, "stopped the job", stopped))
        self.session.__exit__()

    __enter__ = start

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self) -> None:
        """Until the server is stopped. Raises if it cannot go on, as when the member is removed."""
        while self.active:
            self.session.wait_for(lambda: not self.active, 1)

    @property
    def error(self) -> str | None:
        """Why the server is not working at the moment."""
        problem = self.session.fatal or self.session.trouble
        return str(problem) if problem else None

    def jobs(self) -> list[Activity]:
        """Newest first."""
        return list(self._jobs.values())[::-1]

    def _report(self, news: str) -> None:
        with contextlib.suppress(OSError):  # A log on a full disk must not stop the server.
            self._listener(news)

    def _act(self) -> None:
        """On the session's thread, after each of its reviews."""
        session = self.session
        if not self.active:
            return
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        self._tell()
        if session.online:
            for request_id, case in session.books.state.cases.items():
                if self._is_due(session.books, case):
                    self._begin(request_id)
            self._see_to_the_key(session.books)

    def _tell(self) -> None:
        """Report each matter when it changes."""
        books = self.session.books
        state, names = books.state, ", ".join(books.roster.names)
        advice = "" if books.is_confirmed else " No job runs until you check it: `hushmine trust`."
        matters = {"roster": f"The roster is {names}.{advice}"}
        if self.session.online or self.session.trouble:
            online = f"{books.me.name} is online in the group {books.roster.group}."
            matters["relay"] = f"{self.error} Trying again." if self.error else online
        if state.key:
            matters["key"] = f"The group key is {fingerprint(state.key.key)}."
        matters |= {request_id: _news(case) for request_id, case in state.cases.items()}
        for matter, text in matters.items():
            if self._reported.get(matter) != text:
                self._report(text)
        self._reported = matters

    def _is_due(self, books: Books, case: Case) -> bool:
        if case.claimed or not case.is_open:
            return False
        if case.requester != books.me.name:
            return case.stage == "called"
        return not requests.awaited(books, case, self.session.serving)

    def _begin(self, request_id: str) -> None:
        with self.session.store.change() as books:
            desk.review(books)
            case = books.state.cases.get(request_id)
            if case is None or not self._is_due(books, case):
                return
            if len(self._threads) >= limits.MAX_RUNNING_JOBS:
                cause = f"already runs {limits.MAX_RUNNING_JOBS} jobs"
                busy = RefusedError(f"This member {cause}.", public=f"it {cause}")
                desk.end(books, case, "refused the job", busy)
                return
            if not (lock := requests.take_on(books, case)):
                return
            requests.start(books, case)
        self.session.poke()
        info = sheet.describe(books, case)
        finished = [job.id for job in self.jobs() if not job.running]
        for old in finished[_REMEMBERED_JOBS:]:
            del self._jobs[old]
        self._jobs[request_id] = Activity(
            request_id, info.dataset, info.requester, info.title, datetime.now(UTC)
        )
        self._spawn(lock, lambda: self._run(books, request_id))

    def _run(self, books: Books, request_id: str) -> None:
        def update(**changes: object) -> None:
            self._jobs[request_id] = replace(self._jobs[request_id], **changes)  # type: ignore[arg-type]

        def note(text: str) -> None:
            update(notes=(*self._jobs[request_id].notes, text))
            self._report(f"{request_id}: {text}")

        feedback = Feedback(note=note, progress=lambda text: update(progress=text))
        try:
            Run(self.session, books, request_id, feedback).run()
            update(running=False, progress="Done")
        except Exception as error:  # noqa: BLE001 - one job's failure must not end the server
            update(running=False, progress="Failed", error=str(local_failure(error)))
        gc.collect()  # An error's traceback would hold the job's data until some later time.

    def _see_to_the_key(self, books: Books) -> None:
        """The first member calls a meeting once all can come. Else the first job makes the key."""
        if not membership.working_head(books):
            return
        first, meeting = books.roster.members[0], books.state.meeting
        if first is books.me:
            all_there = all(
                one.number in self.session.serving and membership.has_confirmed(books, one.key)
                for one in books.others
            )
            due = (
                not books.state.key and not self._threads and time.monotonic() > self._next_meeting
            )
            if not (all_there and due):
                return
            self._next_meeting = time.monotonic() + _MEETING_SECONDS / 10
            expires = now() + desk.CLOCK_SLACK_SECONDS
            meeting = letters.Meeting(secrets.token_hex(JOB_ID_BYTES), books.roster.head, expires)
            self.session.post_unrecorded(meeting)
        if not meeting or meeting.expires < now() or len(self._threads) >= limits.MAX_RUNNING_JOBS:
            return
        if lock := claims.claim(books.store.folder, meeting.id):
            gathering = Meeting(books, meeting.id, first.key, _MEETING_SECONDS)
            self._spawn(lock, lambda: self._make_key(gathering))

    def _make_key(self, meeting: Meeting) -> None:
        try:
            with meeting.held(self.session):
                meeting.group_key()
        except (HushmineError, OSError) as error:
            if self.active and not self.session.books.state.key:
                self._report(f"No group key yet. {local_failure(error)}")

    def _spawn(self, lock: BaseFileLock, work: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                lock.release()
                self.session.poke()

        thread = threading.Thread(target=run, name="hushmine-job", daemon=True)
        self._threads.append(thread)
        thread.start()


def _news(case: Case) -> str:
    request_id = case.request.id
    what = (
        f"{request_id}: {sheet.request_title(case)} on {case.request.dataset}, for {case.requester}"
    )
    if case.stage == "done":
        return f"{what}: done. See `hushmine results {request_id}`."
    if case.stage == "ended":
        return f"{what}: ended. {case.error}"
    if case.fingerprint is None:
        return f"{what}: waiting for your decision. See `hushmine requests`."
    return f"{what}: {'running' if case.stage == 'running' else 'approved'}."
