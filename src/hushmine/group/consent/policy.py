"""What a member may take part in at all, whoever approves."""

from collections.abc import Iterator

from hushmine import limits
from hushmine.data import Kind
from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group.consent import budget
from hushmine.group.consent.shares import KIND_WORDS, Share
from hushmine.group.letters import Request
from hushmine.group.storage.store import Snapshot
from hushmine.jobs.kinds import decode_job, kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.accounting import Spend
from hushmine.text import canonical


class NotReady(RefusedError):
    """A person here could mend this, so a submitted request may wait."""


def job_of(request: Request) -> JobSettings:
    try:
        return decode_job(request.job)
    except (ValueError, RecursionError):
        cause = "the job is malformed, or comes from another version of hushmine"
        raise InputError(f"Refused, because {cause}.", public=cause) from None


def reads(job: JobSettings) -> Kind:
    return kind_of(job).reads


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
    _check_roster(snapshot, request)
    share = shared(snapshot, request.dataset, reads(job))
    if job.min_cell < share.min_cell:
        floor = f"floor for {share.name} is min_cell {share.min_cell}"
        raise own_refusal(
            f"{floor}, and the job asks for {job.min_cell}; use --min-cell {share.min_cell} or more"
        )
    if reads(job) == "baskets" or share.kind == "table":
        _check_columns(share, job)
    if budget.hard_limit(snapshot.state, share) is not None:
        if not job.is_noisy:
            raise own_refusal(f"budget for {share.name} rules out exact jobs; ask for a noisy one")
        has_started = budget.charge_of(snapshot.state, request.id) is not None
        if not has_started and not budget.has_room(snapshot.state, share, job, Spend()):
            raise own_refusal(
                f"budget for {share.name} has no room for this job; ask for a smaller --epsilon, "
                "or ask a person there to raise the budget"
            )
    return share


def hindrance(snapshot: Snapshot, request: Request) -> HushmineError | None:
    try:
        check(snapshot, request)
    except HushmineError as error:
        return error
    return None


def approved_on_same_rows(
    snapshot: Snapshot, share: Share, but: Request
) -> Iterator[tuple[Request, JobSettings]]:
    """The other jobs that this member has approved, and that are still to finish."""
    marks = set(budget.account_of(snapshot.state, share).marks)
    for tracked in snapshot.state.requests.values():
        if tracked.is_open and tracked.fingerprint and tracked.request.nonce != but.nonce:
            used = snapshot.state.share(tracked.request.dataset)
            if used and used.marks & marks:
                yield tracked.request, job_of(tracked.request)


def coming_spend(snapshot: Snapshot, share: Share, but: Request) -> Spend:
    """Of approved jobs that name their epsilon, and have not reserved it yet."""
    spends = (
        Spend.of(job.epsilon)
        for request, job in approved_on_same_rows(snapshot, share, but)
        if job.epsilon and budget.charge_of(snapshot.state, request.id) in (None, Spend())
    )
    return sum(spends, Spend())


def own_refusal(cause: str) -> RefusedError:
    return RefusedError(f"This member's {cause}.", public=f"its {cause}")


def _check_roster(snapshot: Snapshot, request: Request) -> None:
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


def _check_columns(share: Share, job: JobSettings) -> None:
    offered = set(map(canonical, share.columns))
    named = dict.fromkeys([*kind_of(job).columns(job), *job.selection.columns])
    if (person := job.selection.person) and canonical(person) not in map(canonical, share.ids):
        named[person] = None
    if missing := [name for name in named if canonical(name) not in offered]:
        lack = f"has no column {', '.join(map(repr, missing))}"
        raise InputError(
            f"{share.name}, as shared here, {lack}. Its columns are {', '.join(share.columns)}. "
            "Share it again with --rename OLD=NEW if one has another name, or with --id if it "
            "tells whose row it is.",
            public=f"its data {lack}",
        )
