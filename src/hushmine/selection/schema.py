"""Checks of a selection against a table's columns and their types. None looks at a value."""

import difflib
import math
from collections.abc import Sequence
from dataclasses import replace

from hushmine.data import MemoryShard, Table
from hushmine.errors import InputError
from hushmine.selection.rules import text_levels
from hushmine.selection.settings import Selection, distinct_columns
from hushmine.selection.terms import Condition
from hushmine.selection.values import stored_number
from hushmine.text import canonical


def resolved(selection: Selection, table: Table, columns: Sequence[str]) -> Selection:
    """The selection as the requester sends it: it names each column of text as a category."""
    places_of(table, [*columns, *selection.columns])
    used = distinct_columns([*columns, *(condition.column for condition in selection.where)])
    holds_text = _text_columns(table)
    needs_numbers = selection.number_columns
    for name in needs_numbers:
        if canonical(name) in holds_text:
            raise _holds_text(table, name)
    tested_for_text = {canonical(one.column) for one in selection.where if _words_in(one)}
    categories = set(map(canonical, table.levels)).difference(map(canonical, needs_numbers))
    categories |= tested_for_text.intersection(map(canonical, table.empty))
    added = [n for n in used if canonical(n) in categories and not selection.is_category(n)]
    selection = selection.but(categorical=(*selection.categorical, *added))
    require_types(selection, table, columns)
    return selection


def places_of(table: Table, names: Sequence[str]) -> list[int]:
    known = {canonical(column): place for place, column in enumerate(table.columns)}
    try:
        schema_of(table, names)
    except InputError as error:
        unknown = next(key for key in map(canonical, names) if key not in known)
        close = difflib.get_close_matches(unknown, known, n=1)
        guess = f" Did you mean {table.columns[known[close[0]]]!r}?" if close else ""
        raise InputError(f"{error}{guess}", public=error.public) from None
    return [known[canonical(name)] for name in names]


def schema_of(table: Table, columns: Sequence[str]) -> Table:
    """The table under these columns, with no rows."""
    return replace(table, rows=MemoryShard([]), count=0).select(columns)


def require_types(selection: Selection, table: Table, columns: Sequence[str]) -> None:
    """Any column can be read as a category, but one of text cannot be read as numbers."""
    holds_text = _text_columns(table)
    for name in (*columns, *(condition.column for condition in selection.where)):
        if canonical(name) in holds_text and _is_number(selection, name):
            raise _holds_text(table, name)
    for condition in selection.where:
        words = _words_in(condition)
        if words and _is_number(selection, condition.column):
            cause = f"{condition.column!r} holds numbers, and {words[0]!r} is not one"
            hint = " A condition tests the number, not its band."
            raise InputError(
                f"The column {cause}.{hint if selection.band_of(condition.column) else ''}",
                public=f"the column {cause}",
            )


def _text_columns(table: Table) -> set[str]:
    return {canonical(name) for name in table.levels if text_levels(table, name) is not None}


def _words_in(condition: Condition) -> list[str]:
    return [value for value in condition.values if math.isnan(stored_number(value))]


def _is_number(selection: Selection, name: str) -> bool:
    return not selection.is_category(name) or selection.band_of(name) is not None


def _holds_text(table: Table, name: str) -> InputError:
    return InputError(
        f"The column {name!r} of {table.name} holds text, and this job needs numbers there. If "
        "some text marks a missing value, name it with --na-in. `hushmine inspect` shows the text.",
        public=f"its column {name!r} holds text, not numbers",
    )
