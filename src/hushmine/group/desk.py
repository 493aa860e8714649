"""How rosters, letters and decisions change a member's books. No network is touched here.

A letter may come twice, or to two processes of one member, so every step can be repeated.
"""

import hashlib
import time
from collections.abc import Sequence

import msgspec

from hushmine import limits
from hushmine.errors import HushmineError, InputError, LostError, ProtocolError, RefusedError
from hushmine.group import claims, consent, letters, sheet
from hushmine.group.state import Case, Share
from hushmine.group.store import Books, now
from hushmine.net.roster import Enrolled
from hushmine.net.signatures import Signed, fingerprint
from hushmine.text import canonical, printable

CLOCK_SLACK_SECONDS = 900
_HOUR, _DAY = 3600, 86_400
_ERRORS = {kind.exit_status: kind for kind in (InputError, RefusedError, LostError)}


def adopt_roster(books: Books, entries: Sequence[Signed]) -> None:
    """Take over what the relay shows, if it continues the roster held here."""
    state, held = books.state, books.roster
    if any(ours != theirs for ours, theirs in zip(held.entries, entries, strict=False)):
        cause = "the relay shows a roster that contradicts the one this member has already seen"
        raise ProtocolError(
            f"Stopped, because {cause}. Compare `hushmine members` with the others.", public=cause
        )
    for entry in entries[len(held.entries) :]:
        books.roster = books.roster.extended([entry])
        names = {one.name: fingerprint(one.key) for one in books.roster.members}
        books.log("roster", f"{books.roster.events[-1]}.", members=names)
    if books.roster is not held:
        _retire(books, len(held.entries))
    state.roster_seen = now() // _HOUR * _HOUR


def _retire(books: Books, known: int) -> None:
    """What was bound to the former roster ends with it."""
    state = books.state
    state.roster_length = len(books.roster.entries)
    # The time on an entry is its maker's word. This member knows when the entry was not yet there.
    state.latecomers += [
        one.key
        for one in books.roster.members
        if one.number >= known
        and one.invitation
        and one.invitation.expires + CLOCK_SLACK_SECONDS < state.roster_seen
    ]
    state.offers = {key: one for key, one in state.offers.items() if books.roster.with_key(key)}
    if state.key:
        books.log("key", "The group key was retired, because the roster changed.")
    state.key = state.meeting = None
    for case in list(state.cases.values()):
        _close(books, case, RefusedError(f"The roster changed: {books.roster.events[-1]}."))


def read(books: Books, sealed: bytes) -> None:
    if not (opened := letters.unseal(sealed, books.store.identity, books.roster)):
        return
    sender, letter = opened
    if isinstance(letter, letters.Request):
        _receive_request(books, sender, letter)
    elif isinstance(letter, letters.Offer):
        held = books.state.offers.get(sender.key)
        if held is None or held.serial < letter.serial:
            books.state.offers[sender.key] = letter
    elif isinstance(letter, letters.Meeting):
        if letter.roster_head == books.roster.head and sender is books.roster.members[0]:
            books.state.meeting = letter
    elif (case := books.state.cases.get(letter.id)) and case.is_open:
        _follow(books, case, sender, letter)


def _receive_request(books: Books, sender: Enrolled, request: letters.Request) -> None:
    used = claims.job_folder(books.store.folder, request.id).exists()
    if request.requester != sender.key or request.id in books.state.cases or used:
        return
    # Closed requests count too: they are kept until they expire, so that none can be replayed.
    held = [one for one in books.state.cases.values() if one.requester == sender.name]
    size = sum(len(one.request.job) + letters.OVERHEAD for one in held) + len(request.job)
    if not now() < request.expires < now() + (limits.MAX_DAYS + 1) * _DAY:
        cause = "by its clock, the request has expired or is dated too far ahead"
    elif sum(one.is_open for one in held) >= limits.MAX_OPEN_REQUESTS:
        cause = f"it already holds {limits.MAX_OPEN_REQUESTS} open requests from the requester"
    elif size > limits.MAX_WAITING_BYTES:
        cause = "it has no room for more of the requester's requests until earlier ones expire"
    else:
        open_case(books, sender, request)
        return
    books.send(letters.Ending(request.id, "refused the job", 3, cause))


def _follow(
    books: Books,
    case: Case,
    sender: Enrolled,
    letter: letters.Approval | letters.Call | letters.Ending,
) -> None:
    if isinstance(letter, letters.Ending):
        told = _sentence(sender.name, letter.how, letter.cause)
        _close(books, case, _ERRORS[letter.exit_status](told))
    elif isinstance(letter, letters.Approval):
        if sender.name not in case.approved_by:
            case.approved_by.append(sender.name)
            books.log("approval", f"{sender.name} approved.", letter.id)
    elif sender.key == case.request.requester and case.stage == "waiting" and case.fingerprint:
        case.stage = "called"


