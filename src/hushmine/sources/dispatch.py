"""Sending each kind of source down the shortest path that serves it.

The modules for baskets load numba, which a table can do without, so they are imported late.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hushmine.data import Baskets, Table
from hushmine.errors import InputError
from hushmine.sources import memory
from hushmine.sources.address import source_name
from hushmine.sources.chunks import Sheet
from hushmine.sources.formats.locate import sheets_at
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.sources.source import Source
from hushmine.sources.tables.read import table_from


def table(data: Any, options: ReadOptions, reading: Reading) -> Table:
    if not _is_place(data):
        data = _in_memory(data, options)
        reading.headerless = memory.is_nameless(data)
        if not _needs_columns(options) and not (options.na or options.na_in or options.types):
            matrix = memory.as_matrix(data)
            if matrix is not None:
                return memory.table_of(matrix, reading)
    with _opened(data, options, reading) as source:
        source.name_columns()
        return table_from(source)


def baskets(data: Any, options: ReadOptions, reading: Reading) -> Baskets:
    from hushmine.sources.baskets.matrices import direct_baskets, ready_part
    from hushmine.sources.baskets.plan import plan_baskets
    from hushmine.sources.baskets.read import baskets_as_given, baskets_from, baskets_of

    if not _is_place(data):
        data = _in_memory(data, options)
        reading.headerless = memory.is_nameless(data)
        if options == ReadOptions(case_sensitive=options.case_sensitive) and (
            ready := ready_part(data)
        ):
            return baskets_as_given(*ready, options, reading)
        if not _needs_columns(options) and (found := direct_baskets(data, options.layout)):
            return baskets_of(found, options, reading)
    with _opened(data, options, reading) as source:
        return baskets_from(source, plan_baskets(source))


def holds_baskets(data: Any, options: ReadOptions) -> bool:
    from hushmine.sources.baskets.layouts import rather_baskets

    if options.layout or options.by or options.item or options.aliases or options.ignore_item:
        return True
    if not _is_place(data):
        data = _in_memory(data, options)
        if memory.is_sparse(data):
            return True
        if isinstance(data, list):
            lengths = {len(row) for row in data if hasattr(row, "__len__")}
            if len(lengths) > 1 or any(isinstance(row, set | frozenset) for row in data):
                return True
    with _opened(data, options, Reading(source_name(data))) as source:
        return rather_baskets(source)


def _is_place(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _in_memory(data: Any, options: ReadOptions) -> Any:
    if options.scheduler:
        raise InputError("A Dask scheduler takes files and databases, not data in memory.")
    return memory.settled(data)


def _needs_columns(options: ReadOptions) -> bool:
    named = (options.columns, options.exclude, options.id, options.rename, options.by, options.item)
    return any(named)


@contextmanager
def _opened(data: Any, options: ReadOptions, reading: Reading) -> Iterator[Source]:
    try:
        sheets: list[Sheet]
        if _is_place(data):
            sheets = sheets_at(os.fsdecode(data), options, reading)
        else:
            sheets = [memory.sheet_of(data, reading.name)]
        yield Source(sheets, options, reading)
    except OSError as error:
        where = os.fsdecode(error.filename) if error.filename else reading.name
        raise InputError(f"{where} cannot be read: {error.strerror or error}.") from None
