"""Clusters that noise made up or that lost their rows, and where to put their centers instead."""

import numpy as np
from numpy.random import Generator

from hushmine.data import Array
from hushmine.jobs.clusters.noisy.steps import Step
from hushmine.jobs.clusters.partition import Partition
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.preparation import Pool
from hushmine.jobs.clusters.splitting import with_children


def vacant(step: Step, steps_left: int) -> Array:
    """Too small to show. While there is time to do better, also the doubtful that help little."""
    is_vacant = is_under(step, step.pool.job.min_cell, 0.8)
    if steps_left > 1 and not step.pool.job.follows:
        is_vacant |= is_under(step, 0, 2.5) & _is_needless(step.pool, step.pieces)
    return is_vacant


def is_under(step: Step, rows: int, noises: float) -> Array:
    """Under so many rows, or so many times its noise. Never the largest."""
    sizes = step.pieces.sizes
    least = np.maximum(noises * step.size_noise, rows)
    return np.asarray(sizes < np.minimum(least, sizes.max()))


def _is_needless(pool: Pool, clusters: Pieces) -> Array:
    """Would giving a cluster's rows to its neighbor cost less than halving the widest gains?"""
    within = np.square(pool.spreads_within(clusters))
    gain = 0.6 * clusters.errors.max() * (within.max() / within.sum())
    centers = clusters.centers - clusters.centers.mean(axis=0)
    lengths = np.square(centers).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * centers @ centers.T
    np.fill_diagonal(squares, np.inf)
    return np.asarray(clusters.sizes * squares.min(axis=1) < gain)


def refilled(
    pool: Pool, partition: Partition, clusters: Pieces, is_empty: Array, random: Generator
) -> tuple[Partition, Pieces]:
    """Each empty cluster takes a part of one of the widest; in a tree, of the next to be split."""
    full, empty = clusters.take(np.flatnonzero(~is_empty)), np.count_nonzero(is_empty)
    by_size = partition.is_tree and pool.job.split == "largest"
    parents = np.argsort(-(full.sizes if by_size else full.errors), kind="stable")[:empty]
    if not partition.is_tree:
        grown = with_children(full, np.resize(parents, empty), pool.spreads_within(full), random)
        return partition, grown.take(np.argsort(np.argsort(is_empty, kind="stable")))
    grown = with_children(full, parents, pool.spreads_within(full), random)
    pairs = np.column_stack([parents, np.arange(len(full), len(grown))])
    order = np.append(np.delete(np.arange(len(full)), parents), pairs)
    return partition.keeping(~is_empty)[0].with_split(parents), grown.take(order)
