"""How many rows there are, which epsilon they need, and whether noise leaves any answer."""

import math

import numpy as np

from hushmine import limits
from hushmine.data import Floats, Table
from hushmine.errors import InputError, RefusedError
from hushmine.jobs.clusters.sample import MAX_RATE, Sample
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.columns.questions import insist, number
from hushmine.privacy.accounting import cost_of
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint
from hushmine.text import counted

ROW_COUNT = Opening("row count", "The total number of rows.", sensitivity=lambda _: 1)

_EPSILONS = (0.5, 1.0, 2.0, 4.0, 8.0)
# A job's signal is a cluster's rows over the noise in its center, were all the budget spent there.
_AMPLE_SIGNAL = 4000
_FAIR_SIGNAL = 35
_LEAST_SIGNAL = 12
_USUAL_EPSILONS = ((900_000, 1.0), (90_000, 2.0), (4500, 4.0))
"""From so many rows on, this epsilon is enough unless the signal is less than fair."""

# Shares of the budget. A look at the ranges aims for so many rows to each unit of a bin's noise.
_RANGE_SIGNAL, _RANGE_SHARES = 26, (0.02, 0.07)
_MOMENTS_SHARE, _SCALE_SHARE = 0.04, 0.16


def settle(joint: Joint, job: ClusterJob, table: Table) -> tuple[float, float]:
    """The pooled number of rows, and the rate of the sample. Chooses epsilon if none was given."""
    count = _count(joint, table, min(0.03**2, 0.02 * joint.accountant.cap) if joint.is_noisy else 0)
    if not joint.is_noisy:
        _require_rows(job, table.name, int(count))
        return count, _rate(max(20_000, 500 * job.k), count, least_table=12_000)
    width = len(job.columns) + 2 * len(table.levels)

    def choose() -> list[float]:
        epsilon = job.epsilon or _least_epsilon(joint, job, count, width)
        noise = joint.noise_at(min(cost_of(epsilon), joint.accountant.cap), math.sqrt(width))
        # Enough for each cluster to stand well above the noise, and a tenth for small ones to show.
        wanted = max(20_000, job.k * max(500, 130 * noise), min(count / 10, 10**6))
        return [epsilon, _rate(wanted, count, least_table=40_000)]

    epsilon, rate = insist(joint, ROW_COUNT, choose, 2)
    joint.accountant.settle(number(epsilon, 0, limits.MAX_EPSILON, ROW_COUNT))
    if count < 30 * joint.noise_at(joint.accountant.spent):
        count = _count(joint, table, 0.015 * joint.accountant.cap)
    _require_signal(joint, job, count, width)
    return count, number(rate, 0, MAX_RATE, ROW_COUNT)


def sample_cost(joint: Joint) -> float:
    return 0.015 * joint.accountant.cap if joint.is_noisy else 0.0


def levels_cost(joint: Joint, categories: int, count: float) -> float:
    """Enough to find a level that a fiftieth of one member's rows have, within limits."""
    if not joint.is_noisy:
        return 0.0
    cap, ratio = joint.accountant.cap, 300 * joint.size / count
    wanted = categories * ratio * ratio
    return min(max(wanted, 0.03 * cap), 0.15 * cap)


def for_columns(joint: Joint, job: ClusterJob, sample: Sample, width: int) -> Floats:
    """The tiers of the sample to measure columns on, and the costs for ranges and for moments."""
    cap = joint.accountant.cap
    unit_noise = joint.noise_at(cap, math.sqrt(width))
    # A spread that columns are divided by must be sharp. Otherwise it only guides the search.
    distinct, signal = (20_000, 2000) if job.is_scaled else (4000, 200)
    tiers = sample.tiers_for(distinct, signal * unit_noise)
    rows = sample.count * sample.share(tiers)
    ranges = np.clip((_RANGE_SIGNAL * unit_noise / rows) ** 2, *_RANGE_SHARES)
    moments = _SCALE_SHARE if job.is_scaled else _MOMENTS_SHARE
    twice = 0.6 if job.distance == "cosine" and job.is_scaled else 1
    return np.array([tiers, ranges * cap * twice, moments * cap * twice])


