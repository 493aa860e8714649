"""Files, frames, databases and Dask partitions, as tables and baskets.

A source is a path, a folder, a glob or a database URL; or a NumPy array, a pandas or polars frame,
a SciPy sparse matrix, or a list of rows or baskets. Polars is imported only once one is read.
`name` is what messages call a source that has no path or URL.
"""

from collections.abc import Iterator
from typing import Any

from hushmine.data import Baskets, Table
from hushmine.sources.address import IN_MEMORY, source_name
from hushmine.sources.baskets.profiles import BasketProfile, profile_baskets
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.sources.tables.profiles import ColumnProfile, profile

__all__ = [
    "BasketProfile",
    "ColumnProfile",
    "ReadOptions",
    "Reading",
    "profile",
    "profile_baskets",
    "read_any",
    "read_baskets",
    "read_table",
    "source_name",
]

_DEFAULTS = ReadOptions()


def read_table(
    source: Any, options: ReadOptions = _DEFAULTS, name: str = IN_MEMORY
) -> tuple[Table, Reading]:
    from hushmine.sources import dispatch

    reading = Reading(source_name(source, name))
    return dispatch.table(source, options, reading), reading


def read_baskets(
    source: Any, options: ReadOptions = _DEFAULTS, name: str = IN_MEMORY
) -> tuple[Baskets, Reading]:
    from hushmine.sources import dispatch

    reading = Reading(source_name(source, name))
    return dispatch.baskets(source, options, reading), reading


def read_any(source: Any, options: ReadOptions = _DEFAULTS) -> tuple[Table | Baskets, Reading]:
    """As baskets if the options or the first rows say so, and otherwise as a table."""
    from hushmine.sources import dispatch

    source = list(source) if isinstance(source, Iterator) else source
    wants_baskets = dispatch.holds_baskets(source, options)
    return (read_baskets if wants_baskets else read_table)(source, options)
