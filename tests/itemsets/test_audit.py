"""An audit from outside: can a hostile requester tell whether one planted basket is there?

The requester knows every other basket. It scripts all that an honest member hears, and sees the sum
of what two such members send. That is Gaussian around two known answers, so the best possible guess
is a linear one. Names go by a sum of their own, which the last tests cover.
"""

from statistics import NormalDist

import msgspec
import numpy as np
import pytest

from hushmine.errors import HushmineError
from hushmine.jobs import run as running
from hushmine.jobs.itemsets.document import fields
from hushmine.jobs.itemsets.noisy import pairs
from hushmine.privacy import mechanism, noise
from hushmine.privacy.accounting import Accountant
from tests.clusters import test_audit as audit_of_rows
from tests.clusters.test_audit import MU_AT_EPSILON_8, Member, most_accuracy
from tests.itemsets.baskets import baskets_of, job_of, mined
from tests.itemsets.noisy_runs import dealt, estimates, noisy, stream, survey

ROWS = survey(1500, questions=5)
ITEMS = tuple(sorted({item for row in ROWS for item in row}))
PLANTED = {
    "everything": list(ITEMS),
    "usual": ROWS[0],
    "empty": [],
    "unknown items": [f"other {item}" for item in range(3000)],
    "a name too long": ["x" * 5000, *ITEMS[:4]],
}


class Scripted(Member):
    def decide(self, step):
        def step_or_any_scaling():
            try:
                return step()
            except (ValueError, IndexError):  # The requester's plans do not fit what it changed.
                return msgspec.msgpack.encode({"radius": 10**5, "trim_unit": 1})

        return super().decide(step_or_any_scaling)


