"""Describing the pooled table, from Python."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from hushmine.api.backend import Backend
from hushmine.api.sites import LOGGED, backend_of
from hushmine.api.values import import_pandas
from hushmine.errors import InputError
from hushmine.jobs.describe import tables, words
from hushmine.jobs.describe.clustering import Clustering
from hushmine.jobs.describe.result import Described
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.documents import read_result, to_json
from hushmine.jobs.result import Result
from hushmine.jobs.settings import JobSettings
from hushmine.selection import Selection
from hushmine.settings import build, declared
from hushmine.text import canonical

if TYPE_CHECKING:
    import pandas as pd


def describe(
    data: Any,
    columns: Iterable[str] | str | None = None,
    *,
    group_by: str | None = None,
    clusters: Any = None,
    epsilon: float | None = None,
    exact: bool = False,
    **options: Any,
) -> "Description":
    """Counts, means, SDs and quartiles of the pooled rows: overall, and for each group.

    `data` is `Sites`, a group's data set, or one source to describe alone. The groups are the
    levels of the column `group_by`, or the `clusters` of a fitted model or a saved result. Other
    keywords are those of every job (`where`, `categorical`, `min_cell`, ...), or reading options.
    """
    shared = {one.name for one in declared(JobSettings)}
    settings = {name: options.pop(name) for name in shared & options.keys()}
    settings |= {"epsilon": epsilon, "exact": exact}
    clustering = None if clusters is None else clustering_of(clusters)
    asked = (
        [columns]
        if isinstance(columns, str)
        else list(map(str, () if columns is None else columns))
    )
    selection = build(JobSettings, **settings).selection
    for_reading = clustering.passed_on_to(selection) if clustering else selection
    also = [*asked, *grouping_columns(group_by, clustering)]
    backend = backend_of(data, "table", for_reading, also, **options)
    job = backend.job(
        DescribeJob,
        columns=described_columns(backend, asked, group_by, clustering),
        group_by=group_by,
        clusters=clustering,
        **settings,
    )
    return Description(backend.run(job, LOGGED))


def clustering_of(clusters: Any) -> Clustering:
    """From a fitted model, or the path of a saved result."""
    if isinstance(clusters, str | os.PathLike):
        return Clustering.of(read_result(clusters))
    result = getattr(clusters, "result_", clusters)
    if not isinstance(result, Result):
        raise InputError("clusters takes a fitted KMeans or BisectingKMeans, or a result's path.")
    return Clustering.of(result)


def grouping_columns(group_by: str | None, clustering: Clustering | None) -> Sequence[str]:
    return [*([group_by] if group_by else ()), *(clustering.needed_columns if clustering else ())]


def described_columns(
    backend: Backend, asked: Sequence[str], group_by: str | None, clustering: Clustering | None
) -> tuple[str, ...]:
    """By default all, but for the one that is grouped by and the one that names people."""
    columns = backend.columns(asked, text=True)
    if asked or backend.asked.columns:
        return columns
    person = (clustering.selection if clustering else Selection()).person
    unwanted = {canonical(name) for name in (group_by, person) if name}
    return tuple(name for name in columns if canonical(name) not in unwanted) or columns


def from_result(result: Result[DescribeJob, Described]) -> "Description":
    return Description(result)


class Description:
    """The figures of `describe`. One that rests on too few rows is None, or NaN in pandas."""

    def __init__(self, result: Result[DescribeJob, Described]) -> None:
        self.result = result

    @property
    def rows(self) -> int:
        return self.result.found.rows

    @property
    def members(self) -> int:
        return self.result.run.members

    @property
    def groups(self) -> list[dict[str, Any]]:
        """As in result.json: "all" first, each with its `name`, `rows` and `columns`."""
        groups: list[dict[str, Any]] = msgspec.json.decode(
            msgspec.json.encode(self.result.found.groups)
        )
        return groups

    @property
    def methods(self) -> str:
        """A paragraph for a paper, which states the job, its selection and its epsilon."""
        return words.methods(self.result.job, self.result.found, self.result.run)

    def to_polars(self) -> pl.DataFrame:
        """A row for each number in each group, and for each level of a category."""
        return tables.figures(self.result.found)

    def to_pandas(self) -> "pd.DataFrame":
        """The table of `to_polars`."""
        table = self.to_polars()
        return import_pandas().DataFrame({one.name: one.to_numpy() for one in table})

    def table1(self) -> pl.DataFrame:
        """As text, in a paper's layout: mean (SD), median [Q1, Q3] and n (%) for each group."""
        return tables.for_a_paper(self.result.job, self.result.found)

    def histograms(self) -> pl.DataFrame:
        return tables.histograms(self.result.found)

    def own(self, source: int = 0) -> pl.DataFrame:
        """This member's exact figures beside the pool's; in a rehearsal, those of any source."""
        own = self.result.own
        if not 0 <= source < len(own) or own[source] is None:
            raise InputError(
                "There are own figures only for the sources of a rehearsal or a group's job that "
                "has just run. A saved result holds none."
            )
        frame: pl.DataFrame = own[source].frame
        return frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write result.json, which `hushmine.load` opens. It holds no member's own figures."""
        Path(path).write_bytes(to_json(self.result))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Description) and self.result.found == other.result.found

    def __repr__(self) -> str:
        with pl.Config(
            tbl_rows=80,
            tbl_cols=12,
            tbl_width_chars=200,
            tbl_formatting="NOTHING",
            tbl_hide_column_data_types=True,
            tbl_hide_dataframe_shape=True,
        ):
            table = str(self.table1().fill_null(""))
        return f"{words.headline(self.result.job, self.result.found)}\n{table}"
