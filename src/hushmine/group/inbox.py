"""Where each kind of letter goes.

A letter may come twice, or to two processes of one member, so every step can be repeated.
"""

import msgspec

from hushmine.group import letters, recaps, transitions
from hushmine.group.running import checkpoints, signing
from hushmine.group.storage.store import Snapshot
from hushmine.net.roster import Enrolled


def read(snapshot: Snapshot, sealed: bytes) -> tuple[Enrolled, letters.Letter] | None:
    """Returns the sender and the letter, unless it is none for this member."""
    opened = letters.unseal(sealed, snapshot.store.identity, snapshot.roster)
    if opened and opened[0] is not snapshot.me:
        _apply(snapshot, *opened)
    return opened


def _apply(snapshot: Snapshot, sender: Enrolled, letter: letters.Letter) -> None:
    if isinstance(letter, letters.Request):
        transitions.receive_request(snapshot, sender, letter)
    elif isinstance(letter, letters.Offer):
        _read_offer(snapshot, sender, letter)
    elif isinstance(letter, letters.KeyMeeting):
        if letter.roster_head == snapshot.roster.head and sender is snapshot.roster.members[0]:
            snapshot.state.meeting = letter
    elif isinstance(letter, letters.Checkpoint):
        checkpoints.catch_up(snapshot, letter, sender.name)
    elif isinstance(letter, letters.Signatures):
        signing.complete_missed(snapshot, letter, sender.name)
    elif tracked := snapshot.state.requests.get(letter.id):
        transitions.follow(snapshot, tracked, sender, letter)


def _read_offer(snapshot: Snapshot, sender: Enrolled, offer: letters.Offer) -> None:
    held = snapshot.state.offers.get(sender.key)
    bare = msgspec.structs.replace(offer, recap=None)
    # A restored member's offer has an old serial, and is its true one all the same.
    made = offer.recap.made if offer.recap else offer.serial
    if held is None or (held.serial < made and not held.says_the_same(bare)):
        snapshot.state.offers[sender.key] = msgspec.structs.replace(bare, serial=made)
    if offer.recap and offer.roster_head == snapshot.roster.head:
        recaps.read(snapshot, sender, offer.recap)
