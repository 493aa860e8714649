"""From a member's table to all that the members share before they cluster."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from hushmine import limits
from hushmine.data import Array, Floats, Ints, Table
from hushmine.errors import InputError
from hushmine.jobs.clusters import plan
from hushmine.jobs.clusters.geometry import GEO_ADVICE, Space, is_off_globe
from hushmine.jobs.clusters.pieces import Pieces
from hushmine.jobs.clusters.result import entry_names
from hushmine.jobs.clusters.sample import TIERS, Sample, draw_sample
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.clusters.units import note_other_units
from hushmine.jobs.columns import exact, noisy
from hushmine.jobs.columns.levels import pooled_levels, recoded
from hushmine.jobs.columns.questions import insist, require
from hushmine.jobs.columns.ranges import MAX_ZOOMS
from hushmine.jobs.columns.rows import Rows
from hushmine.jobs.columns.summary import Summary, expanded, sources_of
from hushmine.secure.joint import Joint
from hushmine.selection import select
from hushmine.text import canonical


@dataclass(frozen=True)
class Pool:
    """The pooled rows, as one member knows them. `table` and `sample` hold its own part."""

    joint: Joint
    job: ClusterJob
    table: Table
    names: list[str]
    """Of each number, and of each level as COL=level."""
    space: Space
    sample: Sample
    summary: Summary
    """Of the points."""
    columns: Summary | None
    """Of the columns themselves, if they were measured."""

    @property
    def count(self) -> float:
        return self.sample.count

    @cached_property
    def spread(self) -> Floats:
        """Of each coordinate as `Pieces` hold it, where a gap counts as no distance."""
        return self.summary.spread * self.space.factors * np.sqrt(self.summary.present)

    @cached_property
    def bounds(self) -> Floats:
        """The lowest and highest that each number or level's share can be."""
        sources = sources_of(self.space.levels)
        known = _given_ranges(self.job)[sources]
        bounds = np.where(np.isnan(known), [-np.inf, np.inf], known)
        bounds[self.space.is_logged, 0] = bounds[self.space.is_logged, 0].clip(0)
        bounds[self.space.levels[sources] > 0] = 0, 1
        return bounds

    def spreads_within(self, pieces: Pieces) -> Floats:
        """A guess at each coordinate's spread within a piece: clusters divide the widest first."""
        variances = np.square(self.spread)
        within = pieces.errors.sum() / pieces.sizes.sum()
        rising = np.sort(variances)
        ceilings = (within - np.cumsum(rising) + rising) / np.arange(len(rising), 0, -1)
        return np.sqrt(np.minimum(variances, max(ceilings.max(), 1e-280)))

    def whole(self) -> Pieces:
        center = self.summary.mean[None] * self.space.factors
        variance = np.square(self.spread).sum(keepdims=True)
        return Pieces(center, np.array([self.count]), variance, np.zeros(1))

    def points_at(self, places: Floats) -> Floats:
        """From the coordinates of `Pieces`, in which a column that is ignored has no length."""
        factors = self.space.factors
        return np.where(factors > 0, places / np.where(factors > 0, factors, 1), self.summary.mean)

    def starting_centers(self) -> Floats:
        given = _by_name(self.job, np.array(self.job.init, np.float64), self.names, self.table, 0)
        if self.job.distance == "geo" and is_off_globe(given):
            raise InputError(f"A starting center is not on the globe. {GEO_ADVICE}")
        centers = self.space.projected(np.nan_to_num(self.space.from_shown(given)))
        if self.joint.is_noisy:
            centers = np.where(self.spread > 0, centers, self.summary.mean)
        apart = np.abs((centers - self.summary.mean) * self.space.factors).max()
        if apart > 1e60 * self.spread.max() > 0 or apart > 1e120:
            cause = "a starting center is too far from the data to measure"
            raise InputError(f"Stopped, because {cause}. Check its units.", public=cause)
        return centers


def prepare(joint: Joint, job: ClusterJob, table: Table, name_key: bytes) -> Pool:
    table = select(table, job.selection, job.columns, joint.feedback.note)
    _check_types(joint, job, table)
    count, rate = plan.settle(joint, job, table)
    table = _with_pooled_levels(joint, job, table, count, name_key)
    names = entry_names(job.columns, table.levels)
    levels = np.array([len(table.levels.get(name, ())) for name in job.columns], np.int64)
    _check_width(job, len(names))
    sample = draw_sample(joint, Rows(table.rows), count, rate, plan.sample_cost(joint))

    joint.feedback.progress("Measuring the columns")
    columns = divisors = None
    # On a sphere the columns themselves are measured for a scale, or if it costs no budget.
    is_free = job.distance == "cosine" and not joint.is_noisy
    if job.distance == "euclidean" or job.is_scaled or is_free:
        columns = _summarize_columns(joint, job, sample, levels, names)
    is_number = levels[sources_of(levels)] == 0
    is_ignored = np.zeros(len(names), bool)
    if job.is_scaled and columns:
        divisors, is_ignored = _agree_on_scale(joint, job, table, names, columns, is_number)
    is_logged = np.array(list(map(job.selection.is_logged, job.columns)))[sources_of(levels)]
    space = Space.of(job.distance, levels, divisors, is_logged, is_ignored)
    sample = replace(sample, everything=Rows(table.rows, space.points))

    summary = _summarize_points(joint, job, sample, space) if space.on_sphere else columns
    assert summary
    if joint.is_noisy and not rate:  # That measured the count again, and more sharply.
        sample = replace(sample, count=summary.count)
    pool = Pool(joint, job, table, names, space, sample, summary, columns)
    plan.require_enough(joint, job, table.name, pool.count * summary.present.max(), pool.spread)
    if columns and joint.size > 1:
        note_other_units(joint, table, sample, levels, columns)
    return pool


