"""The Sums promise, on the messages that `SecureJoint` really sends."""

import random
from itertools import combinations

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import given
from hypothesis import strategies as st

from hushmine.privacy.openings import Opening
from hushmine.secure.audit import audit
from hushmine.secure.audit_trace import Fact, trace
from hushmine.secure.joint import SecureJoint
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.streams import Stream
from tests.secure.tapping import Constant, tapped, worked_out

every_protocol = pytest.mark.parametrize("name", PROTOCOLS)
SLICED = 2**17  # So many 64-bit values that four members total them in slices.


def add(joint, own):
    return joint.sum(own, bound=2**62, opening=Opening("test", ""))


def compare(joint, own):
    return joint.at_least(own, 2**40, bound=2**41, opening=Opening("test", ""))


def words_of(message):
    return np.frombuffer(message, np.uint64)


@given(st.sampled_from(PROTOCOLS), st.integers(1, 8), st.integers(3, 9))
def test_any_two_members_can_trade_input_without_changing_a_message(name, segments, members):
    # Move d from b's input to a's and take d off their mask: outsiders see the same, in any ring.
    run = trace(SumProtocol(name, segments).total, members)
    for a, b in combinations(range(members), 2):
        moved = {Fact("input", (a,)): 1, Fact("input", (b,)): -1, Fact("mask", (a, b)): -1}
        for form in run.messages.values():
            assert sum(form.terms.get(fact, 0) * by for fact, by in moved.items()) == 0


def tapped_with_masks_only(program, inputs, protocol):
    """Private numbers are zero, so nothing but a pairwise mask can hide an input."""

    def take_part(joint, own):
        joint._private = Constant(0)
        return program(joint, own)

    return tapped(take_part, inputs, protocol)


@pytest.mark.parametrize("program", [add, compare])
@pytest.mark.parametrize("name", ["rk", "extended-rk"])
def test_the_attack_on_the_published_form_fails_on_a_job(name, program):
    attack = audit(SumProtocol(name), 6, as_published=True).attack
    inputs = np.zeros((6, 64), np.int64)
    taps = tapped_with_masks_only(program, inputs, SumProtocol(name))
    assert worked_out(attack, inputs, taps).all()


@pytest.mark.parametrize(("program", "length"), [(add, 64), (add, SLICED), (compare, 64)])
def test_every_path_of_the_pairwise_sum_is_masked(program, length):
    taps = tapped_with_masks_only(program, np.zeros((4, length), np.int64), SumProtocol())
    # In the threshold test, the third member's masked input is never sent.
    for tap in taps[1::2] if program is compare else taps[1:]:
        peer, first = tap.sent[0]
        assert (peer, len(first)) == (0, 8 * length // (4 if length == SLICED else 1))
        assert words_of(first).all()


@every_protocol
def test_no_mask_repeats_within_a_job_or_between_seeded_jobs(name):
    def program(joint, own):
        add(joint, own)
        compare(joint, own)
        add(joint, own)
        add(SecureJoint(joint.channels, SumProtocol(name)), own)

    masks = []

    class Recorded(Stream):
        def read(self, size):
            masks.append((self, bytes(drawn := super().read(size))))
            return drawn

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hushmine.secure.joint.Stream", Recorded)
        for _ in range(2):
            random.seed(0)
            np.random.seed(0)
            tapped(program, np.zeros((3, 64), int), SumProtocol(name))

    readers = {}
    for stream, drawn in masks:
        for word in words_of(drawn).tolist():
            readers.setdefault(word, []).append(stream)
    # A private number is drawn once, and a mask once at each end of its pair.
    assert len(readers) > 2000
    assert all(len(set(streams)) == len(streams) <= 2 for streams in readers.values())
    assert any(len(streams) == 1 for streams in readers.values())


@given(st.lists(st.sampled_from([0, 1, 15, 16, 17, 2**16 - 1, 2**16, 2**17 + 5]), max_size=6))
def test_a_stream_is_one_unbroken_keystream(sizes):
    key = bytes(range(32))
    stream = Stream(key)
    whole = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor().update(bytes(sum(sizes)))
    assert b"".join(stream.read(size) for size in sizes) == whole


@every_protocol
def test_message_lengths_do_not_depend_on_the_data(name):
    def program(joint, own):
        joint.sum(own, bound=2**30, signed=True, opening=Opening("narrow", ""))
        joint.sum(own.astype(object) << 70, bound=2**100, signed=True, opening=Opening("wide", ""))
        joint.at_least(abs(own), 1000, bound=2**30, opening=Opening("test", ""))

    def lengths(inputs):
        taps = tapped(program, inputs, SumProtocol(name))
        return [[(peer, len(message)) for peer, message in tap.sent] for tap in taps]

    varied = np.random.default_rng(0).integers(-(2**27), 2**27, (4, 70))
    assert lengths(np.zeros_like(varied)) == lengths(varied) == lengths(varied % 300)
