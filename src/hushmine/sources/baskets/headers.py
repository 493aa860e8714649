"""Whether a first row of text is a header. What baskets hold tells more than types alone."""

import re

import msgspec

from hushmine.errors import InputError
from hushmine.sources.baskets import lists
from hushmine.sources.baskets.evidence import (
    DATE,
    Column,
    Glimpse,
    form_of,
    glimpse,
    is_item_name,
    is_key_name,
)
from hushmine.sources.source import Source


def settled_glimpse(source: Source) -> Glimpse:
    """Sets the source's header option, where the values contradict the usual guess."""
    seen = glimpse(source)
    is_settled = source.first.columns is not None or source.options.header is not None
    if is_settled or seen.is_ragged or seen.is_titled:
        return seen
    if seen.names is None:
        header = _names_flags(seen)
    else:
        header = not any(map(_is_among_values, seen.columns))
        if header and source.options.layout == "long" and not _stands_out(source, seen):
            raise InputError(
                f"{source.name}: the first row may be a header, or a basket's item. "
                "Give --header or --no-header."
            )
    if header == (seen.names is not None):
        return seen
    source.options = msgspec.structs.replace(source.options, header=header)
    return glimpse(source)


def _names_flags(seen: Glimpse) -> bool:
    """Such as product numbers, above nothing but 0 and 1. The first column may be a key."""
    first, *rest = seen.rows if seen.width < 3 else [row[1:] for row in seen.rows]
    below = Column("", tuple({cell for row in rest for cell in row}))
    is_distinct = len(set(first)) == len(first) > 1 and not Column("", tuple(first)).is_flags
    return is_distinct and len(below.values) == 2 and below.is_flags


def _is_among_values(column: Column) -> bool:
    """Whether the name is a key like those below it, a date, or a list."""
    name = column.name
    if not column.values or column.is_flags:
        return False
    if re.search("[0-9]", name) and not name.isdigit():
        is_key = form_of(name) == form_of(min(column.values)) and column.is_serial
        if is_key or (DATE.match(name) and column.is_dates):
            return True
    mark = lists.separator_of([*column.cells, name], "beside")
    if mark is None:
        return False
    parts = {part.strip() for value in column.values for part in value.split(mark)}
    return lists.is_bracketed([name]) or not parts.isdisjoint(map(str.strip, name.split(mark)))


def _stands_out(source: Source, seen: Glimpse) -> bool:
    def style(cell: str) -> tuple[bool, ...]:
        return cell.islower(), cell.isupper(), bool(re.search("[0-9]", cell)), "_" in cell

    return bool(source.options.by or source.options.item) or any(
        is_key_name(column.name)
        or is_item_name(column.name)
        or style(column.name) not in map(style, column.values)
        for column in seen.columns
    )
