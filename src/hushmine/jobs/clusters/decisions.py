"""`joint.decide` for typed values. What the requester sends is checked before it is used."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np

from hushmine.data import Floats
from hushmine.jobs.clusters.result import Clusters, flaw_in
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.secure.joint import Joint, impossible


def decide_floats(
    joint: Joint, step: Callable[[], Sequence[Floats]], width: int, count: int
) -> Floats:
    """`count` vectors of `width` finite numbers."""
    decided = joint.decide(lambda: np.array(step(), "<f8").tobytes())
    if len(decided) != 8 * width * count or not np.isfinite(np.frombuffer(decided, "<f8")).all():
        raise impossible("shared scales")
    return np.frombuffer(decided, "<f8").reshape(count, width).copy()


def decide_clusters(
    joint: Joint, job: ClusterJob, step: Callable[[], list[Clusters]], count: int
) -> list[Clusters]:
    decided = joint.decide(lambda: msgspec.msgpack.encode(step()))
    try:
        found = msgspec.msgpack.decode(decided, type=list[Clusters])
    except (ValueError, RecursionError):
        raise impossible("centers") from None
    if len(found) != count or any(flaw_in(clusters, job) for clusters in found):
        raise impossible("centers")
    return found
