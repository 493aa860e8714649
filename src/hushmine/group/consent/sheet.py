"""A request as a person sees it: where it stands, and its disclosure sheet."""

from dataclasses import dataclass
from datetime import UTC, datetime

from hushmine import limits
from hushmine.errors import InputError
from hushmine.group.consent import policy
from hushmine.group.consent.shares import Share
from hushmine.group.storage.state import Stage, TrackedRequest
from hushmine.group.storage.store import Snapshot
from hushmine.jobs import disclosure
from hushmine.jobs.kinds import kind_of
from hushmine.net.signatures import fingerprint
from hushmine.text import counted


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


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def title_of(job: policy.Job) -> str:
    return kind_of(job).title(job)


def request_title(tracked: TrackedRequest) -> str:
    try:
        return title_of(policy.job_of(tracked.request))
    except InputError:
        return "a malformed job"


def status_of(tracked: TrackedRequest) -> str:
    if tracked.stage != "waiting":
        return tracked.error or {"called": "starting"}.get(tracked.stage, tracked.stage)
    if tracked.fingerprint is None:
        return "waiting for your decision"
    if undecided := [name for name in tracked.members if name not in tracked.approved_by]:
        return f"approved here; waiting for {', '.join(undecided)}"
    return "approved by all; starts once every member's `hushmine serve` is running"


def describe(snapshot: Snapshot, tracked: TrackedRequest) -> RequestInfo:
    request = tracked.request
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
        sheet=sheet(snapshot, tracked) if tracked.is_open else {},
    )


def sheet(snapshot: Snapshot, tracked: TrackedRequest) -> dict[str, list[str]]:
    request, job = tracked.request, policy.job_of(tracked.request)
    share = snapshot.state.share(request.dataset)
    until = f"{moment(request.expires):%Y-%m-%d %H:%M} UTC"
    sections = {
        "Who asks": [
            f"{tracked.requester}, in the group {snapshot.roster.group}, on the data set "
            f"{request.dataset}. An approval is for one run, and lapses at {until}."
        ],
        "For what": disclosure.describe(job),
        "With whom": [f"{one.name} ({fingerprint(one.key)})" for one in snapshot.roster.members],
        "Your data": _own_data(share, job) if share else [],
        "What every member will learn": [
            *disclosure.openings(job),
            "No row leaves this member. If all the other members act together, they can subtract "
            "their own figures from these totals and learn yours.",
        ],
        "What differs from earlier jobs": differences(snapshot, share, job) if share else [],
    }
    if error := policy.hindrance(snapshot, request):
        sections["Before you can approve"] = [str(error)]
    elif share and share.rule and (reason := policy.beyond_rule(snapshot, share, request)):
        sections["Why a person must decide"] = [f"{reason.capitalize()}."]
    return {heading: lines for heading, lines in sections.items() if lines}


def differences(snapshot: Snapshot, share: Share, job: policy.Job) -> list[str]:
    """What someone could learn by comparing this job's totals with earlier ones."""
    view, members = policy.view_of(job), {one.key: one.name for one in snapshot.roster.members}
    lines = newcomers_risk(snapshot, share)
    for earlier in [
        *policy.earlier_exposures(snapshot, share),
        *policy.coming_exposures(snapshot, share),
    ]:
        added = [name for key, name in members.items() if key not in earlier.members]
        gone = [name for key, name in earlier.members.items() if key not in members]
        if added or gone:
            lines.append(_member_difference(added, gone))
        if changes := policy.view_changes(earlier.view, view):
            risk = (
                "Your rows will be cut into other blocks. Totals over two sets of blocks can "
                "differ by fewer rows than min_cell, or by a single row."
                if view.kind == earlier.view.kind == "table"
                else "Figures of the two jobs together can show more than either does."
            )
            lines.append(f"An earlier job differed in {' and '.join(changes)}. {risk}")
        if earlier.fingerprint != share.fingerprints.get(earlier.view.kind):
            lines.append(
                "Your data, or how it is read, has changed since an earlier job. The difference of "
                "the two jobs' totals can show the rows that were added, changed or removed."
            )
    return list(dict.fromkeys(lines))


def newcomers_risk(snapshot: Snapshot, share: Share) -> list[str]:
    """The member whom a new roster exposes is the one who has no record of the earlier jobs."""
    if snapshot.me.number < limits.MIN_MEMBERS or policy.earlier_exposures(snapshot, share):
        return []
    return [
        "The others may have run jobs before you joined. Whoever saw such a job can subtract its "
        "totals from those of a job with you, and learn yours. Ask them before you approve."
    ]


def _member_difference(added: list[str], gone: list[str]) -> str:
    parts = [
        f"{word} {', '.join(who)}" for word, who in (("without", added), ("with", gone)) if who
    ]
    changed = added + gone
    risk = (
        f"Two totals that differ by one member are that member's figures: whoever sees both "
        f"jobs learns the totals of {changed[0]} alone."
        if len(changed) == 1
        else f"Whoever sees both jobs learns totals that rest only on {', '.join(changed)}."
    )
    return f"An earlier job ran {' and '.join(parts)}. {risk}"


def _own_data(share: Share, job: policy.Job) -> list[str]:
    size = counted(share.rows, "usable row" if share.kind == "table" else "basket")
    lines = [f"{share.label}: {size}. Your floor for min_cell is {share.min_cell}."]
    if (kind := policy.kind_of(job)) != share.kind:
        lines.append(
            f"It was shared as {policy.KIND_WORDS[share.kind]}. This job reads it as "
            f"{policy.KIND_WORDS[kind]}, which can use columns that were skipped so far."
        )
    return lines
