"""The roster as a person sees it."""

from dataclasses import dataclass
from datetime import datetime

from hushmine.group.offers import has_confirmed
from hushmine.group.relay_login import relay_url
from hushmine.group.storage.store import Snapshot, moment
from hushmine.net.signatures import fingerprint


@dataclass(frozen=True)
class MemberInfo:
    name: str
    fingerprint: str
    is_me: bool
    online: bool
    """Whether its `serve` or console is connected."""
    confirmed: bool
    """Whether it has confirmed the current roster."""
    joined: datetime
    invited_by: str | None


@dataclass(frozen=True)
class Overview:
    group: str
    me: str
    relay: str
    relay_error: str | None
    """If set, the rest is as it was when the relay was last reached."""
    members: list[MemberInfo]
    roster_fingerprint: str
    """Equal at all members who see the same roster. `Member.trust` takes it."""
    confirmed: bool
    changes: list[str]
    """What has happened since this member last confirmed the roster."""
    key_fingerprint: str | None


def overview(snapshot: Snapshot, serving: frozenset[int], relay_error: str | None) -> Overview:
    state, roster = snapshot.state, snapshot.roster
    since = roster.heads.index(state.confirmed) + 1 if state.confirmed in roster.heads else 0
    members = [
        MemberInfo(
            name=one.name,
            fingerprint=fingerprint(one.key),
            is_me=one is snapshot.me,
            online=one.number in serving,
            confirmed=has_confirmed(snapshot, one.key),
            joined=moment(one.joined),
            invited_by=one.invited_by,
        )
        for one in roster.members
    ]
    return Overview(
        group=roster.group,
        me=snapshot.me.name,
        relay=relay_url(snapshot.membership.relay),
        relay_error=relay_error,
        members=members,
        roster_fingerprint=fingerprint(roster.head),
        confirmed=snapshot.is_confirmed,
        changes=list(roster.events[since:]),
        key_fingerprint=fingerprint(state.key.key) if state.key else None,
    )
