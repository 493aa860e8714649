"""How letters and decisions move a request along. No network is touched here."""

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, RefusedError
from hushmine.group import letters, offers, releases
from hushmine.group.consent import approvals, policy, sheet, standing
from hushmine.group.consent.shares import Share
from hushmine.group.running import signing
from hushmine.group.storage import job_folders
from hushmine.group.storage.state import Outcome, TrackedRequest
from hushmine.group.storage.store import Snapshot, now
from hushmine.net.roster import Enrolled
from hushmine.text import printable

CLOCK_SLACK_SECONDS = 900
_DAY = 86_400
_ERRORS = {kind.exit_status: kind for kind in (InputError, RefusedError, LostError)}


def receive_request(snapshot: Snapshot, sender: Enrolled, request: letters.Request) -> None:
    used = job_folders.job_folder(snapshot.store.folder, request.id).exists()
    if request.requester != sender.key or request.id in snapshot.state.requests or used:
        return
    # Closed requests count too: they are kept until they expire, so that none can be replayed.
    held = [one for one in snapshot.state.requests.values() if one.requester == sender.name]
    size = sum(len(one.request.job) + letters.OVERHEAD for one in held) + len(request.job)
    if not now() < request.expires < now() + (limits.MAX_DAYS + 1) * _DAY:
        cause = "by its clock, the request has expired or is dated too far ahead"
    elif sum(one.is_open for one in held) >= limits.MAX_OPEN_REQUESTS:
        cause = f"it already holds {limits.MAX_OPEN_REQUESTS} open requests from the requester"
    elif size > limits.MAX_WAITING_BYTES:
        cause = "it has no room for more of the requester's requests until earlier ones expire"
    else:
        track(snapshot, sender, request)
        return
    snapshot.send(letters.ending(request.id, "refused the job", cause))


def follow(
    snapshot: Snapshot,
    tracked: TrackedRequest,
    sender: Enrolled,
    letter: letters.Approval | letters.Call | letters.Ending,
) -> None:
    if not tracked.is_open:
        return
    if isinstance(letter, letters.Ending):
        error: HushmineError = _ERRORS[letter.exit_status](
            _sentence(sender.name, letter.how, letter.cause)
        )
        if letter.how == "refused the job":  # Another release may not have understood it.
            error = releases.mismatch(snapshot, {sender.name: letter.protocol}) or error
        close(snapshot, tracked, error, _outcome(letter))
    elif isinstance(letter, letters.Approval):
        if mismatch := releases.mismatch(snapshot, {sender.name: letter.protocol}):
            end(snapshot, tracked, "refused the job", mismatch)
        elif sender.name not in tracked.approved_by:
            tracked.approved_by.append(sender.name)
            snapshot.log("approval", f"{sender.name} approved.", letter.id)
    elif (
        sender.key == tracked.request.requester
        and tracked.fingerprint
        and tracked.stage == "waiting"
    ):
        tracked.stage = "called"


def track(snapshot: Snapshot, requester: Enrolled, request: letters.Request) -> TrackedRequest:
    tracked = TrackedRequest(
        request=request,
        requester=requester.name,
        members=snapshot.roster.names,
        approved_by=[requester.name],
    )
    snapshot.state.requests[request.id] = tracked
    try:
        if mismatch := releases.of_request(snapshot, request, requester.name):
            raise mismatch
        job = policy.job_of(request)
    except HushmineError as error:
        end(snapshot, tracked, "refused the job", error)
        return tracked
    text = f"{requester.name} asked for {sheet.title_of(job)} on {request.dataset}."
    snapshot.log("request", text, request.id, job=job, members=tracked.members)
    return tracked


def approve(
    snapshot: Snapshot, tracked: TrackedRequest, share: Share, *, by_rule: bool = False
) -> None:
    request, me = tracked.request, snapshot.me.name
    shown = sheet.disclosure_of(snapshot, request, tracked.requester).sheet
    tracked.fingerprint = share.fingerprints[policy.reads(policy.job_of(request))]
    tracked.by_rule = by_rule
    if me == tracked.requester:
        snapshot.send(request)
    else:
        tracked.approved_by.append(me)
        snapshot.send(letters.Approval(request.id, letters.PROTOCOL))
    way = "by making the request" if me == tracked.requester else "in person"
    text = f"{me} approved, {'by its standing rule' if by_rule else way}."
    snapshot.log("approval", text, request.id, sheet=shown)


