"""What a change of the roster does to a member's state. No network is touched here."""

from collections.abc import Sequence

from hushmine.errors import RefusedError
from hushmine.group import transitions
from hushmine.group.storage.store import Snapshot, now
from hushmine.net.roster import RosterConflict
from hushmine.net.signatures import Signed, fingerprint

_HOUR = 3600


def adopt(snapshot: Snapshot, entries: Sequence[Signed]) -> None:
    """Take over what the relay shows, if it continues the roster held here."""
    state, known = snapshot.state, len(snapshot.roster.entries)
    if snapshot.roster.entries_in_common(entries) < min(known, len(entries)):
        raise RosterConflict(is_older=False)
    for entry in entries[known:]:
        snapshot.roster = snapshot.roster.extended([entry])
        names = {one.name: fingerprint(one.key) for one in snapshot.roster.members}
        snapshot.log("roster", f"{snapshot.roster.events[-1]}.", members=names)
    if len(entries) > known:
        roster = snapshot.roster
        state.roster_length = len(roster.entries)
        # The time on an entry is its maker's word. This member knows when it was not yet there.
        state.latecomers += [
            one.key
            for one in roster.members
            if one.number >= known
            and one.invitation
            and one.invitation.expires + transitions.CLOCK_SLACK_SECONDS < state.roster_seen
        ]
        state.offers = {key: one for key, one in state.offers.items() if roster.with_key(key)}
        state.to_remove = [key for key in state.to_remove if roster.with_key(key)]
        retire(snapshot, roster.events[-1])
    state.roster_seen = now() // _HOUR * _HOUR


def retire(snapshot: Snapshot, event: str) -> None:
    """What was bound to the former roster ends with it."""
    state = snapshot.state
    if state.key:
        snapshot.log("key", "The group key was retired, because the roster changed.")
    state.key = state.meeting = None
    for tracked in state.requests.values():
        transitions.close(snapshot, tracked, RefusedError(f"The roster changed: {event}."))
