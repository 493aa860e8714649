"""Jobs without noise, and what comparing two of them could show."""

from hushmine import limits
from hushmine.group.consent import budget, policy, standing
from hushmine.group.consent.shares import Exposure, Share, View
from hushmine.group.letters import Request
from hushmine.group.storage.store import Snapshot
from hushmine.jobs.settings import JobSettings
from hushmine.text import canonical

CHANGED_DATA = (
    "This data, or how it is read, differs from what an earlier exact job used. The difference of "
    "two exact jobs' totals can show the rows that were added, changed or removed."
)


def earlier(snapshot: Snapshot, share: Share) -> list[Exposure]:
    marks = budget.account_of(snapshot.state, share).marks
    return [one for one in snapshot.state.exposures if one.marks.intersection(marks)]


def record(snapshot: Snapshot, share: Share, job: JobSettings) -> None:
    new = _exposure(snapshot, share, job)
    snapshot.state.exposures = [*(one for one in snapshot.state.exposures if one != new), new]


def differences(snapshot: Snapshot, share: Share, request: Request) -> list[str]:
    """What someone could learn by comparing this job's totals with those of other exact jobs."""
    job = policy.job_of(request)
    if job.is_noisy:
        return []
    this, lines = _exposure(snapshot, share, job), newcomers_risk(snapshot, share)
    coming = [
        _exposure(snapshot, share, other)
        for _, other in policy.approved_on_same_rows(snapshot, share, request)
        if not other.is_noisy
    ]
    for other in earlier(snapshot, share) + coming:
        if this.members.keys() != other.members.keys():
            lines.append(_member_difference(this, other))
        if (this.view.kind, this.selection) != (other.view.kind, other.selection):
            lines.append(
                "An earlier job took other rows or columns, or read them in another way. The "
                "difference of the two jobs' totals can be a single row."
            )
        if other.fingerprint != share.fingerprints.get(other.view.kind, b""):
            lines.append(CHANGED_DATA)
    return list(dict.fromkeys(lines))


def newcomers_risk(snapshot: Snapshot, share: Share) -> list[str]:
    """The member whom a new roster exposes is the one who has no record of the earlier jobs."""
    if snapshot.me.number < limits.MIN_MEMBERS or earlier(snapshot, share):
        return []
    return [
        "The others may have run exact jobs before you joined. Whoever saw one can subtract its "
        "totals from those of an exact job with you, and learn yours. Ask them before you approve."
    ]


def _exposure(snapshot: Snapshot, share: Share, job: JobSettings) -> Exposure:
    kind = policy.reads(job)
    return Exposure(
        dataset=canonical(share.name),
        fingerprint=share.fingerprints.get(kind, b""),
        view=View(kind, job.min_cell),
        members={one.key: one.name for one in snapshot.roster.members},
        origin=share.origin,
        selection=standing.selection_of(job),
    )


def _member_difference(this: Exposure, other: Exposure) -> str:
    added = [name for key, name in this.members.items() if key not in other.members]
    gone = [name for key, name in other.members.items() if key not in this.members]
    parts = [
        f"{word} {', '.join(who)}" for word, who in (("without", added), ("with", gone)) if who
    ]
    changed = added + gone
    risk = (
        "Two totals that differ by one member are that member's figures: whoever sees both "
        f"jobs learns the totals of {changed[0]} alone."
        if len(changed) == 1
        else f"Whoever sees both jobs learns totals that rest only on {', '.join(changed)}."
    )
    return f"An earlier job ran {' and '.join(parts)}. {risk}"
