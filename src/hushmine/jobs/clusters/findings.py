"""From an algorithm's solution to what users read. The requester does this, on opened values."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from hushmine import limits
from hushmine.data import Floats
from hushmine.jobs.clusters.frame import Frame
from hushmine.jobs.clusters.geometry import EARTH_RADIUS_KM, to_degrees
from hushmine.jobs.clusters.moments import Moments, divisors_from
from hushmine.jobs.clusters.result import Clusters, KScore, TreeNode
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.solution import Solution
from hushmine.text import counted

_DOMINANT_SHARE = 0.9
_ROWS_PER_BLOCK = 1.4  # Times min_cell, on average.
_BLOCKS_PER_CLUSTER = 3
_FINE = 1e-3  # Rounding finer than this, in the data's units, earns no note.


@dataclass(frozen=True)
class Findings:
    job: ClusterJob
    frame: Frame
    moments: Moments
    """Of the points."""
    column_spread: Floats | None
    """Of the source's own columns; not opened under geo."""
    places: list[int]
    """Puts coordinates in the job's order of columns."""

    def draft(self, solution: Solution) -> Clusters:
        """Sizes count whole blocks, and SSE is zero, until `completed`."""
        # Largest first, unless the user gave the centers an order.
        order = np.arange(len(solution.centers))
        if not self.job.init:
            order = np.lexsort((*solution.centers.T[self.places][::-1], -solution.totals.counts))
        points = self.frame.to_points(solution.centers[order])
        tree = None
        if solution.tree:
            cluster_of = {int(leaf): at for at, leaf in enumerate(solution.tree.leaves[order])}
            centers = self._shown(self.frame.to_points(solution.tree.centers))
            tree = [
                TreeNode(centers[node], 0, (left, right) if left else None, cluster_of.get(node))
                for node, (left, right) in enumerate(solution.tree.children.tolist())
            ]
        spread, profiles = self._profiles(points)
        divisors = None
        if self.job.scale and self.column_spread is not None:
            divisors = divisors_from(self.column_spread)[self.places].tolist()
        counts = solution.totals.counts[order].tolist()
        return Clusters(
            rows=sum(counts),
            columns=list(self.job.columns),
            centers=self._shown(points),
            sizes=counts,
            sse=0.0,
            iterations=solution.iterations,
            mean=self._shown(self.moments.mean[None])[0],
            spread=spread.tolist(),
            profiles=profiles.tolist(),
            divisors=divisors,
            tree=tree,
        )

    def curve(self, solutions: Sequence[Solution], errors: Sequence[float] | None) -> list[KScore]:
        """Scores from the totals already opened. On a sphere, `errors` gives the SSE."""
        rows = self.moments.rows
        scatter = rows * float((self.moments.variance * self.frame.factors**2).sum())
        mean = self.moments.mean_less(self.frame.origin) * self.frame.factors
        # What takes the frame's squared lengths back to the user's.
        divisors = divisors_from(self.moments.spread) if self.job.scale else np.ones(1)
        zoom = float(self.frame.factors[0] * divisors[0]) ** 2
        scores = []
        for at, (k, solution) in enumerate(zip(self.job.k_values, solutions, strict=True)):
            totals, found = solution.totals, len(solution.centers)
            between = float(totals.counts @ np.square(totals.means - mean).sum(axis=1))
            within = scatter - between if scatter - between > scatter * 2.0**-44 else 0.0
            defined = 1 < found < rows and within > 0
            score = between / (found - 1) / (within / (rows - found)) if defined else None
            scores.append(KScore(k, errors[at] if errors else within / zoom, score))
        return scores

    def completed(self, draft: Clusters, sizes: list[int], sse: float) -> Clusters:
        """With the sizes and SSE from labelling rows one by one."""
        tree = list(draft.tree or [])
        for at in reversed(range(len(tree))):
            node = tree[at]
            below = [tree[child].size for child in node.children or ()]
            tree[at] = msgspec.structs.replace(node, size=sum(below or [sizes[node.cluster or 0]]))
        done = msgspec.structs.replace(draft, sizes=sizes, sse=sse, tree=tree or None)
        return msgspec.structs.replace(done, notes=self._notes(done))

    def _shown(self, points: Floats) -> list[list[float]]:
        shown = to_degrees(points) if self.job.distance == "geo" else points[:, self.places]
        return list(shown.tolist())

    def _profiles(self, centers: Floats) -> tuple[Floats, Floats]:
        spread, gaps = self.moments.spread, centers - self.moments.mean
        if self.job.distance != "geo":
            return spread[self.places], (gaps / divisors_from(spread))[:, self.places]
        # Only the variances along the globe's axes were opened, so both directions get their mean.
        latitude, longitude = np.radians(to_degrees(self.moments.mean[None])[0])
        east = np.array([-np.sin(longitude), np.cos(longitude), 0])
        north = np.array([-east[1], east[0], 0]) * np.sin(latitude) + [0, 0, np.cos(latitude)]
        typical = np.full(2, np.linalg.norm(spread) / np.sqrt(2))
        profiles = np.column_stack([gaps @ north, gaps @ east]) / divisors_from(typical)
        return typical * EARTH_RADIUS_KM, profiles

    @property
    def _resolution(self) -> float:
        """In the units of unscaled columns."""
        return self.frame.resolution / float(self.frame.factors[0])

    def _is_blurred(self, done: Clusters, k: int) -> bool:
        """Did rounding beside enormous values hide clusters, or shift the centers?"""
        if self.job.scale or self.frame.on_sphere or self._resolution < _FINE or not done.sse:
            return False
        return len(done.centers) < k or done.sse / done.rows < self._resolution**2

    def _notes(self, done: Clusters) -> list[str]:
        job, notes = self.job, []
        k, found = done.suggested_k or job.k, len(done.centers)
        if found < k and job.init:
            notes.append(f"Left out {k - found} of the starting centers, which drew no block.")
        elif found < k:
            cause = "rows" if job.min_cell == 1 else f"blocks of {job.min_cell} or more rows"
            notes.append(
                f"Found {counted(found, 'cluster')}, not {k}: the data has too few distinct "
                f"{cause} to make more."
            )
        elif (
            job.min_cell > 1
            and done.rows < _BLOCKS_PER_CLUSTER * _ROWS_PER_BLOCK * job.min_cell * k
        ):
            notes.append(
                f"The members have too few blocks for k={k}: {done.rows:,} rows in blocks of "
                f"{job.min_cell} or more leave only a few for each cluster, so the centers are "
                "rough. Use a smaller k, or more rows."
            )
        if self._is_blurred(done, k):
            widest = self.frame.reach[self.places].argmax()
            notes.append(
                f"The column {job.columns[widest]!r} has a spread of {done.spread[widest]:.3g}. "
                f"Beside that, rows within {self._resolution:.2g} of each other count as equal, "
                "and centers are no finer. If an enormous value marks a missing one, give --na."
            )
        if empty := done.sizes.count(0):
            notes.append(f"No row is nearest to {empty} of the centers.")
        if job.init and done.iterations == limits.MAX_ITERATIONS:
            notes.append(f"Assignments had not settled after {done.iterations:,} iterations.")
        if self.column_spread is not None and not job.scale and len(job.columns) > 1:
            variance = np.square(self.column_spread[self.places])
            if variance.max() > _DOMINANT_SHARE * variance.sum():
                notes.append(
                    f"The column {job.columns[variance.argmax()]!r} holds "
                    f"{variance.max() / variance.sum():.1%} of the variance, so it all but decides "
                    "the clusters. --scale gives every column the same weight."
                )
        return notes


def suggested(curve: Sequence[KScore]) -> int:
    """The k with the highest Calinski-Harabasz score; or the first that leaves no error at all."""
    exact = [score.k for score in curve if score.sse == 0]
    return exact[0] if exact else max(curve, key=lambda score: score.calinski_harabasz or 0).k
