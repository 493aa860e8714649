"""What the requester's algorithm hands back, and how its questions reach the members."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hushmine.data import Array, Floats, Shard
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.result import KScore
from hushmine.jobs.columns.questions import hear, insist, require
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint

Answer = TypeVar("Answer")


class Asked(Protocol):
    def arrays(self) -> Sequence[ArrayLike]: ...


class Advice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The requester's estimates, which no single opening shows. Members check only their range."""

    iterations: int
    stability: float
    cluster_stability: list[float]
    clear_structure: bool
    curve: list[KScore] | None = None
    suggested_k: int | None = None


class Solution(NamedTuple):
    partition: Partition
    advice: Advice


@dataclass(frozen=True)
class Figures:
    """What the last opening says of the rows as they are labelled."""

    partition: Partition
    shown: Floats
    """The partition's nodes in the units of a result."""
    labels: Shard[Array]
    sizes: Floats
    size_margins: Floats
    means: Floats
    """As points."""
    mean_margins: Floats
    sse: float
    sse_margin: float
    is_clipped: bool
    left_out: dict[str, float]
    count_noise: float


def answer_all(
    joint: Joint,
    opening: Opening,
    algorithm: Generator[Asked, Answer, Solution],
    arrays: int,
    answer: Callable[[list[Floats]], Answer],
) -> list[Solution]:
    """The algorithm runs at the requester alone, so only there does the list hold its solution."""
    solved: list[Solution] = []
    answers: list[Answer] = []

    def ask() -> Sequence[ArrayLike] | None:
        try:
            return (algorithm.send(answers.pop()) if answers else next(algorithm)).arrays()
        except StopIteration as finished:
            solved.append(finished.value)
            return None

    while heard := hear(joint, opening, ask, arrays):
        answers[:] = [answer(heard)]
    return solved


def hear_solution(
    pool: Pool, opening: Opening, solved: list[Solution], means: Sequence[Floats]
) -> tuple[Partition, Floats]:
    """The final partition, and its nodes as shown. Each center must be among the `means`."""
    space = pool.space

    def ask() -> list[Array]:
        partition = solved[0].partition
        return [space.shown(partition.nodes), partition.children]

    shown, children = insist(pool.joint, opening, ask, 2)
    require(shown.shape[1:] == (len(pool.names),) and len(means) > 0, opening)
    # From the centers as shown, so that whoever applies the result gets the very same labels.
    nodes = space.from_shown(shown)
    partition = Partition.heard(space, nodes, children, pool.job.k, opening)
    allowed = [*means, pool.starting_centers()] if pool.job.init else means
    opened = Partition(
        space, space.from_shown(space.shown(space.projected(np.concatenate(allowed))))
    )
    apart = np.abs(partition.centers - opened.centers[opened.label(partition.centers)])
    slack = 1e-9 * (np.abs(partition.centers) + pool.summary.spread + space.on_sphere)
    require((apart <= slack).all(), opening)
    return partition, shown
