"""The last opening of a noisy job: the sizes, means and SSE of the rows as they are labelled."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hushmine.compute import kernel, read_only
from hushmine.data import Array, Floats, Ints
from hushmine.jobs.clusters.labelling import label_all, left_out_causes
from hushmine.jobs.clusters.noisy.clipping import COUNT, UNIT, add_offsets, length_bound
from hushmine.jobs.clusters.noisy.steps import Step, check_radii, unstretch, within_bounds
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.solution import Figures
from hushmine.jobs.columns.questions import insist, number
from hushmine.jobs.columns.summary import sources_of
from hushmine.lanes import padded
from hushmine.privacy.openings import Opening

# Beside its clipped offset, a row adds these: to its cluster's size, or to a cause of being left
# out; times its error in caps, at most 1; and if its error is over the cap.
_COUNT_WEIGHT, _ERROR_WEIGHT, _FAR_WEIGHT = 1.375, 1.5, 0.875
_ERROR, _FAR = COUNT - 2, COUNT - 1
_MARGIN = 2.0
_MEAN_MARGIN = 2.4  # Wider, since clipping pulls a mean toward its center.


class Question(NamedTuple):
    partition: Partition
    radii: Floats
    stretch: Floats
    cap: float


SIZES_AND_SSE = Opening(
    "sizes and SSE",
    "For the final clusters: their sizes and means, one error figure (SSE), how many rows lie "
    "very far from their center, and how many rows got no cluster.",
    sensitivity=lambda asked: length_bound(
        asked.partition.space.width, _COUNT_WEIGHT, _ERROR_WEIGHT, _FAR_WEIGHT
    ),
)


def measure(pool: Pool, partition: Partition, shown: Floats, last: Step) -> Figures:
    """With all of the budget that is left. `last` is the step that gave the centers."""
    joint, k, width = pool.joint, len(partition), pool.space.width
    cost = joint.accountant.left
    # For each center, its place in the last step.
    places = Partition(pool.space, pool.space.projected(last.means)).label(partition.centers)
    radii, stretch, cap = insist(joint, SIZES_AND_SSE, partial(_ask, last, places, cost), 3)
    check_radii(partition, radii, stretch, SIZES_AND_SSE)
    question = Question(partition, radii, stretch, number(cap, 1e-300, 1e300, SIZES_AND_SSE))
    labels, totals, left_out = label_all(pool, partition, partial(add, question), padded(width) + 4)

    def decoded(values: Floats) -> tuple[Floats, Floats, Floats, float, float]:
        sums, counts, (error, far) = np.split(values / UNIT, [k * width, -2])
        sizes, left = np.split(counts / _COUNT_WEIGHT, [k])
        offsets = sums.reshape(k, width) * radii[:, None]
        return offsets, sizes, left, error / _ERROR_WEIGHT * question.cap, far / _FAR_WEIGHT

    def describe(values: Floats) -> dict[str, object]:
        offsets, sizes, left, sse, far = decoded(values)
        sums = sizes[:, None] * partition.centers + offsets / np.where(stretch > 0, stretch, np.inf)
        asked = {"centers": partition.nodes, "children": partition.children, "radii": radii}
        asked |= {"stretch": stretch, "cap": cap}
        opened = {"counts": sizes, "sums": sums, "sse": sse, "far": far}
        return {"question": asked, **opened, "left_out": dict(zip(causes, left, strict=True))}

    causes = left_out_causes(pool)
    own = encoded(totals, left_out, width)
    opened = joint.measure(SIZES_AND_SSE, question, own, cost=cost, describe=describe)
    offsets, sizes, left, sse, far = decoded(opened.values)
    noise = opened.noise / UNIT
    count_noise, far_noise = noise / _COUNT_WEIGHT, noise / _FAR_WEIGHT
    means, mean_margins = _means(pool, question, offsets, sizes, noise, last, places)
    sse_noise = noise / _ERROR_WEIGHT * question.cap
    sse = max(sse, sse_noise / 2)
    figures = Figures(
        partition,
        shown,
        labels,
        sizes,
        np.full(k, _MARGIN * count_noise),
        means,
        mean_margins,
        sse,
        _MARGIN * sse_noise + 0.5 * (max(far, 0) + far_noise) * question.cap,
        bool((far - 2.5 * far_noise) * question.cap > 0.05 * sse),
        dict(zip(causes, left.tolist(), strict=True)),
        count_noise,
    )
    return figures if pool.job.follows else _without_small(pool, figures)


def add(question: Question, points: Floats, labels: Array, totals: Ints) -> None:
    partition, radii, stretch, cap = question
    add_offsets(partition.centers, read_only(stretch), read_only(radii), points, labels, totals)
    _add_errors(partition.space.errors(partition.squares(points, labels)), cap, totals[0])


def encoded(totals: Ints, left_out: Ints, width: int) -> Ints:
    """The offsets' sums, then the sizes and the rows left out, the SSE, and the far rows."""
    counts = np.concatenate([totals[:, COUNT], left_out]) * int(UNIT * _COUNT_WEIGHT)
    last = [totals[0, _ERROR], totals[0, _FAR] * int(UNIT * _FAR_WEIGHT)]
    return np.concatenate([totals[:, :width].ravel(), counts, last])


