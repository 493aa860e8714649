"""All that a job program can do with the other members: open totals, and hear decisions."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushmine import limits
from hushmine.data import Array, Ints
from hushmine.errors import ProtocolError, RefusedError
from hushmine.feedback import SILENT, Feedback
from hushmine.net.channels import Channels
from hushmine.privacy.accounting import Accountant
from hushmine.privacy.mechanism import TOTAL_BOUND, Mechanism
from hushmine.privacy.openings import Measurement, Opening
from hushmine.secure import pairwise, threshold
from hushmine.secure.party import VectorParty
from hushmine.secure.protocols import SumProtocol
from hushmine.secure.rings import Ring
from hushmine.secure.streams import Stream
from hushmine.secure.union import union

T = TypeVar("T")
Describe = Callable[[Array], dict[str, Any]]

# Past this many extra bytes for each member, a second step costs less than sending them.
_SLICING_BYTES = 2**20


class Joint(ABC):
    """Every member makes the same calls in the same order, with the same public arguments.

    Lengths, bounds and thresholds show on the wire, so they must follow from opened values alone.
    Every opening passes through here, and is checked against its job's declarations, given its
    noise, charged and recorded. `describe` turns the opened array into the transcript's fields,
    and runs only if there is one.
    """

    def __init__(self, size: int, feedback: Feedback) -> None:
        self.size = size
        self.feedback = feedback
        self.rounds = 0
        """Messages that had to follow one another. In a group, each is a trip to the relay."""
        self.opened: Counter[str] = Counter()
        """How many values each step has opened."""
        self._private = Stream()
        self._declared: Collection[Opening] | None = None
        self._mechanism: Mechanism | None = None

    def begin_job(self, openings: Collection[Opening], mechanism: Mechanism | None) -> None:
        """From here on, only these can be opened, and with a mechanism only under its noise."""
        assert self._declared is None, "a joint serves one job"
        self._declared, self._mechanism = openings, mechanism

    @property
    def is_noisy(self) -> bool:
        return self._mechanism is not None

    @property
    def is_guaranteed(self) -> bool:
        """Whether the result claims to be differentially private, and so may hold nothing local."""
        return self._mechanism is not None and self._mechanism.is_fresh

    @property
    def accountant(self) -> Accountant:
        return self._noisy().accountant

    def noise_at(self, cost: float, sensitivity: float = 1.0) -> float:
        """The standard deviation that `measure` would give."""
        return self._mechanism.noise_at(cost, sensitivity) if self._mechanism else 0.0

    def name_bar(self, cost: float, most: int) -> float:
        """The weight, in rows at one member, at which `names` finds a name half of the time."""
        return self._noisy().name_bar(cost, most)

    def measure(
        self,
        opening: Opening,
        question: Any,
        totals: Ints,
        *,
        cost: float,
        describe: Describe | None = None,
    ) -> Measurement:
        """The pooled total of an integer array, with noise at this cost unless the job is exact."""
        self._require_declared(opening)
        facts: dict[str, Any] = (
            {"question": question} if isinstance(question, msgspec.Struct) else {}
        )
        finer, noise = 1, 0.0
        if self._mechanism:
            if opening.sensitivity is None:
                raise _undeclared(opening)
            sensitivity = opening.sensitivity(question)
            totals, finer = self._mechanism.noisy_share(totals, sensitivity, cost)
            noise = self._mechanism.noise_at(cost, sensitivity)
            facts |= {"cost": cost, "sensitivity": sensitivity, "noise": noise}
        values = self._sum(opening, totals, TOTAL_BOUND, signed=True) / finer
        self._record(opening, values, describe, facts)
        return Measurement(values, noise)

    def names(
        self, opening: Opening, names: Sequence[str], weights: Ints, *, cost: float, most: int
    ) -> list[str]:
        """The names that some member holds in enough rows to offer them. See `names_opening`."""
        self._require_declared(opening)
        offered = self._noisy().offered_names(names, weights, cost, most)
        ring = Ring(8)
        pooled = union(
            offered,
            lambda table: self._total(ring, ring.encode(table)).reshape(table.shape),
            self._private,
        )
        self._record(opening, np.array(pooled, object), None, {"cost": cost})
        return pooled

    def sum(
        self,
        values: Array,
        *,
        bound: int,
        opening: Opening,
        signed: bool = False,
        describe: Describe | None = None,
    ) -> Array:
        """The exact pooled total of an integer array, in its shape.

        `bound` is a public limit on the size of every total. The result is int64 while that holds
        the bound, and Python integers beyond.
        """
        self._require_exact(opening)
        total = self._sum(opening, values, bound, signed=signed)
        self._record(opening, total, describe, {})
        return total

    def at_least(
        self,
        counts: Array,
        threshold: int,
        *,
        bound: int,
        opening: Opening,
        describe: Describe | None = None,
    ) -> NDArray[np.bool_]:
        """For each count, none negative: does the pooled count reach the threshold (1 or more)?

        `bound` is a public limit on every pooled count.
        """
        self._require_exact(opening)
        passed = self._at_least(counts, threshold, bound) if len(counts) else np.zeros(0, np.bool_)
        self._record(
            opening,
            passed,
            describe or (lambda bits: {"tested": len(bits), "passed": np.flatnonzero(bits)}),
            {},
        )
        return passed

    @abstractmethod
    def decide(self, step: Callable[[], bytes]) -> bytes:
        """The requester computes `step`, and all receive its bytes.

        Whatever is derived in floating point goes through here, so that members cannot drift apart.
        The step may read opened values only.
        """

    def agree(self, wanted: type[T], step: Callable[[], T]) -> T:
        """`decide` for a typed value. Members check its type here, and the rest themselves."""
        decided = self.decide(lambda: msgspec.msgpack.encode(step()))
        try:
            return msgspec.msgpack.decode(decided, type=wanted)
        except (ValueError, RecursionError):
            raise impossible("the requester's decision") from None

    @abstractmethod
    def _total(self, ring: Ring, elements: Array) -> Array: ...

    @abstractmethod
    def _at_least(self, counts: Array, goal: int, bound: int) -> NDArray[np.bool_]: ...

    def _sum(self, opening: Opening, values: Array, bound: int, *, signed: bool) -> Array:
        if not values.size:
            return np.zeros(values.shape, np.int64)
        ring = Ring.of_bits(bound.bit_length() + (signed or bound >= 2**63))
        total = ring.decode(self._total(ring, ring.encode(values)), signed=signed)
        if total.max() > bound or total.min() < (-bound if signed else 0):
            raise impossible(opening.name)
        return total.reshape(values.shape)

    def _noisy(self) -> Mechanism:
        assert self._mechanism is not None, "an exact job has no noise and no budget"
        return self._mechanism

    def _require_declared(self, opening: Opening) -> None:
        if self._declared is not None and opening not in self._declared:
            raise _undeclared(opening)

    def _require_exact(self, opening: Opening) -> None:
        self._require_declared(opening)
        if self._mechanism:
            raise _undeclared(opening)

    def _record(
        self, opening: Opening, opened: Array, describe: Describe | None, facts: dict[str, Any]
    ) -> None:
        self.opened[opening.name] += opened.size
        if self.feedback.transcript:
            shown = describe(opened) if describe else {"values": opened}
            self.feedback.transcript({"step": opening.name, **facts, **shown})


def _undeclared(opening: Opening) -> RefusedError:
    cause = f"the job tried to open '{opening.name}' in a way that its sheet does not declare"
    return RefusedError(f"Refused, because {cause}.", public=cause)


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

    def _at_least(self, counts: Array, goal: int, bound: int) -> NDArray[np.bool_]:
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

    def _at_least(self, counts: Array, goal: int, bound: int) -> NDArray[np.bool_]:
        bits = threshold.bits_needed(goal, bound)
        party = self._party(Ring.of_bits(bits), threshold.padded(len(counts)))
        self.rounds += threshold.steps(self._protocol, self.size, bits)
        return threshold.at_least(party, self._protocol, counts, goal, bits)


def too_few_members(members: int) -> RefusedError:
    cause = (
        f"a job needs at least three members, not {members}: "
        "with two, each could subtract its own figures from the total and read the other's"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)