def greedy(decision):
    """With a tiny radius every basket is scaled down, and so moves the totals as far as any can."""
    asked = msgspec.msgpack.decode(decision)
    if isinstance(asked, dict) and "radius" in asked:
        return msgspec.msgpack.encode({"radius": asked["radius"] // 4, "trim_unit": 0})
    if isinstance(asked, dict) and asked["type"] == "Question":
        return msgspec.msgpack.encode(asked | {"cost": 2 * asked["cost"]})
    return decision


class Audit(audit_of_rows.Audit):
    def __init__(self, monkeypatch, requester=bytes, turned_down=1):
        self.script, self.job = [], job_of(0.15, min_cell=5, epsilon=8.0, items=ITEMS)

        def watched(random_bytes, deviation, size):
            self.deviations += [deviation / turned_down] * size
            return noise.rounded_gaussian(random_bytes, deviation / turned_down, size)

        monkeypatch.setattr(mechanism, "rounded_gaussian", watched)
        self.data = {name: baskets_of([*ROWS, row]) for name, row in PLANTED.items()}
        self.data |= {None: baskets_of(ROWS), "no baskets": baskets_of([])}
        self.sent(None, "script", requester)

    def sent(self, planted, seed, requester=None):
        """All the numbers that a member sends. `self.ending` is what else the others see."""
        member, self.deviations, error = Scripted(self.script, requester), [], None
        accountant = Accountant(8)
        try:
            running._take_part(self.job, self.data[planted], b"", accountant, stream(seed), member)
        except HushmineError as stopped:
            error = stopped.public
        self.ending = [len(share) for share in member.sent], error
        return np.concatenate(member.sent)


def test_guesses_are_right_no_more_often_than_epsilon_allows(monkeypatch):
    assert 0.6 < Audit(monkeypatch, greedy).accuracy("everything", 40) < most_accuracy(40)


def test_the_audit_fails_with_the_noise_turned_down(monkeypatch):
    assert Audit(monkeypatch, turned_down=5).accuracy("everything", 25) > most_accuracy(25)
    assert Audit(monkeypatch, greedy, turned_down=1.3).telltale("everything")[1] > MU_AT_EPSILON_8


@pytest.mark.parametrize("many_pairs", [10, 10**6], ids=["pairs counted roughly", "not"])
def test_no_planted_basket_stands_out_more_than_epsilon_allows(monkeypatch, many_pairs):
    monkeypatch.setattr(pairs, "MANY_PAIRS", many_pairs)
    audit = Audit(monkeypatch)
    assert audit.ending[1] is None
    distances = [audit.telltale(planted)[1] for planted in PLANTED]
    assert 0.5 * MU_AT_EPSILON_8 < max(distances) <= MU_AT_EPSILON_8
    assert 0.8 < Audit(monkeypatch, greedy).telltale("everything")[1] / MU_AT_EPSILON_8 <= 1


def test_a_member_with_no_baskets_sends_as_much_and_ends_alike(monkeypatch):
    audit = Audit(monkeypatch)
    ending = audit.ending
    audit.sent("no baskets", 0)
    assert audit.ending == ending


def tampering(seed, chance=0.15):
    """A requester that changes its costs, radii, gains, counts, and the itemsets that it keeps."""
    random = np.random.default_rng(seed)

    def changed(name, value):
        if isinstance(value, str | bool) or value is None or random.random() > chance:
            return value
        if not isinstance(value, bytes):
            return type(value)(value * random.choice([1e-6, 0.1, 0.5, 1.3, 100]))
        values = np.frombuffer(value, "u1" if name in ("gains", "kept") else "<i8").copy()
        places = random.random(len(values)) < random.choice([0.05, 0.5])
        values[places] = random.integers(
            0, {"gains": 32, "kept": 256}.get(name, 2000), places.sum()
        )
        return values.tobytes()

    def requester(decision):
        asked = msgspec.msgpack.decode(decision)
        if not isinstance(asked, dict) or asked.get("type") == "Start":
            return decision
        if asked.get("type") == "Likely" and random.random() < 2 * chance:
            columns = {name: np.frombuffer(asked[name], "<i8") for name in asked if name != "type"}
            kept = np.r_[True, random.random(len(columns["nodes"]) - 1) < 0.8]
            asked |= {name: column[kept].tobytes() for name, column in columns.items()}
        spared = ("nodes", "logs")
        return msgspec.msgpack.encode(
            {name: one if name in spared else changed(name, one) for name, one in asked.items()}
        )

    return requester


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_requester_that_tampers_with_its_questions_gains_nothing(monkeypatch):
    lengths = []
    for seed in range(20):
        audit = Audit(monkeypatch, tampering(seed))
        lengths.append(len(audit.ending[0]))
        for planted in ("everything", "a name too long"):
            assert audit.telltale(planted)[1] <= MU_AT_EPSILON_8
    assert max(lengths) > 12


@pytest.mark.parametrize("field", ["counts", "margins"])
def test_members_stop_at_a_result_that_does_not_follow_from_what_was_opened(monkeypatch, field):
    def requester(decision):
        asked = msgspec.msgpack.decode(decision)
        if isinstance(asked, dict) and asked.get("type") == "Final":
            values = np.frombuffer(asked[field], "<i8").copy()
            values[3] -= 2
            return msgspec.msgpack.encode(asked | {field: values.tobytes()})
        return decision

    assert "honest members cannot produce" in Audit(monkeypatch, requester).ending[1]


def test_a_holder_cannot_tell_whether_one_basket_elsewhere_holds_its_item():
    """The first member's baskets put the item near its bar, where a pooled bar would give way."""
    found = {False: [], True: []}
    for seed in range(12):
        for elsewhere in found:
            members = [
                [["tea"]] * 300 + [["rare"]] * (6 + seed),
                [["tea"]] * 300,
                [["tea"]] * 300,
            ]
            members[2] = [*members[2], ["rare" if elsewhere else "tea"]]
            transcript = []
            noisy(members, 0.05, seed, transcript, epsilon=8.0, max_length=1)
            (names,) = (step["values"] for step in transcript if step["step"] == "item names")
            found[elsewhere].append("rare" in names)
    assert found[True] == found[False]
    assert 0 < sum(found[True]) < 12


def test_a_private_result_does_not_show_how_one_basket_spells_an_item():
    others = [[["hiv"]] * 300 + [["flu"]] * 300] * 2
    job, documents = job_of(0.2, min_cell=5, epsilon=8.0), []
    for own in ([["HIV"]], [["hiv"]]):
        documents.append(
            msgspec.json.encode(fields(job, noisy([own, *others], 0.2, epsilon=8.0)[0]))
        )
    assert documents[0] == documents[1]
    assert b'"hiv"' in documents[0]


def _isolating(estimated):
    """By inclusion and exclusion: the baskets that hold a, b, c and s but neither d nor e."""
    known = frozenset("abcs")
    signed = [(1, ""), (-1, "d"), (-1, "e"), (1, "de")]
    return sum(sign * estimated[known | frozenset(more)][0] for sign, more in signed)


def _least_squares(estimated):
    """The same cell, from all the counts at once, each weighted by its margin."""
    cells = [
        frozenset(item for bit, item in enumerate("abcdes") if cell >> bit & 1)
        for cell in range(1, 64)
    ]
    weights = np.array([1 / max(margin, 1) for _, margin in estimated.values()])
    holds = (
        np.array([[itemset <= cell for cell in cells] for itemset in estimated]) * weights[:, None]
    )
    totals = np.array([count for count, _ in estimated.values()]) * weights
    return np.linalg.lstsq(holds, totals)[0][cells.index(frozenset("abcs"))]


def test_isolating_a_basket_works_on_an_exact_result_and_not_on_a_default_one():
    """One patient alone has a, b and c without d or e. Does that patient have s?"""
    random = np.random.default_rng(1)
    rows = [[item for item in "abcdes" if random.random() < 0.8] for _ in range(900)]
    rows = [row for row in rows if not set("abc") <= set(row) or set("de") & set(row)]
    worlds = [dealt([*rows, list(patient)]) for patient in ("abc", "abcs")]
    exact = [estimates(mined(world, 0.1).found) for world in worlds]
    default = [
        [estimates(noisy(world, 0.1, (has, game))[0]) for game in range(15)]
        for has, world in enumerate(worlds)
    ]
    for attack in (_isolating, _least_squares):
        assert list(map(attack, exact)) == pytest.approx([0, 1], abs=1e-6)
        absent, present = (np.array(list(map(attack, games))) for games in default)
        cut = np.median([absent, present])
        accuracy = (np.mean(absent <= cut) + np.mean(present > cut)) / 2
        assert accuracy < NormalDist().cdf(MU_AT_EPSILON_8 / 2)
