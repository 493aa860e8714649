"""Questions travel from the requester as arrays of finite numbers."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from hushmine.data import Floats, Ints
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint, impossible

_Length = Annotated[int, msgspec.Meta(ge=0, lt=2**28)]
_Packed = tuple[Annotated[list[_Length], msgspec.Meta(max_length=2)], bytes]


def hear(
    joint: Joint, opening: Opening, ask: Callable[[], Sequence[ArrayLike] | None], arrays: int
) -> list[Floats] | None:
    """So many arrays, or None if the requester has no more to ask. The caller checks shapes."""

    def packed() -> list[_Packed]:
        asked = [np.asarray(each, "<f8") for each in ask() or ()]
        return [(list(each.shape), each.tobytes()) for each in asked]

    heard = joint.agree(list[_Packed], packed)
    if not heard:
        return None
    require(len(heard) == arrays, opening)
    require(all(8 * math.prod(shape) == len(raw) for shape, raw in heard), opening)
    values = [np.frombuffer(raw, "<f8").reshape(shape) for shape, raw in heard]
    require(all(np.isfinite(each).all() for each in values), opening)
    return values


def insist(
    joint: Joint, opening: Opening, ask: Callable[[], Sequence[ArrayLike]], arrays: int
) -> list[Floats]:
    """As `hear`, for a question that cannot be left out."""
    heard = hear(joint, opening, ask, arrays)
    if heard is None:
        raise impossible(opening.name)
    return heard


def require(holds: object, opening: Opening) -> None:
    if not holds:
        raise impossible(opening.name)


def number(value: Floats, low: float, high: float, opening: Opening) -> float:
    require(value.shape == () and low <= value <= high, opening)
    return float(value)


def whole(values: Floats, low: int, high: int, opening: Opening) -> Ints:
    require(((low <= values) & (values <= high) & (values == np.rint(values))).all(), opening)
    return values.astype(np.int64)
