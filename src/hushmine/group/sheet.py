"""A request as a person sees it: where it stands, and its disclosure sheet."""

from dataclasses import dataclass
from datetime import UTC, datetime

from hushmine import limits
from hushmine.errors import InputError
from hushmine.group import consent
from hushmine.group.state import Case, Share, Stage
from hushmine.group.store import Books
from hushmine.jobs import disclosure
from hushmine.jobs.clusters.settings import ClusterJob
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


def title_of(job: consent.Job) -> str:
    if isinstance(job, ClusterJob):
        return f"clusters, k={f'{job.k_from}..' if job.k_from else ''}{job.k}"
    return "itemsets" if job.min_confidence is None else "rules"


def request_title(case: Case) -> str:
    try:
        return title_of(consent.job_of(case.request))
    except InputError:
        return "a malformed job"


def status_of(case: Case) -> str:
    if case.stage != "waiting":
        return case.error or {"called": "starting"}.get(case.stage, case.stage)
    if case.fingerprint is None:
        return "waiting for your decision"
    if undecided := [name for name in case.members if name not in case.approved_by]:
        return f"approved here; waiting for {', '.join(undecided)}"
    return "approved by all; starts once every member's `hushmine serve` is running"


def describe(books: Books, case: Case) -> RequestInfo:
    request = case.request
    return RequestInfo(
        id=request.id,
        requester=case.requester,
        dataset=request.dataset,
        title=request_title(case),
        made=moment(request.made),
        expires=moment(request.expires),
        stage=case.stage,
        status=status_of(case),
        needs_decision=case.is_open and case.fingerprint is None,
        approved_by=list(case.approved_by),
        sheet=sheet(books, case) if case.is_open else {},
    )


def sheet(books: Books, case: Case) -> dict[str, list[str]]:
    request, job = case.request, consent.job_of(case.request)
    share = books.state.share(request.dataset)
    until = f"{moment(request.expires):%Y-%m-%d %H:%M} UTC"
    sections = {
        "Who asks": [
            f"{case.requester}, in the group {books.roster.group}, on the data set "
            f"{request.dataset}. An approval is for one run, and lapses at {until}."
        ],
        "For what": disclosure.describe(job),
        "With whom": [f"{one.name} ({fingerprint(one.key)})" for one in books.roster.members],
        "Your data": _own_data(share, job) if share else [],
        "What every member will learn": [
            *disclosure.openings(job),
            "No row leaves this member. If all the other members act together, they can subtract "
            "their own figures from these totals and learn yours.",
        ],
        "What differs from earlier jobs": differences(books, share, job) if share else [],
    }
    if error := consent.hindrance(books, request):
        sections["Before you can approve"] = [str(error)]
    elif share and share.rule and (reason := consent.beyond_rule(books, share, request)):
        sections["Why a person must decide"] = [f"{reason.capitalize()}."]
    return {heading: lines for heading, lines in sections.items() if lines}


def differences(books: Books, share: Share, job: consent.Job) -> list[str]:
    """What someone could learn by comparing this job's totals with earlier ones."""
    view, members = consent.view_of(job), {one.key: one.name for one in books.roster.members}
    lines = newcomers_risk(books, share)
    for earlier in [
        *consent.earlier_exposures(books, share),
        *consent.coming_exposures(books, share),
    ]:
        added = [name for key, name in members.items() if key not in earlier.members]
        gone = [name for key, name in earlier.members.items() if key not in members]
        if added or gone:
            lines.append(_member_difference(added, gone))
        if changes := consent.view_changes(earlier.view, view):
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


def newcomers_risk(books: Books, share: Share) -> list[str]:
    """The member whom a new roster exposes is the one who has no record of the earlier jobs."""
    if books.me.number < limits.MIN_MEMBERS or consent.earlier_exposures(books, share):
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


def _own_data(share: Share, job: consent.Job) -> list[str]:
    size = counted(share.rows, "usable row" if share.kind == "table" else "basket")
    lines = [f"{share.label}: {size}. Your floor for min_cell is {share.min_cell}."]
    if (kind := consent.kind_of(job)) != share.kind:
        lines.append(
            f"It was shared as {consent.KIND_WORDS[share.kind]}. This job reads it as "
            f"{consent.KIND_WORDS[kind]}, which can use columns that were skipped so far."
        )
    return lines
