"""What an algorithm ends with, in the frame's coordinates."""

from dataclasses import dataclass

from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.frame import Totals


@dataclass(frozen=True)
class Tree:
    centers: Floats
    children: Ints
    """Two for each node; zeros for a leaf."""
    leaves: Ints
    """The node of each cluster."""


@dataclass(frozen=True)
class Solution:
    centers: Floats
    totals: Totals
    iterations: int
    tree: Tree | None = None

    @property
    def error(self) -> float:
        """The SSE of the blocks' means. The rows' SSE adds the spread within blocks."""
        return float(self.totals.errors(self.centers).sum())
