"""How rosters, letters and decisions change a member's state. No network is touched here.

A letter may come twice, or to two processes of one member, so every step can be repeated.
"""

import hashlib
import time
from collections.abc import Sequence

import msgspec

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError
from hushmine.group import letters
from hushmine.group.consent import approvals, policy, sheet, standing
from hushmine.group.consent.shares import Share
from hushmine.group.storage import job_folders
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import Snapshot, now
from hushmine.net.roster import Enrolled
from hushmine.net.signatures import Signed, fingerprint
from hushmine.text import canonical, printable

CLOCK_SLACK_SECONDS = 900
_HOUR, _DAY = 3600, 86_400
_ERRORS = {kind.exit_status: kind for kind in (InputError, RefusedError, LostError)}


def adopt_roster(snapshot: Snapshot, entries: Sequence[Signed]) -> None:
    """Take over what the relay shows, if it continues the roster held here."""
    state, held = snapshot.state, snapshot.roster
    if any(ours != theirs for ours, theirs in zip(held.entries, entries, strict=False)):
        cause = "the relay shows a roster that contradicts the one this member has already seen"
        raise ProtocolError(
            f"Stopped, because {cause}. Compare `hushmine members` with the others.", public=cause
        )
    for entry in entries[len(held.entries) :]:
        snapshot.roster = snapshot.roster.extended([entry])
        names = {one.name: fingerprint(one.key) for one in snapshot.roster.members}
        snapshot.log("roster", f"{snapshot.roster.events[-1]}.", members=names)
    if snapshot.roster is not held:
        _retire(snapshot, len(held.entries))
    state.roster_seen = now() // _HOUR * _HOUR


def _retire(snapshot: Snapshot, known: int) -> None:
    """What was bound to the former roster ends with it."""
    state = snapshot.state
    state.roster_length = len(snapshot.roster.entries)
    # The time on an entry is its maker's word. This member knows when the entry was not yet there.
    state.latecomers += [
        one.key
        for one in snapshot.roster.members
        if one.number >= known
        and one.invitation
        and one.invitation.expires + CLOCK_SLACK_SECONDS < state.roster_seen
    ]
    state.offers = {key: one for key, one in state.offers.items() if snapshot.roster.with_key(key)}
    if state.key:
        snapshot.log("key", "The group key was retired, because the roster changed.")
    state.key = state.meeting = None
    for tracked in list(state.requests.values()):
        _close(
            snapshot, tracked, RefusedError(f"The roster changed: {snapshot.roster.events[-1]}.")
        )


def read(snapshot: Snapshot, sealed: bytes) -> None:
    if not (opened := letters.unseal(sealed, snapshot.store.identity, snapshot.roster)):
        return
    sender, letter = opened
    if isinstance(letter, letters.Request):
        _receive_request(snapshot, sender, letter)
    elif isinstance(letter, letters.Offer):
        held = snapshot.state.offers.get(sender.key)
        if held is None or held.serial < letter.serial:
            snapshot.state.offers[sender.key] = letter
    elif isinstance(letter, letters.KeyMeeting):
        if letter.roster_head == snapshot.roster.head and sender is snapshot.roster.members[0]:
            snapshot.state.meeting = letter
    elif (tracked := snapshot.state.requests.get(letter.id)) and tracked.is_open:
        _follow(snapshot, tracked, sender, letter)


def _receive_request(snapshot: Snapshot, sender: Enrolled, request: letters.Request) -> None:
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
    snapshot.send(letters.Ending(request.id, "refused the job", 3, cause))


