"""Telling from its first rows how a source holds baskets. What is not plain is not guessed."""

import re
from itertools import groupby
from typing import NamedTuple

import polars as pl

from hushmine.sources.cells import NO_NAME, as_grid
from hushmine.sources.chunks import HEAD_ROWS, Grid
from hushmine.sources.columns import holds_no_items, words
from hushmine.sources.header import filled, find_top, reach
from hushmine.sources.numbers import looks_numeric
from hushmine.sources.options import Layout
from hushmine.sources.source import Source

FLAG_WORDS = (("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("x", ""))
"""Pairs of words for present and absent."""

_NUMBER = r"(?: ?(?:id|no|nr|num|number|key|code|#))?"
BASKET_KEY = re.compile(
    "(?:transaction|trans|txn?|tid|order|invoice|basket|receipt|bill|cart|ticket|session|visit|"
    f"encounter){_NUMBER}"
)
PERSON_KEY = re.compile(f"(?:customer|client|member|user|patient){_NUMBER}|id")
ITEM = re.compile(
    r"(?:item|product|article|sku|stock|drug|diagnosis)(?:s|\(s\))?"
    f"(?: ?(?:name|description|desc)|{_NUMBER})|description"
)
DATE = re.compile(r"^([0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{1,2}[/.-][0-9]{1,2}[/.-][0-9]{4})")
_SERIAL = re.compile(r"(\D*)([0-9]{1,9})")
_GRID_CELLS = 100_000


class Glimpse(NamedTuple):
    names: list[str] | None
    rows: Grid
    """The first rows that are not blank, with '' for each missing value."""
    titled: bool = False


def glimpse(source: Source) -> Glimpse:
    if source.first.columns is not None:
        source.name_columns()
        sample = source.sample().head(min(HEAD_ROWS, 20 + _GRID_CELLS // len(source.names)))
        return Glimpse(source.names, cleared(as_grid(sample), source))
    head = source.first.head
    top = find_top(head, source.options.header)
    # A first row that is merely short is a small basket, not a title.
    titled = any(map(any, head[: top.titles])) and any(head[top.titles - 1])
    return Glimpse(top.names, cleared(head[top.start :], source), titled)


def cleared(rows: Grid, source: Source) -> Grid:
    marks = NO_NAME | set(source.options.na)
    return [
        row if marks.isdisjoint(row) else ["" if cell in marks else cell for cell in row]
        for row in rows
        if any(row)
    ]


def list_columns(source: Source) -> list[str]:
    if source.first.columns is None:
        return []
    source.name_columns()
    return [column.name for column in source.sample() if column.dtype in (pl.List, pl.Array)]


def guess_layout(source: Source) -> Layout | None:
    if list_columns(source) or _is_fimi(source):
        return "basket"
    names, rows, titled = glimpse(source)
    width = len(names or max(rows, key=len, default=[]))
    regular = [row[:width] for row in rows if reach(row) <= width <= len(row)]
    long = names and any(map(_is_key, names)) and any(ITEM.fullmatch(words(n)) for n in names)
    if long and not rows:
        return "long"
    if not regular or len(regular) < 0.9 * len(rows):
        return "basket"
    kept = [place for place in range(width) if not names or _holds_items(names[place], source)]
    cells = [[row[place] for place in kept] for row in regular]
    if _is_one_hot(cells, names is not None and not _is_serial(names)):
        return "onehot"
    if width == 1 or (names and is_basket_header(names, rows)):
        return "basket"
    if long:
        return "basket" if holds_lists(cells) else "long"
    if names and source.first.form == "ARFF":
        return "table"
    # Among a handful of baskets, the first may well look like a header.
    telling = len(rows) > 3 or source.first.columns is not None
    tidy = len(regular) == len(rows) and not titled
    layout = _baskets_or_categories(names, regular, cells, tidy)
    return layout if telling or layout != "table" else None


def rather_baskets(source: Source) -> bool:
    """For a source that could be either: measurements make it a table, unless it lists items."""
    layout = guess_layout(source)
    names, rows, _ = glimpse(source)
    if layout == "long" or list_columns(source):
        return True
    if layout == "onehot":
        return not any(
            looks_numeric(cell) and cell.strip("0.,") not in ("", "1")
            for row in rows
            for cell in row[1:]
        )
    if layout == "basket":
        cells = [cell for row in rows for cell in row if cell]
        if _is_fimi(source) or _is_padded(rows):
            return not any(looks_numeric(cell) and "." in cell for cell in cells)
        return not all(map(looks_numeric, cells))
    return not any(
        2 * sum(map(looks_numeric, column)) > sum(map(bool, column))
        for place, column in enumerate(zip(*rows, strict=False))
        if not (names and place < len(names) and holds_no_items(names[place]))
    )


def _is_fimi(source: Source) -> bool:
    name = source.first.name.lower().removesuffix(".gz")
    return source.first.separator == " " and name.endswith((".dat", ".fimi"))


def _holds_items(name: str, source: Source) -> bool:
    left_out = {words(other) for other in (*source.options.exclude, source.options.id or "")}
    chosen = set(map(words, source.options.columns))
    if chosen:
        return words(name) in chosen
    return not (holds_no_items(name) or words(name) in left_out)


def _is_key(name: str) -> bool:
    return bool(BASKET_KEY.fullmatch(words(name)) or PERSON_KEY.fullmatch(words(name)))


def _is_one_hot(cells: Grid, named: bool) -> bool:
    values = {cell.lower() for row in cells for cell in row} - {""}
    if not values:
        return False
    odd = {value for value in values if not re.fullmatch(r"[01](?:[.,]0+)?|true|false", value)}
    if not odd:
        return named or len(cells[0]) > 2
    # A few stray cells are then reported by row, which is more use than a question.
    if named and len(cells[0]) > 1 and values != odd:
        columns = zip(*cells, strict=True)
        strays = max(sum(cell.lower() in odd for cell in column) for column in columns)
        if 5 * strays <= len(cells):
            return True
    if not named or len(cells[0]) < 2:
        return False
    if any(values <= set(pair) for pair in FLAG_WORDS):
        return True
    if not all(looks_numeric(value) and value[0].isdigit() for value in values):
        return False
    zeros = sum(cell != "" and not cell.strip("0.,") for row in cells for cell in row)
    if any(filled(row) < reach(row) for row in cells):
        zeros += sum(row.count("") for row in cells)
    return 4 * zeros >= len(cells) * len(cells[0])


def _baskets_or_categories(
    names: list[str] | None, rows: Grid, cells: Grid, tidy: bool
) -> Layout | None:
    columns = [set(column) - {""} for column in zip(*cells, strict=True)]
    values = set().union(*columns)
    if not values or all(looks_numeric(value) for value in values):
        whole = all(value.isdigit() for value in values)
        if not whole or (names and not (_is_padded(cells) or all(map(str.isdigit, names)))):
            return None
    if not names and any(column and all(map(DATE.match, column)) for column in columns):
        return None
    repeats = sum(len(set(row) - {""}) < filled(row) for row in cells)
    shared = sum(map(len, columns)) > 1.2 * len(values)
    if _is_padded(cells) and (shared or not names) and 2 * repeats < len(cells):
        return "basket"
    if not names:
        keyed = any(
            _in_runs(list(column)) and all(map(_SERIAL.search, column))
            for column in zip(*rows, strict=True)
        )
        mixed = not shared and not all(map(_SERIAL.search, values))
        doubtful = (keyed and mixed) or (2 * repeats > len(cells) > 4)
        return None if doubtful else "basket"
    if (shared and not repeats) or not values.isdisjoint(names):
        return "basket" if not values.isdisjoint(names) or not tidy else None
    few = sum(len(column) <= max(2, len(cells) // 2) for column in columns)
    keyed = any(
        (_is_key(name) and len(set(column)) < len(column))
        or (_in_runs(list(column)) and len(set(column)) > 8)
        for name, column in zip(names, zip(*rows, strict=True), strict=True)
    )
    digits = sum(column <= {"0", "1"} for column in columns)
    plain = tidy and not keyed and len(names) > 2 and 2 * few > len(columns) > 1.5 * digits
    return "table" if plain else None


def _is_padded(cells: Grid) -> bool:
    return len(set(map(reach, cells))) > 1 and all(filled(row) == reach(row) for row in cells)


def _in_runs(column: list[str]) -> bool:
    """Whether equal values stand together, as the key of a long table does."""
    return len(column) > sum(1 for _ in groupby(column)) == len(set(column)) > 1


def holds_lists(cells: Grid) -> bool:
    """Whether one cell in each row lists the whole basket: "bread,milk"."""
    lists = [cell for row in cells for cell in row if "," in cell]
    single = all(filled(row) <= 1 for row in cells)
    return single and 2 * len(lists) > len(cells) and not all(map(looks_numeric, lists))


def _is_serial(names: list[str]) -> bool:
    """Whether these are 0, 1, 2 or Item 1, Item 2, perhaps after a column that counts."""
    if names and not _SERIAL.fullmatch(names[0]):
        names = names[1:]
    parts = [_SERIAL.fullmatch(name) for name in names]
    serial = [(part[1].lower(), int(part[2]) - place) for place, part in enumerate(parts) if part]
    return len(serial) == len(names) > 1 and len(set(serial)) == 1 and serial[0][1] in (0, 1)


def is_basket_header(row: list[str], below: Grid) -> bool:
    names = row[: reach(row)]
    values = {cell.lower() for other in below for cell in other[1:] or other} - {""}
    if _is_serial(names):
        stem = names[-1].rstrip("0123456789").lower()
        alike = any(value.rstrip("0123456789") == stem for value in values)
        return bool(below) and not alike and len(names) >= max(map(reach, below))
    known = [bool(ITEM.fullmatch(words(name))) or _is_key(name) for name in names if name]
    wider = len(names) == 1 or any(reach(other) > len(names) for other in below)
    unused = values.isdisjoint(name.lower() for name in names)
    return all(known) and unused and bool(below) and (wider or holds_lists([r[1:] for r in below]))


def starts_with_counter(header: list[str] | None, rows: Grid) -> bool:
    """Whether each row's first cell numbers the row, names it, or counts its items."""
    firsts = [row[0] for row in rows]
    others = {cell for row in rows for cell in row[1:]} - {""}
    if header and len(header) > 1 and (holds_no_items(header[0]) or _is_key(header[0])):
        return True
    parts = [part for part in map(_SERIAL.fullmatch, firsts) if part]
    if len(parts) < max(2, len(rows)) or len({part[1] for part in parts}) > 1 or not others:
        return False
    stem, numbers = parts[0][1], [int(part[2]) for part in parts]
    if not any(other.rstrip("0123456789") == stem for other in others):
        sizes = [filled(row) - 1 for row in rows]
        telling = len(rows) >= 10 or words(stem) in ("", "t", "#") or _is_key(stem)
        return (telling and len(set(numbers)) == len(numbers)) or (not stem and numbers == sizes)
    # Among items that are numbers too, only a long unbroken count is no coincidence.
    return len(rows) >= 20 and numbers == list(range(numbers[0], numbers[0] + len(rows)))


def title_rows(head: Grid) -> int:
    """The rows above a list of baskets: comments, or prose that a blank row sets off."""
    marked = [bool(row) and row[0].lower().startswith(("#", "%", "@", "sep=")) for row in head]
    start = 0
    if 2 * sum(marked) <= len(head) or all(row[0][0] == "@" for row in head[:1] if marked[0]):
        while start < len(head) and (marked[start] or not any(head[start])):
            start += 1
    gap = next((place for place in range(start, len(head)) if not any(head[place])), 0)
    below = {cell for row in head[gap:] for cell in row} - {""}
    block = head[start:gap]
    prose = [" ".join(filter(None, row)) for row in block]
    wordy = any(
        ":" in line or len(row[0].split()) > 2 for line, row in zip(prose, block, strict=True)
    )
    wordy |= all(map(str.isdigit, below)) and all(re.search("[a-zA-Z]", line) for line in prose)
    lone_gap = all(map(any, head[gap + 1 : -1])) and len(head) > gap + 10
    wordy |= lone_gap and all(filled(row) == 1 and " " in row[0] for row in block)
    unused = all(below.isdisjoint(row) for row in block) or all(map(str.isdigit, below))
    return gap + 1 if below and 0 < len(block) <= 8 and wordy and unused else start
