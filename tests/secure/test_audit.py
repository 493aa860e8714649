import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine import limits
from hushmine.cli.audit import _account
from hushmine.privacy.openings import Opening
from hushmine.secure.audit import Audit, audit, smallest_attack
from hushmine.secure.audit_trace import trace
from hushmine.secure.protocols import PROTOCOLS, SumProtocol
from hushmine.secure.rings import Ring
from tests.secure.tapping import tapped, worked_out

protocols = st.builds(SumProtocol, st.sampled_from(PROTOCOLS), st.integers(1, 7))


@pytest.mark.parametrize(
    ("members", "rk", "three_segments", "all_segments", "masked"),
    [(4, 2, 2, 2, 3), (5, 2, 2, 2, 4), (6, 2, 1, 2, 5), (8, 2, 1, 2, 7), (20, 2, 1, 2, 19)],
)
def test_the_smallest_coalitions(cli, members, rk, three_segments, all_segments, masked):
    def smallest(*options):
        found = cli("audit", "--members", members, "--json", "--protocol", *options).json
        assert len(found["example"]["coalition"]) == found["smallest_coalition"]
        assert found["example"]["victim"] not in found["example"]["coalition"]
        return found["smallest_coalition"]

    for options, published in [
        (["rk"], rk),
        (["extended-rk"], three_segments),
        (["extended-rk", "--segments", members - 1], all_segments),
        (["pairwise"], masked),
    ]:
        assert smallest(*options, "--as-published") == published
        assert smallest(*options) == masked


def smallest_by_trying_every_coalition(run):
    def rank(rows):
        return np.linalg.matrix_rank(np.array(rows, float))

    units = np.eye(len(run.secrets))
    for size in range(1, run.size):
        for inside in map(set, combinations(range(run.size), size)):
            known = [units[at] for at, fact in enumerate(run.secrets) if inside & set(fact.seats)]
            known += [
                [form.terms.get(secret, 0) for secret in run.secrets]
                for message, form in run.messages.items()
                if inside & set(message.seats)
            ]
            others = set(range(run.size)) - inside
            if any(rank([*known, units[seat]]) == rank(known) for seat in others):
                return size
    return None


@given(protocols, st.integers(3, 6), st.booleans())
def test_the_search_agrees_with_trying_every_coalition(protocol, members, bare):
    run = trace(protocol.pass_around if bare else protocol.total, members)
    assert len(smallest_attack(run).coalition) == smallest_by_trying_every_coalition(run)


@pytest.mark.parametrize("reach", [1, 2])
def test_the_search_finds_sizes_between_the_extremes(reach):
    def masked_with_neighbors_only(party, value):
        for step in range(1, reach + 1):
            value += party.shared_random((party.seat + step) % party.size)
            value -= party.shared_random((party.seat - step) % party.size)
        return SumProtocol().pass_around(party, value)

    assert len(smallest_attack(trace(masked_with_neighbors_only, 8)).coalition) == 2 * reach


@given(protocols, st.integers(3, 9), st.booleans())
def test_the_account_yields_the_victims_input_from_a_real_run(protocol, members, as_published):
    found = audit(protocol, members, as_published=as_published)
    inputs = np.random.default_rng(members).integers(0, 2**50, (members, 8))

    def program(joint, own):
        if found.masked:
            return joint.sum(own, bound=2**62, opening=Opening("test", ""))
        return protocol.pass_around(joint._party(Ring(8), len(own)), Ring(8).encode(own))

    taps = tapped(program, inputs, protocol)
    assert sum(len(tap.sent) for tap in taps) == found.messages
    attack = found.attack
    assert all(not fact.seats or set(fact.seats) & set(attack.coalition) for fact in attack.terms)
    assert np.array_equal(worked_out(attack, inputs, taps), attack.multiple * inputs[attack.victim])


@pytest.mark.parametrize(
    ("factor", "words"), [(3, "gives the input."), (12, "all but the top 2 bits of the input")]
)
def test_a_multiple_of_the_input_counts_as_a_leak(factor, words):
    def careless(party, value):
        if party.seat == 0:
            party.send(1, value * factor + party.shared_random(1))
        elif party.seat == 1:
            party.shared_random(0)
            party.receive(0)
        return SumProtocol().total(party, value)

    attack = smallest_attack(trace(careless, 4))
    assert (attack.coalition, attack.victim, attack.multiple) == ((1,), 0, factor)
    account = "\n".join(_account(Audit(SumProtocol(), 4, True, 13, attack)))
    assert f"{factor} x the input of P1 =" in account
    assert "- mask 1 of P1 and P2" in account
    assert words in account


def test_the_readable_form(cli):
    outcome = cli("audit", "--protocol", "rk", "--members", 4, "--as-published")
    assert outcome.out.splitlines()[:11] == [
        "Protocol:            rk, 3 segments, as published, without masks",
        "Members:             4",
        "Messages in one sum: 13",
        "Smallest coalition:  2",
        "",
        "P2 and P3 together can solve for the input of P1:",
        "",
        "  the input of P1 =",
        "    + message 1 from P1 to P2",
        "    + message 1 from P1 to P3",
        "    + message 2 from P1 to P3",
    ]


def test_json_numbers_members_from_one(cli):
    found = cli("audit", "--protocol=extended-rk", "--members=6", "--as-published", "--json").json
    assert (found["protocol"], found["members"], found["messages"]) == ("extended-rk", 6, 25)
    assert (found["example"]["coalition"], found["example"]["victim"]) == ([5], 6)


@pytest.mark.parametrize("option", ["--as-published", "--segments=4"])
def test_an_option_without_effect_is_pointed_out(cli, option):
    outcome = cli("audit", "--members", 4, "--json", option)
    assert outcome.json == cli("audit", "--members", 4, "--json").json
    assert "changes nothing" in outcome.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--members", 2], "from 3 to"),
        (["--members", limits.MAX_MEMBERS + 1], f"to {limits.MAX_MEMBERS}"),
        (["--members", 4, "--segments", 0], "segments must be"),
    ],
)
def test_sizes_past_the_limits_are_refused(cli, options, words):
    outcome = cli("audit", "--protocol", "extended-rk", *options)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_the_audit_starts_without_numba():
    script = (
        "import sys; from hushmine.cli.main import run;"
        "sys.exit(run(['audit', '--members', '3']) or 'numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
