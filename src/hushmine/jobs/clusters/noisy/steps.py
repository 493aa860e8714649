"""One Lloyd step under noise: the question, a member's answer, and the means that follow."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hushmine.compute import read_only
from hushmine.data import Floats, Ints
from hushmine.jobs.clusters.noisy.clipping import COUNT, SLACK, UNIT, add_offsets, length_bound
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.sample import TIERS
from hushmine.jobs.columns.questions import number, require
from hushmine.jobs.columns.rows import Rows
from hushmine.jobs.columns.summary import sources_of
from hushmine.lanes import padded
from hushmine.privacy.openings import Opening

COUNT_WEIGHT = 0.65625
"""Beside an offset of length 1. It gives the counts three tenths of a step's cost."""


def most_pieces(k: int) -> int:
    return 8 * k + 64


class Question(NamedTuple):
    partition: Partition
    radii: Floats
    stretch: Floats
    """What each coordinate of an offset is multiplied by, before it is held against the radius."""
    tiers: int
    cost: float
    guesses: Floats
    """From earlier answers, for each cluster: its rows in the whole table, how far off that may
    be, and how far they lie from its center. They change no total, only what is made of it."""

    def arrays(self) -> list[ArrayLike]:
        return [self.partition.nodes, self.partition.children, *self[1:]]


QUESTION_ARRAYS = 7
CLUSTER_TOTALS = Opening(
    "cluster totals",
    "At each step, for each working cluster: its count of rows, and the sums of their offsets "
    "from its center and of their squares, with far rows clipped.",
    sensitivity=lambda asked: length_bound(asked.partition.space.width, COUNT_WEIGHT),
)


@dataclass(frozen=True)
class Step:
    """Counts are of the rows asked about, and offsets are in radii."""

    pool: Pool
    question: Question
    counts: Floats
    slack: Floats
    sums: Floats
    noise: float

    @property
    def count_noise(self) -> float:
        return self.noise / COUNT_WEIGHT

    @property
    def share(self) -> float:
        return self.pool.sample.share(self.question.tiers)

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        """Each count, blended with its guess; and how far off that may be."""
        guess, doubt = self.question.guesses[:2] * self.share
        # A count that contradicts its guess is believed.
        doubt = np.maximum(doubt, np.abs(self.counts - guess) - 2 * self.count_noise)
        belief = doubt**2 / (doubt**2 + self.count_noise**2)
        return guess + (self.counts - guess) * belief, self.count_noise * np.sqrt(belief)

    @cached_property
    def divisors(self) -> Floats:
        return np.maximum(self.rows[0], 4 * self.noise)

    @cached_property
    def move_noise(self) -> Floats:
        """The expected squared length of the noise in each mean offset."""
        return np.count_nonzero(self.question.stretch) * np.square(self.noise / self.divisors)

    @cached_property
    def moves(self) -> tuple[Floats, Floats]:
        """Each mean offset, and the share of it to believe: less if it is mostly noise."""
        moves = self.sums * (self.question.stretch > 0) / self.divisors[:, None]
        squares = np.square(moves).sum(axis=1) + 1e-300
        trust = np.maximum(1 - 0.5 * self.move_noise / squares, 0)
        return moves, trust / np.sqrt(np.maximum(squares, 1))

    @cached_property
    def means(self) -> Floats:
        (moves, trust), question = self.moves, self.question
        offsets = moves * (trust * question.radii)[:, None] * unstretch(self.pool, question.stretch)
        return within_bounds(self.pool, question.partition.centers + offsets)

    @cached_property
    def pieces(self) -> Pieces:
        moves, radii = self.moves[0], self.question.radii
        rows, doubt = self.rows[0].clip(1), self.rows[1]
        # The mean square is blended with its guess, and raised if most rows were clipped.
        guess = np.square(self.question.guesses[2] / radii)
        seen = 1 - self.slack / rows
        error = (self.noise**2 + np.square(doubt * (1 - np.minimum(guess, 1)))) / rows**2
        belief = 1 / (1 + 3 * error / guess**2)
        square = np.clip(guess + (seen - guess) * belief, 0.05 * guess, 1)
        raised = 1 + 0.4 * square**3
        # With no rows at all it would look just the same, and spread without end.
        square = np.where(rows < 2.5 * doubt, np.minimum(square, guess / raised), square)
        moved = np.maximum(np.square(moves).sum(axis=1) - self.move_noise, 0)
        return Pieces(
            self.means * self.pool.space.factors,
            rows / self.share,
            radii**2 * np.maximum(square - moved, 0.3 * square) * raised,
            radii**2 * np.minimum(self.move_noise, 1),
        )

    @property
    def gain(self) -> float:
        """How much the SSE falls as the centers move, but for noise and the luck of a sample."""
        pieces = self.pieces
        moved = np.square(self.question.radii) * np.square(self.moves[0]).sum(axis=1)
        luck = pieces.variances.sum() * (1 / self.share - 1)
        return float(pieces.sizes @ (moved - pieces.noise) - luck)

    @property
    def size_noise(self) -> Floats:
        return self.rows[1] / self.share


