"""Lines of any length, each a basket: what stands above them, and what stands before the items."""

import html
import re
from collections import Counter
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from hushmine.errors import InputError
from hushmine.sources.baskets import dialects, lists
from hushmine.sources.baskets.cleaning import is_footer
from hushmine.sources.baskets.evidence import (
    FLAG_WORDS,
    MANY_ROWS,
    Column,
    cleared,
    form_of,
    is_item_name,
    is_key_name,
)
from hushmine.sources.cells import quoted
from hushmine.sources.chunks import Grid, Sheet
from hushmine.sources.columns import holds_no_items, words
from hushmine.sources.header import filled, reach
from hushmine.sources.source import Source

_NUMBERED = re.compile(r"(\D*)([0-9]{1,9})")
_TITLE_WORDS = re.compile(
    r"\b(?:export(?:ed)?|report|sales|baskets|transactions|orders|purchases|data|dataset)\b", re.I
)
_TITLE_ROWS = 8
_FLAGS = {word for pair in FLAG_WORDS for word in pair if len(word) > 1}
_INSIDE = re.compile(r"""[|;\t]|^[\[{][^\]}]*[\]}]?$|^[^\[{]*[\]}]$|^\(['"]""")


class Top(NamedTuple):
    titles: int
    header: list[str] | None
    rows: Grid

    @property
    def start(self) -> int:
        return self.titles + (self.header is not None)


def top_of(sheet: Sheet, source: Source, header: bool | None) -> Top:
    if sheet.columns is not None or (sheet.separator == " " and dialects.has_remarks(sheet.head)):
        return Top(0, None, [])
    titles = source.options.skip_rows
    titles = _title_rows(sheet.head) if titles is None else titles
    rows = sheet.head[titles:]
    while rows and not any(rows[0]):
        titles, rows = titles + 1, rows[1:]
    if rows and header is None:
        below = _less_footer(cleared(rows[1:], rows[0], source))
        header = _is_header(rows[0], below, rows[1:], source)
    names = rows[0] if header and rows else None
    rows = cleared(rows[names is not None :], names, source)
    return Top(titles, names, _less_footer(rows))


def _title_rows(head: Grid) -> int:
    """The rows above the baskets: comments, or prose that a blank row sets off."""
    marked = [bool(row) and row[0].lower().startswith(("#", "%", "@", "sep=")) for row in head]
    start = 0
    if 2 * sum(marked) <= len(head) or (marked[0] and head[0][0][0] == "@"):
        while start < len(head) and (marked[start] or not any(head[start])):
            start += 1
    gap = next((place for place in range(start, len(head)) if not any(head[place])), 0)
    if 0 < gap - start <= _TITLE_ROWS and _is_title(head[start:gap], head[gap + 1 :]):
        return gap + 1
    for place in range(start + 1, min(start + 3, len(head) - 1)):
        if is_item_name(numbered_stem(head[place]) or "") and is_known_header(
            head[place], head[place + 1 :]
        ):
            return place
    while _is_heading(head[start : start + 1], head[start + 1 :]):
        start += 1
    return start


def _is_title(block: Grid, rest: Grid) -> bool:
    below = {cell for row in rest for cell in row} - {""}
    prose = [" ".join(filter(None, row)) for row in block]
    if below and all(map(str.isdigit, below)):
        return all(re.search("[a-zA-Z]", line) for line in prose)
    if not below or not all(below.isdisjoint(row) for row in block):
        return False
    for line, row in zip(prose, block, strict=True):
        if ":" in line or len(row[0].split()) > 2 or _TITLE_WORDS.search(line):
            return True
    is_lone_gap = all(map(any, rest[:-1])) and all(filled(row) == 1 for row in block)
    is_phrase = " " in prose[0] and (len(rest) >= 10 or prose[0][0].isupper())
    return is_lone_gap and (is_phrase or _stands_out(prose[0], below))


def _stands_out(cell: str, items: set[str]) -> bool:
    return cell[0].isupper() and not any(item[0].isupper() for item in items)


def _is_heading(first: Grid, rest: Grid) -> bool:
    """A title with no blank row under it must say that it is one."""
    if not first or not rest or filled(first[0]) != 1:
        return False
    line = max(first[0])
    is_worded = " " in line and _TITLE_WORDS.search(line) is not None
    return is_worded and not any(_TITLE_WORDS.search(cell) for row in rest for cell in row)


def numbered_stem(names: list[str]) -> str | None:
    """'item ' for Item 1, Item 2, and '' for 0, 1, 2; perhaps beside columns of other names."""
    parts = [_NUMBERED.fullmatch(name) for name in names]
    numbered = enumerate(filter(None, parts))
    serial = [(part[1].lower(), int(part[2]) - place) for place, part in numbered]
    is_serial = len(serial) > 1 and len(set(serial)) == 1 and serial[0][1] in (0, 1)
    return serial[0][0] if is_serial else None


def is_known_header(row: list[str], below: Grid) -> bool:
    """Whether the names themselves show that this is no basket."""
    names = row[: reach(row)]
    stem = numbered_stem(names)
    known = all(is_item_name(name) or is_key_name(name) for name in names if name)
    if not below or not (known or stem is not None):
        return is_item_name(stem or "")
    values = set(map(str.lower, set().union(*(other[1:] or other for other in below)))) - {""}
    if stem is not None:
        alike = any(value.rstrip("0123456789") == stem for value in values)
        return not alike and len(names) >= max(map(reach, below))
    return values.isdisjoint(name.lower() for name in names)


