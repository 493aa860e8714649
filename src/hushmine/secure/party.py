"""What a sum protocol may do. Jobs give it vectors and channels; the audit gives it symbols."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self, TypeVar

from hushmine.data import Array
from hushmine.net.channels import Channels
from hushmine.secure.rings import Ring
from hushmine.secure.streams import Stream


class Summable(Protocol):
    def __add__(self, other: Any, /) -> Any: ...
    def __sub__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...


V = TypeVar("V", bound=Summable)


class Party(Protocol[V]):
    @property
    def seat(self) -> int: ...

    @property
    def size(self) -> int: ...

    def random(self) -> V:
        """A fresh uniform value that only this member knows."""

    def shared_random(self, peer: int) -> V:
        """A fresh uniform value that this member and the peer both know."""

    def send(self, peer: int, value: V) -> None: ...

    def receive(self, peer: int) -> V: ...


def peers_of(party: Party[Any]) -> list[int]:
    return [peer for peer in range(party.size) if peer != party.seat]


@dataclass(frozen=True)
class VectorParty:
    """A party whose values are vectors of one length in one ring."""

    channels: Channels
    private: Stream
    shared: Mapping[int, Stream]
    ring: Ring
    length: int

    @property
    def seat(self) -> int:
        return self.channels.seat

    @property
    def size(self) -> int:
        return len(self.channels.names)

    @property
    def vector_bytes(self) -> int:
        return self.length * self.ring.width

    def of_length(self, length: int) -> Self:
        return replace(self, length=length)

    def random(self) -> Array:
        return self.ring.from_bytes(self.private.read(self.vector_bytes))

    def shared_random(self, peer: int) -> Array:
        return self.ring.from_bytes(self.shared[peer].read(self.vector_bytes))

    def send(self, peer: int, value: Array) -> None:
        self.channels.send(peer, self.ring.to_bytes(value))

    def receive(self, peer: int) -> Array:
        return self.ring.from_bytes(self.channels.receive(peer, self.vector_bytes))
