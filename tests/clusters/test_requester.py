"""Whatever a requester decides, the others get a result or an error, and never crash."""

import contextlib

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushmine.errors import ProtocolError
from hushmine.jobs.clusters.program import cluster
from hushmine.jobs.clusters.queries import Nearest, Sides
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.secure.joint import LoneJoint
from tests.clusters.runs import ALGORITHMS, blobs, table

ROWS = table(blobs(60, 2, 3))


class Deceived(LoneJoint):
    """Hears the honest decisions, as recorded, but for one."""

    def __init__(self, decisions):
        super().__init__()
        self.decisions = iter(decisions)

    def decide(self, step):
        return next(self.decisions, b"")


class Recorded(LoneJoint):
    def __init__(self):
        super().__init__()
        self.decisions = []

    def decide(self, step):
        self.decisions.append(step())
        return self.decisions[-1]


def honest(algorithm):
    job, joint = ClusterJob(columns=ROWS.columns, k=3, algorithm=algorithm), Recorded()
    return job, cluster(joint, job, ROWS)[0], joint.decisions


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_member_needs_nothing_but_the_decisions(algorithm):
    job, found, decisions = honest(algorithm)
    assert cluster(Deceived(decisions), job, ROWS)[0] == found


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("algorithm", ALGORITHMS)
@given(st.integers(0, 2**32))
def test_damaged_decisions_end_in_a_result_or_a_protocol_error(algorithm, seed):
    job, _, decisions = honest(algorithm)
    rng = np.random.default_rng(seed)
    for at, decision in enumerate(decisions):
        damaged = bytearray(decision)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        with contextlib.suppress(ProtocolError):
            altered = [*decisions[:at], bytes(damaged), *decisions[at + 1 :]]
            assert cluster(Deceived(altered), job, ROWS)[0].rows == 60


PLANE, CENTERS = np.ones((1, 3)), np.zeros((3, 2))


@pytest.mark.parametrize(
    "question",
    [
        Nearest([]),
        Nearest([b""]),
        Nearest.of([CENTERS] * 10_001),
        Nearest.of([np.full((2, 2), np.nan)]),
        Nearest.of([np.zeros((1, 3))]),
        Sides.of(PLANE, np.array([0, 2]), None),
        Sides.of(
            PLANE, np.array([0, 2**62, -(2**63), 1]), (CENTERS, np.array([[1, 2], [0, 0], [0, 0]]))
        ),
        Sides.of(PLANE, np.array([0, 1, 1, 1]), (CENTERS, np.array([[1, 2], [1, 1], [0, 0]]))),
        Sides.of(PLANE, np.array([0, 1, 1, 1]), (CENTERS, np.array([[1, 9], [0, 0], [0, 0]]))),
    ],
)
def test_a_question_that_would_lead_a_kernel_astray_is_refused(question):
    job, _, decisions = honest("kmeans")
    with pytest.raises(ProtocolError, match="cluster totals"):
        cluster(
            Deceived([decisions[0], msgspec.msgpack.encode(question), *decisions[1:]]), job, ROWS
        )
