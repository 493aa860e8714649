"""Asking the group for a job, and deciding on the requests of others."""

import secrets
import time

import msgspec
from filelock import BaseFileLock

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, RefusedError
from hushmine.feedback import Feedback
from hushmine.group import letters, releases, transitions
from hushmine.group.client import RelayClient
from hushmine.group.consent import exposures, policy
from hushmine.group.consent import standing as standing_approvals
from hushmine.group.storage import job_folders
from hushmine.group.storage.archive import full_id
from hushmine.group.storage.state import Stage, TrackedRequest
from hushmine.group.storage.store import Snapshot, now
from hushmine.jobs.settings import JobSettings

_UNDECIDED = "is silent or has not approved (`hushmine requests`)"


def ask(
    snapshot: Snapshot, dataset: str, job: JobSettings, timeout: float, days: float | None
) -> TrackedRequest:
    """Making a request is this member's approval."""
    request = drafted(snapshot, dataset, job, timeout, days)
    share = policy.check(snapshot, request)
    if mismatch := releases.among_members(snapshot):
        raise mismatch
    if len(_of(snapshot, snapshot.me.name, "waiting", "running")) >= limits.MAX_OPEN_REQUESTS:
        raise RefusedError(
            f"This member already has {limits.MAX_OPEN_REQUESTS} open requests. Wait for them, or "
            "withdraw some with `hushmine deny`."
        )
    room = letters.room_for_job(len(snapshot.others))
    if len(request.job) > room:
        raise InputError(
            f"In this group, a job's columns and starting centers may take {room:,} bytes; "
            f"these take {len(request.job):,}. Use fewer."
        )
    tracked = transitions.track(snapshot, snapshot.me, request)
    transitions.approve(snapshot, tracked, share)
    return tracked


def drafted(
    snapshot: Snapshot, dataset: str, job: JobSettings, timeout: float, days: float | None
) -> letters.Request:
    """Without `days`, the requester waits now."""
    if not 0 < timeout <= limits.MAX_TIMEOUT:
        raise InputError(f"The timeout must be over 0 and at most {limits.MAX_TIMEOUT:g} seconds.")
    if days is not None and not 0 < days <= limits.MAX_DAYS:
        raise InputError(f"A request waits for at most {limits.MAX_DAYS} days.")
    lasts = timeout + transitions.CLOCK_SLACK_SECONDS if days is None else days * 86_400
    return letters.Request(
        nonce=secrets.token_bytes(32),
        requester=snapshot.me.key,
        roster_head=snapshot.roster.head,
        dataset=policy.shared(snapshot, dataset, policy.reads(job)).name,
        job=msgspec.json.encode(job),
        made=now(),
        expires=now() + int(lasts),
        submitted=days is not None,
        timeout=float(timeout),
        protocol=letters.PROTOCOL,
    )


def awaited(snapshot: Snapshot, tracked: TrackedRequest, serving: frozenset[int]) -> dict[str, str]:
    """Who keeps the job from starting, and how."""
    reasons = {}
    for one in snapshot.others:
        if one.number not in serving:
            reasons[one.name] = "is not online (`hushmine serve`)"
        elif one.name not in tracked.approved_by:
            reasons[one.name] = _UNDECIDED
    if not has_turn(snapshot, tracked):
        reasons[snapshot.me.name] = "is still running its earlier requests"
    return reasons


