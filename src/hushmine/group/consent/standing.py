"""Standing approvals. They fail closed: what is not declared safe to vary goes to a person."""

import hashlib
from collections.abc import Sequence

import msgspec

from hushmine.group.consent import budget, policy
from hushmine.group.consent.shares import KIND_WORDS, Rule, Share, View
from hushmine.group.letters import Request
from hushmine.group.storage.store import Snapshot
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.settings import declared
from hushmine.text import canonical


def why_a_person_decides(snapshot: Snapshot, share: Share, request: Request) -> str | None:
    """None if the standing approval covers the request."""
    approved = [job for _, job in policy.approved_on_same_rows(snapshot, share, request)]
    if reason := beyond_rule(share, request, approved):
        return reason
    job = policy.job_of(request)
    coming = policy.coming_spend(snapshot, share, request)
    if job.is_noisy and not budget.has_room(snapshot.state, share, job, coming):
        return f"the total would pass epsilon {budget.limit_of(snapshot.state, share):g}"
    return None


def beyond_rule(share: Share, request: Request, coming: Sequence[JobSettings] = ()) -> str | None:
    """All but the total, which `budget.reserve` checks again as the job spends.

    Until a job has fixed the rule's choices, those `coming`, which are approved, stand in.
    """
    rule, job = share.rule, policy.job_of(request)
    if rule is None:
        return "this data set has no standing approval"
    if rule.suspended:
        return f"the standing approval is suspended, because {rule.suspended}"
    if rule.roster_head != request.roster_head:
        return "the standing approval is for another roster"
    if policy.reads(job) != rule.kind:
        return f"the standing approval is for reading the data as {KIND_WORDS[rule.kind]}"
    if undeclared := choices(job, "never"):
        return f"the standing approval does not cover a choice of {', '.join(undeclared)}"
    if not job.is_noisy and not allows_exact(share):
        return "the job is exact, and the standing approval is for noisy jobs"
    if rule.is_from_first_release:
        views = [rule.view] if rule.view else map(view_of, coming)
        if view_of(job) is None or any(view != view_of(job) for view in views):
            return "the standing approval is from release 0.1, and covers only what it did then"
    elif not job.is_noisy:
        stand_ins = (selection_of(other) for other in coming if not other.is_noisy)
        fixed = stand_ins if rule.selection is None else [rule.selection]
        if any(selection != selection_of(job) for selection in fixed):
            return "the standing approval covers exact jobs on one selection, and this is another"
    return None


def allows_exact(share: Share) -> bool:
    return share.budget is None and (share.allow_exact or share.min_cell == 1)


def selection_of(job: JobSettings) -> dict[str, str]:
    """The settings that choose the rows and columns, in a form to compare and to store."""
    return choices(job, "noisy")


def view_of(job: JobSettings) -> View | None:
    """The job's choices as release 0.1 saw them; None if that release had no such job."""
    if selection_of(job).keys() - {"columns", "missing"}:
        return None
    values = msgspec.structs.asdict(job)
    match kind_of(job).name:
        case "itemsets":
            return View("baskets", job.min_cell)
        case "cluster":
            columns = [canonical(name) for name in values["columns"]]
            ordered = columns if values["distance"] == "geo" else sorted(columns)
            return View("table", job.min_cell, tuple(ordered), values["distance"], values["scale"])
    return None


def given(share: Share, roster_head: bytes | None, job: JobSettings | None = None) -> Rule:
    """A new approval: for the data as shared, or for jobs like one that a person has approved."""
    selection = selection_of(job) if job and not job.is_noisy else None
    kind = policy.reads(job) if job else share.kind
    return Rule(kind, roster_head, is_from_first_release=False, selection=selection)


def fix_choices(rule: Rule, job: JobSettings) -> None:
    """The first job on these rows fixes what the approval left open."""
    if rule.kind != policy.reads(job):
        return
    if rule.is_from_first_release and rule.view is None:
        rule.view = view_of(job)
    if not job.is_noisy and rule.selection is None:
        rule.selection = selection_of(job)


def suspend_all(snapshot: Snapshot, reason: str) -> None:
    for share in snapshot.state.shares.values():
        if share.rule:
            share.rule.suspended = reason


def in_words(snapshot: Snapshot, share: Share) -> str:
    rule, each = share.rule, "Each job needs a person's approval"
    if rule is None:
        return f"{each}."
    if rule.suspended:
        return f"{each}: the standing one is suspended, because {rule.suspended}."
    if rule.roster_head not in (None, snapshot.roster.head):
        return f"{each}: the standing one is for an earlier roster."
    within = f"while the total stays within epsilon {budget.limit_of(snapshot.state, share):g}"
    if rule.is_from_first_release:
        return (
            "The standing approval is from release 0.1. It covers the columns, distance, scaling "
            f"and min_cell of its first job, {within}. Share again to widen it."
        )
    if allows_exact(share):
        return f"Noisy jobs need no person {within}, nor do exact jobs on one selection."
    exact = "are refused" if share.budget is not None else "need a person"
    return f"Noisy jobs need no person {within}. Exact jobs {exact}."


def choices(job: JobSettings, may_vary: str) -> dict[str, str]:
    """The settings of one class that are not at their defaults, each as a hash of its value."""
    changed = {}
    for one in declared(type(job)):
        value = one.value_in(job)
        if one.setting.may_vary == may_vary and value != one.default:
            if one.setting.names_columns and one.is_repeated:
                value = sorted(canonical(str(name)) for name in value)
            changed[one.name] = hashlib.sha256(msgspec.json.encode(value)).hexdigest()[:32]
    return changed
