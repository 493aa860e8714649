"""The key exchange: fresh for each job and pair, and bound to all that members must agree on."""

import random
from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from hushmine.errors import ProtocolError
from hushmine.net import handshake
from hushmine.net.handshake import open_channels
from tests.net.seats import KEYS, NORTH, SOUTH, WEST, Wire, connected, seating


def hello(member, context=b"job"):
    wire = Wire()
    with pytest.raises(IndexError):  # Nobody answers.
        open_channels(wire, member, context=context)
    return wire.sent[0][1]


def north_hears(from_south, from_west=None):
    wire = Wire(from_south, from_west or hello(seating(WEST)))
    return open_channels(wire, seating(NORTH), context=b"job"), wire


def test_mask_keys_are_fresh_under_the_same_job_group_key_and_seed():
    keys = []
    for _ in range(3):
        random.seed(0)
        np.random.seed(0)
        ends = [channels.mask_keys for channels, _ in connected()]
        for a, b in [(NORTH, SOUTH), (NORTH, WEST), (SOUTH, WEST)]:
            assert ends[a][b] == ends[b][a]
            keys.append(ends[a][b])
    assert len(set(keys)) == 9


def test_no_key_serves_two_purposes(monkeypatch):
    monkeypatch.setattr(handshake, "Channels", lambda link, seat, names, keys, padded: keys)
    keys, _ = north_hears(hello(seating(SOUTH)))
    assert len({key for pair in keys.values() for key in pair}) == 6


def test_two_members_with_one_offer_get_different_keys(monkeypatch):
    with monkeypatch.context() as patch:
        secret = X25519PrivateKey.generate()
        patch.setattr(X25519PrivateKey, "generate", lambda: secret)
        hellos = hello(seating(SOUTH)), hello(seating(WEST))
    channels, _ = north_hears(*hellos)
    assert channels.mask_keys[SOUTH] != channels.mask_keys[WEST]


@pytest.mark.parametrize(
    "forged",
    [
        lambda: hello(seating(SOUTH), context=b"another job"),
        lambda: hello(replace(seating(SOUTH), names=("north", "south", "east"))),
        lambda: hello(replace(seating(SOUTH), signing_key=Ed25519PrivateKey.generate())),
        lambda: hello(replace(seating(WEST), signing_key=KEYS[SOUTH])),
        lambda: hello(seating(NORTH)),
    ],
    ids=["job", "roster", "identity", "seat", "reflected"],
)
def test_an_offer_made_for_anything_else_is_refused(forged):
    with pytest.raises(ProtocolError, match="key exchange with south failed"):
        north_hears(forged())


def test_every_change_to_an_offer_is_refused():
    genuine = hello(seating(SOUTH))
    north_hears(genuine)
    for at in range(len(genuine)):
        flipped = genuine[:at] + bytes([genuine[at] ^ 1]) + genuine[at + 1 :]
        for changed in (flipped, genuine[:at], genuine + bytes(at + 1)):
            with pytest.raises(ProtocolError):
                north_hears(changed)


@given(st.one_of(st.binary(max_size=200), st.binary(min_size=96, max_size=96)))
def test_arbitrary_bytes_for_an_offer_are_an_error(junk):
    with pytest.raises(ProtocolError):
        north_hears(junk)


def test_a_signed_offer_that_would_fix_the_shared_secret_is_refused(monkeypatch):
    class Zero:
        def public_key(self):
            return self

        def public_bytes_raw(self):
            return bytes(32)

    with monkeypatch.context() as patch:
        patch.setattr(X25519PrivateKey, "generate", Zero)
        degenerate = hello(seating(SOUTH))
    with pytest.raises(ProtocolError):
        north_hears(degenerate)


def test_nothing_opens_under_another_group_key():
    (north, from_north), (south, to_south), (west, to_west) = connected(
        salts=(b"current", b"retired", b"current")
    )
    north.send(SOUTH, b"sum")
    north.send(WEST, b"sum")
    to_south.inbox, to_west.inbox = from_north.sent_to(SOUTH), from_north.sent_to(WEST)
    assert west.receive(NORTH, 3) == b"sum"
    with pytest.raises(ProtocolError, match="another group key"):
        south.receive(NORTH, 3)
    assert north.mask_keys[SOUTH] != south.mask_keys[NORTH]