def open_case(books: Books, requester: Enrolled, request: letters.Request) -> Case:
    case = Case(
        request=request,
        requester=requester.name,
        members=books.roster.names,
        approved_by=[requester.name],
    )
    books.state.cases[request.id] = case
    try:
        job = consent.job_of(request)
    except InputError as error:
        end(books, case, "refused the job", error)
        return case
    text = f"{requester.name} asked for {sheet.title_of(job)} on {request.dataset}."
    books.log("request", text, request.id, job=job, members=case.members)
    return case


def approve(books: Books, case: Case, share: Share, *, by_rule: bool = False) -> None:
    request, me = case.request, books.me.name
    shown = sheet.sheet(books, case)
    case.fingerprint = share.fingerprints[consent.kind_of(consent.job_of(request))]
    case.by_rule = by_rule
    if me == case.requester:
        books.send(request)
    else:
        case.approved_by.append(me)
        books.send(letters.Approval(request.id))
    way = "by making the request" if me == case.requester else "in person"
    text = f"{me} approved, {'by its standing rule' if by_rule else way}."
    books.log("approval", text, request.id, sheet=shown)


def end(
    books: Books, case: Case, how: letters.How, error: HushmineError, *, quietly: bool = False
) -> None:
    """End a case for a reason of this member's own, and tell the others its public part."""
    if case.is_open:
        if not quietly:
            books.send(ending(case.request.id, how, error))
        _close(books, case, error, _sentence(books.me.name, how, error.public))


def ending(request_id: str, how: letters.How, error: HushmineError) -> letters.Ending:
    cause = printable(error.public)[: letters.MAX_CAUSE]
    return letters.Ending(request_id, how, error.exit_status, cause)  # type: ignore[arg-type]


def error_of(case: Case) -> HushmineError:
    return _ERRORS[case.exit_status](case.error or "")


def _close(books: Books, case: Case, error: HushmineError, for_ledger: str | None = None) -> None:
    if case.is_open:
        message = printable(str(error))
        case.stage, case.error, case.exit_status = "ended", message, error.exit_status
        books.log("end", for_ledger or message, case.request.id)


def _sentence(name: str, how: letters.How, cause: str) -> str:
    return f"{name} {how}: {printable(cause).rstrip('.')}."


def review(books: Books) -> None:
    """Do all that needs no person."""
    if not books.is_member:
        return
    for request_id, case in list(books.state.cases.items()):
        if case.is_open:
            _review_case(books, case)
        elif case.request.expires < now() and (not case.claimed or _is_abandoned(books, case)):
            del books.state.cases[request_id]
    if books.is_confirmed:
        _renew_offer(books)


def _is_abandoned(books: Books, case: Case) -> bool:
    return case.claimed and claims.is_abandoned(books.store.folder, case.request.id)


def _review_case(books: Books, case: Case) -> None:
    request = case.request
    if _is_abandoned(books, case):
        if case.stage == "running":
            text = "The job was cut short here. Anything on its sheet may have been opened."
            books.log("opened", text, request.id)
        cause = "process was killed, or its machine stopped"
        end(books, case, "stopped the job", LostError(f"The job's {cause}.", public=f"its {cause}"))
    elif case.stage != "running" and request.expires < now():
        _close(books, case, RefusedError("The request expired before it could run."))
    else:
        try:
            if case.fingerprint:
                consent.check_approved(books, case)
            elif not consent.beyond_rule(books, share := consent.check(books, request), request):
                approve(books, case, share, by_rule=True)
        except HushmineError as error:
            may_wait = request.submitted and not case.fingerprint
            if not (may_wait and isinstance(error, consent.NotReady)):
                end(books, case, "refused the job", error)


def _renew_offer(books: Books) -> None:
    """Data sets are named only to a roster that a person here has confirmed."""
    state = books.state
    datasets = tuple(
        letters.Offered(share.name, share.kind, share.min_cell, columns_digest(share))
        for share in state.shares.values()
    )
    last = state.offers.get(books.me.key)
    if last is None or (last.roster_head, last.datasets) != (books.roster.head, datasets):
        # The clock keeps serials rising even after a restore from a backup.
        serial = max(time.time_ns() // 1000, last.serial + 1 if last else 0)
        state.offers[books.me.key] = offer = letters.Offer(serial, books.roster.head, datasets)
        books.send(offer)


def columns_digest(share: Share) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode(sorted(map(canonical, share.columns)))).digest()
