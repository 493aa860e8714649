"""CSV files that a spreadsheet opens without running any of their text."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import polars as pl

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def write_csv(frames: pl.DataFrame | Iterable[pl.DataFrame], target: Path | BinaryIO) -> None:
    """Write one frame, or several with the same columns, as one table."""
    if isinstance(target, Path):
        with target.open("wb") as file:
            write_csv(frames, file)
        return
    for place, frame in enumerate([frames] if isinstance(frames, pl.DataFrame) else frames):
        if place == 0:
            _inert(pl.DataFrame([frame.columns], orient="row")).write_csv(
                target, include_header=False
            )
        _inert(frame).write_csv(target, include_header=False)


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    """An apostrophe in front makes a spreadsheet take a would-be formula as text."""
    cells = (
        pl.nth(place).cast(pl.String)
        for place, kind in enumerate(frame.dtypes)
        if kind in (pl.String, pl.Categorical, pl.Enum)
    )
    return frame.with_columns(
        pl.when(cell.str.contains(_FORMULA) & ~cell.str.contains(_PLAIN_NUMBER))
        .then(cell.str.replace("^", "'"))
        .otherwise(cell)
        for cell in cells
    )
