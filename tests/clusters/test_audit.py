"""An audit from outside: can a hostile requester tell whether one planted row is there?

The requester knows every other row. It scripts all that the two honest members hear, questions and
totals alike, and sees the sum of what they send. Their noise is then Gaussian around two known
answers, so the best possible guess is a linear one, and the audit makes it.
"""

import hashlib
import math
from statistics import NormalDist

import msgspec
import numpy as np
import pytest

from hushmine.errors import HushmineError
from hushmine.feedback import SILENT
from hushmine.jobs import run as running
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.privacy import mechanism, noise
from hushmine.privacy.accounting import Accountant
from hushmine.secure.joint import Joint, LoneJoint
from hushmine.secure.streams import Stream
from hushmine.settings import build
from hushmine.sources import read_table
from tests.clusters.runs import blobs

MU_AT_EPSILON_8 = 1.5315
"""At delta 1e-6. A constant, so that the audit does not lean on the accountant."""

ROWS = blobs(900, 3, 3) + 15
ROWS[:, 2] = np.arange(len(ROWS)) % 3
FAR = [80.0, 4e3, 1.0]
PLANTED = {
    "far": FAR,
    "huge": [1e29, -1e29, 2.0],
    "tiny": [1e-300, 0.0, 0.0],
    "gaps": [np.nan, np.nan, np.nan],
    "one gap": [np.nan, 90.0, 7.0],
    "duplicate": ROWS[0],
}
JOBS = {
    "k-means": {"k": 3},
    "bisecting": {"k": 3, "algorithm": "bisecting", "scale": True},
    "range": {"k": 4, "k_from": 2, "distance": "cosine"},
    "geo": {"k": 3, "columns": ["x0", "x1"], "distance": "geo"},
    "probe": {"k": 2, "init": [FAR, [15, 15, 1]], "max_iterations": 1},
    "selection": {
        "k": 2,
        "levels": {"x2": ["0", "1", "2"]},
        "log": ["x0"],
        "where": ["x1 > 8"],
        "missing": "drop",
    },
}


class Member(LoneJoint):
    """One of three. It hears a script; where that has run out, `requester` writes it."""

    def __init__(self, script, requester=None):
        Joint.__init__(self, 3, SILENT)
        self.script, self.requester, self.heard, self.sent = script, requester, 0, []

    def decide(self, step):
        return self._hear(lambda: self.requester(step()))

    def _total(self, ring, elements):
        self.sent.append(ring.decode(elements, signed=True).astype(float))
        return self._hear(lambda: elements)

    def _hear(self, write):
        if self.heard == len(self.script):
            self.script.append(write())
        self.heard += 1
        return self.script[self.heard - 1]


class Audit:
    def __init__(self, monkeypatch, settings, requester=bytes, turned_down=1):
        self.monkeypatch, self.script = monkeypatch, []
        self.job = build(ClusterJob, **{"columns": ["x0", "x1", "x2"], "epsilon": 8} | settings)

        def watched(random_bytes, deviation, size):
            self.deviations += [deviation / turned_down] * size
            return noise.rounded_gaussian(random_bytes, deviation / turned_down, size)

        monkeypatch.setattr(mechanism, "rounded_gaussian", watched)
        self.tables = {None: read_table(ROWS)[0]}
        self.tables |= {
            name: read_table(np.vstack([ROWS, row]))[0] for name, row in PLANTED.items()
        }
        self.sent(None, "script", requester)

    def sent(self, planted, seed, requester=None):
        """All the numbers that a member sends. `self.ending` is what else the others see."""
        key = hashlib.sha256(repr(seed).encode()).digest()
        self.monkeypatch.setattr(running, "Stream", lambda: Stream(key))
        member, self.deviations, error = Member(self.script, requester), [], None
        try:
            running.run_in_group(self.job, self.tables[planted], member, bytes(32), Accountant(8))
        except HushmineError as stopped:
            error = stopped.public
        self.ending = [len(share) for share in member.sent], error
        return np.concatenate(member.sent)

    def telltale(self, planted):
        """Weights for the best guess, and how many deviations apart it puts the two worlds."""
        without, ending = self.sent(None, "paired"), self.ending
        difference = self.sent(planted, "paired") - without
        assert self.ending == ending
        assert len(self.deviations) == len(difference), "something was sent without noise"
        weights = difference / (2 * np.square(self.deviations))  # Two members keep their noise.
        return weights, math.sqrt(weights @ difference)

    def accuracy(self, planted, games):
        weights, _ = self.telltale(planted)
        absent, present, bystander = (
            np.array([self.sent(row, (part, game)) @ weights for game in range(games)])
            for part, row in enumerate([None, planted, None])
        )
        absent, present = absent + bystander, present + bystander
        middle = (absent.mean() + present.mean()) / 2
        return (np.mean(absent < middle) + np.mean(present > middle)) / 2


def most_accuracy(games):
    """What epsilon 8 allows, and three standard errors for the number of games."""
    best = NormalDist().cdf(MU_AT_EPSILON_8 / 2)
    return best + 3 * math.sqrt(best * (1 - best) / (2 * games))


def test_guesses_are_right_no_more_often_than_epsilon_allows(monkeypatch):
    assert 0.65 < Audit(monkeypatch, JOBS["k-means"]).accuracy("far", 100) < most_accuracy(100)


def test_the_audit_fails_with_the_noise_turned_down(monkeypatch):
    audit = Audit(monkeypatch, JOBS["k-means"], turned_down=4)
    assert audit.accuracy("far", 30) > most_accuracy(30)
    assert (
        Audit(monkeypatch, JOBS["k-means"], turned_down=1.15).telltale("far")[1] > MU_AT_EPSILON_8
    )


@pytest.mark.parametrize("job", JOBS)
def test_no_planted_row_stands_out_more_than_epsilon_allows(monkeypatch, job):
    audit = Audit(monkeypatch, JOBS[job])
    assert audit.ending[1] is None
    distances = [audit.telltale(planted)[1] for planted in PLANTED]
    assert 0.6 * MU_AT_EPSILON_8 < max(distances) <= MU_AT_EPSILON_8


def tampering(seed):
    """A requester that scales parts of its questions: centers, radii, bins, caps and costs."""
    random = np.random.default_rng(seed)

    def requester(decision):
        try:
            arrays = msgspec.msgpack.decode(decision, type=list[tuple[list[int], bytes]])
        except msgspec.ValidationError:
            return decision
        if arrays and random.random() < 0.3:
            place = random.integers(len(arrays))
            factor = random.choice([1e-100, 1e-6, 0.5, 3, 1e6, 1e100, -1])
            shape, raw = arrays[place]
            arrays[place] = shape, (np.frombuffer(raw) * factor).tobytes()
        return msgspec.msgpack.encode(arrays)

    return requester


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("job", JOBS)
def test_a_requester_that_tampers_with_its_questions_gains_nothing(monkeypatch, job):
    for seed in range(8):
        audit = Audit(monkeypatch, JOBS[job], tampering(seed))
        for planted in ("far", "huge", "one gap"):
            assert audit.telltale(planted)[1] <= MU_AT_EPSILON_8
