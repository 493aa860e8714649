"""k-means and bisecting k-means as scikit-learn estimators."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from hushmine.api.clusterer import KEYWORDS, Clusterer, as_frame
from hushmine.api.clustering import (
    ClusterResult,
    read_clusters,
    starting_centers,
)
from hushmine.api.keywords import keep, with_declared_keywords
from hushmine.api.values import plain
from hushmine.errors import InputError
from hushmine.jobs.clusters.follow import following
from hushmine.jobs.clusters.settings import DEFAULT_TOLERANCE, DEFAULT_TRIALS, ClusterJob, Distance
from hushmine.jobs.result import Result
from hushmine.settings import declared, require_one_of

_STRATEGIES = {"largest_cluster": "largest", "biggest_inertia": "sse"}
# scikit-learn's ways to seed start from rows. Here they all mean seeding from pooled sums.
_SEEDINGS = ("pooled", "k-means++", "random")
_DEFAULT_CLUSTERS = 8


class KMeans(Clusterer):
    """k-means on the pooled rows of several members.

    `n_clusters` is a number, or a range to choose from. `init` may be an array or frame of
    centers, from which plain Lloyd iterations run until no assignment changes. `distance` is
    "euclidean", "cosine", or "geo" for two columns of latitude and longitude. `follow` is an
    earlier model's `result_`, or the path of a saved result, to repeat on these rows.

    Every other option of `hushmine cluster` is a keyword too, such as `epsilon`, `exact`, `scale`,
    `where`, `categorical`, `log` and `missing`. `min_cell` defaults to 5, and to 1 alone.
    """

    @with_declared_keywords(KEYWORDS)
    def __init__(
        self,
        n_clusters: int | range = _DEFAULT_CLUSTERS,
        *,
        init: Any = "pooled",
        follow: Any = None,
        n_init: int | str = "auto",
        max_iter: int | None = None,
        tol: float = DEFAULT_TOLERANCE,
        random_state: Any = None,
        distance: Distance = "euclidean",
        columns: Sequence[str] | None = None,
        **settings: Any,
    ) -> None:
        keep(self, locals())

    def _settings(self) -> dict[str, Any]:
        settings = super()._settings()
        if self.follow is None:
            return settings
        earlier = getattr(self.follow, "result_", self.follow)
        if isinstance(earlier, str | os.PathLike):
            earlier = read_clusters(earlier)
        if not isinstance(earlier, Result) or not isinstance(earlier.job, ClusterJob):
            raise InputError("follow takes a fitted model, its result_, or a saved result's path.")
        # What was left at its default is no disagreement with the earlier job.
        defaults = KMeans(random_state=0)._settings() | {"seed": None}
        given = {name: one for name, one in settings.items() if repr(one) != repr(defaults[name])}
        init = None if isinstance(self.init, str) else self.init
        return following(earlier.job, earlier.found, given | {"init": init})

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        if isinstance(self.init, str):
            require_one_of("init", self.init, _SEEDINGS)
            return {"starts": None if self.n_init == "auto" else plain(self.n_init)}
        if hasattr(self.init, "columns") or isinstance(self.init, os.PathLike):
            return starting_centers(as_frame(self.init), columns)
        with suppress(TypeError, ValueError):
            if (centers := np.asarray(self.init, np.float64)).ndim == 2:
                return {"init": tuple(map(tuple, centers.tolist()))}
        raise InputError("init takes one row of numbers for each center.")


class BisectingKMeans(Clusterer):
    """Bisecting k-means on the pooled rows of several members.

    Each split keeps the best of `n_init` tries. `bisecting_strategy` is "largest_cluster" or
    "biggest_inertia". The other parameters are those of `KMeans`.
    """

    @with_declared_keywords(KEYWORDS)
    def __init__(
        self,
        n_clusters: int | range = _DEFAULT_CLUSTERS,
        *,
        init: str = "pooled",
        n_init: int = DEFAULT_TRIALS,
        bisecting_strategy: str = "largest_cluster",
        max_iter: int | None = None,
        tol: float = DEFAULT_TOLERANCE,
        random_state: Any = None,
        distance: Distance = "euclidean",
        columns: Sequence[str] | None = None,
        **settings: Any,
    ) -> None:
        keep(self, locals())

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        require_one_of("init", self.init, _SEEDINGS)
        require_one_of("bisecting_strategy", self.bisecting_strategy, tuple(_STRATEGIES))
        split = _STRATEGIES[self.bisecting_strategy]
        return {"algorithm": "bisecting", "trials": plain(self.n_init), "split": split}


def from_result(result: ClusterResult) -> KMeans | BisectingKMeans:
    """A fitted estimator, with the parameters that would run the same job."""
    job = result.job
    model: KMeans | BisectingKMeans
    if job.algorithm == "kmeans":
        model = KMeans(init=_init_of(job), n_init=job.starts or "auto")
    else:
        strategy = next(name for name, split in _STRATEGIES.items() if split == job.split)
        model = BisectingKMeans(n_init=job.trials, bisecting_strategy=strategy)
    model.set_params(
        n_clusters=job.k_values if job.k_from else job.k,
        max_iter=job.max_iterations,
        tol=job.tolerance,
        random_state=job.seed,
        distance=job.distance,
        columns=job.columns if job.selection.columns else None,
        **{one.name: one.value_in(job) for one in declared(ClusterJob) if one.name in KEYWORDS},
    )
    model._name_inputs(job.columns)
    return model._adopt(result)


def _init_of(job: ClusterJob) -> Any:
    if job.init is None:
        return "pooled"
    if job.init_columns:
        return pl.DataFrame(job.init, job.init_columns, orient="row")
    return np.array(job.init)