def _follow(
    snapshot: Snapshot,
    tracked: TrackedRequest,
    sender: Enrolled,
    letter: letters.Approval | letters.Call | letters.Ending,
) -> None:
    if isinstance(letter, letters.Ending):
        told = _sentence(sender.name, letter.how, letter.cause)
        _close(snapshot, tracked, _ERRORS[letter.exit_status](told))
    elif isinstance(letter, letters.Approval):
        if sender.name not in tracked.approved_by:
            tracked.approved_by.append(sender.name)
            snapshot.log("approval", f"{sender.name} approved.", letter.id)
    elif (
        sender.key == tracked.request.requester
        and tracked.stage == "waiting"
        and tracked.fingerprint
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
        job = policy.job_of(request)
    except InputError as error:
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
        snapshot.send(letters.Approval(request.id))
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
        if not quietly:
            snapshot.send(ending(tracked.request.id, how, error))
        _close(snapshot, tracked, error, _sentence(snapshot.me.name, how, error.public))


def ending(request_id: str, how: letters.How, error: HushmineError) -> letters.Ending:
    cause = printable(error.public)[: letters.MAX_CAUSE]
    return letters.Ending(request_id, how, error.exit_status, cause)  # type: ignore[arg-type]


def error_of(tracked: TrackedRequest) -> HushmineError:
    return _ERRORS[tracked.exit_status](tracked.error or "")


def _close(
    snapshot: Snapshot, tracked: TrackedRequest, error: HushmineError, for_ledger: str | None = None
) -> None:
    if tracked.is_open:
        message = printable(str(error))
        tracked.stage, tracked.error, tracked.exit_status = "ended", message, error.exit_status
        snapshot.log("end", for_ledger or message, tracked.request.id)


def _sentence(name: str, how: letters.How, cause: str) -> str:
    return f"{name} {how}: {printable(cause).rstrip('.')}."


def review(snapshot: Snapshot) -> None:
    """Do all that needs no person."""
    if not snapshot.is_member:
        return
    for request_id, tracked in list(snapshot.state.requests.items()):
        if tracked.is_open:
            _review_request(snapshot, tracked)
        elif tracked.request.expires < now() and (
            not tracked.taken or _is_abandoned(snapshot, tracked)
        ):
            del snapshot.state.requests[request_id]
    if snapshot.is_confirmed:
        _renew_offer(snapshot)


def _is_abandoned(snapshot: Snapshot, tracked: TrackedRequest) -> bool:
    return tracked.taken and job_folders.is_abandoned(snapshot.store.folder, tracked.request.id)


def _review_request(snapshot: Snapshot, tracked: TrackedRequest) -> None:
    request = tracked.request
    if _is_abandoned(snapshot, tracked):
        if tracked.stage == "running":
            text = "The job was cut short here. Anything on its sheet may have been opened."
            snapshot.log("opened", text, request.id)
        cause = "process was killed, or its machine stopped"
        end(
            snapshot,
            tracked,
            "stopped the job",
            LostError(f"The job's {cause}.", public=f"its {cause}"),
        )
    elif tracked.stage != "running" and request.expires < now():
        _close(snapshot, tracked, RefusedError("The request expired before it could run."))
    else:
        try:
            if tracked.fingerprint:
                approvals.check_approved(snapshot, tracked)
            elif not standing.why_a_person_decides(
                snapshot, share := policy.check(snapshot, request), request
            ):
                approve(snapshot, tracked, share, by_rule=True)
        except HushmineError as error:
            may_wait = request.submitted and not tracked.fingerprint
            if not (may_wait and isinstance(error, policy.NotReady)):
                end(snapshot, tracked, "refused the job", error)


def _renew_offer(snapshot: Snapshot) -> None:
    """Data sets are named only to a roster that a person here has confirmed."""
    state = snapshot.state
    datasets = tuple(
        letters.Offered(share.name, share.kind, share.min_cell, columns_digest(share))
        for share in state.shares.values()
    )
    last = state.offers.get(snapshot.me.key)
    if last is None or (last.roster_head, last.datasets) != (snapshot.roster.head, datasets):
        # The clock keeps serials rising even after a restore from a backup.
        serial = max(time.time_ns() // 1000, last.serial + 1 if last else 0)
        state.offers[snapshot.me.key] = offer = letters.Offer(
            serial, snapshot.roster.head, datasets
        )
        snapshot.send(offer)


def columns_digest(share: Share) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(sorted(map(canonical, share.columns)))).digest()
