"""Telling from its first rows how a source holds baskets. What is not plain is not guessed."""

import re
from collections import Counter
from itertools import permutations

from hushmine.sources.baskets import lines, lists
from hushmine.sources.baskets.evidence import (
    BASKET_KEY,
    MANY_ROWS,
    Column,
    Glimpse,
    is_item_name,
    is_key_name,
    wanted,
)
from hushmine.sources.baskets.onehot import is_one_hot, item_columns
from hushmine.sources.chunks import Grid
from hushmine.sources.columns import holds_no_items, words
from hushmine.sources.header import filled, reach
from hushmine.sources.numbers import looks_numeric
from hushmine.sources.options import Layout
from hushmine.sources.source import Source
from hushmine.sources.tables.types import FEW_LEVELS, is_personal

_OF_A_SALE = re.compile(r".*(?:quantity|qty|price|amount|total|cost|sales|discount|units?)\b.*")
# A long table has few columns. Searching more for a key and an item would only find chance ones.
_LONG_WIDTH = 12


def guess_layout(source: Source, seen: Glimpse) -> Layout | None:
    if seen.typed_lists:
        return "basket"
    names = seen.names
    if names and not seen.rows and any(map(is_key_name, names)) and any(map(is_item_name, names)):
        return "long"
    if seen.is_ragged or lists.are_unquoted(seen.rows):
        return "basket"
    if is_fimi(source):
        return None if _may_be_pairs(seen.columns) else "basket"
    if _is_named_long(source, seen):
        return "long"
    if is_one_hot(source, seen):
        return "onehot"
    if seen.width == 1 or list_columns(source, seen):
        return "basket"
    if names and source.first.form == "ARFF":
        return "table"
    columns = candidates(source, seen)
    if not columns:
        return None
    if not names:
        is_numbers = all(column.is_numeric for column in columns)
        if is_numbers and not all(value.isdigit() for c in columns for value in c.values):
            return None
        rows = _rows_of(columns)
        if any(column.is_dates for column in seen.columns) and not _is_padded(rows):
            return None
        return None if _may_be_pairs(seen.columns) or _repeats_in_rows(rows, 4) else "basket"
    return _under_a_header(source, seen, columns)


def rather_baskets(source: Source, seen: Glimpse) -> bool:
    """For a source that could be either: measurements make it a table, unless it lists items."""
    layout = guess_layout(source, seen)
    if seen.typed_lists:
        return True
    cells = [cell for row in seen.rows for cell in row if cell]
    measured = [column for column in wanted(seen.columns, source) if column.is_measurement]
    if layout == "onehot":
        return all(column.is_flags for column in item_columns(source, seen))
    if layout == "long" or (
        layout == "basket" and not seen.is_ragged and list_columns(source, seen)
    ):
        listed = list_columns(source, seen)
        others = [
            column
            for column in measured
            if not (is_item_name(column.name) or _OF_A_SALE.match(words(column.name)))
            and column.name not in listed
        ]
        is_sales = any(BASKET_KEY.fullmatch(words(name)) for name in seen.names or [])
        return len(others) < 2 or (
            is_sales and not re.search("visit|encounter", str(seen.names), re.I)
        )
    if layout == "basket":
        if is_fimi(source) or _is_padded(seen.rows):
            return not any(looks_numeric(cell) and "." in cell for cell in cells)
        return not all(map(looks_numeric, cells))
    # To a table, 0 and 1 are numbers too.
    bits = [c for c in seen.columns if c.is_numeric and c.is_flags and not holds_no_items(c.name)]
    return not (measured or bits)


def is_fimi(source: Source) -> bool:
    name = source.first.name.lower()
    return source.first.separator == " " and bool(re.search(r"\.(?:dat|fimi)(?:\.\w+)?$", name))


