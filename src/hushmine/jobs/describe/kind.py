"""Describing as a kind of job."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import polars as pl

from hushmine.data import Table
from hushmine.jobs.columns import levels
from hushmine.jobs.describe import exact, noisy, tables
from hushmine.jobs.describe.own import OwnFigures
from hushmine.jobs.describe.program import describe
from hushmine.jobs.describe.result import Described, loaded
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.kind import JobKind, Outcome
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint
from hushmine.selection.settings import distinct_columns
from hushmine.text import counted


class Describing(JobKind[DescribeJob, Described]):
    settings = DescribeJob
    reads = "table"
    action = "Describe the table"
    about = "Counts, means, quartiles and histograms, overall or by group."

    def title(self, job: DescribeJob) -> str:
        return f"description{f' by {job.grouping}' if job.grouping else ''}"

    def in_words(self, job: DescribeJob) -> list[str]:
        by = f", overall and for each {job.grouping}" if job.grouping else ""
        return [f"Describe {counted(len(job.columns), 'column')}{by}."]

    def columns(self, job: DescribeJob) -> Sequence[str]:
        for_clusters = job.clusters.needed_columns if job.clusters else ()
        return distinct_columns((*job.table_columns, *for_clusters))

    def openings(self, job: DescribeJob) -> Sequence[Opening]:
        figures = noisy.openings(job) if job.is_noisy else exact.OPENINGS
        return [*levels.openings(job, job.table_columns), *figures]

    def run(
        self, joint: Joint, job: DescribeJob, data: Table, name_key: bytes
    ) -> Outcome[Described]:
        found = describe(joint, job, data, name_key)
        return Outcome(found, OwnFigures(job, found, data) if joint.size > 1 else None)

    def fields(self, job: DescribeJob, found: Described) -> dict[str, Any]:
        return msgspec.structs.asdict(found)

    def load(self, job: DescribeJob, stored: bytes, version: int) -> Described:
        return loaded(job, stored)

    def tables(self, job: DescribeJob, found: Described) -> dict[str, pl.DataFrame]:
        return {
            "table1": tables.for_a_paper(job, found),
            "description": tables.figures(found),
            "histograms": tables.histograms(found),
        }

    def own_tables(self, data: Table, own: OwnFigures | None) -> dict[str, Iterable[pl.DataFrame]]:
        return {"own": [own.frame]} if own else {}


KIND = Describing()
