"""One member's part in an approved job, from meeting the others to keeping the signed result."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from hushmine.data import Data
from hushmine.errors import local_failure
from hushmine.feedback import Feedback
from hushmine.group import transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent import approvals, loading, policy, sheet
from hushmine.group.letters import How
from hushmine.group.running import requests
from hushmine.group.running.attestation import attest
from hushmine.group.running.meeting import Meeting
from hushmine.group.storage import archive, home, job_folders
from hushmine.group.storage.store import Snapshot
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import to_json
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.jobs.run import run_in_group
from hushmine.jobs.settings import JobSettings
from hushmine.secure.joint import SecureJoint


class JobRunner:
    """The request must be taken on, and its stage be "running"."""

    def __init__(
        self, client: RelayClient, snapshot: Snapshot, request_id: str, feedback: Feedback
    ) -> None:
        self._client, self._snapshot, self._id = client, snapshot, request_id
        self._tracked = snapshot.state.requests[request_id]
        request = self._tracked.request
        self._job = policy.job_of(request)
        self._meeting = Meeting(snapshot, request_id, request.requester, request.timeout)
        self._outer = feedback
        self._notes: list[str] = []
        self._joint: SecureJoint | None = None
        self._accountant = approvals.accountant_for(client.store, self._tracked)
        self._signed = False

    def run(self, loaded: loading.Loaded | None = None) -> Result[Any, Any]:
        try:
            with self._meeting.held(self._client):
                return self._take_part(loaded)
        except BaseException as error:
            # Once all have signed, a failure here is no reason for the others to stop.
            _abandon(self._client, self._id, "stopped the job", error, self._log, self._signed)
            raise

    def _take_part(self, loaded: loading.Loaded | None) -> Result[Any, Any]:
        store, request = self._client.store, self._tracked.request
        self._progress("Meeting the other members")
        group_key = self._meeting.group_key()
        self._progress("Reading")
        if loaded is None or loaded.fingerprint != self._tracked.fingerprint:
            loaded = loading.load(store, request.dataset, policy.reads(self._job))
        self._progress("Waiting for the others to read their data")
        channels = self._meeting.channels(request.digest, group_key)
        with store.change() as snapshot:
            tracked = snapshot.state.requests[self._id]
            if not tracked.is_open:
                raise transitions.error_of(tracked)
            approvals.record_start(snapshot, tracked, loaded.fingerprint)
            snapshot.log("start", f"The job started, with {', '.join(tracked.members)}.", self._id)

        self._joint = SecureJoint(
            channels,
            self._job.sum_protocol,
            requester=self._meeting.starter,
            feedback=replace(self._outer, note=self._note, progress=self._progress),
        )
        result = run_in_group(
            self._job,
            loaded.data,
            self._joint,
            self._snapshot.membership.name_key,
            self._accountant,
        )
        self._outer.progress("Signing")
        result = attest(result, self._snapshot, self._tracked, channels)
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
        folder = self._client.store.folder
        place, document = job_folders.job_folder(folder, self._id), to_json(result)
        with home.replacing(place / archive.DOCUMENT) as file:
            file.write(document)
        for stem, frames in kind_of(self._job).own_tables(data, result.own[0]).items():
            with home.replacing(place / f"{stem}.csv") as file:
                write_csv(frames, file)
        record = archive.Record(
            id=self._id,
            dataset=self._tracked.request.dataset,
            requester=self._tracked.requester,
            title=sheet.title_of(self._job),
            finished=datetime.now(UTC),
            notes=[note for note in self._notes if note not in result.found.notes],
        )
        archive.complete(folder, record)
        with self._client.store.change() as snapshot:
            tracked = snapshot.state.requests[self._id]
            tracked.stage, tracked.error = "done", None
            self._log(snapshot)
            digest = hashlib.sha256(document).hexdigest()
            snapshot.log("result", "All members signed the same result.", self._id, sha256=digest)
        self._joint = None

    def _log(self, snapshot: Snapshot) -> None:
        if self._joint:
            opened = dict(self._joint.opened)
            listed = ", ".join(f"{step} ({count:,})" for step, count in opened.items())
            snapshot.log("opened", f"Values opened: {listed or 'none'}.", self._id, opened=opened)
            approvals.record_spend(snapshot, self._id, self._accountant)


def run_as_requester(
    client: RelayClient,
    dataset: str,
    job: JobSettings,
    loaded: loading.Loaded,
    timeout: float,
    feedback: Feedback,
) -> Result[Any, Any]:
    with contextlib.ExitStack() as stack:
        with client.store.change() as snapshot:
            tracked = requests.ask(snapshot, dataset, job, timeout, days=None)
            if lock := requests.take_on(snapshot, tracked):
                stack.callback(lock.release)
        request_id = tracked.request.id
        try:
            client.poke()
            for warning in requests.warnings(snapshot, tracked):
                feedback.note(warning)
            requests.await_approval(client, request_id, timeout, feedback)
            with client.store.change() as snapshot:
                requests.start(snapshot, snapshot.state.requests[request_id])
            client.poke()
        except BaseException as error:
            _abandon(client, request_id, "withdrew the request", error)
            raise
        return JobRunner(client, snapshot, request_id, feedback).run(loaded)


def _abandon(
    client: RelayClient,
    request_id: str,
    how: How,
    error: BaseException,
    log: Callable[[Snapshot], None] = lambda _: None,
    quietly: bool = False,
) -> None:
    """Record that a request has failed here, and tell the others unless they know."""
    failure = local_failure(error)
    try:
        with client.store.change() as snapshot:
            log(snapshot)
            tracked = snapshot.state.requests.get(request_id)
            if tracked:
                transitions.end(snapshot, tracked, how, failure, quietly=quietly)
        client.poke()
    except OSError:
        if not quietly:
            client.post_unrecorded(transitions.ending(request_id, how, failure))
    with contextlib.suppress(Exception):
        client.sync(timeout=2)
