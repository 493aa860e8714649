"""The settings that every job carries."""

from typing import Annotated, Any, Self

import msgspec

from hushmine import limits
from hushmine.errors import InputError
from hushmine.privacy.accounting import DEFAULT_CAP
from hushmine.secure.protocols import DEFAULT_SEGMENTS, PROTOCOLS, ProtocolName, SumProtocol
from hushmine.selection import Selection
from hushmine.settings import Setting, require_between, require_one_of


class JobSettings(
    msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="kind"
):
    """A job is a few typed values. `__post_init__` checks them, typed here or read off the wire."""

    epsilon: Annotated[
        float | None,
        Setting(
            "Epsilon",
            f"Add noise for this epsilon; less is safer. Default: chosen, up to {DEFAULT_CAP:g}.",
            section="Privacy",
            metavar="E",
            may_vary="always",
        ),
    ] = None
    max_epsilon: Annotated[
        float, Setting("Most epsilon to choose", option=None, may_vary="always")
    ] = DEFAULT_CAP
    """The cap, where no epsilon is given. Jobs that share one cap each take a part of it."""
    exact: Annotated[
        bool,
        Setting(
            "Exact, with no noise",
            "No noise. Exact totals can give rows away, so every member must consent.",
            section="Privacy",
            may_vary="always",  # Standing approvals have a rule of their own for exact jobs.
        ),
    ] = False
    min_cell: Annotated[
        int,
        Setting(
            "Smallest cell (min_cell)",
            "The smallest count or cluster that a result shows. Default: 5; alone, 1.",
            section="Privacy",
            metavar="N",
            may_vary="noisy",
        ),
    ] = limits.DEFAULT_MIN_CELL
    protocol: Annotated[
        ProtocolName,
        Setting("Secure sum", "The secure sum.", section="Privacy", may_vary="always"),
    ] = "pairwise"
    segments: Annotated[
        int,
        Setting("Segments", "For extended-rk.", section="Privacy", metavar="N", may_vary="always"),
    ] = DEFAULT_SEGMENTS
    purpose: Annotated[
        str | None,
        Setting(
            "Purpose",
            "Why, and under which ethics or contract reference.",
            section="Study",
            metavar="TEXT",
            may_vary="always",
        ),
    ] = None
    selection: Selection = Selection()

    def __post_init__(self) -> None:
        require_between("min_cell", self.min_cell, 1, limits.MAX_MIN_CELL)
        require_between("segments", self.segments, 1, limits.MAX_SEGMENTS)
        require_one_of("protocol", self.protocol, PROTOCOLS)
        if self.epsilon is not None:
            if self.exact:
                raise InputError("Ask for --exact or for --epsilon, not both.")
            if not 0 < self.epsilon <= limits.MAX_EPSILON:
                raise InputError(
                    f"epsilon must be above 0 and at most {limits.MAX_EPSILON}, not "
                    f"{self.epsilon:g}. For no noise at all, use --exact."
                )
        if not 0 < self.max_epsilon <= DEFAULT_CAP:
            raise InputError(f"max_epsilon must be above 0 and at most {DEFAULT_CAP:g}.")
        if len(self.purpose or "") > limits.MAX_PURPOSE_LENGTH:
            raise InputError(f"The purpose takes at most {limits.MAX_PURPOSE_LENGTH:,} characters.")

    @property
    def is_noisy(self) -> bool:
        return self.epsilon is not None or (not self.exact and self.min_cell > 1)

    @property
    def cap(self) -> float:
        """The most epsilon that the job may spend, if it is noisy."""
        return self.epsilon or self.max_epsilon

    @property
    def sum_protocol(self) -> SumProtocol:
        return SumProtocol(self.protocol, self.segments)

    def but(self, **changes: Any) -> Self:
        """The job with some fields changed, checked afresh."""
        return type(self)(**msgspec.structs.asdict(self) | changes)
