"""The secure sum by itself."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from hushmine.api.sites import Sites
from hushmine.data import Array
from hushmine.errors import InputError
from hushmine.jobs.settings import JobSettings
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import SecureJoint
from hushmine.secure.protocols import DEFAULT_SEGMENTS, ProtocolName
from hushmine.secure.rehearsal import check_size, rehearse

_SUM = Opening("sum", "The total of the vectors.")


def secure_sum(
    vectors: Iterable[Any] | Sites,
    protocol: ProtocolName = "pairwise",
    *,
    segments: int = DEFAULT_SEGMENTS,
) -> Array:
    """The exact total of three or more integer vectors, one for each member of a rehearsal.

    The result is int64 where that holds it, and otherwise Python's own integers.
    """
    chosen = JobSettings(protocol=protocol, segments=segments).sum_protocol
    given = vectors.sources if isinstance(vectors, Sites) else vectors
    arrays = [_integers(number, vector) for number, vector in enumerate(given, 1)]
    check_size(len(arrays))
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise InputError(f"The vectors must have one shape, but have {sorted(shapes)}.")
    # The caller holds every vector, so a bound taken from them tells nobody anything new.
    bound = sum(max(int(one.max(initial=0)), -int(one.min(initial=0))) for one in arrays)

    def take_part(own: Array, joint: SecureJoint) -> Array:
        return joint.sum(own, bound=bound, signed=True, opening=_SUM)

    total = rehearse([partial(take_part, array) for array in arrays], chosen)[0]
    if total.dtype == object and total.min() >= -(2**63) and total.max() < 2**63:
        return total.astype(np.int64)
    return total


def _integers(number: int, vector: Any) -> Array:
    # NumPy would make floats of a list that mixes negative numbers with ones past 2**63.
    array = np.asarray(vector, object if isinstance(vector, list | tuple) else None)
    if array.dtype.kind in "biu":
        return array
    if array.dtype != object or not all(
        issubclass(kind, Integral) for kind in set(map(type, array.flat))
    ):
        raise InputError(
            f"Vector {number} holds something other than integers. Scale and round it first."
        )
    try:
        return array.astype(np.int64)
    except OverflowError:
        return np.asarray(np.frompyfunc(int, 1, 1)(array), object)
