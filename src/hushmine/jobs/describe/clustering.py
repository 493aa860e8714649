"""Clusters to describe by, as a request carries them."""

import hashlib
from typing import TYPE_CHECKING, Any

import msgspec

from hushmine.errors import InputError
from hushmine.jobs.clusters.result import Clusters, TreeNode, entry_names, flaw_in
from hushmine.jobs.clusters.settings import ClusterJob, Distance
from hushmine.jobs.result import Result
from hushmine.selection import Selection
from hushmine.selection.settings import distinct_columns
from hushmine.text import counted

if TYPE_CHECKING:
    from hushmine.jobs.clusters.model import Model


class Clustering(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that it takes to give a row its cluster, and no more.

    The result may be of the requester's own rows, so its sizes and means stay behind.
    """

    columns: tuple[str, ...]
    selection: Selection
    distance: Distance
    centers: list[list[float]]
    levels: dict[str, list[str]] = {}
    divisors: list[float] | None = None
    tree: list[TreeNode] | None = None
    logged: list[str] = []
    ignored: list[str] = []
    tie_order: list[int] = []

    def __post_init__(self) -> None:
        if flaw := flaw_in(*self._as_result()):
            raise InputError(f"These clusters cannot be used: {flaw}.")

    @classmethod
    def of(cls, result: Result[Any, Any]) -> "Clustering":
        job, found = result.job, result.found
        if not isinstance(job, ClusterJob):
            raise InputError("To describe by clusters, give a result of `hushmine cluster`.")
        nodes = [msgspec.structs.replace(node, size=0) for node in found.tree or ()]
        return cls(
            columns=job.columns,
            selection=job.selection,
            distance=job.distance,
            centers=found.centers,
            levels=found.levels,
            divisors=found.divisors,
            tree=nodes or None,
            logged=found.logged,
            ignored=found.ignored,
            tie_order=found.tie_order,
        )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, range(len(self.centers))))

    @property
    def needed_columns(self) -> tuple[str, ...]:
        return distinct_columns((*self.columns, *self.selection.columns))

    def model(self) -> "Model":
        from hushmine.jobs.clusters.model import Model

        return Model(*self._as_result())

    def in_words(self) -> str:
        """The hash keeps two sets of centers from ever looking alike on a sheet."""
        digest = hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]
        what = f"{counted(len(self.centers), 'cluster')} on {', '.join(self.columns)}"
        return " ".join([f"{what}, with the hash {digest}.", *self.selection.in_words()])

    def passed_on_to(self, selection: Selection) -> Selection:
        """The selection, reading each column as the clustering did unless it says otherwise."""
        earlier = self.selection

        def is_open(column: str) -> bool:
            return not (selection.is_category(column) or selection.is_logged(column))

        ranges = [valid for valid in earlier.ranges if not selection.range_of(valid.column)]
        levels = [given for given in earlier.levels if is_open(given.column)]
        people = selection if selection.person else earlier
        return selection.but(
            categorical=(*selection.categorical, *filter(is_open, earlier.categorical)),
            levels=(*selection.levels, *levels),
            ranges=(*selection.ranges, *ranges),
            person=people.person,
            per_person=people.per_person,
        )

    def _as_result(self) -> tuple[Clusters, ClusterJob]:
        """With zeros for all that labelling does not read."""
        k, names = len(self.centers), entry_names(self.columns, self.levels)
        job = ClusterJob(
            columns=self.columns,
            selection=self.selection,
            k=k,
            algorithm="bisecting" if self.tree else "kmeans",
            distance=self.distance,
            scale=bool(self.divisors),
        )
        zeros = [0.0] * len(names)
        found = Clusters(
            rows=k,
            columns=names,
            centers=self.centers,
            sizes=[1] * k,
            sse=0.0,
            iterations=0,
            mean=zeros,
            spread=zeros,
            profiles=self.centers,
            divisors=self.divisors,
            tree=self.tree,
            levels=self.levels,
            logged=self.logged,
            ignored=self.ignored,
            tie_order=self.tie_order,
        )
        return found, job
