"""The jobs that one click on a result leads to."""

from collections.abc import Callable
from typing import Any, NamedTuple

from hushmine import limits
from hushmine.group import Preview
from hushmine.jobs.clusters.follow import following
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.describe.clustering import Clustering
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.jobs.settings import JobSettings
from hushmine.settings import build
from hushmine.text import canonical


class FollowUp(NamedTuple):
    action: str
    job: Callable[[Result[Any, Any], Preview], JobSettings]
    """From the result, and the data set as it is shared now."""


def _following(result: Result[Any, Any], _shared: Preview) -> JobSettings:
    job = result.job
    return build(ClusterJob, **following(job, result.found, _protection(job)))


def _describing(result: Result[Any, Any], shared: Preview) -> JobSettings:
    person = canonical(result.job.selection.person or "")
    columns = tuple(name for name in shared.columns if canonical(name) != person)
    return DescribeJob(columns=columns, clusters=Clustering.of(result), **_protection(result.job))


def _protection(job: JobSettings) -> dict[str, Any]:
    """Never `exact`: each exact job should be a choice of its own."""
    return {"min_cell": max(job.min_cell, limits.DEFAULT_MIN_CELL), "purpose": job.purpose}


_AGAIN = {"again": FollowUp("Run again", lambda result, _: result.job)}
_BY_KIND = {
    "cluster": {
        "describe": FollowUp("Describe these clusters", _describing),
        "follow": FollowUp("Follow these clusters", _following),
    }
}


def follow_ups(result: Result[Any, Any]) -> dict[str, FollowUp]:
    return _BY_KIND.get(kind_of(result.job).name, {}) | _AGAIN
