"""All that a job program can do with the other members: `sum`, `at_least` and `decide`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushmine import limits
from hushmine.data import Array
from hushmine.errors import ProtocolError, RefusedError
from hushmine.feedback import SILENT, Feedback
from hushmine.net.channels import Channels
from hushmine.secure import pairwise, threshold
from hushmine.secure.party import VectorParty
from hushmine.secure.protocols import SumProtocol
from hushmine.secure.rings import Ring
from hushmine.secure.streams import Stream

Describe = Callable[[Array], dict[str, Any]]

# Past this many extra bytes for each member, a second step costs less than sending them.
_SLICING_BYTES = 2**20


class Joint(ABC):
    """Every member makes the same calls in the same order, with the same public arguments.

    Lengths, bounds and thresholds show on the wire, so they must follow from opened values alone.
    Each opening is named by its `step`, and goes to the transcript from here, so none is missed.
    `describe` turns the opened array into the transcript's fields, and runs only if there is one.
    """

    def __init__(self, size: int, feedback: Feedback) -> None:
        self.size = size
        self.feedback = feedback
        self.rounds = 0
        """Messages that had to follow one another. In a group, each is a trip to the relay."""
        self.opened: Counter[str] = Counter()
        """How many values each step has opened."""

    def sum(
        self,
        values: Array,
        *,
        bound: int,
        step: str,
        signed: bool = False,
        describe: Describe | None = None,
    ) -> Array:
        """The pooled total of an integer array, in its shape.

        `bound` is a public limit on the size of every total. The result is int64 while that holds
        the bound, and Python integers beyond.
        """
        ring = Ring.of_bits(bound.bit_length() + (signed or bound >= 2**63))
        total: Array = np.zeros(0, np.int64)
        if values.size:
            total = ring.decode(self._total(ring, ring.encode(values)), signed=signed)
            if total.max() > bound or total.min() < (-bound if signed else 0):
                raise impossible(step)
        total = total.reshape(values.shape)
        self._record(step, total, describe or (lambda opened: {"values": opened}))
        return total

    def at_least(
        self, counts: Array, threshold: int, *, step: str, describe: Describe | None = None
    ) -> NDArray[np.bool_]:
        """For each count, none negative: does the pooled count reach the threshold (1 or more)?"""
        passed = self._at_least(counts, threshold) if len(counts) else np.zeros(0, np.bool_)
        self._record(
            step,
            passed,
            describe or (lambda bits: {"tested": len(bits), "passed": np.flatnonzero(bits)}),
        )
        return passed

    @abstractmethod
    def decide(self, step: Callable[[], bytes]) -> bytes:
        """The requester computes `step`, and all receive its bytes.

        Whatever is derived in floating point goes through here, so that members cannot drift apart.
        The step may read opened values only.
        """

    @abstractmethod
    def _total(self, ring: Ring, elements: Array) -> Array: ...

    @abstractmethod
    def _at_least(self, counts: Array, goal: int) -> NDArray[np.bool_]: ...

    def _record(self, step: str, opened: Array, describe: Describe) -> None:
        self.opened[step] += opened.size
        if self.feedback.transcript:
            self.feedback.transcript({"step": step, **describe(opened)})


def impossible(step: str) -> ProtocolError:
    """For an opened or decided value that members who follow the protocol cannot produce."""
    cause = f"the step '{step}' gave a value that honest members cannot produce"
    return ProtocolError(f"Stopped, because {cause}.", public=cause)


class LoneJoint(Joint):
    """One source, and nobody to hide it from."""

    def __init__(self, feedback: Feedback = SILENT) -> None:
        super().__init__(1, feedback)

    def decide(self, step: Callable[[], bytes]) -> bytes:
        return step()

    def _total(self, ring: Ring, elements: Array) -> Array:
        return elements

    def _at_least(self, counts: Array, goal: int) -> NDArray[np.bool_]:
        return counts >= goal


class SecureJoint(Joint):
    """Three or more members on sealed channels, in one process or across a network."""

    def __init__(
        self,
        channels: Channels,
        protocol: SumProtocol,
        *,
        requester: int = 0,
        feedback: Feedback = SILENT,
    ) -> None:
        if len(channels.names) < limits.MIN_MEMBERS:
            raise too_few_members(len(channels.names))
        super().__init__(len(channels.names), feedback)
        self.channels = channels
        self.rounds = 1  # The key exchange.
        self._protocol = protocol
        self._requester = requester
        self._private = Stream()
        self._shared = {peer: Stream(key) for peer, key in channels.mask_keys.items()}
        # Leave fresh keys behind, or a second joint on these channels would repeat every mask.
        for peer, stream in self._shared.items():
            channels.mask_keys[peer] = bytes(stream.read(len(channels.mask_keys[peer])))

    def decide(self, step: Callable[[], bytes]) -> bytes:
        self.rounds += 1
        if self.channels.seat != self._requester:
            return self.channels.receive_up_to(self._requester, limits.MAX_DECISION_BYTES)
        decision = step()
        for peer in self.channels.peers:
            self.channels.send(peer, decision)
        return decision

    def _party(self, ring: Ring, length: int) -> VectorParty:
        return VectorParty(self.channels, self._private, self._shared, ring, length)

    def _total(self, ring: Ring, elements: Array) -> Array:
        party = self._party(ring, len(elements))
        saved_by_slicing = party.vector_bytes * (self.size - 1) * (self.size - 2) // self.size
        if self._protocol.name == "pairwise" and saved_by_slicing > _SLICING_BYTES:
            self.rounds += 2
            return pairwise.exchange_in_slices(party, pairwise.masked(party, elements))
        self.rounds += self._protocol.steps(self.size)
        total: Array = self._protocol.total(party, elements)
        return total

    def _at_least(self, counts: Array, goal: int) -> NDArray[np.bool_]:
        bits = threshold.bits_needed(self.size, goal)
        party = self._party(Ring.of_bits(bits), threshold.padded(len(counts)))
        self.rounds += self._protocol.steps(self.size) + threshold.steps_after_sum(bits)

        def total_for_a(value: Array) -> Array | None:
            if self._protocol.name == "pairwise":
                return pairwise.collect(party, pairwise.masked(party, value), threshold.A)
            return self._protocol.total(party, value)

        return threshold.at_least(party, counts, goal, total_for_a)


def too_few_members(members: int) -> RefusedError:
    cause = (
        f"a job needs at least three members, not {members}: "
        "with two, each could subtract its own figures from the total and read the other's"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)
