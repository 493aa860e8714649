"""What a member may take part in, and what its standing rule covers."""

from typing import Any

from hushmine import limits
from hushmine.data import Kind, MemoryShard, Table
from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group.consent.shares import Exposure, Share, View
from hushmine.group.letters import Request
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import Snapshot
from hushmine.jobs import kinds
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.kinds import decode_job
from hushmine.jobs.settings import JobSettings
from hushmine.text import canonical

Job = JobSettings
KIND_WORDS: dict[Kind, str] = {"table": "a table of numbers", "baskets": "baskets"}


class NotReady(RefusedError):
    """A person here could mend this, so a submitted request may wait."""


def job_of(request: Request) -> Job:
    try:
        job = decode_job(request.job)
    except (ValueError, RecursionError):
        cause = "the job is malformed, or comes from another version of hushmine"
        raise InputError(f"Refused, because {cause}.", public=cause) from None
    return job


def kind_of(job: Job) -> Kind:
    return kinds.kind_of(job).reads


def view_of(job: Job) -> View:
    if not isinstance(job, ClusterJob):
        return View("baskets", job.min_cell)
    columns = [canonical(name) for name in job.columns]
    ordered = columns if job.distance == "geo" else sorted(columns)
    return View("table", job.min_cell, tuple(ordered), job.distance, job.scale)


def shared(snapshot: Snapshot, dataset: str, kind: Kind) -> Share:
    share = snapshot.state.share(dataset)
    if share is None:
        raise NotReady(
            f"This member shares no data set named {dataset!r}. See `hushmine datasets`, or "
            "offer one with `hushmine share DATASET SOURCE`.",
            public=f"it shares no data set named {dataset!r}",
        )
    if kind != share.kind and not share.other_kind:
        mismatch = f"as {KIND_WORDS[share.kind]}, and this job needs {KIND_WORDS[kind]}"
        raise NotReady(
            f"{share.name} is shared {mismatch}. Share it again with --as {kind}.",
            public=f"it shares {share.name} {mismatch}",
        )
    return share


def check(snapshot: Snapshot, request: Request) -> Share:
    """Raise unless this member could take part, if it wanted to.

    Its rows have no part in this, not even their number: anyone may ask, as often as they like.
    """
    job = job_of(request)
    if request.roster_head != snapshot.roster.head:
        known = request.roster_head in snapshot.roster.heads
        cause = (
            "the roster has changed since the request was made"
            if known
            else "the requester sees another roster; the relay may show members different ones"
        )
        raise RefusedError(f"Refused, because {cause}.", public=cause)
    if len(snapshot.roster.members) < limits.MIN_MEMBERS:
        from hushmine.secure.joint import too_few_members  # This loads the compiler.

        raise too_few_members(len(snapshot.roster.members))
    if not snapshot.is_confirmed:
        raise NotReady(
            "This member has not confirmed the current roster. Check it with `hushmine trust`.",
            public="it has not confirmed the current roster (`hushmine trust`)",
        )
    share = shared(snapshot, request.dataset, kind_of(job))
    if job.min_cell < share.min_cell:
        floor = f"floor for {share.name} is min_cell {share.min_cell}"
        asked = f"the job asks for {job.min_cell}; use --min-cell {share.min_cell} or more"
        raise RefusedError(
            f"This member's {floor}, and {asked}.", public=f"its {floor}, and {asked}"
        )
    if isinstance(job, ClusterJob) and share.kind == "table":
        # A table with no rows, so that a mismatch is worded as it is everywhere else.
        rows: Any = MemoryShard([])
        Table(share.label, share.columns, 0, rows, ().__iter__).select(job.columns)
    return share


