"""One member's part in an approved job, from meeting the others to keeping the signed result."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from hushmine.data import Data, Table
from hushmine.feedback import Feedback
from hushmine.group import archive, claims, consent, desk, home, requests, sharing, sheet
from hushmine.group.attestation import attest
from hushmine.group.letters import How
from hushmine.group.meeting import Meeting
from hushmine.group.session import Session, local_failure
from hushmine.group.store import Books
from hushmine.jobs.documents import to_json
from hushmine.jobs.result import Result
from hushmine.jobs.run import run_in_group
from hushmine.secure.joint import SecureJoint


class Run:
    """The case must be claimed, and its stage be "running"."""

    def __init__(self, session: Session, books: Books, request_id: str, feedback: Feedback) -> None:
        self._session, self._books, self._id = session, books, request_id
        self._case = books.state.cases[request_id]
        request = self._case.request
        self._job = consent.job_of(request)
        self._meeting = Meeting(books, request_id, request.requester, request.timeout)
        self._outer = feedback
        self._notes: list[str] = []
        self._joint: SecureJoint | None = None
        self._signed = False

    def run(self, loaded: sharing.Loaded | None = None) -> Result[Any, Any]:
        try:
            with self._meeting.held(self._session):
                return self._take_part(loaded)
        except BaseException as error:
            # Once all have signed, a failure here is no reason for the others to stop.
            _abandon(self._session, self._id, "stopped the job", error, self._log, self._signed)
            raise

    def _take_part(self, loaded: sharing.Loaded | None) -> Result[Any, Any]:
        store, request = self._session.store, self._case.request
        self._progress("Meeting the other members")
        group_key = self._meeting.group_key()
        self._progress("Reading")
        if loaded is None or loaded.fingerprint != self._case.fingerprint:
            loaded = sharing.load(store, request.dataset, consent.kind_of(self._job))
        self._progress("Waiting for the others to read their data")
        channels = self._meeting.channels(request.digest, group_key)
        with store.change() as books:
            case = books.state.cases[self._id]
            if not case.is_open:
                raise desk.error_of(case)
            consent.record_exposure(books, case, loaded.fingerprint)
            books.log("start", f"The job started, with {', '.join(case.members)}.", self._id)

        self._joint = SecureJoint(
            channels,
            self._job.sum_protocol,
            requester=self._meeting.starter,
            feedback=replace(self._outer, note=self._note, progress=self._progress),
        )
        result = run_in_group(self._job, loaded.data, self._joint, self._books.membership.name_key)
        self._outer.progress("Signing")
        result = attest(result, self._books, self._case, channels)
        self._signed = True
        self._keep(result, loaded.data)
        return result

    def _progress(self, text: str) -> None:
        self._meeting.link.check()  # Long local work need not go on once the job has ended.
        self._outer.progress(text)

    def _note(self, text: str) -> None:
        self._notes.append(text)
        self._outer.note(text)

    def _keep(self, result: Result[Any, Any], data: Data) -> None:
        folder = self._session.store.folder
        place, document = claims.job_folder(folder, self._id), to_json(result)
        with home.replacing(place / archive.DOCUMENT) as file:
            file.write(document)
        if isinstance(data, Table):
            from hushmine.jobs.clusters.labels import label_frames
            from hushmine.jobs.csv_files import write_csv

            with home.replacing(place / archive.LABELS) as file:
                write_csv(label_frames(data, result.labels[0]), file)
        record = archive.Record(
            id=self._id,
            dataset=self._case.request.dataset,
            requester=self._case.requester,
            title=sheet.title_of(self._job),
            finished=datetime.now(UTC),
            notes=[note for note in self._notes if note not in result.found.notes],
        )
        archive.complete(folder, record)
        with self._session.store.change() as books:
            case = books.state.cases[self._id]
            case.stage, case.error = "done", None
            self._log(books)
            digest = hashlib.sha256(document).hexdigest()
            books.log("result", "All members signed the same result.", self._id, sha256=digest)
        self._joint = None

    def _log(self, books: Books) -> None:
        if self._joint:
            opened = dict(self._joint.opened)
            listed = ", ".join(f"{step} ({count:,})" for step, count in opened.items())
            books.log("opened", f"Values opened: {listed or 'none'}.", self._id, opened=opened)


def run_as_requester(
    session: Session,
    dataset: str,
    job: consent.Job,
    loaded: sharing.Loaded,
    timeout: float,
    feedback: Feedback,
) -> Result[Any, Any]:
    with contextlib.ExitStack() as stack:
        with session.store.change() as books:
            case = requests.ask(books, dataset, job, timeout, days=None)
            if lock := requests.take_on(books, case):
                stack.callback(lock.release)
        request_id = case.request.id
        try:
            session.poke()
            for warning in requests.warnings(books, case):
                feedback.note(warning)
            requests.await_approval(session, request_id, timeout, feedback)
            with session.store.change() as books:
                requests.start(books, books.state.cases[request_id])
            session.poke()
        except BaseException as error:
            _abandon(session, request_id, "withdrew the request", error)
            raise
        return Run(session, books, request_id, feedback).run(loaded)


def _abandon(
    session: Session,
    request_id: str,
    how: How,
    error: BaseException,
    log: Callable[[Books], None] = lambda _: None,
    quietly: bool = False,
) -> None:
    """Record that a case has failed here, and tell the others unless they know."""
    failure = local_failure(error)
    try:
        with session.store.change() as books:
            log(books)
            case = books.state.cases.get(request_id)
            if case:
                desk.end(books, case, how, failure, quietly=quietly)
        session.poke()
    except OSError:
        if not quietly:
            session.post_unrecorded(desk.ending(request_id, how, failure))
    with contextlib.suppress(Exception):
        session.sync(timeout=2)
