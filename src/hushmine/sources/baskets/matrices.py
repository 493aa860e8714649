"""Baskets from a Python caller's lists and one-hot matrices, without going through a frame."""

from typing import Any

import numpy as np
import polars as pl

from hushmine.data import Array, BasketPart
from hushmine.errors import InputError
from hushmine.sources.baskets import raw
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.cells import cell_text
from hushmine.sources.columns import holds_no_items
from hushmine.sources.memory import is_pandas, is_sparse
from hushmine.sources.options import Layout


def ready_part(data: Any) -> tuple[BasketPart, list[str]] | None:
    """A tidy CSR matrix is laid out as a part already, and is used without a copy."""
    if not (is_sparse(data) and data.format == "csr" and data.ndim == 2):
        return None
    if not data.has_canonical_format:
        return None
    offsets, codes = _entries(data)
    return BasketPart(raw.owned(offsets, np.int64), raw.owned(codes, np.int32)), _numbers(
        data.shape[1]
    )


def direct_baskets(data: Any, layout: Layout | None) -> RawBaskets | None:
    """None for data that needs the planning that a file gets."""
    if is_sparse(data):
        return _from_sparse(data, _numbers(data.shape[-1]))
    if isinstance(data, np.ndarray) and not data.dtype.names:
        if data.ndim == 2 and data.dtype.kind in "biuf" and layout in (None, "onehot"):
            if layout is None and data.dtype != np.bool_ and not np.isin(data, (0, 1)).all():
                raise InputError(
                    "It is not plain how this array holds its baskets. Pass layout='onehot' if a "
                    "column is an item's quantity, or layout='basket' if a row lists items."
                )
            return _from_dense(data, _numbers(data.shape[1]))
        data = data.tolist() if data.ndim else [data.item()]
    if isinstance(data, list):
        if layout is None and len(data) and _all_truth_values(data[0]):
            return direct_baskets(_rectangle(data), "onehot")
        return raw.from_lists(data) if layout in (None, "basket") else None
    return _from_flags(data) if layout in (None, "onehot") else None


def _numbers(width: int) -> list[str]:
    return list(map(str, range(width)))


def _all_truth_values(basket: Any) -> bool:
    return isinstance(basket, list | tuple) and set(map(type, basket)) == {bool}


def _rectangle(rows: list[Any]) -> Array:
    try:
        return np.array(rows, np.bool_)
    except ValueError:
        raise InputError("These one-hot rows differ in length.") from None


def _from_flags(frame: Any) -> RawBaskets | None:
    """A frame that is one-hot by its types alone."""
    if is_pandas(frame):
        kinds = set(frame.dtypes.to_numpy().tolist())
        names = list(map(cell_text, frame.columns.tolist()))
        if kinds == {np.dtype(np.bool_)}:
            return _from_dense(frame.to_numpy(), names)
        if kinds and all(
            cell_text(getattr(kind, "fill_value", 1)) in ("0", "False") for kind in kinds
        ):
            return _from_sparse(frame.sparse.to_coo(), names)
        whole = kinds and all(isinstance(kind, np.dtype) and kind.kind in "iu" for kind in kinds)
        if whole and len(frame) and not any(map(holds_no_items, names)):
            matrix = frame.to_numpy()
            if matrix.min() >= 0 and matrix.max() <= 1:
                return _from_dense(matrix, names)
    elif isinstance(frame, pl.DataFrame) and set(frame.dtypes) == {pl.Boolean()}:
        held = frame.select(pl.all().arg_true().implode()).get_columns()
        return raw.from_holders([rows[0].to_numpy() for rows in held], frame.columns, frame.height)
    return None


def _held(amounts: Array) -> Array:
    if amounts.dtype == np.bool_:
        return amounts
    if amounts.dtype.kind == "c" or (amounts < 0).any() or np.isinf(amounts).any():
        raise InputError("One-hot data holds a value that is neither true, false nor a quantity.")
    return amounts > 0


def _from_dense(matrix: Array, names: list[str]) -> RawBaskets:
    held = _held(np.ma.filled(matrix, 0) if np.ma.isMaskedArray(matrix) else np.asarray(matrix))
    return raw.from_flags(held, names)


def _from_sparse(matrix: Any, names: list[str]) -> RawBaskets:
    if matrix.ndim != 2:
        raise InputError("A sparse matrix of baskets has a row for each basket.")
    offsets, codes = _entries(matrix.tocsr())
    return RawBaskets(offsets, codes, names, np.bincount(codes, minlength=len(names)))


def _entries(rows: Any) -> tuple[Array, Array]:
    offsets, codes = rows.indptr, rows.indices[: rows.nnz]
    held = _held(rows.data[: rows.nnz])
    if not held.all():
        offsets, codes = np.concatenate([[0], np.cumsum(held)])[offsets], codes[held]
    if len(codes) and not 0 <= codes.min() <= codes.max() < rows.shape[1]:
        raise InputError("This sparse matrix has column numbers outside its shape.")
    return offsets, codes