def check_approved(snapshot: Snapshot, tracked: TrackedRequest) -> Share:
    """Raise unless all that this member's approval was bound to still holds."""
    share, view = check(snapshot, tracked.request), view_of(job_of(tracked.request))
    if tracked.fingerprint != share.fingerprints.get(view.kind):
        raise _changed()
    if tracked.by_rule and (share.rule is None or share.rule.view not in (None, view)):
        cause = "standing approval has changed since it approved the job"
        raise RefusedError(f"This member's {cause}.", public=f"its {cause}")
    return share


def hindrance(snapshot: Snapshot, request: Request) -> HushmineError | None:
    try:
        check(snapshot, request)
    except HushmineError as error:
        return error
    return None


def beyond_rule(snapshot: Snapshot, share: Share, request: Request) -> str | None:
    """Why a person must decide; None if the standing rule covers the request."""
    rule, view = share.rule, view_of(job_of(request))
    if rule is None:
        return "this data set has no standing approval"
    if rule.roster_head != request.roster_head:
        return "the standing approval is for another roster"
    if view.kind != rule.kind:
        return f"the standing approval is for reading the data as {KIND_WORDS[rule.kind]}"
    # Until a job has fixed the rule's view, one that is approved and still to run stands in.
    views = [rule.view] if rule.view else [one.view for one in coming_exposures(snapshot, share)]
    if changes := next((view_changes(one, view) for one in views if one != view), None):
        return f"the standing approval does not cover a change of {' and '.join(changes)}"
    return None


def view_changes(old: View, new: View) -> list[str]:
    if old.kind != new.kind:
        return ["the kind of job"]
    aspects = {
        "columns": old.columns != new.columns,
        "distance": old.distance != new.distance,
        "scaling": old.scale != new.scale,
        "min_cell": old.min_cell != new.min_cell,
    }
    return [aspect for aspect, differs in aspects.items() if differs]


def earlier_exposures(snapshot: Snapshot, share: Share) -> list[Exposure]:
    return [one for one in snapshot.state.exposures if _bears_on(one, share)]


def _bears_on(exposure: Exposure, share: Share) -> bool:
    """Rows are not made new by another name, another choice of columns, or a few more of them."""
    if exposure.dataset == canonical(share.name):
        return True
    if exposure.fingerprint in share.fingerprints.values():
        return True
    view = exposure.view
    if not share.origin or (exposure.origin, view.kind) != (share.origin, share.kind):
        return False
    return view.kind == "baskets" or not set(view.columns).isdisjoint(map(canonical, share.columns))


def record_exposure(snapshot: Snapshot, tracked: TrackedRequest, fingerprint: bytes) -> None:
    """To be called before a job opens anything."""
    exposure = _exposure(snapshot, tracked, check_approved(snapshot, tracked))
    if fingerprint != tracked.fingerprint:
        raise _changed()
    snapshot.state.exposures = [
        *(one for one in snapshot.state.exposures if one != exposure),
        exposure,
    ]
    for share in snapshot.state.shares.values():
        rule = share.rule
        if (
            rule
            and not rule.view
            and rule.kind == exposure.view.kind
            and _bears_on(exposure, share)
        ):
            rule.view = exposure.view


def _changed() -> RefusedError:
    cause = "data has changed since it approved the job"
    return RefusedError(f"This member's {cause}.", public=f"its {cause}")


def _exposure(snapshot: Snapshot, tracked: TrackedRequest, share: Share) -> Exposure:
    members = {one.key: one.name for one in snapshot.roster.members}
    view = view_of(job_of(tracked.request))
    return Exposure(canonical(share.name), tracked.fingerprint or b"", view, members, share.origin)


def coming_exposures(snapshot: Snapshot, share: Share) -> list[Exposure]:
    """Of the jobs that this member has approved, and that are still to finish."""
    approved = [
        _exposure(snapshot, tracked, used)
        for tracked in snapshot.state.requests.values()
        if tracked.is_open
        and tracked.fingerprint
        and (used := snapshot.state.share(tracked.request.dataset))
    ]
    return [one for one in approved if _bears_on(one, share)]
