"""What both estimators do: read data as scikit-learn would, run the job, and label rows."""

import os
from collections.abc import Iterator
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

from hushmine.api.backend import Backend, backend_on
from hushmine.api.clustering import (
    ClusterResult,
    hint_at_codes,
    read_for,
)
from hushmine.api.keywords import declared_keywords
from hushmine.api.sites import LOGGED, GroupDataset, Sites, backend_of
from hushmine.api.values import import_pandas, plain
from hushmine.data import Array, Floats, Table
from hushmine.errors import InputError
from hushmine.forks import refuse_after_fork
from hushmine.jobs.clusters import document as cluster_document
from hushmine.jobs.clusters.labels import by_input_row
from hushmine.jobs.clusters.model import NO_CLUSTER, Model
from hushmine.jobs.clusters.profiles import size_margins_of
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.documents import to_json
from hushmine.selection import Selection
from hushmine.settings import build, declared, require_one_of
from hushmine.sources import ReadOptions, read_table
from hushmine.sources.memory import settled

_MATRIX = {"dtype": np.float64, "accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
# The settings left out have scikit-learn's names here.
KEYWORDS = declared_keywords(ClusterJob, without=("algorithm", "trials", "split", "seed"))


class Clusterer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    result_: ClusterResult

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster `Sites`, a group's data set, or plain data alone."""
        settings = self._settings()
        of_selection = {one.name: settings.get(one.name) for one in declared(Selection)}
        backend = self._read(as_frame(X), build(Selection, **of_selection), settings["columns"])
        settings["columns"] = backend.columns(settings["columns"])
        job = backend.job(ClusterJob, **self._own_settings(settings["columns"]) | settings)
        if backend.readings:
            hint_at_codes(backend, job, LOGGED.note)
        result = backend.run(job, LOGGED)
        self.labels_ = np.concatenate(
            [
                labels
                for table, shard in result.own
                for labels, _ in by_input_row(table, shard.map(np.asarray), NO_CLUSTER)
            ]
        )
        return self._adopt(result)

    def predict(self, X: Any) -> Array:
        """Each row's cluster; -1 for a row that is left out."""
        return self._for_each_row(X, self._model().label, NO_CLUSTER)

    def transform(self, X: Any) -> Floats:
        """Each row's distance to every center: Euclidean, 1 - cos, or kilometers."""
        return self._for_each_row(X, self._model().distances, np.nan)

    def score(self, X: Any, y: object = None) -> float:
        """The SSE of these rows, negated."""
        model = self._model()
        return float(-sum(sum(table.rows.map(model.sse)) for table in self._prepared(X)))

    def to_polars(self, table: str = "centers") -> pl.DataFrame:
        """One of the result's tables: centers, sizes, means, profiles, tree, curve or movement."""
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

    def _settings(self) -> dict[str, Any]:
        ks = self.n_clusters
        if isinstance(ks, range) and (ks.step != 1 or not ks):
            raise InputError("n_clusters takes a number, or a plain range such as range(2, 13).")
        return {name: getattr(self, name) for name in KEYWORDS} | {
            "columns": [self.columns] if isinstance(self.columns, str) else self.columns,
            "k": ks[-1] if isinstance(ks, range) else plain(ks),
            "k_from": ks[0] if isinstance(ks, range) else None,
            "distance": self.distance,
            "seed": _seed(self.random_state),
            "max_iterations": self.max_iter,
            "tolerance": self.tol,
        }

    def _own_settings(self, columns: tuple[str, ...]) -> dict[str, Any]:
        raise NotImplementedError

    def _read(self, X: Any, selection: Selection, columns: Any) -> Backend:
        names = () if columns is None else tuple(columns)
        if not _is_matrix(X):
            reading = {"columns": names} if names and not isinstance(X, GroupDataset) else {}
            backend = backend_of(X, "table", selection, **reading)
            self._name_inputs(backend.columns(names))
            return backend
        rows = validate_data(self, X, order="C", **_MATRIX)
        return backend_on([self._as_table(X, rows, selection)], [], selection)

    def _as_table(self, X: Any, rows: Any, selection: Selection) -> Table:
        names = tuple(getattr(self, "feature_names_in_", ()))
        if names and selection != Selection():  # Read by type, so that True is a level "true".
            return read_table(X, ReadOptions(columns=names))[0]
        table, _ = read_table(rows)
        return _renamed(table, names) if names else table

    def _name_inputs(self, columns: tuple[str, ...]) -> None:
        self.n_features_in_ = len(columns)
        self.__dict__.pop("feature_names_in_", None)
        if any(name != f"x{place}" for place, name in enumerate(columns)):
            self.feature_names_in_ = np.array(columns, object)

    def _adopt(self, result: ClusterResult) -> Self:
        found = result.found
        self.result_ = replace(result, own=())
        self.cluster_centers_ = np.array(found.centers)
        self.cluster_sizes_ = np.array(found.sizes)
        self.size_margins_ = np.array(size_margins_of(found))
        self.stability_ = found.stability
        self.cluster_stability_ = np.array(found.cluster_stability)
        self.inertia_ = found.sse
        self.n_iter_ = found.iterations
        self._n_features_out = len(found.centers)
        return self

    def _tables(self, X: Any) -> list[Table]:
        job = self.result_.job
        if isinstance(X, GroupDataset):
            return [backend_of(X, "table").data[0]]
        is_by_name = hasattr(X, "columns") and hasattr(self, "feature_names_in_")
        if _is_matrix(X) and not is_by_name:
            table, _ = read_table(validate_data(self, X, reset=False, **_MATRIX))
            return [_renamed(table, tuple(getattr(self, "feature_names_in_", table.columns)))]
        sites = X if isinstance(X, Sites) else Sites([X])
        return [read_for(job, source, sites.reading)[0] for source in sites.sources]

    def _model(self) -> Model:
        check_is_fitted(self, "result_")
        return Model(self.result_.found, self.result_.job)

    def _prepared(self, X: Any) -> Iterator[Table]:
        """Each source's rows after the job's selection."""
        return map(self._model().prepared, self._tables(as_frame(X)))

    def _for_each_row(self, X: Any, function: Any, left_out: float) -> Array:
        return np.concatenate(
            [
                values
                for table in self._prepared(X)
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
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


def as_frame(data: Any) -> Any:
    """An Arrow table as a polars frame, and anything else as it is."""
    is_arrow = hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtypes")
    return settled(data) if is_arrow and hasattr(data, "schema") else data


def _renamed(table: Table, names: tuple[str, ...]) -> Table:
    new = dict(zip(table.columns, names, strict=True))
    return replace(table, columns=names, empty=frozenset(new[name] for name in table.empty))


def _is_matrix(data: Any) -> bool:
    """Is this data that scikit-learn would take? Then its rules apply: every column is used."""
    if isinstance(data, Sites | GroupDataset | str | os.PathLike | pl.LazyFrame):
        return False
    if isinstance(data, list) and data and hasattr(data[0], "columns"):
        return False  # The reader explains that a list of frames belongs in Sites.
    if isinstance(data, pl.DataFrame):
        refuse_after_fork()
        return all(kind.is_numeric() or kind == pl.Boolean for kind in data.dtypes)
    return not hasattr(data, "columns") or all(kind.kind in "biufc" for kind in data.dtypes)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
