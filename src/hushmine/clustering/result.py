"""What a clustering job finds."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, lt=2**63)]


class TreeNode(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One cluster of the bisecting tree. Node 0 is the root; children follow their parent."""

    center: list[float]
    size: Count
    children: tuple[Count, Count] | None
    cluster: Count | None
    """A leaf's place in `Clusters.centers`."""


class KScore(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    k: Count
    sse: float
    calinski_harabasz: float | None
    """None for one cluster, and where the clusters have no spread at all."""


class Clusters(msgspec.Struct, frozen=True, kw_only=True):
    """Pooled figures only, the same at every member. Clusters are numbered from 0."""

    rows: Count
    columns: list[str]
    centers: list[list[float]]
    """Euclidean: the data's units. Cosine: unit vectors, after any scaling. Geo: degrees."""
    sizes: list[Count]
    sse: float
    iterations: Count
    mean: list[float]
    """The pooled mean, in the units of `centers`. Under cosine, the mean of the unit rows."""
    spread: list[float]
    """The pooled standard deviation in the same units; under geo, in km north and east."""
    profiles: list[list[float]]
    """How far each center is from the pooled mean, in standard deviations of each column."""
    divisors: list[float] | None = None
    """Under `scale`, what each column is divided by before distances are taken."""
    tree: list[TreeNode] | None = None
    curve: list[KScore] | None = None
    """For a range of k. The other fields then describe `suggested_k`."""
    suggested_k: Count | None = None
    notes: list[str] = []
