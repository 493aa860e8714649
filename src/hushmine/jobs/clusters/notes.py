"""What the reader of a result should know. Every sentence follows from opened values."""

from collections.abc import Iterator

import numpy as np

from hushmine import limits
from hushmine.jobs.clusters.exact.totals import Grid
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.solution import Figures
from hushmine.text import counted

_DOMINANT_SHARE = 0.9
_FINE = 1e-3  # Rounding finer than this, in the data's units, earns no note.
_MOST_NAMES = 6


def notes_on(pool: Pool, figures: Figures, found: Clusters) -> list[str]:
    return [
        *_on_clusters(pool, found),
        *_on_figures(pool, figures, found),
        *_on_columns(pool, found),
    ]


def _on_clusters(pool: Pool, found: Clusters) -> Iterator[str]:
    job, k, shown = pool.job, found.suggested_k or pool.job.k, len(found.centers)
    too_few = f"fewer rows than min_cell ({job.min_cell})"
    if pool.joint.is_noisy:
        too_few = "too few rows to show through the noise"
    if shown < k and job.init:
        yield f"Left out {k - shown} of the starting centers, which drew {too_few}."
    elif shown < k:
        cause = "the data has too few distinct rows to make more"
        if pool.joint.is_noisy:
            cause = f"any other would hold {too_few}"
        elif job.min_cell > 1:
            cause += f" of at least min_cell ({job.min_cell}) rows"
        yield f"Found {counted(shown, 'cluster')}, not {k}: {cause}."
    if empty := found.sizes.count(0):
        if job.min_cell == 1 and not pool.joint.is_noisy:
            yield f"No row is nearest to {empty} of the centers."
        else:
            yield f"{empty} of the centers drew {too_few}, and show a size of 0."
    if job.init and found.iterations >= limits.MAX_ITERATIONS:
        yield f"Assignments had not settled after {found.iterations:,} iterations."


def _on_figures(pool: Pool, figures: Figures, found: Clusters) -> Iterator[str]:
    if found.is_clipped:
        cure = "" if pool.space.on_sphere else " For amounts and counts, --log would help."
        yield (
            "Some rows lie very far from every center, and were clipped. So the SSE is a lower "
            f"bound, and centers lean toward the typical rows.{cure}"
        )
    is_hidden = any(
        rows and cause not in found.left_out for cause, rows in figures.left_out.items()
    )
    if is_hidden and not pool.joint.is_noisy:
        yield f"Some rows were left out, but fewer than min_cell ({pool.job.min_cell}) for a cause."


def _on_columns(pool: Pool, found: Clusters) -> Iterator[str]:
    job = pool.job
    if found.ignored:
        names = ", ".join(map(repr, found.ignored[:_MOST_NAMES]))
        if more := len(found.ignored[_MOST_NAMES:]):
            names += f" and {more} more"
        yield (
            f"Ignored {names}: too few rows differ there to show through the noise. --range says "
            "where to look, and --categorical suits a rare flag."
        )
    if job.is_scaled or pool.columns is None:
        return
    variance = np.square(pool.columns.spread)
    widest = job.columns[variance.argmax()]
    if not (pool.joint.is_noisy or pool.space.on_sphere):
        grid = Grid.of(pool)
        resolution = float(np.linalg.norm((grid.reach > 0) / grid.units + 2.0**-46 * grid.reach))
        is_short = len(found.centers) < (found.suggested_k or job.k)
        if resolution >= _FINE and (is_short or found.sse / found.rows < resolution**2):
            yield (
                f"The column {widest!r} has a spread of {pool.columns.spread.max():.3g}. Beside "
                f"that, its values within {resolution:.2g} of each other count as equal, and "
                "centers are no finer. If an enormous value marks a missing one, give --na."
            )
    if len(job.columns) > 1 and variance.max() > _DOMINANT_SHARE * variance.sum():
        yield (
            f"The column {widest!r} holds {variance.max() / variance.sum():.0%} of the variance, "
            "so it all but decides the clusters. --scale gives every column the same weight."
        )