def _check_types(joint: Joint, job: ClusterJob, table: Table) -> None:
    if job.distance != "geo":
        return
    if table.levels or any(map(job.selection.is_logged, job.columns)):
        raise InputError(f"{GEO_ADVICE} They can be neither categories nor logged.")
    if any(table.rows.map(is_off_globe)):
        if not joint.is_noisy:
            raise InputError(f"{table.name}: a place is not on the globe. {GEO_ADVICE}")
        # An error would tell the other members that there is such a row.
        joint.feedback.note(f"{table.name}: places off the globe are left out. {GEO_ADVICE}")


def _with_pooled_levels(
    joint: Joint, job: ClusterJob, table: Table, count: float, name_key: bytes
) -> Table:
    if not table.levels:
        return table
    if job.follows is None:
        cost = plan.levels_cost(joint, len(table.levels), count)
        return pooled_levels(joint, job, table, cost, name_key)
    names = job.init_columns or ()
    earlier = {
        column: [name.removeprefix(f"{column}=") for name in names if name.startswith(f"{column}=")]
        for column in table.levels
    }
    if not all(earlier.values()):
        raise InputError("The result to follow has other categories than this job.")
    return recoded(table, earlier)


def _check_width(job: ClusterJob, width: int) -> None:
    if width > limits.MAX_COLUMNS or sum(job.k_values) * width > limits.MAX_CENTER_VALUES:
        cause = f"with a column for each level, the job has {width:,}, which is too many"
        raise InputError(f"Stopped, because {cause}. Name fewer with --levels.", public=cause)


def _summarize_columns(
    joint: Joint, job: ClusterJob, sample: Sample, levels: Ints, names: list[str]
) -> Summary:
    if not joint.is_noisy:
        rows = replace(sample.everything, transform=partial(expanded, levels))
        return exact.summarize(joint, rows, names, int(sample.count))
    return _under_noise(joint, job, sample, levels, _given_ranges(job))


def _given_ranges(job: ClusterJob) -> Floats:
    """Each column's lowest and highest valid value, after any logarithm; NaN if none is given."""
    ranges = map(job.selection.known_range, job.columns)
    return np.array([ends or (np.nan, np.nan) for ends in ranges], np.float64)


def _summarize_points(joint: Joint, job: ClusterJob, sample: Sample, space: Space) -> Summary:
    if not joint.is_noisy:
        names = [f"direction {axis + 1}" for axis in range(space.width)]
        return exact.summarize(joint, sample.everything, names, int(sample.count), least=0)
    known = np.full((space.width, 2), np.nan)
    return _under_noise(joint, job, sample, np.zeros(space.width, np.int64), known)


def _under_noise(
    joint: Joint, job: ClusterJob, sample: Sample, levels: Ints, known: Floats
) -> Summary:
    def ask() -> list[Floats]:
        return [plan.for_columns(joint, job, sample, len(levels))]

    (heard,) = insist(joint, noisy.MOMENTS, ask, 1)
    require(heard.shape == (3,) and 0 <= heard[0] <= TIERS, noisy.MOMENTS)
    tiers, costs = int(heard[0]), (float(heard[1]), float(heard[2]))
    zooms = 2 if job.distance == "cosine" and job.is_scaled else MAX_ZOOMS
    count = sample.count * sample.share(tiers)
    return noisy.summarize(joint, sample.rows(tiers), levels, known, count, costs, zooms)


def _agree_on_scale(
    joint: Joint,
    job: ClusterJob,
    table: Table,
    names: list[str],
    columns: Summary,
    is_number: Array,
) -> tuple[Floats, Array]:
    """What each number is divided by, and which are ignored for want of a spread."""
    if job.divisors:
        kept = _by_name(job, np.array([job.divisors]), names, table, 1)[0]
        return kept, np.zeros(len(names), bool)
    own = np.where(is_number & (columns.spread > 0), columns.spread, 1)
    (divisors,) = insist(joint, noisy.MOMENTS, lambda: [own], 1)
    require(divisors.shape == own.shape and np.allclose(divisors, own, 1e-9, 0), noisy.MOMENTS)
    return divisors, is_number & (columns.spread == 0) & joint.is_noisy


def _by_name(
    job: ClusterJob, values: Floats, names: list[str], table: Table, for_new_level: float
) -> Floats:
    """Values given for the starting centers' columns, under the job's own."""
    places = {canonical(name): at for at, name in enumerate(job.init_columns or job.columns)}
    for column in job.columns:
        own = entry_names([column], table.levels)
        if not any(canonical(name) in places for name in own):
            cause = f"the starting centers have no column {own[0]!r}"
            raise InputError(f"Stopped, because {cause}. Add it.", public=cause)
    padded = np.column_stack([values, np.full(len(values), for_new_level)])
    return padded.take([places.get(canonical(name), -1) for name in names], axis=1)