def end(
    snapshot: Snapshot,
    tracked: TrackedRequest,
    how: letters.How,
    error: HushmineError,
    *,
    quietly: bool = False,
) -> None:
    """End a request for a reason of this member's own, and tell the others its public part."""
    if tracked.is_open:
        letter = ending(tracked.request.id, how, error)
        if not quietly:
            tracked.own_ending = letter
            snapshot.send(letter)
        for_ledger = _sentence(snapshot.me.name, how, error.public)
        close(snapshot, tracked, error, _outcome(letter), for_ledger)


def ending(request_id: str, how: letters.How, error: HushmineError) -> letters.Ending:
    return letters.ending(request_id, how, error.public, error.exit_status)


def error_of(tracked: TrackedRequest) -> HushmineError:
    return _ERRORS[tracked.exit_status](tracked.error or "")


def close(
    snapshot: Snapshot,
    tracked: TrackedRequest,
    error: HushmineError,
    outcome: Outcome = "failed",
    for_ledger: str | None = None,
) -> None:
    if tracked.is_open:
        tracked.stage, tracked.outcome = "ended", outcome
        tracked.error, tracked.exit_status = printable(str(error)), error.exit_status
        snapshot.log("end", for_ledger or tracked.error, tracked.request.id)


def _outcome(letter: letters.Ending) -> Outcome:
    if letter.how == "stopped the job" and letter.exit_status == RefusedError.exit_status:
        return "stopped"
    if letter.how == "denied the request":
        return "denied"
    return "withdrawn" if letter.how == "withdrew the request" else "failed"


def _sentence(name: str, how: letters.How, cause: str) -> str:
    return f"{name} {how}: {printable(cause).rstrip('.')}."


def review(snapshot: Snapshot, *, may_approve: bool = True) -> None:
    """Do all that needs no person."""
    state = snapshot.state
    for request_id, tracked in list(state.requests.items()):
        is_expired = tracked.request.expires < now()
        # Release 0.1 did not record the moment from which a running job may open figures.
        ran_before = tracked.stage == "running" and tracked.request.protocol < letters.PROTOCOL
        if (tracked.may_open or ran_before) and _is_abandoned(snapshot, tracked):
            tracked.may_open = False
            text = "The job was cut short here. Anything on its sheet may have been opened."
            snapshot.log("opened", text, request_id)
        if tracked.is_open:
            _review_request(snapshot, tracked, may_approve)
        elif is_expired and (not tracked.taken or _is_abandoned(snapshot, tracked)):
            del state.requests[request_id]
    for job_id in [one for one, awaited in state.unsigned.items() if awaited.expires < now()]:
        signing.give_up(snapshot, job_id)
    offers.renew(snapshot)


def _is_abandoned(snapshot: Snapshot, tracked: TrackedRequest) -> bool:
    return tracked.taken and job_folders.is_abandoned(snapshot.store.folder, tracked.request.id)


def _review_request(snapshot: Snapshot, tracked: TrackedRequest, may_approve: bool) -> None:
    request = tracked.request
    if mismatch := releases.of_request(snapshot, request, tracked.requester):
        end(snapshot, tracked, "refused the job", mismatch)
    elif _is_abandoned(snapshot, tracked):
        cause = "process was killed, or its machine stopped"
        killed = LostError(f"The job's {cause}.", public=f"its {cause}")
        end(snapshot, tracked, "stopped the job", killed)
    elif tracked.stage != "running" and request.expires < now():
        close(
            snapshot, tracked, RefusedError("The request expired before it could run."), "expired"
        )
    else:
        try:
            if tracked.fingerprint:
                approvals.check_approved(snapshot, tracked)
                return
            share = policy.check(snapshot, request)
            if may_approve and not standing.why_a_person_decides(snapshot, share, request):
                approve(snapshot, tracked, share, by_rule=True)
        except HushmineError as error:
            may_wait = request.submitted and not tracked.fingerprint
            if not (may_wait and isinstance(error, policy.NotReady)):
                end(snapshot, tracked, "refused the job", error)
