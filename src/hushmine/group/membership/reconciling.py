"""The way back after a restored relay has taken the roster in another direction.

The member returns to the last entry that both sides share, follows the relay from there, and
removes again whoever its own side had removed. Then a person confirms the roster, as ever.
"""

from dataclasses import dataclass

from hushmine.errors import ProtocolError
from hushmine.group.membership import roster_changes
from hushmine.group.relay_login import expect, greeting, relay_url
from hushmine.group.storage.store import Snapshot, Store
from hushmine.net import wire
from hushmine.net.connection import Connection
from hushmine.net.roster import Roster


@dataclass(frozen=True)
class Fork:
    common: int
    """How many entries both sides share."""
    own_head: bytes
    only_here: tuple[str, ...]
    only_at_relay: tuple[str, ...]
    to_remove: dict[bytes, str]
    """Removed here, and members on the relay's side."""
    to_invite: list[str]
    """Members here, whom the relay's side has never had."""


def find(snapshot: Snapshot) -> Fork:
    own, key = snapshot.roster, snapshot.store.identity.signing_key
    url = relay_url(snapshot.membership.relay)
    with Connection(url, greeting(key, own.group_id)) as connection:
        theirs = Roster().extended(expect(connection, wire.Welcome | wire.RosterNews).roster)
    common = own.entries_in_common(theirs.entries)
    if not common:
        raise ProtocolError("The relay shows another group's roster.")
    return Fork(
        common=common,
        own_head=own.head,
        only_here=own.events[common:],
        only_at_relay=theirs.events[common:],
        to_remove={
            one.key: one.name
            for one in theirs.members
            if own.departures.get(one.key, -1) >= common and not own.with_key(one.key)
        },
        to_invite=[
            one.name for one in own.members if one.number >= common and not theirs.with_key(one.key)
        ],
    )


def go_back(store: Store, fork: Fork) -> None:
    """The next connection brings the relay's side, as any other change of the roster."""
    with store.change() as snapshot:
        if snapshot.roster.head != fork.own_head:
            return  # Another process has done it.
        store.set_aside(snapshot.roster)
        state = snapshot.state
        state.roster_length, state.confirmed = fork.common, None
        state.to_remove += fork.to_remove
        state.outbox.clear()  # Its readers' numbers may be other members' on the relay's side.
        text = f"{snapshot.me.name} went over to the relay's roster, which lacks: "
        snapshot.log("roster", f"{text}{'; '.join(fork.only_here)}.")
        roster_changes.retire(snapshot, "it was reconciled with the relay's")