def unstretch(pool: Pool, stretch: Floats) -> Floats:
    """Rows with a gap pull nothing, so a longer step makes up for them."""
    return 1 / np.where(stretch > 0, stretch, np.inf) / np.maximum(pool.summary.present, 0.6)


def within_bounds(pool: Pool, means: Floats) -> Floats:
    """Noise can take a mean where no mean can be: a level's share below 0, say."""
    if pool.space.on_sphere:
        return means
    means = means.clip(*pool.bounds.T)
    sources = sources_of(pool.space.levels)
    for column in np.flatnonzero(pool.space.levels):
        shares = means[:, sources == column]
        shares = shares + ~shares.any(axis=1, keepdims=True)
        means[:, sources == column] = shares / shares.sum(axis=1, keepdims=True)
    return means


def answer(pool: Pool, heard: list[Floats]) -> Step:
    nodes, children, radii, stretch, tiers, cost, guesses = heard
    most = most_pieces(pool.job.k)
    partition = Partition.heard(pool.space, nodes, children, most, CLUSTER_TOTALS)
    check_radii(partition, radii, stretch, CLUSTER_TOTALS)
    require(guesses.shape == (3, len(radii)) and guesses.min() > 0, CLUSTER_TOTALS)
    require(
        guesses[:2].max() < 1e15 and (np.abs(np.log(guesses[2]) - np.log(radii)) < 9).all(),
        CLUSTER_TOTALS,
    )
    question = Question(
        partition,
        radii,
        stretch,
        int(number(tiers, 0, TIERS, CLUSTER_TOTALS)),
        number(cost, 0, math.inf, CLUSTER_TOTALS),
        guesses,
    )

    def decoded(totals: Floats) -> tuple[Floats, Floats, Floats]:
        totals = totals / UNIT
        return totals[:, COUNT] / COUNT_WEIGHT, totals[:, SLACK], totals[:, :COUNT]

    def describe(totals: Floats) -> dict[str, object]:
        counts, slack, offsets = decoded(totals)
        offsets = offsets * radii[:, None] / np.where(stretch > 0, stretch, np.inf)
        asked: dict[str, object] = {
            "centers": nodes,
            "children": partition.children,
            "radii": radii,
        }
        asked |= {"stretch": stretch, "sample": pool.sample.share(question.tiers)}
        sums = counts[:, None] * partition.centers + offsets
        return {"question": asked, "counts": counts, "sums": sums, "squares": counts - slack}

    own = own_totals(pool.sample.rows(question.tiers), question)
    opened = pool.joint.measure(
        CLUSTER_TOTALS, question, own, cost=question.cost, describe=describe
    )
    return Step(pool, question, *decoded(opened.values), opened.noise / UNIT)


def check_radii(partition: Partition, radii: Floats, stretch: Floats, opening: Opening) -> None:
    require(radii.shape == (len(partition),) and stretch.shape == (partition.space.width,), opening)
    require(((radii >= 1e-150) & (radii <= 1e150)).all(), opening)
    require(((stretch == 0) | ((stretch >= 1e-150) & (stretch <= 1e150))).all(), opening)


def own_totals(rows: Rows, question: Question) -> Ints:
    """For each cluster: the offsets' sums, the weighted count and the slack."""
    partition, width = question.partition, question.partition.space.width
    shape = (len(partition), padded(width) + 2)
    totals = rows.total(partial(_add, question), shape, partition.cost + width)
    totals[:, COUNT] *= round(UNIT * COUNT_WEIGHT)
    return np.concatenate([totals[:, :width], totals[:, COUNT:]], axis=1)


def _add(question: Question, points: Floats, totals: Ints) -> None:
    partition, radii, stretch = question[:3]
    labels = partition.label(points)
    add_offsets(partition.centers, read_only(stretch), read_only(radii), points, labels, totals)