def has_turn(snapshot: Snapshot, tracked: TrackedRequest) -> bool:
    """Each requester has an equal part of every member's places. So a job that its requester
    starts finds a place everywhere, and no two jobs wait for each other's."""
    places = max(1, limits.MAX_RUNNING_JOBS // len(tracked.members))
    return len(_of(snapshot, tracked.requester, "running")) < places


def _of(snapshot: Snapshot, requester: str, *stages: Stage) -> list[TrackedRequest]:
    known = snapshot.state.requests.values()
    return [one for one in known if one.requester == requester and one.stage in stages]


def start_when_ready(
    client: RelayClient, request_id: str, timeout: float, feedback: Feedback
) -> Snapshot:
    while True:
        _await_approval(client, request_id, timeout, feedback)
        with client.store.change() as snapshot:
            tracked = snapshot.state.requests[request_id]
            if has_turn(snapshot, tracked):  # Another process here may have taken the place.
                start(snapshot, tracked)
                return snapshot
        client.poke()


def _await_approval(
    client: RelayClient, request_id: str, timeout: float, feedback: Feedback
) -> None:
    reasons: dict[str, str] = {}
    hint_at = time.monotonic() + 2

    def ready() -> bool:
        nonlocal reasons, hint_at
        tracked = client.snapshot.state.requests.get(request_id)
        if tracked is None:
            return False
        if not tracked.is_open:
            raise transitions.error_of(tracked)
        reasons = awaited(client.snapshot, tracked, client.serving)
        if reasons and client.online:
            feedback.progress(f"Waiting for {', '.join(reasons)}")
            if time.monotonic() > hint_at:
                hint_at = float("inf")
                feedback.note(f"Request {request_id} waits: {_listed(reasons)}.")
        return not reasons

    if not client.wait_for(ready, timeout):
        cause = f"after {timeout:g} s, {_listed(reasons)}"
        advice = (
            "A standing approval covers one roster, and noisy jobs within its total of epsilon; a "
            "person decides on any other. "
            if _UNDECIDED in reasons.values()
            else ""
        ) + "Raise --timeout, or let a single job wait with --submit."
        raise client.trouble or LostError(f"Stopped, because {cause}. {advice}", public=cause)


def take_on(snapshot: Snapshot, tracked: TrackedRequest) -> BaseFileLock | None:
    """Make this process the one that runs the request here."""
    lock = job_folders.create(snapshot.store.folder, tracked.request.id)
    if lock:
        tracked.taken = True
    else:
        cause = "has already started a job with this id"
        error = RefusedError(f"This member {cause}.", public=f"it {cause}")
        transitions.end(snapshot, tracked, "refused the job", error)
    return lock


def start(snapshot: Snapshot, tracked: TrackedRequest) -> None:
    if not tracked.is_open:
        raise transitions.error_of(tracked)
    tracked.stage = "running"
    if tracked.requester == snapshot.me.name:
        snapshot.send(letters.Call(tracked.request.id))


def find(snapshot: Snapshot, request_id: str) -> TrackedRequest:
    """An open request."""
    tracked = snapshot.state.requests[full_id(request_id, snapshot.state.requests, "request")]
    if not tracked.is_open:
        raise RefusedError(f"This request is closed. {tracked.error or 'Its job is done.'}")
    return tracked


def approve(snapshot: Snapshot, tracked: TrackedRequest, *, standing: bool) -> None:
    share = policy.check(snapshot, tracked.request)
    job = policy.job_of(tracked.request)
    if policy.reads(job) not in share.fingerprints:
        raise RefusedError("The data set was shared again just now. Look at the request again.")
    if tracked.fingerprint is None:
        transitions.approve(snapshot, tracked, share)
    if standing:
        share.rule = standing_approvals.given(share, snapshot.roster.head, job)
        text = f"{snapshot.me.name} gave a standing approval for this job's roster."
        snapshot.log("approval", text, tracked.request.id)


def deny(snapshot: Snapshot, tracked: TrackedRequest, reason: str | None) -> None:
    """Also takes back an approval, withdraws an own request, and stops a job that runs."""
    how: letters.How = "denied the request"
    if tracked.stage == "running":
        how = "stopped the job"
    elif tracked.requester == snapshot.me.name:
        how = "withdrew the request"
    cause = reason or "a person there decided so"
    error: HushmineError = RefusedError(f"This member {how}.", public=cause)
    transitions.end(snapshot, tracked, how, error)


def warnings(snapshot: Snapshot, tracked: TrackedRequest) -> list[str]:
    """The part of the sheet that a requester, who sees none, should still read."""
    share = policy.check(snapshot, tracked.request)
    return exposures.differences(snapshot, share, tracked.request)


def _listed(reasons: dict[str, str]) -> str:
    return "; ".join(f"{name} {reason}" for name, reason in reasons.items())
