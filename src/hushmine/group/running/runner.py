"""One member's part in an approved job, from meeting the others to keeping the signed result."""

import contextlib
import hashlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import msgspec

from hushmine import limits
from hushmine.errors import local_failure
from hushmine.feedback import Feedback
from hushmine.group import offers, transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent import approvals, loading, policy, sheet
from hushmine.group.letters import Checkpoint, How
from hushmine.group.running import attestation, checkpoints, requests, signing
from hushmine.group.running.meeting import Meeting
from hushmine.group.storage import archive, home, job_folders
from hushmine.group.storage.store import Snapshot
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import to_json
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.jobs.run import run_in_group
from hushmine.jobs.settings import JobSettings
from hushmine.net.channels import Channels
from hushmine.net.signatures import parse
from hushmine.secure.joint import SecureJoint

_NO_CHECKPOINT = Checkpoint(0, b"")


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
            _abandon(
                self._client,
                self._id,
                "stopped the job",
                error,
                self._record_openings,
                self._signed,
            )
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
        self._start(channels, loaded.fingerprint)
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
        return self._sign(result, loaded, channels)

    def _start(self, channels: Channels, fingerprint: bytes) -> None:
        """Nothing is opened until this member has its totals right, has recorded the job, and has
        left that record with the others."""
        members, store = self._snapshot.roster.members, self._client.store
        held = store.read().state.checkpoints
        returned = _swap(
            channels, {seat: held.get(members[seat].key, _NO_CHECKPOINT) for seat in channels.peers}
        )
        with store.change() as snapshot:
            for seat, checkpoint in sorted(returned.items(), key=lambda one: -one[1].serial):
                checkpoints.catch_up(snapshot, checkpoint, members[seat].name)
        with store.change() as snapshot:
            tracked = snapshot.state.requests[self._id]
            if not tracked.is_open:
                raise transitions.error_of(tracked)
            approvals.record_start(snapshot, tracked, fingerprint)
            tracked.may_open = True
            snapshot.state.checkpoint_serial += 1
            text = "From here on, anything on its sheet may be opened."
            snapshot.log(
                "start", f"The job started, with {', '.join(tracked.members)}. {text}", self._id
            )
        theirs = _swap(channels, dict.fromkeys(channels.peers, checkpoints.current(snapshot)))
        with store.change() as snapshot:
            for seat, checkpoint in theirs.items():
                checkpoints.keep(snapshot, members[seat].key, checkpoint)

    def _sign(
        self, result: Result[Any, Any], loaded: loading.Loaded, channels: Channels
    ) -> Result[Any, Any]:
        store = self._client.store
        draft = attestation.unsigned(result, self._snapshot.roster, self._tracked)
        assert draft.attestation is not None
        with store.change() as snapshot:
            self._record_openings(snapshot)
            signing.expect(snapshot, self._id, hashlib.sha256(draft.attestation.signed).digest())
        self._client.poke()
        try:
            self._save_draft(draft, loaded)
            signed = attestation.collect(draft.attestation, store.identity.signing_key, channels)
        except (OSError, attestation.Disagreement):  # No complete set of signatures can exist.
            with contextlib.suppress(OSError), store.change() as snapshot:
                signing.give_up(snapshot, self._id)
            raise
        self._signed = True
        document = archive.complete(
            store.folder, self._id, [one.signature for one in signed.signers]
        )
        with store.change() as snapshot:
            signing.enter(snapshot, self._id, document, "All members signed the same result.")
        return replace(draft, attestation=signed, document=document)

    def _progress(self, text: str) -> None:
        self._meeting.link.check()  # Long local work need not go on once the job has ended.
        self._outer.progress(text)

    def _note(self, text: str) -> None:
        self._notes.append(text)
        self._outer.note(text)

    def _save_draft(self, draft: Result[Any, Any], loaded: loading.Loaded) -> None:
        folder, request = self._client.store.folder, self._tracked.request
        for stem, frames in kind_of(self._job).own_tables(loaded.data, draft.own[0]).items():
            with home.replacing(job_folders.job_folder(folder, self._id) / f"{stem}.csv") as file:
                write_csv(frames, file)
        record = archive.Record(
            id=self._id,
            dataset=request.dataset,
            requester=self._tracked.requester,
            title=sheet.title_of(self._job),
            finished=datetime.now(UTC),
            notes=[note for note in self._notes if note not in draft.found.notes],
        )
        archive.save_draft(folder, record, to_json(draft), request.job, loaded.fingerprint)

    def _record_openings(self, snapshot: Snapshot) -> None:
        """To be called once the job can open no more."""
        tracked = snapshot.state.requests.get(self._id)
        if not (tracked and tracked.may_open):
            return
        tracked.may_open = False
        opened = dict(self._joint.opened) if self._joint else {}
        listed = ", ".join(f"{step} ({count:,})" for step, count in opened.items())
        snapshot.log("opened", f"Values opened: {listed or 'none'}.", self._id, opened=opened)
        approvals.record_spend(snapshot, self._id, self._accountant)
        # The others hold a checkpoint that counts this job at its cap. Now its cost is known.
        snapshot.state.checkpoint_serial += 1
        offers.renew(snapshot, always=True)


def _swap(channels: Channels, outgoing: dict[int, Checkpoint]) -> dict[int, Checkpoint]:
    for seat, checkpoint in outgoing.items():
        channels.send(seat, msgspec.msgpack.encode(checkpoint))
    return {
        seat: parse(
            channels.receive_up_to(seat, 2 * limits.MAX_CHECKPOINT_BYTES),
            Checkpoint,
            "a checkpoint",
        )
        for seat in outgoing
    }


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
            snapshot = requests.start_when_ready(client, request_id, timeout, feedback)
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
