"""Files, frames, databases and Dask partitions, as tables and baskets."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hushmine.data import BasketPart, Baskets, MemoryShard, RowIndex, Table
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.text import canonical

__all__ = ["ReadOptions", "Reading", "read_any", "read_baskets", "read_table"]

_DEFAULTS = ReadOptions()


def read_table(source: Any, options: ReadOptions = _DEFAULTS) -> tuple[Table, Reading]:
    name = str(source) if isinstance(source, str | Path) else "the data"
    if isinstance(source, str | Path):
        source = pl.read_csv(source, null_values=["NA", "?"], infer_schema_length=None)
    elif hasattr(source, "iloc"):
        source = pl.from_pandas(source)
    if isinstance(source, pl.DataFrame):
        source = source.select(pl.selectors.numeric())
        columns, rows = source.columns, source.to_numpy()
    else:
        rows = np.asarray(source)
        columns = [f"x{place}" for place in range(rows.shape[1])]
    rows = np.ascontiguousarray(rows, np.float64)
    usable = ~np.isnan(rows).any(axis=1)
    rows = rows if usable.all() else rows[usable]
    index = [RowIndex(usable, None)]
    table = Table(name, tuple(columns), len(rows), MemoryShard([rows]), index.__iter__)
    return table, Reading(name, [f"{len(rows)} rows"])


def read_baskets(source: Any, options: ReadOptions = _DEFAULTS) -> tuple[Baskets, Reading]:
    name = str(source) if isinstance(source, str | Path) else "the data"
    if isinstance(source, str | Path):
        mark = "," if name.endswith(".csv") else None
        lines = Path(source).read_text().splitlines()
        source = [line.split(mark) for line in lines if line.strip()]
    elif hasattr(source, "columns"):
        names = np.array(list(source.columns))
        source = [names[row] for row in source.to_numpy() > 0]
    codes: dict[str, int] = {}
    spellings: dict[int, str] = {}
    code_of = {}
    for item, _ in Counter(item for basket in source for item in basket).most_common():
        key = canonical(str(item), case_sensitive=options.case_sensitive)
        code_of[item] = codes.setdefault(key, len(codes))
        spellings.setdefault(code_of[item], str(item).strip())
    sets = [{code_of[item] for item in basket} for basket in source]
    offsets = np.cumsum([0, *map(len, sets)])
    part = BasketPart(offsets, np.array([code for held in sets for code in held], np.int32))
    shard, shown = MemoryShard([part]), list(spellings.values())
    baskets = Baskets(name, len(sets), list(codes), shown, shard, options.case_sensitive)
    return baskets, Reading(name, [f"{len(sets)} baskets"])


def read_any(source: Any, options: ReadOptions = _DEFAULTS) -> tuple[Table | Baskets, Reading]:
    return read_baskets(source, options) if options.layout else read_table(source, options)
