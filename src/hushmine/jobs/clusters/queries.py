"""The questions that the requester may ask of the pooled blocks, and how members answer them.

An algorithm is a generator: it yields a question, and is sent the pooled totals. It runs at the
requester only, inside `joint.decide`, so nothing derived in floating point can differ between
members. Whatever it asks, an answer is a sum over whole blocks.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import msgspec
import numpy as np

from hushmine import limits
from hushmine.compute import read_only
from hushmine.data import Array, Floats, Ints, Shard, add_up
from hushmine.jobs.clusters import tally
from hushmine.jobs.clusters.frame import TOTAL_BOUND, Frame, Totals
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible

R = TypeVar("R")

STEP = "cluster totals"
CLUSTER_TOTALS = Opening(STEP, "At each step, each working cluster's count, sums and spread.")
MAX_VALUES = 4 * limits.MAX_CENTER_VALUES
"""In one question or answer."""
_MAX_QUESTIONS = 200_000
FARTHEST = 1e140


class Nearest(msgspec.Struct, tag=1, array_like=True):
    """For each set of centers: the totals of the blocks nearest to each center."""

    center_sets: list[bytes]

    @classmethod
    def of(cls, center_sets: Sequence[Floats]) -> "Nearest":
        return cls([centers.astype("<f8", copy=False).tobytes() for centers in center_sets])


class Sides(msgspec.Struct, tag=2, array_like=True):
    """For each plane: the totals on either side of it, of the blocks in its node of the tree."""

    planes: bytes
    first_plane: bytes
    """See `tally.by_side`."""
    tree: tuple[bytes, bytes] | None
    """If it has grown: every node's center and two children. Blocks first move down it."""

    @classmethod
    def of(cls, planes: Floats, first_plane: Ints, tree: tuple[Floats, Ints] | None) -> "Sides":
        grown = tree and (tree[0].astype("<f8").tobytes(), tree[1].astype("<i8").tobytes())
        return cls(planes.astype("<f8").tobytes(), first_plane.astype("<i8").tobytes(), grown)


Question = Nearest | Sides
Algorithm = Generator[Question, Totals, R]

_DECODER = msgspec.msgpack.Decoder(Question | None)


@dataclass
class Pool:
    """The blocks of all members, seen from one of them."""

    joint: Joint
    frame: Frame
    blocks: Shard[tally.Blocks]
    rows: int
    places: list[int]
    """Puts coordinates in the job's order of columns, for the transcript."""
    _nodes: int = 1

    def run(self, algorithm: Algorithm[R]) -> list[R]:
        """Answer the algorithm until it ends. Only the requester gets its outcome, in the list."""
        outcome: list[R] = []
        answer: Ints | None = None

        def next_question() -> bytes:
            try:
                if answer is None:
                    return msgspec.msgpack.encode(next(algorithm))
                return msgspec.msgpack.encode(algorithm.send(self.frame.decode(answer)))
            except StopIteration as end:
                outcome.append(end.value)
                return msgspec.msgpack.encode(None)

        for _ in range(_MAX_QUESTIONS):
            decided = self.joint.decide(next_question)
            try:
                question = _DECODER.decode(decided)
                if question is None:
                    return outcome
                count_part = self._counter(question)
            except (ValueError, RecursionError):
                raise impossible(STEP) from None
            answer = self._pooled(add_up(self.blocks, count_part))
        raise impossible(STEP)

    def _counter(self, question: Question) -> partial[Ints]:
        """Checks the question, since kernels trust their indices."""
        width = len(self.frame.origin)
        if isinstance(question, Nearest):
            _require(len(question.center_sets) <= limits.MAX_TRIALS * limits.MAX_K_RANGE)
            center_sets = [_floats(centers, width) for centers in question.center_sets]
            _require(0 < sum(map(len, center_sets)) * width <= MAX_VALUES)
            _require(max(map(len, center_sets)) <= 16 * limits.MAX_K)
            return partial(tally.by_nearest_center, self.frame, center_sets)

        if question.tree:
            centers = _floats(question.tree[0], width)
            children = _integers(question.tree[1]).reshape(len(centers), 2)
            parents = np.arange(len(centers))[:, None]
            is_leaf = (children == 0).all(axis=1, keepdims=True)
            _require((is_leaf | ((parents < children) & (children < len(centers)))).all())
            _require(len(centers) >= self._nodes)
            self._nodes = len(centers)
            self.blocks = self.blocks.derive(partial(tally.moved_down, centers, children))
        planes, first_plane = _floats(question.planes, width + 1), _integers(question.first_plane)
        _require(len(first_plane) == self._nodes + 1 and 2 * planes.size <= MAX_VALUES)
        _require(first_plane[0] == 0 and first_plane[-1] == len(planes))
        counts = np.diff(first_plane.clip(-1, len(planes) + 1))
        _require(counts.min() >= 0 and counts.max() <= limits.MAX_TRIALS)
        return partial(tally.by_side, self.frame, planes, first_plane)

    def _pooled(self, own: Ints) -> Ints:
        pooled = self.joint.sum(
            own, bound=TOTAL_BOUND, signed=True, opening=CLUSTER_TOTALS, describe=self._describe
        )
        if not (own[:, -2] <= pooled[:, -2]).all() or pooled[:, -2].max() > self.rows:
            raise impossible(STEP)
        return pooled

    def _describe(self, pooled: Array) -> dict[str, Any]:
        totals = self.frame.decode(pooled)
        sums = totals.sums / self.frame.factors + totals.counts[:, None] * self.frame.origin
        return {
            "counts": totals.counts,
            "sums": sums[:, self.places],
            "energies": totals.energies,
        }


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _floats(data: bytes, width: int) -> Floats:
    values = read_only(np.frombuffer(data, "<f8").reshape(-1, width))
    _require(np.abs(values).max() <= FARTHEST)
    return values


def _integers(data: bytes) -> Ints:
    return read_only(np.frombuffer(data, "<i8"))