def candidates(source: Source, seen: Glimpse) -> list[Column]:
    """The columns that could hold items: no key, no date, and none that an option leaves out."""
    columns = wanted(seen.columns, source)
    if source.options.columns or len(columns) < 2:
        return columns

    def is_key(column: Column) -> bool:
        is_named = holds_no_items(column.name) or is_key_name(column.name)
        is_first = column is seen.columns[0] and column.rises and seen.width > 1
        return is_first or (is_named and not is_item_name(column.name))

    return [column for column in columns if not (column.is_dates or is_key(column))]


def padded_columns(source: Source, seen: Glimpse) -> list[Column]:
    """Those that hold an item in each cell: Item 1, Item 2 and so on, or else all that could."""
    columns = candidates(source, seen)
    stem = lines.numbered_stem([column.name for column in columns])
    if source.options.columns or stem is None or not seen.names:
        return columns
    return [column for column in columns if column.name.lower().rstrip("0123456789") == stem]


def list_columns(source: Source, seen: Glimpse) -> dict[str, str]:
    """The columns whose cells list items, each with the mark between them."""
    columns = [column for column in candidates(source, seen) if column.values]
    given = source.options.item_separator
    if given is not None:
        mark = lists.given_separator(given)
        having = [c for c in columns if mark and any(mark in value for value in c.values)]
        chosen = columns if source.options.columns else having or columns
        return {column.name: mark for column in chosen} if mark else {}
    named = [column for column in columns if is_item_name(column.name)]
    found = {}
    for column in columns:
        is_only = len(columns) == 1 or (named == [column] and not column.is_numeric)
        if is_only or not is_personal(column.name):
            mark = lists.separator_of(column.cells, "only" if is_only else "beside")
            if mark:
                found[column.name] = mark
    is_padded = len(columns) > len(found) and lines.numbered_stem(seen.names or []) is not None
    return {} if is_padded and set(found.values()) == {","} else found


def _is_named_long(source: Source, seen: Glimpse) -> bool:
    """The names of a key and an item suggest it, and the key's values must bear it out."""
    if not seen.names:
        return False
    keys = [column for column in seen.columns if is_key_name(column.name)]
    items = [c for c in seen.columns if is_item_name(c.name) and not (c.is_flags and c.repeats)]
    if not keys or not items:
        return False
    of_baskets = [column for column in keys if BASKET_KEY.fullmatch(words(column.name))]
    is_joined = any(not key.is_distinct and len(key.cells) > 1 for key in of_baskets or keys)
    if is_joined:
        # A person's visits, each with a list of its own, are baskets already.
        return bool(of_baskets) or not lists.separator_of(items[0].cells, "long")
    if list_columns(source, seen):
        return False
    others = [
        column
        for column in candidates(source, seen)
        if column not in items and not _OF_A_SALE.match(words(column.name))
    ]
    if lists.doubtful_separator(items[0].values) and seen.is_whole:
        return False
    # Each basket has one row so far. Rows in no order will meet further down.
    return not others or (bool(of_baskets) and not seen.is_whole and not of_baskets[0].rises)


def _under_a_header(source: Source, seen: Glimpse, columns: list[Column]) -> Layout | None:
    """A basket's items move from column to column, and none is in a row twice."""
    names, rows = seen.names or [], _rows_of(columns)
    values = set().union(*(column.values for column in columns))
    overlap = sum(len(column.values) for column in columns) - len(values)
    is_shared, is_padded = 5 * overlap > len(values), _is_padded(rows)
    is_sets = not _repeats_in_rows(rows, 0)
    is_typed = source.first.columns is not None
    recurring = 0 if is_typed else len(values.intersection(names))
    if recurring and is_sets and (is_shared or 2 * recurring >= len(names) or len(rows) < 4):
        return "basket"
    if any("." in value for column in columns if column.is_numeric for value in column.values):
        is_sets = False
    stem = lines.numbered_stem([column.name for column in columns])
    is_numbered = stem is not None and lines.is_known_header(names, seen.rows)
    if is_sets and is_numbered and (not stem or is_item_name(stem or "")):
        return "basket"
    is_words = not all(column.is_numeric for column in columns)
    if is_sets and (
        (is_padded and (overlap or is_numbered)) or (is_numbered and is_shared and is_words)
    ):
        return "basket"
    if len(columns) == 1 and seen.columns[0].is_distinct and is_item_name(columns[0].name):
        return "basket"
    is_tidy = len(seen.regular) == len(seen.rows) and not seen.is_titled
    if is_shared and all(len(set(row) - {""}) == filled(row) for row in rows):
        return None if is_tidy else "basket"
    is_telling = len(rows) > 3 or is_typed
    if recurring or not is_tidy or not is_telling or len(names) < 3:
        return None
    if (is_words or seen.width <= 8) and _may_be_long(seen.columns):
        return None
    # A few chosen columns of a table are a table too.
    whole = [column for column in seen.columns if not column.identifies] or columns
    is_table = _is_categories(columns, is_words) or _is_categories(whole, is_words)
    return "table" if is_table else None


