"""What a member tells the others about the data sets that it shares."""

import hashlib
import time

import msgspec

from hushmine.group import letters
from hushmine.group.storage.state import State
from hushmine.group.storage.store import Snapshot
from hushmine.text import canonical


def own_datasets(state: State) -> tuple[letters.Offered, ...]:
    offered = []
    for key, share in state.shares.items():
        columns = msgspec.msgpack.encode(sorted(map(canonical, share.columns)))
        digest, check = hashlib.sha256(columns).digest(), state.source_check(key)
        trouble = check.trouble if check else None
        offered.append(letters.Offered(share.name, share.kind, share.min_cell, digest, trouble))
    return tuple(offered)


def renew(snapshot: Snapshot, *, always: bool = False) -> None:
    """Data sets are named only to a roster that a person here has confirmed."""
    if not snapshot.is_confirmed:
        return
    state = snapshot.state
    last = state.offers.get(snapshot.me.key)
    # The clock keeps serials rising even after a restore from a backup.
    serial = max(time.time_ns() // 1000, last.serial + 1 if last else 0)
    offer = letters.Offer(serial, snapshot.roster.head, own_datasets(state), letters.PROTOCOL)
    if last is None or not last.says_the_same(offer):
        state.offers[snapshot.me.key] = offer
    elif not always:
        return
    snapshot.send(state.offers[snapshot.me.key], snapshot.roster.members)


def has_confirmed(snapshot: Snapshot, key: bytes) -> bool:
    if key == snapshot.store.identity.key:
        return snapshot.is_confirmed
    offer = snapshot.state.offers.get(key)
    return offer is not None and offer.roster_head == snapshot.roster.head