def require_enough(joint: Joint, job: ClusterJob, name: str, rows: float, spread: Floats) -> None:
    """Once the columns are measured, and it is known how many rows have any place."""
    if not joint.is_noisy:
        if job.distance != "euclidean" or not rows:
            _require_rows(job, name, round(rows))
    elif not spread.any():
        raise _refused("no column varies by more than the noise hides", "more rows, --range")
    else:  # More lenient than before the columns were paid for, so that no close case stops now.
        _require_signal(joint, job, 1.3 * rows, int(np.count_nonzero(spread)) // 2 + 1)


def _rate(wanted: float, count: float, least_table: int) -> float:
    return min(wanted / count, MAX_RATE) if count >= least_table else 0.0


def _count(joint: Joint, table: Table, cost: float) -> float:
    def describe(opened: Floats) -> dict[str, object]:
        return {"rows": opened[0]}

    answer = joint.measure(ROW_COUNT, None, np.array([table.count]), cost=cost, describe=describe)
    return max(float(answer.values[0]), float(joint.is_noisy))


def _signal(joint: Joint, k: int, rows: float, width: int, cost: float) -> float:
    return rows / max(k, 3) / joint.noise_at(cost, math.sqrt(width))


def _least_epsilon(joint: Joint, job: ClusterJob, count: float, width: int) -> float:
    usual = next((epsilon for rows, epsilon in _USUAL_EPSILONS if count >= rows), math.inf)
    # Choosing among several k takes a sharper survey than finding one does.
    fair = _FAIR_SIGNAL * (4 if job.k_from else 1)
    for epsilon in _EPSILONS:
        needed = fair if epsilon >= usual else _AMPLE_SIGNAL
        if _signal(joint, job.k, count, width, cost_of(epsilon)) >= needed:
            return epsilon
    return _EPSILONS[-1]


def _require_signal(joint: Joint, job: ClusterJob, count: float, width: int) -> None:
    cap = joint.accountant.cap
    signal = _signal(joint, job.k, count, width, cap)
    if count < job.k * job.min_cell:
        cause = f"there are too few rows for {job.k} clusters of min_cell ({job.min_cell}) each"
        if signal >= _LEAST_SIGNAL:
            raise _refused(cause, "fewer clusters, more rows")
    if signal >= _LEAST_SIGNAL:
        return
    needed = float(f"{count * _LEAST_SIGNAL / signal:.2g}")
    cures = [f"about {needed:,.0f} rows"]
    if (fewer := int(max(job.k, 3) * signal / _LEAST_SIGNAL)) >= 3:
        cures.append(f"k={fewer} or fewer clusters")
    if (narrower := int(width * (signal / _LEAST_SIGNAL) ** 2)) >= 1:
        cures.append(f"{counted(narrower, 'column')} or fewer")
    for epsilon in (*_EPSILONS, 12, 16, limits.MAX_EPSILON):
        if _signal(joint, job.k, count, width, cost_of(epsilon)) >= 1.1 * _LEAST_SIGNAL:
            cures.append(f"--epsilon {epsilon:g}")
            break
    cause = f"with so few rows for {counted(job.k, 'cluster')}, the answer would be mostly noise"
    raise _refused(cause, ", ".join(cures))


def _refused(cause: str, cures: str) -> RefusedError:
    cause += (
        f". Any of these could work: {cures}, or --exact, which adds no noise and so can give "
        "rows away"
    )
    return RefusedError(f"Refused, because {cause}.", public=cause)


def _require_rows(job: ClusterJob, name: str, rows: int) -> None:
    if not rows:
        raise InputError(f"{name}: there are no usable rows.", public="there are no usable rows")
    if rows < job.min_cell:
        cause = f"there are fewer usable rows than min_cell ({job.min_cell})"
        raise RefusedError(f"Refused, because {cause}. Add rows.", public=cause)
    if rows < job.k:
        cause = f"k is {job.k}, but the data has only {counted(rows, 'usable row')}"
        raise InputError(f"{name}: {cause} (n_samples={rows}).", public=cause)