def _is_header(row: list[str], below: Grid, written: Grid, source: Source) -> bool:
    if lists.are_unquoted(below):
        return lists.first_opened(row) is None
    if is_known_header(row, below):
        return True
    values = set().union(*below) - {""}
    if len(below) < 2 or row in written or not values.isdisjoint(row):
        return False
    for name, cells in zip(row, zip(*below, strict=False), strict=False):
        column = Column(name, cells)
        is_key = column.is_serial and (column.is_distinct or not re.search("[0-9]", name))
        if all(cells) and (is_key or column.is_dates) and form_of(name) != form_of(cells[0]):
            return True
    if all(map(str.isdigit, values)) and not any(map(str.isdigit, row)):
        return True
    # A first basket whose items never come again is common only where many items are rare.
    is_padded = all(len(other) == len(row) for other in below) and not all(map(all, below))
    items = [cell for other in below for cell in other if cell]
    is_odd = len(items) >= max(MANY_ROWS, 4 * len(values)) and len(items) > len(below)
    is_full = filled(row) >= max(2, *map(reach, below))
    if is_full and (is_padded or is_odd):
        if source.options.layout is None:
            raise InputError(
                f"{source.name}: nothing in the first row comes again, so it may be a header or a "
                "basket. Give --header or --no-header, with --layout basket."
            )
        source.reading.warnings.append("if the first row is no basket, use --header")
    elif filled(row) == 1 and (is_odd or not any(written[0]) or _stands_out(max(row), values)):
        source.reading.warnings.append(f"if {quoted(max(row))} is a title, use --header")
    return False


def leading_fields(header: list[str] | None, rows: Grid, source: Source) -> int:
    """How many fields of each row number it, name it, date it, or count its items."""
    skipped = 0
    while rows and any(filled(row) > 1 for row in rows):
        name = header[skipped] if header and skipped < len(header) - 1 else None
        first = Column(name or "", tuple(row[0] if row else "" for row in rows))
        rows = [row[1:] for row in rows]
        verdict = (name is not None and _is_named_key(name)) or _is_no_item(first, rows)
        if verdict is None:
            doubt = (
                f"field {skipped + 1} of each row, such as {quoted(first.cells[0])}, may be a key "
                f"or an item. Give --skip-fields {skipped + 1} to leave it out"
            )
            if source.options.layout is None:
                raise InputError(
                    f"{source.name}: {doubt}, --skip-fields {skipped} to keep it, or --layout long "
                    "if it joins rows into baskets."
                )
            source.reading.warnings.append(doubt)
        if not verdict:
            break
        skipped += 1
    return skipped


def _is_named_key(name: str) -> bool:
    return holds_no_items(name) or is_key_name(name)


def _is_no_item(first: Column, rest: Grid) -> bool | None:
    """None if both readings survive."""
    others, height = set().union(*rest) - {""}, len(rest)
    items = sum(map(filled, rest))
    sizes = [str(filled(row)) for row in rest]
    if first.is_dates:
        return True
    if height < 2 or not all(first.cells):
        return False
    is_apart = first.values.isdisjoint(others)
    if not first.is_serial:
        is_name = first.is_distinct and is_apart and 2 * len(others) <= items and height > 3
        return is_name and (height >= 10 or None)
    form = form_of(first.cells[0])
    if form in map(form_of, others):
        # Among items of its own form, only a long count is no coincidence.
        if height >= MANY_ROWS and (first.counts_up or list(first.cells) == sizes):
            return len(first.values) > 1
        is_odd = is_apart and first.is_distinct and len(others) < items
        return None if is_odd or (first.counts_up and height > 4) else False
    if first.is_distinct:
        stem = words(form.rstrip("0"))
        return height >= 10 or all(map(any, rest)) or stem in ("", "t", "#") or is_key_name(stem)
    if list(first.cells) == sizes:
        return True
    has_numbers = any(re.search("[0-9]", other) for other in others)
    return False if has_numbers or len(first.values) == 1 else None


def objection(rows: Grid) -> str | None:
    """Why these are probably not lists of items, and what to do about it."""
    items = Counter(chain.from_iterable(rows))
    del items[""]
    if 2 * sum(items[item] for item in items if item.lower() in _FLAGS) > items.total():
        return (
            "its commonest items would be yes and no. Give --layout onehot or table, and --header"
        )
    if dialects.has_amounts(items):
        return (
            "items such as jam=2 would keep their amounts. If it is in Orange's format, "
            "give its name the ending .basket"
        )
    odd = [item for item in items if not item.isalnum() and _INSIDE.search(html.unescape(item))]
    firsts = [
        row[0] for row in rows if row and "," in row[0] and re.match(r"[^\s,]*[0-9],\D", row[0])
    ]
    if 5 * sum(items[item] for item in odd) > items.total() or 2 * len(firsts) > len(rows):
        return (
            f"items such as {quoted((odd or firsts)[0])} would hold brackets or separators. "
            "Check --delimiter, or give --item-separator"
        )
    lasts = Column("", tuple(row[reach(row) - 1] for row in rows if filled(row) > 1))
    if len(lasts.cells) == len(rows) > 2 and (lasts.is_dates or _is_key_among(lasts, items)):
        return (
            f"each row ends with a date or a key, such as {quoted(lasts.cells[0])}. Move it to "
            "the front, or name the items' columns with --columns"
        )
    if not lasts.cells and (mark := lists.doubtful_separator(items)):
        return f"no basket would have two items. If need be, give --item-separator {mark!r}"
    return None


def _is_key_among(column: Column, items: Collection[str]) -> bool:
    if not (column.is_distinct and column.is_serial):
        return False
    return form_of(column.cells[0]) not in map(form_of, set(items) - column.values)


def _less_footer(rows: Grid) -> Grid:
    return [*rows[:-3], *(row for row in rows[-3:] if not is_footer(row))]
