"""What the requester decides in a noisy job. Members hold each decision to its rules before use."""

from collections.abc import Callable
from decimal import ROUND_UP, Context
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Array
from hushmine.errors import RefusedError
from hushmine.jobs.itemsets.settings import ItemsetJob
from hushmine.privacy.accounting import epsilon_of
from hushmine.secure.joint import Joint, impossible

T = TypeVar("T")
Cost = Annotated[float, msgspec.Meta(ge=1e-30, le=1e3)]


class _Decision(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag=True):
    pass


class TooNoisy(_Decision, frozen=True):
    lowest_support: Annotated[float, msgspec.Meta(gt=0, le=1)] | None
    """None if no support would work."""
    for_names: bool = False
    """Whether a list of the items would help."""


class Start(_Decision, frozen=True):
    rows: Annotated[int, msgspec.Meta(ge=1, le=limits.MAX_ROWS)]
    name_cost: Cost


class Question(_Decision, frozen=True):
    kept: bytes
    """A bit for each of the newest terms: whether it is worth keeping at all."""
    gains: bytes
    """A byte for each term that is kept. All are 0 if there is nothing to ask."""
    histogram_cost: Cost
    cost: Cost


class Likely(_Decision, frozen=True):
    """The itemsets that may be frequent, from which the next level's candidates are made."""

    nodes: bytes
    counts: bytes
    errors: bytes


class Final(_Decision, frozen=True):
    """The estimates, and the prior from which each member works them out again."""

    logs: bytes
    mixtures: bytes
    counts: bytes
    margins: bytes


def agree_or_refuse(
    joint: Joint, job: ItemsetJob, wanted: type[T], decide: Callable[[], T | TooNoisy]
) -> T:
    either: Any = wanted | TooNoisy
    decided: T | TooNoisy = joint.agree(either, decide)
    if isinstance(decided, TooNoisy):
        raise _refusal(joint, job, decided)
    return decided


def packed(values: Array, kind: str = "<i8") -> bytes:
    return values.astype(kind).tobytes()


def unpacked(
    data: bytes, low: float, high: float, length: int | None = None, kind: str = "<i8"
) -> Array:
    size, spare = divmod(len(data), np.dtype(kind).itemsize)
    require(not spare and length in (None, size))
    values = np.frombuffer(data, kind).copy()
    require(not size or (low <= values.min() and values.max() <= high))
    return values


def require(holds: object) -> None:
    if not holds:
        raise impossible("the requester's decision")


def _refusal(joint: Joint, job: ItemsetJob, reason: TooNoisy) -> RefusedError:
    works = "There are too few baskets for any support to work"
    if reason.lowest_support is not None:
        percent = Context(2, ROUND_UP).create_decimal(100 * reason.lowest_support).normalize()
        works = f"The lowest support that works is about {percent:f}%"
    remedies = ["more baskets"]
    if job.cap < limits.MAX_EPSILON:
        remedies.append("a higher --epsilon")
    if reason.for_names:
        remedies.append("a public list of the items (--items)")
    cause = (
        f"at epsilon {epsilon_of(joint.accountant.cap):.2g} and a support of "
        f"{job.min_support.percent()}, the answer would be mostly noise. {works}. What also "
        f"helps: {', '.join(remedies)}, or --exact, whose counts can single out a basket"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)
