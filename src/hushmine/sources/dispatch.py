"""Sending each kind of source down the shortest path that serves it.

The modules for baskets load numba, which a table can do without, so they are imported late.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import msgspec

from hushmine.data import Baskets, Reread, RowChoice, Table
from hushmine.errors import InputError
from hushmine.forks import refuse_after_fork
from hushmine.sources import memory
from hushmine.sources.address import source_name
from hushmine.sources.chunks import Sheet
from hushmine.sources.formats.locate import sheets_at
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.sources.source import Source
from hushmine.sources.tables.foreign import refuse_foreign
from hushmine.sources.tables.read import table_from
from hushmine.text import canonical


def table(data: Any, options: ReadOptions, reading: Reading) -> Table:
    if not _is_place(data):
        data = _in_memory(data, options)
        reading.headerless = memory.is_nameless(data)
        if not _needs_columns(options) and not (options.na or options.na_in or options.types):
            matrix = memory.as_matrix(data)
            if matrix is not None:
                return memory.table_of(matrix, reading)
    with _opened(data, options, reading) as source:
        refuse_foreign(source.first)
        source.name_columns()
        return table_from(source)


def baskets(data: Any, options: ReadOptions, reading: Reading) -> Baskets:
    from hushmine.sources.baskets.matrices import direct_baskets, ready_part
    from hushmine.sources.baskets.read import baskets_as_given, baskets_of

    if not _is_place(data):
        data = _in_memory(data, options)
        reading.headerless = memory.is_nameless(data)
        if options == ReadOptions(case_sensitive=options.case_sensitive) and (
            ready := ready_part(data)
        ):
            return baskets_as_given(*ready, options, reading)
        if not _needs_columns(options) and (found := direct_baskets(data, options.layout)):
            read = baskets_of(found, options, reading)
            if not (memory.is_pandas(data) or hasattr(data, "schema")):
                return read
            names = tuple(found.names)
            again = partial(_reread_flags, data, options, reading.name)
            return replace(read, columns=names, item_columns=names, reread=again)
    return _planned_baskets(data, options, reading)


def _planned_baskets(data: Any, options: ReadOptions, reading: Reading) -> Baskets:
    from hushmine.sources.baskets.planning import plan_baskets
    from hushmine.sources.baskets.read import baskets_from

    with _opened(data, options, reading) as source:
        refuse_foreign(source.first)
        return baskets_from(source, plan_baskets(source))


def _reread_flags(frame: Any, options: ReadOptions, name: str, choice: RowChoice) -> Reread:
    """A selection needs the frame's columns, which the shortest path does without."""
    read = _planned_baskets(frame, msgspec.structs.replace(options, layout="onehot"), Reading(name))
    assert read.reread is not None
    return read.reread(choice)


def holds_baskets(data: Any, options: ReadOptions) -> bool:
    from hushmine.sources.baskets.headers import settled_glimpse
    from hushmine.sources.baskets.layouts import rather_baskets

    if options.layout or options.by or options.item or options.aliases or options.ignore_item:
        return True
    if options.quantity or options.item_separator or options.fill_down or options.skip_fields:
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
        return rather_baskets(source, settled_glimpse(source))


def _is_place(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _in_memory(data: Any, options: ReadOptions) -> Any:
    if options.scheduler:
        raise InputError("A Dask scheduler takes files and databases, not data in memory.")
    return memory.settled(data)


def _needs_columns(options: ReadOptions) -> bool:
    named = (options.columns, options.exclude, options.id, options.rename, options.by, options.item)
    given = (options.query, options.item_separator, options.skip_fields)
    return any(named) or any(option is not None for option in given)


def _queried(source: Source) -> Source:
    """Marks and new names apply before the query, unless they are for a column of its result."""
    from hushmine.sources.query import QuerySheet

    options, reading = source.options, source.reading
    source.name_columns()
    sheet = QuerySheet(source, options.query or "")
    reading.headerless = False
    known = set(map(canonical, source.names))
    later = msgspec.structs.replace(
        options,
        header=None,
        na=(),
        na_in=tuple(pair for pair in options.na_in if canonical(pair[0]) not in known),
        rename=tuple(pair for pair in options.rename if canonical(pair[1]) not in known),
        decimal=options.decimal or reading.detected["decimal"],
    )
    return Source([sheet], later, reading)


@contextmanager
def _opened(data: Any, options: ReadOptions, reading: Reading) -> Iterator[Source]:
    refuse_after_fork()
    sheets: list[Sheet] = []
    try:
        if _is_place(data):
            sheets = sheets_at(os.fsdecode(data), options, reading)
        else:
            sheets = [memory.sheet_of(data, reading.name)]
        source = Source(sheets, options, reading)
        is_queried = options.query is not None and not source.first.runs_queries
        yield _queried(source) if is_queried else source
        # Under a query, the header and delimiter to keep are those of the files beneath it.
        reading.detected = source.detected() | reading.detected
        if is_queried:
            reading.detected |= source.detected()
    except InputError as error:
        if sheets and sheets[0].advice:
            raise InputError(f"{error} {sheets[0].advice}", public=error.public) from None
        raise
    except OSError as error:
        where = os.fsdecode(error.filename) if error.filename else reading.name
        raise InputError(f"{where} cannot be read: {error.strerror or error}.") from None
