"""Planning each layout from the options and the first rows, and recording what was detected."""

from dataclasses import replace
from typing import Any

import msgspec

from hushmine.errors import InputError
from hushmine.sources.baskets import dialects, layouts, lines, lists, onehot
from hushmine.sources.baskets.evidence import Column, Glimpse, glimpse, is_key_name, wanted
from hushmine.sources.baskets.headers import settled_glimpse
from hushmine.sources.baskets.long_plan import plan_long
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.columns import find_columns
from hushmine.sources.options import ColumnType, Fixed, Layout
from hushmine.sources.source import Source
from hushmine.text import canonical, counted, listed


def plan_baskets(source: Source) -> BasketPlan:
    seen = settled_glimpse(source)
    layout = _given_layout(source) or layouts.guess_layout(source, seen)
    if layout is None and source.options.item_separator is None:
        nameless = "" if seen.names else ", and it seems to have no header"
        raise InputError(
            f"It is not plain how {source.name} holds its baskets{nameless}. Give --layout basket "
            "(a row lists items), --layout long with --by and --item (a row for each item), "
            "--layout onehot (a column for each item), or --layout table (categories). "
            "Check --delimiter too."
        )
    if layout in (None, "basket"):
        source.reading.facts.append("layout basket: each row lists one basket's items")
        plan = _lists(source, seen) or _lines(source, seen)
    else:
        seen = _named(source, seen)
        plan = {"long": plan_long, "onehot": _one_hot, "table": _categories}[layout](source, seen)
    plan = _with_other_columns(plan, source, seen)
    plan = replace(plan, has_totals=bool(seen.totals), has_blank_rows=source.has_blank_rows)
    source.reading.detected = _detected(plan, source) | source.reading.detected
    decimal = source.reading.detected["decimal"]
    return replace(plan, options=msgspec.structs.replace(source.options, decimal=decimal))


def _given_layout(source: Source) -> Layout | None:
    options = source.options
    if options.layout:
        return options.layout
    if options.by or options.item or options.quantity or options.fill_down is not None:
        return "long"
    is_lines = options.skip_fields is not None or _is_orange(source) or _is_spmf(source)
    return "basket" if is_lines else None


def _is_spmf(source: Source) -> bool:
    return source.first.separator == " " and dialects.has_remarks(source.first.head)


def _is_orange(source: Source) -> bool:
    return source.first.name.lower().removesuffix(".gz").endswith(".basket")


def _named(source: Source, seen: Glimpse) -> Glimpse:
    source.name_columns()
    if not seen.rows:
        source.sample()  # Raises, unless the rows hold nothing but gaps.
    return replace(seen, names=source.names) if seen.names != source.names else seen


def _lists(source: Source, seen: Glimpse) -> BasketPlan | None:
    """For items in named columns: lists in cells, or an item in each cell."""
    options, is_typed = source.options, source.first.columns is not None
    if seen.typed_lists:
        return BasketPlan("basket", _chosen(source, seen.typed_lists))
    is_chosen = bool(options.columns or options.exclude)
    if not is_typed and not is_chosen:
        is_lines = options.skip_fields is not None or _is_orange(source) or _is_spmf(source)
        is_lines |= bool(options.delimiter and not seen.names) or layouts.is_fimi(source)
        if is_lines or seen.is_ragged or seen.width == 1 or lists.are_unquoted(seen.rows):
            return None
    marks = layouts.list_columns(source, seen)
    if len(set(marks.values())) > 1:
        raise InputError(
            f"{source.name}: the columns {listed(list(marks))} part their items in different "
            "ways. Choose with --columns, and give --item-separator."
        )
    if not marks and not is_typed:
        header = lines.top_of(source.first, source, options.header).header
        source.options = msgspec.structs.replace(options, header=header is not None)
        seen = seen if bool(seen.names) == bool(header) else glimpse(source)
        places = [seen.columns.index(column) for column in layouts.padded_columns(source, seen)]
        is_tail = places == list(range(seen.width - len(places), seen.width))
        leading = seen.columns[: seen.width - len(places)]
        is_keyed = all(column.identifies or column.is_dates for column in leading[1:])
        if not is_chosen and is_tail and is_keyed and (not options.id or places[:1] == [1]):
            source.options = options
            return None
    places = [place for place, column in enumerate(seen.columns) if column.name in marks]
    seen = _named(source, seen)
    used = [source.names[place] for place in places]
    used = used or [column.name for column in layouts.padded_columns(source, seen)]
    separator = next(iter(marks.values()), None)
    if separator:
        source.reading.facts.append(f"one cell lists the items, separated by {separator!r}")
    return BasketPlan("basket", _chosen(source, used), separator)