@kernel
def _add_errors(errors: Floats, cap: float, totals: Ints) -> None:
    clipped = far = 0
    for error in errors:
        share = error / cap if error < cap else 1.0
        clipped += int(UNIT * _ERROR_WEIGHT * share + 0.5)
        far += not error < cap
    totals[len(totals) + _ERROR] += clipped
    totals[len(totals) + _FAR] += far


def _ask(last: Step, places: Array, cost: float) -> list[Floats]:
    pool = last.pool
    noise = pool.joint.noise_at(cost, math.hypot(1, _COUNT_WEIGHT, _ERROR_WEIGHT, _FAR_WEIGHT))
    variances, sizes = last.pieces.variances[places], last.divisors[places]
    signal = sizes / noise / math.sqrt(np.count_nonzero(last.question.stretch))
    radii = np.sqrt(variances) * np.clip(0.05 * signal, 1.7, 30)
    # As high as leaves the SSE a few percent of noise, and above nearly every row of a light tail.
    typical = sizes @ pool.space.errors(variances) / sizes.sum()
    within = pool.spreads_within(last.pieces)
    shares = np.square(within / np.linalg.norm(within))
    freedom = 1 / np.square(shares).sum()
    least = (2 + 7 / math.sqrt(freedom)) ** (1.6 if pool.job.distance == "cosine" else 1)
    share = 0.06 * min(1, (100 * noise / sizes.sum()) ** 0.4)
    cap = typical * max(share * sizes.sum() * _ERROR_WEIGHT / noise, least)
    return [radii.clip(1e-150, 1e150), last.question.stretch, np.clip(cap, 1e-300, 1e300)]


def _means(
    pool: Pool,
    question: Question,
    offsets: Floats,
    sizes: Floats,
    noise: float,
    last: Step,
    places: Array,
) -> tuple[Floats, Floats]:
    """A center is near its rows' mean already. The measured offset counts as its noise allows."""
    is_used, rows = question.stretch > 0, np.maximum(sizes, noise)[:, None]
    width = np.count_nonzero(is_used)
    # On a sphere, a mean lies inside it and a center on it.
    start = last.means[places] if pool.space.on_sphere else question.partition.centers
    offsets = offsets / rows + (question.partition.centers - start) * question.stretch
    offsets, error = offsets * is_used, np.square(noise * question.radii[:, None] / rows)
    # How far off a center is likely to be: by the last step's noise, or as if it were still moving.
    moved = np.maximum(np.square(last.moves[0]).sum(axis=1) - last.move_noise, 0)
    doubt = (np.square(last.question.radii) * (last.move_noise + 0.5 * moved))[places, None] / width
    # Offsets beyond what their own noise explains, all together or one alone, say otherwise.
    seen = np.square(offsets).mean(axis=1, where=is_used, keepdims=True)
    doubt = np.maximum(doubt, seen - error * (1 + math.sqrt(4 / width)))
    doubt = np.maximum(doubt, np.square(offsets) - 6 * error)
    trust = doubt / (doubt + error)
    moves = offsets * trust * unstretch(pool, question.stretch)
    # A cluster can have more gaps than the table has, and then its mean is that much less sure.
    present = np.maximum(pool.summary.present, 0.05)
    margins = _MEAN_MARGIN * np.sqrt(trust * error) / np.where(is_used, question.stretch, np.inf)
    margins = margins / present + (1 / present - 0.9) * np.abs(moves)
    means = within_bounds(pool, start + moves)
    if not pool.space.on_sphere:
        # A level too rare to show was never asked about, and might all be in one cluster.
        is_rare = (pool.space.levels[sources_of(pool.space.levels)] > 0) & ~is_used
        margins += is_rare * _MARGIN * pool.summary.share_noise * pool.count / rows
        low, high = pool.bounds.T
        margins = np.minimum(margins, np.maximum(high - means, means - low))
    return means, margins


def _without_small(pool: Pool, figures: Figures) -> Figures:
    """Without the clusters under min_cell. Their rows join others, whose margins allow for it."""
    is_kept = np.rint(figures.sizes) >= pool.job.min_cell
    is_kept[figures.sizes.argmax()] = True
    if is_kept.all():
        return figures
    before = figures.partition
    partition, nodes = before.keeping(is_kept)
    lost = figures.sizes[~is_kept].clip(0)
    heirs = partition.label(before.centers[~is_kept])
    gained = np.bincount(heirs, lost, len(partition))
    doubt = np.bincount(heirs, lost + figures.size_margins[~is_kept], len(partition))
    farther = pool.space.errors(partition.squares(before.centers[~is_kept], heirs))
    return replace(
        figures,
        partition=partition,
        shown=figures.shown[nodes],
        labels=label_all(pool, partition, _add_nothing, 2)[0],
        sizes=figures.sizes[is_kept] + gained,
        size_margins=np.hypot(figures.size_margins[is_kept], doubt),
        means=figures.means[is_kept],
        mean_margins=figures.mean_margins[is_kept],
        sse_margin=figures.sse_margin + float((lost + figures.count_noise) @ farther),
    )


def _add_nothing(points: Floats, labels: Array, totals: Ints) -> None:
    pass
