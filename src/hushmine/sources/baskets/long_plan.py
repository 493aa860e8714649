"""The columns of the long layout: a basket's key, the item, and how many were sold."""

import re
from collections import Counter

import msgspec

from hushmine.errors import InputError
from hushmine.sources.baskets import lists
from hushmine.sources.baskets.evidence import BASKET_KEY, ITEM, PERSON_KEY, Column, Glimpse
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.columns import find_columns, is_unnamed, words
from hushmine.sources.source import Source
from hushmine.text import listed

_SUBTOTAL = re.compile(r"(?:sub-? ?)?total|summe|gesamt", re.IGNORECASE)
_QUANTITY = re.compile(
    r"(?:(?:order|ordered|item|line|sales?|sold|product|purchased?|total|net) ?)?"
    r"(?:quantity|qty|qnty|units|pieces|pcs|count|menge|anzahl|quantit[ée]|qt[ée]|cantidad|aantal)"
    r"(?: ?(?:ordered|sold|purchased))?(?: ?[(\[].*)?"
)


def plan_long(source: Source, seen: Glimpse) -> BasketPlan:
    options, facts = source.options, source.reading.facts
    columns = {column.name: column for column in seen.columns}
    dates = [name for name, column in columns.items() if _holds_dates(column)]
    by, item = _key_and_item(source, dates)
    facts.append(f"layout long: baskets by {listed(by)}, items in {item}")

    separator = lists.separator_of(columns[item].cells, "long")
    if options.item_separator is not None:
        separator = lists.given_separator(options.item_separator)
    if separator:
        facts.append(f"one cell lists several items, separated by {separator!r}")
    fills_down = options.fill_down
    if fills_down is None:
        fills_down = _is_merged([columns[name] for name in by], columns[item], seen.is_whole)
    if fills_down:
        facts.append(f"an empty {listed(by)} repeats the one above (or use --no-fill-down)")
    if not options.fixed and (subtotal := _subtotal_item(seen, columns[by[0]], columns[item])):
        ignored = (*options.ignore_item, subtotal)
        source.options = msgspec.structs.replace(options, ignore_item=ignored)
        source.reading.detected["ignore_item"] = ignored
    others = [column for name, column in columns.items() if name not in (*by, item, *dates)]
    date = next((name for name in dates if name != item), None)
    return BasketPlan(
        "long",
        (item,),
        separator,
        by=tuple(by),
        date=None if date in by else date,
        quantity=_quantity(source, others),
        fills_down=fills_down,
    )


def _key_and_item(source: Source, dates: list[str]) -> tuple[list[str], str]:
    options, names = source.options, source.names
    by = find_columns(options.by, names, source.name)
    item = find_columns([options.item] if options.item else [], names, source.name)
    free = [name for name in names if name not in by + item and not is_unnamed(name)]
    if not by:
        # A customer has many baskets, unless there are no dates to tell them apart by.
        by = _matching(BASKET_KEY, free) or ([] if dates else _matching(PERSON_KEY, free))
        by = by if len(by) == 1 else free[:1] if len(free) + len(item) == 2 else []
    free = [name for name in free if name not in by]
    item = item or _matching(ITEM, free) or free
    if not by or len(item) != 1 or item[0] in by:
        raise InputError(
            f"{source.name} has a row for each item. Name the columns that identify a basket with "
            f"--by COL[,COL], and another for the item with --item COL. It has {listed(names)}."
        )
    return by, item[0]


def _is_merged(keys: list[Column], item: Column, is_whole: bool) -> bool:
    """Whether each key is written once, above the rest of its basket's rows."""
    rows = list(zip(*(key.cells for key in keys), strict=True))
    written = [row for row in rows if all(row)]
    below = sum(bool(held) and not all(row) for row, held in zip(rows, item.cells, strict=True))
    is_common = is_whole or 5 * below > len(rows)
    return below > 0 and is_common and all(rows[0]) and len(set(written)) == len(written)


def _subtotal_item(seen: Glimpse, key: Column, item: Column) -> str | None:
    """The word Total, if nearly every basket has a row with it for an item."""
    place = seen.columns.index(item)
    labels = Counter(row[place] for row in [*seen.rows, *seen.totals] if place < len(row))
    often = max(2, 0.9 * len(key.values))
    return next(
        (label for label in labels if labels[label] >= often and _SUBTOTAL.fullmatch(label)), None
    )


def _quantity(source: Source, others: list[Column]) -> str | None:
    options = source.options
    if options.quantity is not None:
        if options.quantity.lower() == "none":
            return None
        return find_columns([options.quantity], source.names, source.name)[0]
    numeric = [column for column in others if column.is_numeric or column.is_measurement]
    if named := _matching(_QUANTITY, [column.name for column in numeric]):
        return named[0]
    for column in numeric:
        if words(column.name) == "amount" and all(v.lstrip("-").isdigit() for v in column.values):
            return column.name
    for column in numeric:
        negative = sum(cell.startswith(("-", "(", "\u2212")) for cell in column.cells)
        if 0 < 2 * negative < len(column.cells):
            doubt = (
                f"some rows have less than 0 in {column.name}. If those are returns, give "
                f"--quantity {column.name!r}; if they are sales, --quantity none"
            )
            if not (options.layout or options.by or options.item):
                raise InputError(f"{source.name}: {doubt}.")
            source.reading.warnings.append(doubt)
    return None


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(words(name))]


def _holds_dates(column: Column) -> bool:
    if words(column.name).endswith("date") or words(column.name) == "day":
        return True
    return column.is_dates and not all(re.match(r"\d\d?:", value) for value in column.values)
