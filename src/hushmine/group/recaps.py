"""Making up for lost letters.

Whenever a member connects, and now and then while anything is open, it tells the others where it
stands. They send again whatever it turns out to lack. So it does not matter whether the relay
lost a letter, or a restored folder forgot it.
"""

import time

import msgspec

from hushmine.group import letters, transitions
from hushmine.group.running import checkpoints, signing
from hushmine.group.storage.state import TrackedRequest
from hushmine.group.storage.store import Snapshot
from hushmine.net.roster import Enrolled

_FIRST_WAIT, _LONGEST_WAIT = 3.0, 300.0
_FORGOTTEN = "it has no record of the request, as after a restore from a backup"


class Schedule:
    """When one connection sends its recaps."""

    def __init__(self) -> None:
        self.may_be_lost = True
        """Until the relay hands over this member's own offer, its data may have been lost."""
        self._unsettled: set[str] | None = None
        self._wait = self._due = 0.0

    def note_all_read(self, snapshot: Snapshot) -> None:
        """With its data, a relay has lost the recaps that would show who lacks a request."""
        for tracked in _own_open(snapshot) if self.may_be_lost else ():
            if undecided := [one for one in snapshot.others if one.name not in tracked.approved_by]:
                snapshot.send(tracked.request, undecided)
        self.may_be_lost = False

    def is_due(self, snapshot: Snapshot) -> bool:
        """At once, and then ever more rarely while the same things stay unsettled."""
        if not snapshot.is_confirmed:
            return False
        state, is_due = snapshot.state, self._unsettled is None
        unsettled = {key for key, one in state.requests.items() if one.is_open} | {*state.unsigned}
        if unsettled != self._unsettled:
            self._unsettled, self._wait = unsettled, _FIRST_WAIT
        elif unsettled and time.monotonic() > self._due:
            self._wait = min(2 * self._wait, _LONGEST_WAIT)
            is_due = True
        else:
            return False
        self._due = time.monotonic() + self._wait
        return is_due


def with_recap(snapshot: Snapshot, offer: letters.Offer) -> letters.Offer:
    state, numbers = snapshot.state, {one.key: one.number for one in snapshot.roster.members}
    checkpoint = checkpoints.current(snapshot)
    if len(checkpoint.sealed) > letters.room_for_job(len(numbers)) // 2:
        checkpoint = letters.Checkpoint(checkpoint.serial, b"")  # The next job carries it.
    recap = letters.Recap(
        made=max(time.time_ns() // 1000, offer.serial),
        requests={
            request_id: (numbers[tracked.request.requester], _progress(tracked))
            for request_id, tracked in state.requests.items()
            if tracked.is_open
        },
        unsigned=signing.missed(snapshot),
        checkpoint=checkpoint,
        serials_held={
            numbers[key]: one.serial for key, one in state.checkpoints.items() if key in numbers
        },
    )
    return msgspec.structs.replace(offer, recap=recap)


def read(snapshot: Snapshot, sender: Enrolled, recap: letters.Recap) -> None:
    state = snapshot.state
    checkpoints.keep(snapshot, sender.key, recap.checkpoint)
    checkpoints.heed(snapshot, recap.serials_held.get(snapshot.me.number, 0))
    for request_id, (_, progress) in recap.requests.items():
        if (tracked := state.requests.get(request_id)) and progress != "undecided":
            transitions.follow(
                snapshot, tracked, sender, letters.Approval(request_id, letters.PROTOCOL)
            )
            if progress == "running":
                transitions.follow(snapshot, tracked, sender, letters.Call(request_id))
    # The relay hands a recap over at every login, and it is answered once.
    if state.answered.get(sender.key) != recap.made and (
        lacking := _lacking(snapshot, sender, recap)
    ):
        state.answered[sender.key] = recap.made
        for letter in lacking:
            snapshot.send(letter, [sender])


def _lacking(snapshot: Snapshot, sender: Enrolled, recap: letters.Recap) -> list[letters.Letter]:
    lacking: list[letters.Letter] = []
    held = snapshot.state.checkpoints.get(sender.key)
    if held and held.serial > recap.checkpoint.serial:
        lacking.append(held)
    lacking += [
        tracked.request
        for tracked in _own_open(snapshot)
        if tracked.request.id not in recap.requests
    ]
    for request_id, (requester, progress) in recap.requests.items():
        tracked = snapshot.state.requests.get(request_id)
        if tracked is None and requester == snapshot.me.number:
            lacking.append(letters.ending(request_id, "withdrew the request", _FORGOTTEN))
        elif tracked and tracked.stage == "done" and progress != "running":
            lacking.append(letters.ending(request_id, "refused the job", "it has run already"))
        elif tracked and tracked.own_ending:
            lacking.append(tracked.own_ending)
    lacking += filter(None, (signing.answer(snapshot, job_id) for job_id in recap.unsigned))
    return lacking


def _own_open(snapshot: Snapshot) -> list[TrackedRequest]:
    return [
        tracked
        for tracked in snapshot.state.requests.values()
        if tracked.is_open and tracked.request.requester == snapshot.me.key
    ]


def _progress(tracked: TrackedRequest) -> letters.Progress:
    if tracked.stage == "running":
        return "running"
    return "approved" if tracked.fingerprint else "undecided"
