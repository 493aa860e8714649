"""Clustering as a kind of job."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from hushmine.data import Table
from hushmine.jobs.clusters import document, program
from hushmine.jobs.clusters.labels import label_frames
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.kind import JobKind, Outcome
from hushmine.privacy.openings import Opening
from hushmine.secure.joint import Joint


class Clustering(JobKind[ClusterJob, Clusters]):
    settings = ClusterJob
    reads = "table"
    action = "Find clusters"
    about = "Groups of similar rows, by k-means or bisecting k-means."

    def title(self, job: ClusterJob) -> str:
        return f"clusters, k={f'{job.k_from}..' if job.k_from else ''}{job.k}"

    def in_words(self, job: ClusterJob) -> list[str]:
        wanted = f"the best of {job.k_from} to {job.k}" if job.k_from else str(job.k)
        return [f"Find {wanted} clusters ({job.method})."]

    def columns(self, job: ClusterJob) -> Sequence[str]:
        return job.columns

    def openings(self, job: ClusterJob) -> Sequence[Opening]:
        return program.openings(job)

    def run(self, joint: Joint, job: ClusterJob, data: Table, name_key: bytes) -> Outcome[Clusters]:
        return Outcome(*program.cluster(joint, job, data, name_key))

    def fields(self, job: ClusterJob, found: Clusters) -> dict[str, Any]:
        return document.fields(job, found)

    def load(self, job: ClusterJob, stored: bytes, version: int) -> Clusters:
        return document.load(job, stored)

    def tables(self, job: ClusterJob, found: Clusters) -> dict[str, pl.DataFrame]:
        return document.tables(job, found)

    def own_tables(self, data: Table, own: Any) -> dict[str, Iterable[pl.DataFrame]]:
        return {"labels": label_frames(*own)}


KIND = Clustering()
