"""How every chunk of a source is turned into baskets, decided once."""

import re
from dataclasses import dataclass, replace

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.baskets import layouts
from hushmine.sources.cells import as_text, listed
from hushmine.sources.chunks import Sheet
from hushmine.sources.columns import find_columns, holds_no_items, is_unnamed, words
from hushmine.sources.numbers import looks_numeric, present
from hushmine.sources.options import Layout
from hushmine.sources.source import Source
from hushmine.text import canonical, counted

_FLAGS = {word for pair in layouts.FLAG_WORDS for word in pair}


@dataclass(frozen=True)
class BasketPlan:
    layout: Layout
    columns: tuple[str, ...] | None = None
    """The columns that hold items. None for rows of any length."""
    skip_first: bool = False
    split: bool = False
    """Whether a cell lists several items, with commas between them."""
    by: tuple[str, ...] = ()
    date: str | None = None
    missing: tuple[str, ...] = ()
    has_blank_rows: bool = False


def plan_baskets(source: Source) -> BasketPlan:
    options = source.options
    layout = options.layout or ("long" if options.by or options.item else None)
    layout = layout or layouts.guess_layout(source)
    if layout is None:
        nameless = "" if layouts.glimpse(source).names else ", and it seems to have no header"
        raise InputError(
            f"It is not plain how {source.name} holds its baskets{nameless}. Give --layout basket "
            "(a row lists items), --layout long with --by and --item (a row for each item), "
            "--layout onehot (a column for each item), or --layout table (categories)."
        )
    planner = {"basket": _rows, "long": _long, "onehot": _one_hot, "table": _categories}[layout]
    return replace(planner(source), missing=options.na, has_blank_rows=source.has_blank_rows)


def _rows(source: Source) -> BasketPlan:
    options, facts = source.options, source.reading.facts
    facts.append("layout basket: each row lists one basket's items")
    if lists := layouts.list_columns(source):
        return BasketPlan("basket", _chosen(source, [n for n in source.names if n not in lists]))
    if source.first.columns is not None:
        names, rows, _ = layouts.glimpse(source)
        counter = layouts.starts_with_counter(names, rows)
    else:
        titles, names = _top(source.first, source)
        rows = layouts.cleared(source.first.head[titles + bool(names) :], source)
        first_is_id = options.id is not None and canonical(options.id) in (
            "x0",
            canonical((names or [""])[0]),
        )
        counter = first_is_id or layouts.starts_with_counter(names, rows)
        if not (options.columns or options.exclude or (options.id and not first_is_id)):
            tops = [_top(sheet, source) for sheet in source.sheets]
            source.take_rows([above + bool(header) for above, header in tops])
            if titles := sum(map(any, source.first.head[:titles])):
                facts.append(f"passed over {counted(titles, 'title row')}")
            if names:
                facts.append("the first row is a header (or use --no-header)")
            if counter:
                facts.append("the first column numbers the rows or their items, and is no item")
            return BasketPlan("basket", None, counter, _splits(source, rows, counter))
        source.name_columns()
    columns = _chosen(source, source.names[:counter], by_name=False)
    return BasketPlan("basket", columns, split=_splits(source, rows, counter))


def _top(sheet: Sheet, source: Source) -> tuple[int, list[str] | None]:
    """The number of title rows, and the header below them."""
    if sheet.columns is not None:
        return 0, None
    titles = layouts.title_rows(sheet.head)
    rows = sheet.head[titles:]
    while rows and not any(rows[0]):
        titles, rows = titles + 1, rows[1:]
    header = source.options.header
    if header is None and rows:
        header = layouts.is_basket_header(rows[0], layouts.cleared(rows[1:], source))
    return titles, rows[0] if header and rows else None


def _splits(source: Source, rows: list[list[str]], counter: bool) -> bool:
    split = source.options.delimiter is None and layouts.holds_lists([r[counter:] for r in rows])
    if split:
        source.reading.facts.append("one cell lists the items, separated by commas")
    return split


def _chosen(source: Source, unfit: list[str], *, by_name: bool = True) -> tuple[str, ...]:
    """The columns that were asked for, or else all but ids and the `unfit`."""
    options, names = source.options, source.names
    left_out = [*options.exclude, *([options.id] if options.id else [])]
    skipped = {*unfit, *find_columns(left_out, names, source.name)}
    if by_name:
        skipped.update(name for name in names if holds_no_items(name))
    used = find_columns(options.columns, names, source.name)
    used = used or [name for name in names if name not in skipped]
    if not used:
        raise InputError(f"{source.name} has no column of items. Check --layout and --delimiter.")
    if len(used) < len(names):
        others = sorted(set(names).difference(used), key=names.index)
        source.reading.facts.append(f"skipped {listed(others)}")
    return tuple(used)


def _one_hot(source: Source) -> BasketPlan:
    source.name_columns()
    source.reading.facts.append("layout onehot: a column for each item, held if true or above 0")
    unfit = []
    for column in source.sample():
        if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            values = present(column, source.options.na).drop_nulls().str.to_lowercase()
            fitting = [
                value for value in values.unique() if value in _FLAGS or looks_numeric(value)
            ]
            if 2 * values.is_in(fitting).sum() < len(values):
                unfit.append(column.name)
    return BasketPlan("onehot", _chosen(source, unfit))


def _categories(source: Source) -> BasketPlan:
    source.name_columns()
    source.reading.facts.append("layout table: each cell is an item, column=value")
    return BasketPlan("table", _chosen(source, []))


def _long(source: Source) -> BasketPlan:
    source.name_columns()
    options, names = source.options, source.names
    sample = source.sample()
    dates = [column.name for column in sample if _holds_dates(column)]
    by = find_columns(options.by, names, source.name)
    item = find_columns([options.item] if options.item else [], names, source.name)
    free = [name for name in names if name not in by + item and not is_unnamed(name)]
    if not by:
        # A customer has many baskets, unless there are no dates to tell them apart by.
        by = _matching(layouts.BASKET_KEY, free)
        by = by or ([] if dates else _matching(layouts.PERSON_KEY, free))
        by = by if len(by) == 1 else free[:1] if len(free) + len(item) == 2 else []
    free = [name for name in free if name not in by]
    item = item or _matching(layouts.ITEM, free) or free
    if not by or len(item) != 1 or item[0] in by:
        raise InputError(
            f"{source.name} has a row for each item. Name the columns that identify a basket with "
            f"--by COL[,COL], and another for the item with --item COL. It has {listed(names)}."
        )
    source.reading.facts.append(f"layout long: baskets by {listed(by)}, items in {item[0]}")
    date = next((name for name in dates if name not in item), None)
    return BasketPlan("long", tuple(item), by=tuple(by), date=None if date in by else date)


def _matching(pattern: re.Pattern[str], names: list[str]) -> list[str]:
    return [name for name in names if pattern.fullmatch(words(name))]


def _holds_dates(column: pl.Series) -> bool:
    if words(column.name).endswith("date") or words(column.name) == "day":
        return True
    values = as_text(column.head(20)).drop_nulls()
    return len(values) > 0 and bool(values.str.contains(layouts.DATE.pattern).all())
