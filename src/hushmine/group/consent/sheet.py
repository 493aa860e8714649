"""A request's disclosure sheet."""

from dataclasses import dataclass

from hushmine.group.consent import budget, exposures, policy, standing
from hushmine.group.consent.shares import KIND_WORDS, Share
from hushmine.group.letters import Request
from hushmine.group.storage.store import Snapshot, moment
from hushmine.jobs import disclosure
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.net.signatures import fingerprint
from hushmine.text import counted

BUDGET = "Your budget"
DIFFERENCES = "What differs from earlier jobs"
HINDRANCE = "Before you can approve"
NEEDS_A_PERSON = "Why a person must decide"
WARNINGS = (DIFFERENCES, HINDRANCE, NEEDS_A_PERSON)
"""The headings that a reader must not miss."""


def title_of(job: JobSettings) -> str:
    return kind_of(job).title(job)


@dataclass(frozen=True)
class Disclosure:
    """All that a person needs to decide on a request, or to make one."""

    job: JobSettings
    sheet: disclosure.Sheet
    is_exact: bool
    charge: budget.Charge | None
    hindrance: str | None
    """Why this member cannot take part as things stand."""


def disclosure_of(snapshot: Snapshot, request: Request, requester: str) -> Disclosure:
    job, share = policy.job_of(request), snapshot.state.share(request.dataset)
    until = f"{moment(request.expires):%Y-%m-%d %H:%M} UTC"
    who = {
        "Who asks": [
            f"{requester}, in the group {snapshot.roster.group}, on the data set "
            f"{request.dataset}. An approval is for one run, and lapses at {until}."
        ],
        "With whom": [f"{one.name} ({fingerprint(one.key)})" for one in snapshot.roster.members],
    }
    own, charge = {}, None
    if share:
        own["Your data"] = _own_data(share, job)
        own[DIFFERENCES] = exposures.differences(snapshot, share, request)
        if job.is_noisy:
            approved = policy.approved_on_same_rows(snapshot, share, request)
            coming = {one.id: other.cap for one, other in approved if other.is_noisy}
            charge = budget.charge_for(snapshot.state, share, job, request.id, coming)
            own[BUDGET] = _budget(snapshot, share, charge)
    sheet = disclosure.sheet(job, len(snapshot.roster.members), who, own)
    error = policy.hindrance(snapshot, request)
    if error:
        sheet[HINDRANCE] = [str(error)]
    elif share and share.rule and requester != snapshot.me.name:
        reason = standing.why_a_person_decides(snapshot, share, request)
        if reason:
            sheet[NEEDS_A_PERSON] = [f"{reason[0].upper()}{reason[1:]}."]
    return Disclosure(job, sheet, not job.is_noisy, charge, str(error) if error else None)


def _budget(snapshot: Snapshot, share: Share, charge: budget.Charge) -> list[str]:
    past = "jobs are refused" if charge.hard else "a person decides on each job"
    lines = [
        f"The total for these rows is epsilon {charge.before:.3g} before this job, and at most "
        f"{charge.after:.3g} after it. Past {charge.limit:g}, {past}.",
        charge.meaning,
    ]
    held = budget.budget_of(snapshot.state, share)
    if charge.before > held.spent:
        lines.append("That counts the jobs that you have approved and that are still to finish.")
    if not held.covers_all_jobs:
        lines.append(budget.NOT_COVERED)
    return lines


def _own_data(share: Share, job: JobSettings) -> list[str]:
    size = counted(share.rows, "row" if share.kind == "table" else "basket")
    lines = [f"{share.label}: {size}. Your floor for min_cell is {share.min_cell}."]
    if (kind := policy.reads(job)) != share.kind:
        lines.append(
            f"It was shared as {KIND_WORDS[share.kind]}. This job reads it as "
            f"{KIND_WORDS[kind]}, which can use columns that were skipped so far."
        )
    return lines
