"""k-means and bisecting k-means as scikit-learn estimators."""

import os
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from hushmine.api.backend import backend_on
from hushmine.api.clustering import read_columns, starting_centers
from hushmine.api.sites import LOGGED, GroupDataset, Sites, backend_of
from hushmine.api.values import import_pandas, plain
from hushmine.data import Array, Floats, Table
from hushmine.errors import InputError
from hushmine.jobs.clusters import document as cluster_document
from hushmine.jobs.clusters.labels import by_input_row
from hushmine.jobs.clusters.model import NO_CLUSTER, SUM_FRACTION, Model
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import DEFAULT_TOLERANCE, DEFAULT_TRIALS, ClusterJob, Distance
from hushmine.jobs.documents import to_json
from hushmine.jobs.result import Result
from hushmine.secure.protocols import DEFAULT_SEGMENTS, ProtocolName
from hushmine.settings import require_one_of
from hushmine.sources import read_table

_STRATEGIES = {"largest_cluster": "largest", "biggest_inertia": "sse"}
# scikit-learn's ways to seed start from rows. Here they all mean seeding from pooled sums.
_SEEDINGS = ("pooled", "k-means++", "random")


class _Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    result_: Result[ClusterJob, Clusters]

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster `Sites`, a group's data set, or plain data alone."""
        if _is_matrix(X):
            rows = validate_data(self, X, dtype=np.float64, order="C", accept_sparse="csr")
            table, reading = read_table(rows)
            names = tuple(getattr(self, "feature_names_in_", table.columns))
            backend = backend_on([replace(table, columns=names)], [reading])
            is_named = hasattr(self, "feature_names_in_")
        else:
            backend = backend_of(X, "table")
            is_named = not _are_unnamed(backend.columns())
        ks = self.n_clusters
        if isinstance(ks, range) and (ks.step != 1 or not ks):
            raise InputError("n_clusters takes a number, or a plain range such as range(2, 13).")
        job = backend.job(
            ClusterJob,
            columns=backend.columns(),
            k=ks[-1] if isinstance(ks, range) else plain(ks),
            k_from=ks[0] if isinstance(ks, range) else None,
            distance=self.distance,
            scale=bool(self.scale),
            seed=_seed(self.random_state),
            max_iterations=plain(self.max_iter),
            tolerance=plain(self.tol),
            min_cell=self.min_cell,
            protocol=self.protocol,
            segments=plain(self.segments),
            **self._own_settings(backend.columns()),
        )
        result = backend.run(job, LOGGED)
        self.labels_ = np.concatenate(
            [
                labels
                for table, shard in zip(backend.data, result.own, strict=True)
                for labels, _ in by_input_row(table, shard.map(np.asarray), NO_CLUSTER)
            ]
        )
        return self._adopt(result, is_named=is_named)

    def predict(self, X: Any) -> Array:
        """Each row's cluster; -1 for a row that is left out."""
        return self._for_each_row(X, self._model().label, NO_CLUSTER)

    def transform(self, X: Any) -> Floats:
        """Each row's distance to every center: Euclidean, 1 - cos, or kilometers."""
        return self._for_each_row(X, self._model().distances, np.nan)

    def score(self, X: Any, y: object = None) -> float:
        """The SSE of these rows, negated."""
        model = self._model()
        parts = (part for table in self._tables(X) for part in table.rows.map(model.label_and_sum))
        return float(-sum(sse for _, sse in parts) / 2**SUM_FRACTION)

    def to_polars(self, table: str = "centers") -> pl.DataFrame:
        """One of the result's tables: centers, profiles, tree (bisecting) or curve (a range)."""
        check_is_fitted(self)
        tables = cluster_document.tables(self.result_.job, self.result_.found)
        require_one_of("table", table, tuple(tables))
        return tables[table]

    def to_pandas(self, table: str = "centers") -> Any:
        return import_pandas().DataFrame(self.to_polars(table).to_dict(as_series=False))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the pooled result, for `hushmine.load` and `hushmine apply`. It has no labels."""
        check_is_fitted(self)
        Path(path).write_bytes(to_json(self.result_))

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        raise NotImplementedError

    def _adopt(self, result: Result[ClusterJob, Clusters], *, is_named: bool) -> Self:
        found = result.found
        self.result_ = replace(result, own=())
        self.cluster_centers_ = np.array(found.centers)
        self.cluster_sizes_ = np.array(found.sizes)
        self.inertia_ = found.sse
        self.n_iter_ = found.iterations
        self.n_features_in_ = len(found.columns)
        self._n_features_out = len(found.centers)
        self.__dict__.pop("feature_names_in_", None)
        if is_named:
            self.feature_names_in_ = np.array(found.columns, object)
        return self

    def _model(self) -> Model:
        check_is_fitted(self, "result_")
        return Model(self.result_.found, self.result_.job.distance)

    def _tables(self, X: Any) -> list[Table]:
        columns = self.result_.found.columns
        if isinstance(X, GroupDataset):
            return [backend_of(X, "table").data[0].select(columns)]
        is_by_name = hasattr(X, "columns") and hasattr(self, "feature_names_in_")
        if _is_matrix(X) and not is_by_name:
            rows = validate_data(self, X, dtype=np.float64, accept_sparse="csr", reset=False)
            return [read_table(rows)[0]]
        sites = X if isinstance(X, Sites) else Sites([X])
        return [read_columns(source, columns, sites.reading)[0] for source in sites.sources]

    def _for_each_row(self, X: Any, function: Any, left_out: float) -> Array:
        return np.concatenate(
            [
                values
                for table in self._tables(X)
                for values, _ in by_input_row(table, table.rows.map(function), left_out)
            ]
        )

    def _repr_mimebundle_(self, **keywords: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**keywords)
        if hasattr(self, "result_") and "text/html" in bundle:
            bundle["text/html"] += self.to_polars()._repr_html_()
        return bundle

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class KMeans(_Clusterer):
    """k-means on the pooled rows of several members.

    `n_clusters` is a number, or a range to choose from. `init` may be an array or frame of
    centers, from which plain Lloyd iterations run until no assignment changes. `distance` is
    "euclidean", "cosine", or "geo" for two columns of latitude and longitude. `min_cell` defaults
    to 5, and to 1 alone.
    """

    def __init__(
        self,
        n_clusters: int | range = 8,
        *,
        init: Any = "pooled",
        n_init: int | str = "auto",
        max_iter: int | None = None,
        tol: float = DEFAULT_TOLERANCE,
        random_state: Any = None,
        distance: Distance = "euclidean",
        scale: bool = False,
        min_cell: int | None = None,
        protocol: ProtocolName = "pairwise",
        segments: int = DEFAULT_SEGMENTS,
    ) -> None:
        _keep(self, locals())

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        if isinstance(self.init, str):
            require_one_of("init", self.init, _SEEDINGS)
            return {"starts": None if self.n_init == "auto" else plain(self.n_init)}
        if hasattr(self.init, "columns") or isinstance(self.init, os.PathLike):
            return {"init": starting_centers(self.init, columns)}
        with suppress(TypeError, ValueError):
            if (centers := np.asarray(self.init, np.float64)).ndim == 2:
                return {"init": tuple(map(tuple, centers.tolist()))}
        raise InputError("init takes one row of numbers for each center.")


class BisectingKMeans(_Clusterer):
    """Bisecting k-means on the pooled rows of several members.

    Each split keeps the best of `n_init` tries. `bisecting_strategy` is "largest_cluster" or
    "biggest_inertia". The other parameters are those of `KMeans`.
    """

    def __init__(
        self,
        n_clusters: int | range = 8,
        *,
        init: str = "pooled",
        n_init: int = DEFAULT_TRIALS,
        bisecting_strategy: str = "largest_cluster",
        max_iter: int | None = None,
        tol: float = DEFAULT_TOLERANCE,
        random_state: Any = None,
        distance: Distance = "euclidean",
        scale: bool = False,
        min_cell: int | None = None,
        protocol: ProtocolName = "pairwise",
        segments: int = DEFAULT_SEGMENTS,
    ) -> None:
        _keep(self, locals())

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        require_one_of("init", self.init, _SEEDINGS)
        require_one_of("bisecting_strategy", self.bisecting_strategy, tuple(_STRATEGIES))
        split = _STRATEGIES[self.bisecting_strategy]
        return {"algorithm": "bisecting", "trials": plain(self.n_init), "split": split}


def from_result(result: Result[ClusterJob, Clusters]) -> KMeans | BisectingKMeans:
    """A fitted estimator, with the parameters that would run the same job."""
    job = result.job
    model: KMeans | BisectingKMeans
    if job.algorithm == "kmeans":
        model = KMeans(
            init=np.array(job.init) if job.init else "pooled", n_init=job.starts or "auto"
        )
    else:
        strategy = next(name for name, split in _STRATEGIES.items() if split == job.split)
        model = BisectingKMeans(n_init=job.trials, bisecting_strategy=strategy)
    shared = ("distance", "scale", "min_cell", "protocol", "segments")
    model.set_params(
        n_clusters=job.k_values if job.k_from else job.k,
        max_iter=job.max_iterations,
        tol=job.tolerance,
        random_state=job.seed,
        **{name: getattr(job, name) for name in shared},
    )
    return model._adopt(result, is_named=not _are_unnamed(job.columns))


def _keep(estimator: _Clusterer, parameters: dict[str, Any]) -> None:
    for name in parameters.keys() - {"self"}:
        setattr(estimator, name, parameters[name])


def _is_matrix(data: Any) -> bool:
    """Is this data that scikit-learn would take? Then its rules apply: every column, no gaps."""
    if isinstance(data, Sites | GroupDataset | str | os.PathLike | pl.LazyFrame):
        return False
    if isinstance(data, list) and data and hasattr(data[0], "columns"):
        return False  # The reader explains that a list of frames belongs in Sites.
    if isinstance(data, pl.DataFrame):
        return all(kind.is_numeric() or kind == pl.Boolean for kind in data.dtypes)
    return not hasattr(data, "columns") or all(kind.kind in "biufc" for kind in data.dtypes)


def _are_unnamed(columns: tuple[str, ...]) -> bool:
    return all(name == f"x{place}" for place, name in enumerate(columns))


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
