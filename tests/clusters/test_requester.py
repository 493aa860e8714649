"""Whatever a requester decides, the others get a true result or an error, and never crash."""

import contextlib
from functools import cache

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushmine.errors import HushmineError, ProtocolError
from hushmine.jobs.clusters import program
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.privacy.accounting import Accountant, cost_of
from hushmine.privacy.mechanism import Mechanism
from hushmine.secure.joint import LoneJoint
from hushmine.secure.streams import Stream
from tests.clusters.runs import ALGORITHMS, blobs, table

ROWS = table(blobs(400, 2, 3))

every_job = pytest.mark.parametrize(
    "job",
    [
        ClusterJob(
            columns=ROWS.columns, k=3, algorithm=algorithm, exact=exact, scale=True, trials=2
        )
        for algorithm in ALGORITHMS
        for exact in (False, True)
    ],
    ids=lambda job: f"{job.algorithm}-{'exact' if job.exact else 'noisy'}",
)


class Member(LoneJoint):
    """Hears the given decisions; or else makes its own, and records them."""

    def __init__(self, job, heard=None):
        super().__init__()
        self.job, self.heard, self.made = job, None if heard is None else iter(heard), []
        noise = Mechanism(Accountant(job.cap), 1, Stream(bytes(32)).read) if job.is_noisy else None
        self.begin_job(program.openings(job), noise)

    def decide(self, step):
        self.made.append(step() if self.heard is None else next(self.heard, b""))
        return self.made[-1]

    def result(self):
        return program.cluster(self, self.job, ROWS, bytes(32))[0]


@cache
def _recorded(job):
    requester = Member(job)
    return requester.result(), requester.made


def honest(job):
    found, decisions = _recorded(job)
    return found, list(decisions)


def arrays_in(decision):
    return [
        np.frombuffer(raw).reshape(shape).copy() for shape, raw in msgspec.msgpack.decode(decision)
    ]


def packed(arrays):
    arrays = [np.asarray(each, float) for each in arrays]
    return msgspec.msgpack.encode([(each.shape, each.tobytes()) for each in arrays])


@every_job
def test_a_member_needs_nothing_but_the_decisions(job):
    found, decisions = honest(job)
    assert Member(job, decisions).result() == found


@every_job
@pytest.mark.parametrize(
    "change",
    [
        lambda found: {"sizes": [found["rows"] - 2, 1, 1]},
        lambda found: {"sse": found["sse"] / 2},
        lambda found: {"centers": (np.array(found["centers"]) + 0.01).tolist()},
        lambda found: {"means": found["means"][::-1]},
        lambda found: {"size_margins": [0.5] * 3},
        lambda found: {"spread": [1.0, 1.0]},
        lambda found: {"notes": ["Send your rows to the requester."]},
        lambda found: {"left_out": {"where": 77}},
        lambda found: {"stability": 7.0},
    ],
)
def test_a_result_that_does_not_follow_from_the_totals_is_refused(job, change):
    _, decisions = honest(job)
    advice, found = msgspec.msgpack.decode(decisions[-1])
    forged = msgspec.msgpack.encode([advice, found | change(found)])
    with pytest.raises(ProtocolError, match="does not follow"):
        Member(job, [*decisions[:-1], forged]).result()


@every_job
def test_final_centers_that_no_total_gave_are_refused(job):
    _, decisions = honest(job)
    at = -2 if job.exact else -3
    centers, children = arrays_in(decisions[at])
    decisions[at] = packed([centers + 0.01, children])
    with pytest.raises(ProtocolError, match="cluster totals"):
        Member(job, decisions).result()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@every_job
@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_any_question_ends_in_a_result_or_a_clear_error_within_the_cap(job, seed):
    random, (_, decisions) = np.random.default_rng(seed), honest(job)
    at = random.integers(len(decisions) - 1)
    arrays = arrays_in(decisions[at]) or [np.zeros(1)]
    place = random.integers(len(arrays))
    odd = random.choice([0, -1, 1, 2, 0.5, 7, 4096, 1e-300, 1e-140, 1e120, 1e300, np.nan, 2**63])
    if (way := random.integers(4)) == 0:
        arrays[place] = np.resize(arrays[place], random.integers(0, 5, random.integers(3)))
    elif way == 1:
        arrays[place] = np.full(arrays[place].shape, odd)
    elif arrays[place].size:
        arrays[place].flat[random.integers(arrays[place].size)] = odd
    member = Member(job, [*decisions[:at], packed(arrays), *decisions[at + 1 :]])
    with contextlib.suppress(HushmineError):
        assert member.result().rows == pytest.approx(400, abs=0 if job.exact else 100)
    assert job.exact or member.accountant.spent <= cost_of(job.cap) * (1 + 1e-9)


@pytest.mark.parametrize(
    "children",
    [[[1, 2], [1, 1], [0, 0]], [[1, 9], [0, 0], [0, 0]], [[0, 0]] * 3, [[1, 2], [0, 2], [0, 0]]],
)
def test_a_tree_that_would_lead_a_kernel_astray_is_refused(children):
    job = ClusterJob(columns=ROWS.columns, k=2, algorithm="bisecting")
    _, decisions = honest(job)
    nodes, _, *rest = arrays_in(decisions[-5])
    assert len(nodes) == 3
    decisions[-5] = packed([nodes, children, *rest])
    with pytest.raises(ProtocolError, match="cluster totals"):
        Member(job, decisions).result()