def _lines(source: Source, seen: Glimpse) -> BasketPlan:
    options, facts = source.options, source.reading.facts
    tops = [lines.top_of(sheet, source, options.header) for sheet in source.sheets]
    titles, header, rows = tops[0]
    skipped, separator = options.skip_fields, None
    if lists.are_unquoted(rows):
        separator = source.first.separator
        skipped = lists.first_opened(rows[0]) if skipped is None else skipped
    if skipped is None:
        is_id = canonical(options.id or "") in ("x0", canonical((header or ["x0"])[0]) or "x0")
        skipped = max(lines.leading_fields(header, rows, source), is_id)
    rows = [row[skipped:] for row in rows]
    if options.item_separator is not None:
        separator = lists.given_separator(options.item_separator)
    elif not separator and options.delimiter is None and all(not any(row[1:]) for row in rows):
        separator = lists.separator_of({row[0] for row in rows if row and row[0]}, "only")
    if not separator and options.item_separator is None and not _is_orange(source):
        _object(source, lines.objection(rows))

    source.take_rows([top.start for top in tops])
    if titles := sum(map(any, source.first.head[:titles])):
        facts.append(f"passed over {counted(titles, 'title row')}")
    if header:
        facts.append("the first row is a header (or use --no-header)")
    if skipped:
        facts.append(f"no item in the first {counted(skipped, 'field')} (or use --skip-fields)")
    if separator:
        facts.append(f"one cell lists the items, separated by {separator!r}")
    if len({top.header is None for top in tops}) == 1:
        source.reading.detected["header"] = header is not None
    if len({top.titles for top in tops}) == 1:
        source.reading.detected["skip_rows"] = tops[0].titles
    names = [*(header or []), *[""] * skipped][:skipped]
    leading = [name if name and names.count(name) < 2 else f"x{n}" for n, name in enumerate(names)]
    return BasketPlan(
        "basket", None, separator, tuple(leading), tuple(header or ()), _is_orange(source)
    )


def _object(source: Source, objection: str | None) -> None:
    if objection and source.options.layout is None:
        raise InputError(
            f"If each row of {source.name} lists a basket, {objection}. "
            "To take the items as they are written, give --layout basket."
        )
    if objection:
        source.reading.warnings.append(f"as it is read, {objection}")


def _chosen(source: Source, fit: list[str]) -> tuple[str, ...]:
    """The columns that were asked for, or else the `fit` ones that were not left out."""
    options, names = source.options, source.names
    left_out = find_columns([*options.exclude, *filter(None, [options.id])], names, source.name)
    used = find_columns(options.columns, names, source.name)
    used = used or [name for name in fit if name not in left_out]
    if not used:
        raise InputError(f"{source.name} has no column of items. Check --layout and --delimiter.")
    if len(used) < len(names):
        others = sorted(set(names).difference(used), key=names.index)
        source.reading.facts.append(f"no items in {listed(others)} (or use --columns)")
    return tuple(used)


def _one_hot(source: Source, seen: Glimpse) -> BasketPlan:
    source.reading.facts.append("layout onehot: a column for each item, held if true or above 0")
    fit = [column.name for column in onehot.item_columns(source, seen)]
    return BasketPlan("onehot", _chosen(source, fit))


def _categories(source: Source, seen: Glimpse) -> BasketPlan:
    source.reading.facts.append("layout table: each cell is an item, column=value")
    first = seen.columns[0]
    counts_rows = first.counts_up and len(first.cells) > 3 and first.numbers[0] < 2
    fit = [
        c.name
        for c in seen.columns[counts_rows and seen.width > 1 :]
        if not (c.identifies or c.is_dates)
    ]
    return BasketPlan("table", _chosen(source, fit))


def _with_other_columns(plan: BasketPlan, source: Source, seen: Glimpse) -> BasketPlan:
    options = source.options
    if plan.columns is None:
        return replace(plan, ids=plan.leading)
    if options.fixed:
        types = {name: kind for name, kind in options.fixed.types if name in source.names}
        ids = tuple(name for name in types if types[name] == "id")
        return replace(plan, conditions=tuple(n for n in types if types[n] != "id"), ids=ids)

    def is_id(column: Column) -> bool:
        if column.name in plan.by or canonical(column.name) == canonical(options.id or ""):
            return True
        is_named = is_key_name(column.name) and not column.is_flags
        return is_named or column.identifies or column.is_dates or column.counts_up

    items, excluded = set(plan.columns), set(map(canonical, options.exclude))
    columns = [c for c in _named(source, seen).columns if canonical(c.name) not in excluded]
    ids = tuple(column.name for column in columns if column.name not in items and is_id(column))
    # A cell that lists items, or holds the first of them, is nothing to test.
    untested = {*ids, *(items if plan.layout == "basket" else ())}
    tested = [column.name for column in columns if column.name not in untested]
    offered = items | {column.name for column in wanted(columns, source)}
    return replace(
        plan,
        conditions=tuple(name for name in tested if name in offered),
        unshared=tuple(name for name in tested if name not in offered),
        ids=ids,
    )


def _detected(plan: BasketPlan, source: Source) -> dict[str, Any]:
    """Options that give this plan again, whatever rows the source gains."""
    options = source.options
    found: dict[str, Any] = {
        "layout": plan.layout,
        "item_separator": plan.separator or "none",
        "decimal": options.decimal or ("," if source.first.separator == ";" else "."),
    }
    if plan.columns is None:
        return found | {"skip_fields": len(plan.leading)}
    types: list[tuple[str, ColumnType]] = [(name, "category") for name in plan.conditions]
    types += [(name, "id") for name in plan.ids]
    found["fixed"] = options.fixed or Fixed(tuple(types))
    if plan.layout != "long":
        return found | {"columns": plan.columns, "exclude": ()}
    quantity = plan.quantity or "none"
    item, fills = plan.columns[0], plan.fills_down
    return found | {"by": plan.by, "item": item, "quantity": quantity, "fill_down": fills}
