"""What one member sees in the threshold test is independent of an infrequent count.

Each candidate is an independent trial. The observer's own random numbers are held at one outcome,
so all that it can learn lies in what it receives, and that is few enough bits for whole views to
coincide often. If a view depends on the count in any way, linear or not, views coincide more often
under the same count than under different counts.
"""

import hashlib

import numpy as np
import pytest

from hushmine.privacy.openings import Opening
from hushmine.secure.planes import from_plane
from hushmine.secure.protocols import SumProtocol
from hushmine.secure.streams import Stream
from hushmine.secure.threshold import bits_needed
from tests.secure.tapping import Constant, tapped

TRIALS = 2**19
THRESHOLD = 2
BOUND = 3


def views(protocol, members, observer, own_randomness, count):
    """The observer's whole view of each trial, as a number, when the next member holds `count`."""

    def stream(*seats):
        if observer in seats:
            return Constant(own_randomness)
        return Stream(hashlib.sha256(bytes([count, *sorted(seats)])).digest())

    def program(joint, own):
        seat = joint.channels.seat
        joint._private = stream(seat)
        joint._shared = {peer: stream(seat, peer) for peer in joint.channels.peers}
        return joint.at_least(own, THRESHOLD, bound=BOUND, opening=Opening("test", ""))

    counts = np.zeros((members, TRIALS), np.uint8)
    counts[(observer + 1) % members] = count
    tap = tapped(program, counts, protocol)[observer]
    assert not tap.result.any()

    bits, view = bits_needed(THRESHOLD, BOUND), np.zeros(TRIALS, np.uint64)
    for _, message in tap.received:
        if len(message) == TRIALS:  # A step of the sum; the bits that the test reads.
            view = view << bits | np.frombuffer(message, np.uint8) % 2**bits
        else:
            for plane in np.frombuffer(message, np.uint64).reshape(-1, TRIALS // 64):
                view = view << 1 | from_plane(plane)
    return view


def coincidences(view):
    _, times = np.unique(view, return_counts=True)
    return int((times * (times - 1) // 2).sum())


@pytest.mark.parametrize("own_randomness", [0x00, 0xFF])
@pytest.mark.parametrize(
    ("protocol", "members", "observer"),
    [
        *[(SumProtocol(), 4, seat) for seat in range(4)],
        *[(SumProtocol("rk"), 3, seat) for seat in range(3)],
        *[(SumProtocol("extended-rk", 1), 3, seat) for seat in range(3)],
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_one_member_cannot_tell_a_count_of_0_from_1(
    monkeypatch, protocol, members, observer, own_randomness
):
    monkeypatch.setattr("hushmine.secure.threshold.DIGIT_BITS", 1)  # So that digits are merged.
    absent, present = (views(protocol, members, observer, own_randomness, c) for c in (0, 1))
    same = coincidences(absent) + coincidences(present)
    different = coincidences(np.concatenate([absent, present])) - same
    assert same > 400, "too few coincidences for the comparison to mean anything"
    # Scaled to equal numbers of pairs, the two agree but for chance.
    excess = same * TRIALS / (TRIALS - 1) - different
    assert excess < 8 * (same + different) ** 0.5
