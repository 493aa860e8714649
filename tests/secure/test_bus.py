"""The bus protocols, message by message, for four members."""

import numpy as np
import pytest

from hushmine.privacy.openings import Opening
from hushmine.secure.audit_trace import Fact, trace
from hushmine.secure.protocols import SumProtocol
from tests.secure.tapping import tapped

# Sender, receiver, whose segments of each round are in the message, and who has taken Rj out.
DOWN = [
    (1, 2, ["1", "", ""]),
    (2, 3, ["12", "", ""]),
    (3, 4, ["123", "", ""]),
    (1, 3, ["", "1", ""]),
    (3, 2, ["", "13", ""]),
    (2, 4, ["", "132", ""]),
    (4, 2, ["1234", "1234", ""]),  # P4 loses last place, and hands on the rounds so far.
    (1, 3, ["", "", "1"]),
    (3, 4, ["", "", "13"]),
    (4, 2, ["", "", "134"]),
]
ALL = ["1234"] * 3
RK = [*DOWN, *[(2, peer, ALL, "1234") for peer in (1, 3, 4)]]
UP = [(2, 4, ALL, "2"), (4, 3, ALL, "24"), (3, 1, ALL, "243")]
EXTENDED_RK = [*DOWN, *UP, *[(1, peer, ALL, "1234") for peer in (2, 3, 4)]]
SCRIPTS = pytest.mark.parametrize(("name", "script"), [("rk", RK), ("extended-rk", EXTENDED_RK)])


@SCRIPTS
def test_each_member_sends_and_receives_in_this_order(name, script):
    def program(joint, own):
        return joint.sum(own, bound=100, opening=Opening("test", ""))

    for member, tap in enumerate(tapped(program, np.ones((4, 1), int), SumProtocol(name)), 1):
        assert [peer + 1 for peer, _ in tap.sent] == [m[1] for m in script if m[0] == member]
        assert [peer + 1 for peer, _ in tap.received] == [m[0] for m in script if m[1] == member]


@SCRIPTS
def test_each_message_holds_these_segments(name, script):
    run = trace(SumProtocol(name).pass_around, 4)
    unit = dict(zip(run.secrets, np.eye(len(run.secrets), dtype=int), strict=True))
    segments, own_random = {}, {}
    for seat, member in enumerate("1234"):
        drawn = [unit[fact] for fact in run.secrets if fact[:2] == ("random", (seat,))]
        own_random[member] = drawn.pop(0) if name == "extended-rk" else 0
        first, second = drawn
        segments[member] = [first, second, unit[Fact("input", (seat,))] - first - second]

    def content(rounds, subtracted=""):
        added = sum(segments[m][at] + own_random[m] for at, ms in enumerate(rounds) for m in ms)
        return (added - sum(3 * own_random[member] for member in subtracted)).tolist()

    by_sender = sorted(script, key=lambda message: message[0])
    expected = [((sender - 1, to - 1), content(*holds)) for sender, to, *holds in by_sender]
    assert expected == [
        (message.seats, [form.terms.get(secret, 0) for secret in run.secrets])
        for message, form in run.messages.items()
    ]
