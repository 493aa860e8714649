"""The choice of sum protocol."""

from dataclasses import dataclass
from typing import Literal, get_args

from hushmine.secure import bus, pairwise
from hushmine.secure.party import Party, V

ProtocolName = Literal["pairwise", "rk", "extended-rk"]
PROTOCOLS: tuple[ProtocolName, ...] = get_args(ProtocolName)
DEFAULT_SEGMENTS = 3


@dataclass(frozen=True)
class SumProtocol:
    name: ProtocolName = "pairwise"
    segments: int = DEFAULT_SEGMENTS
    """Used by `extended-rk` only."""

    def total(self, party: Party[V], value: V) -> V:
        return self.pass_around(party, pairwise.masked(party, value))

    def pass_around(self, party: Party[V], value: V) -> V:
        """The protocol's messages. They hide the value only if it is already masked."""
        match self.name:
            case "pairwise":
                return pairwise.exchange(party, value)
            case "rk":
                return bus.rk(party, value)
            case "extended-rk":
                return bus.extended_rk(party, value, self.segments)

    def steps(self, size: int) -> int:
        """The longest chain of messages in one sum."""
        if self.name == "pairwise":
            return 1
        return bus.steps(size, self.segments if self.name == "extended-rk" else None)