def _is_categories(columns: list[Column], is_words: bool) -> bool:
    """Mostly columns of few values, which are neither padded lists nor amounts of items."""
    height = len(columns[0].cells)
    few = sum(len(column.values) <= max(2, height // 2) for column in columns)
    bits = sum(column.is_bits for column in columns)
    gapped = sum("" in column.cells for column in columns)
    if not 2 * few > len(columns) > 1.5 * bits or (gapped > 1 and _is_padded(_rows_of(columns))):
        return False
    if is_words:
        return True
    codes = sum(
        1 < len(c.values) <= FEW_LEVELS and c.zeros == c.cells.count("") < height / 10
        for c in columns
    )
    zeros = sum(column.zeros - column.cells.count("") for column in columns)
    is_sparse = 5 * zeros > 2 * height * len(columns)
    return codes > 0 and not is_sparse and len(columns) - bits > 4 and height >= MANY_ROWS


def _may_be_long(columns: list[Column]) -> bool:
    """Whether one column could be a basket's key, and another its items."""
    for key in columns:
        if key.is_flags or key.is_dates:
            continue
        if is_key_name(key.name) and not key.is_distinct:
            return True
        if key.is_in_runs and (len(key.values) > 8 or (key is columns[0] and key.is_serial)):
            return True
    varied = [column for column in columns if not column.is_flags and not column.is_distinct]
    return len(columns) <= _LONG_WIDTH and any(
        (key.is_in_runs or (key.is_serial and not item.is_numeric))
        and 3 * len(key.values) <= 2 * len(key.cells)
        and len(set(zip(key.cells, item.cells, strict=True))) > 0.95 * len(key.cells)
        for key, item in permutations(varied, 2)
    )


def _may_be_pairs(columns: list[Column]) -> bool:
    """With no header: whether each row could be a key and an item, and perhaps its quantity."""
    if not 2 <= len(columns) <= 4:
        return False
    for key, item in permutations(columns, 2):
        partners = Counter(held for held, _ in set(zip(key.cells, item.cells, strict=True)))
        if len(partners) < 2 or max(partners.values()) < 2 or "" in item.cells:
            continue
        is_apart, is_first = key.values.isdisjoint(item.values), key is columns[0]
        is_pair = len(columns) == 2
        if (
            key.is_in_runs
            and (is_apart or key.is_serial)
            and (is_pair or (is_first and key.is_serial))
        ):
            return True
        if is_pair and is_apart and (key.is_serial or len(key.cells) >= 8):
            return True
    return False


def _rows_of(columns: list[Column]) -> Grid:
    return list(map(list, zip(*(column.cells for column in columns), strict=True)))


def _repeats_in_rows(rows: Grid, least: int) -> bool:
    """Whether a value twice in one row is usual, as it is among answers to like questions."""
    return len(rows) > least and 3 * sum(len(set(row) - {""}) < filled(row) for row in rows) > len(
        rows
    )


def _is_padded(rows: Grid) -> bool:
    return len(set(map(reach, rows))) > 1 and all(filled(row) == reach(row) for row in rows)
