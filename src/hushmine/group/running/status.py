"""Where a request stands, as a person sees it."""

from dataclasses import dataclass
from datetime import datetime

from hushmine.errors import InputError
from hushmine.group.consent import budget, policy, sheet
from hushmine.group.letters import PROTOCOL
from hushmine.group.storage.state import Outcome, Stage, TrackedRequest
from hushmine.group.storage.store import Snapshot, moment
from hushmine.jobs.settings import JobSettings


@dataclass(frozen=True)
class RequestInfo:
    id: str
    requester: str
    dataset: str
    title: str
    made: datetime
    expires: datetime
    stage: Stage
    status: str
    """Where it stands, in words."""
    needs_decision: bool
    """By a person at this member."""
    approved_by: list[str]
    sheet: dict[str, list[str]]
    """Sentences under headings, in order. Empty once the request is closed."""
    job: JobSettings | None
    """None if this release cannot read it."""
    ending: Outcome | None
    """How it ended, if it did so without a result."""
    is_exact: bool | None
    """None once the request is closed, as are the fields below."""
    charge: budget.Charge | None
    hindrance: str | None


def request_title(tracked: TrackedRequest) -> str:
    if tracked.request.protocol != PROTOCOL:
        return "a job of another release"
    job = _job(tracked)
    return sheet.title_of(job) if job else "a malformed job"


def _job(tracked: TrackedRequest) -> JobSettings | None:
    try:
        return policy.job_of(tracked.request) if tracked.request.protocol == PROTOCOL else None
    except InputError:
        return None


def status_of(tracked: TrackedRequest) -> str:
    if tracked.stage != "waiting":
        return tracked.error or {"called": "starting"}.get(tracked.stage, tracked.stage)
    if tracked.fingerprint is None:
        return "waiting for your decision"
    if undecided := [name for name in tracked.members if name not in tracked.approved_by]:
        return f"approved here; waiting for {', '.join(undecided)}"
    return "approved by all; starts in its turn, once every member's `hushmine serve` is running"


def describe(snapshot: Snapshot, tracked: TrackedRequest) -> RequestInfo:
    request = tracked.request
    is_shown = tracked.is_open and _job(tracked)
    shown = sheet.disclosure_of(snapshot, request, tracked.requester) if is_shown else None
    return RequestInfo(
        id=request.id,
        requester=tracked.requester,
        dataset=request.dataset,
        title=request_title(tracked),
        made=moment(request.made),
        expires=moment(request.expires),
        stage=tracked.stage,
        status=status_of(tracked),
        needs_decision=tracked.is_open and tracked.fingerprint is None,
        approved_by=list(tracked.approved_by),
        sheet=shown.sheet if shown else {},
        job=_job(tracked),
        ending=tracked.outcome or ("failed" if tracked.stage == "ended" else None),
        is_exact=shown.is_exact if shown else None,
        charge=shown.charge if shown else None,
        hindrance=shown.hindrance if shown else None,
    )
