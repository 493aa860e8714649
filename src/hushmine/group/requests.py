"""Asking the group for a job, and deciding on the requests of others."""

import secrets
import time

import msgspec
from filelock import BaseFileLock

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, RefusedError
from hushmine.feedback import Feedback
from hushmine.group import claims, consent, desk, letters, sheet
from hushmine.group.archive import full_id
from hushmine.group.session import Session
from hushmine.group.state import Case, Rule
from hushmine.group.store import Books, now

_UNDECIDED = "is silent or has not approved (`hushmine requests`)"


def ask(books: Books, dataset: str, job: consent.Job, timeout: float, days: float | None) -> Case:
    """Making a request is this member's approval. Without `days`, the requester waits now."""
    if not 0 < timeout <= limits.MAX_TIMEOUT:
        raise InputError(f"The timeout must be over 0 and at most {limits.MAX_TIMEOUT:g} seconds.")
    if days is not None and not 0 < days <= limits.MAX_DAYS:
        raise InputError(f"A request waits for at most {limits.MAX_DAYS} days.")
    lasts = timeout + desk.CLOCK_SLACK_SECONDS if days is None else days * 86_400
    request = letters.Request(
        nonce=secrets.token_bytes(32),
        requester=books.me.key,
        roster_head=books.roster.head,
        dataset=consent.shared(books, dataset, consent.kind_of(job)).name,
        job=msgspec.json.encode(job),
        made=now(),
        expires=now() + int(lasts),
        submitted=days is not None,
        timeout=float(timeout),
    )
    share = consent.check(books, request)
    room = limits.MAX_MESSAGE_BYTES // len(books.others) - letters.OVERHEAD
    if len(request.job) > room:
        raise InputError(
            f"In this group, a job's columns and starting centers may take {room:,} bytes; "
            f"these take {len(request.job):,}. Use fewer."
        )
    case = desk.open_case(books, books.me, request)
    desk.approve(books, case, share)
    return case


def awaited(books: Books, case: Case, serving: frozenset[int]) -> dict[str, str]:
    """Who keeps the job from starting, and how."""
    reasons = {}
    for one in books.others:
        if one.number not in serving:
            reasons[one.name] = "is not online (`hushmine serve`)"
        elif one.name not in case.approved_by:
            reasons[one.name] = _UNDECIDED
    return reasons


def await_approval(session: Session, request_id: str, timeout: float, feedback: Feedback) -> None:
    reasons: dict[str, str] = {}
    hint_at = time.monotonic() + 2

    def ready() -> bool:
        nonlocal reasons, hint_at
        case = session.books.state.cases.get(request_id)
        if case is None:
            return False
        if not case.is_open:
            raise desk.error_of(case)
        reasons = awaited(session.books, case, session.serving)
        if reasons and session.online:
            feedback.progress(f"Waiting for {', '.join(reasons)}")
            if time.monotonic() > hint_at:
                hint_at = float("inf")
                feedback.note(f"Request {request_id} waits: {_listed(reasons)}.")
        return not reasons

    if not session.wait_for(ready, timeout):
        cause = f"after {timeout:g} s, {_listed(reasons)}"
        advice = (
            "A standing approval covers one roster, and one choice of columns, distance, scaling "
            "and min_cell; a person decides on any other. "
            if _UNDECIDED in reasons.values()
            else ""
        ) + "Raise --timeout, or let a single job wait with --submit."
        raise session.trouble or LostError(f"Stopped, because {cause}. {advice}", public=cause)


def take_on(books: Books, case: Case) -> BaseFileLock | None:
    """Make this process the one that runs the case here."""
    lock = claims.claim(books.store.folder, case.request.id)
    if lock:
        case.claimed = True
    else:
        cause = "has already started a job with this id"
        error = RefusedError(f"This member {cause}.", public=f"it {cause}")
        desk.end(books, case, "refused the job", error)
    return lock


def start(books: Books, case: Case) -> None:
    if not case.is_open:
        raise desk.error_of(case)
    case.stage = "running"
    if case.requester == books.me.name:
        books.send(letters.Call(case.request.id))


def find(books: Books, request_id: str) -> Case:
    """An open case."""
    case = books.state.cases[full_id(request_id, books.state.cases, "request")]
    if not case.is_open:
        raise RefusedError(f"This request is closed. {case.error or 'Its job is done.'}")
    return case


def approve(books: Books, case: Case, *, standing: bool) -> None:
    share = consent.check(books, case.request)
    view = consent.view_of(consent.job_of(case.request))
    if view.kind not in share.fingerprints:
        raise RefusedError("The data set was shared again just now. Look at the request again.")
    if case.fingerprint is None:
        desk.approve(books, case, share)
    if standing:
        share.rule = Rule(view.kind, books.roster.head, view)
        text = f"{books.me.name} made this job's roster and choices its standing approval."
        books.log("approval", text, case.request.id)


def deny(books: Books, case: Case, reason: str | None) -> None:
    """Also takes back an approval, withdraws an own request, and stops a job that runs."""
    how: letters.How = "denied the request"
    if case.stage == "running":
        how = "stopped the job"
    elif case.requester == books.me.name:
        how = "withdrew the request"
    cause = reason or "a person there decided so"
    error: HushmineError = RefusedError(f"This member {how}.", public=cause)
    desk.end(books, case, how, error)


def warnings(books: Books, case: Case) -> list[str]:
    """The part of the sheet that a requester, who sees none, should still read."""
    share = consent.check(books, case.request)
    return sheet.differences(books, share, consent.job_of(case.request))


def _listed(reasons: dict[str, str]) -> str:
    return "; ".join(f"{name} {reason}" for name, reason in reasons.items())
