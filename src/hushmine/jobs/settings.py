"""The privacy settings that every job carries."""

import msgspec

from hushmine import limits
from hushmine.secure.protocols import DEFAULT_SEGMENTS, PROTOCOLS, ProtocolName, SumProtocol
from hushmine.settings import require_between, require_one_of


class JobSettings(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"
):
    """A job is a few typed values. `__post_init__` checks them, typed here or read off the wire."""

    min_cell: int = limits.DEFAULT_MIN_CELL
    protocol: ProtocolName = "pairwise"
    segments: int = DEFAULT_SEGMENTS

    def __post_init__(self) -> None:
        require_between("min_cell", self.min_cell, 1, limits.MAX_MIN_CELL)
        require_between("segments", self.segments, 1, limits.MAX_SEGMENTS)
        require_one_of("protocol", self.protocol, PROTOCOLS)

    @property
    def sum_protocol(self) -> SumProtocol:
        return SumProtocol(self.protocol, self.segments)
