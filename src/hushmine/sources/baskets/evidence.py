"""A source's first rows, and what each column's values show it to be."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, pairwise

import polars as pl

from hushmine.sources.cells import NO_NAME, as_grid
from hushmine.sources.chunks import HEAD_ROWS, Grid
from hushmine.sources.columns import holds_no_items, words
from hushmine.sources.header import filled, reach
from hushmine.sources.numbers import looks_numeric
from hushmine.sources.source import Source, top_of
from hushmine.sources.tables.summaries import is_summary_label
from hushmine.sources.tables.types import is_personal
from hushmine.text import canonical

FLAG_WORDS = (
    *(("true", "false"), ("yes", "no"), ("y", "n"), ("t", "f"), ("checked", "unchecked")),
    *(("selected", "not selected"), ("present", "absent"), ("ja", "nein"), ("wahr", "falsch")),
    *(("oui", "non"), ("vrai", "faux"), ("sí", "no"), ("si", "no"), ("x", ""), ("✓", "")),
    ("✔", ""),
)
"""Pairs of words for present and absent."""

_NUMBER = r"(?: ?(?:id|no|nr|num|number|key|code|#))?"
BASKET_KEY = re.compile(
    "(?:transaction|trans|txn?|tid|order|invoice|basket|receipt|bill|cart|ticket|session|visit|"
    f"encounter){_NUMBER}"
)
PERSON_KEY = re.compile(f"(?:customer|client|member|user|patient){_NUMBER}|id")
ITEM = re.compile(
    r"(?:item|product|article|sku|stock|drug|diagnos[ie]s)(?:s|\(s\))?"
    f"(?: ?(?:name|description|desc)|{_NUMBER})|description"
)
DATE = re.compile(
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?([/.-])(?:\d\d?|[A-Za-z]{3})\1\d{4}|\d\d?/\d\d?/\d\d"
    r"|\d\d?:\d\d)(?:$|[T :])"
)
_BIT = re.compile(r"[01](?:[.,]0+)?(?:[eE]\+0+)?")
_GRID_CELLS = 100_000
# So many different values in so many rows are no coincidence.
MANY_ROWS = 20


def is_key_name(name: str) -> bool:
    return bool(BASKET_KEY.fullmatch(words(name)) or PERSON_KEY.fullmatch(words(name)))


def is_item_name(name: str) -> bool:
    return ITEM.fullmatch(words(name)) is not None


def form_of(cell: str) -> str:
    """The same for 17 and 204.0, and for T1 and T22."""
    return re.sub("[0-9]+", "0", cell.removesuffix(".0"))


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: tuple[str, ...]
    """With '' for a missing value."""

    @cached_property
    def values(self) -> set[str]:
        return set(self.cells) - {""}

    @cached_property
    def is_bits(self) -> bool:
        return all(map(_BIT.fullmatch, self.values))

    @cached_property
    def is_flags(self) -> bool:
        if self.is_bits:
            return True
        lowered = set(map(str.lower, self.values))
        return any(lowered.issubset(pair) for pair in FLAG_WORDS)

    @cached_property
    def is_numeric(self) -> bool:
        return bool(self.values) and all(map(looks_numeric, self.values))

    @property
    def is_amounts(self) -> bool:
        return self.is_numeric and all(value[0].isdigit() for value in self.values)

    @property
    def is_measurement(self) -> bool:
        """Mostly numbers, and more than a flag or an id."""
        numbers = sum(map(looks_numeric, self.values))
        is_id = holds_no_items(self.name) or is_key_name(self.name)
        return 2 * numbers > len(self.values) and not (self.is_flags or is_id or self.is_dates)

    @property
    def zeros(self) -> int:
        """How many cells are blank or 0."""
        return sum(not cell.strip("0.,") for cell in self.cells)

    @cached_property
    def is_dates(self) -> bool:
        return bool(self.values) and all(map(DATE.match, self.values))

    @property
    def is_distinct(self) -> bool:
        return len(self.values) == len(self.cells) > 1

    @property
    def repeats(self) -> bool:
        return len(self.values) < filled(list(self.cells))

    @cached_property
    def is_serial(self) -> bool:
        """Whether the values differ only in a whole number, as keys do."""
        form = form_of(min(self.values, default=""))
        is_whole = "0" in form and form not in ("0.0", "0,0")
        return is_whole and all(form_of(value) == form for value in self.values)

    @property
    def numbers(self) -> list[int]:
        """The last number in each cell of a serial column."""
        return [
            int(re.findall("[0-9]{1,18}", cell.removesuffix(".0"))[-1])
            for cell in self.cells
            if cell
        ]

    @property
    def rises(self) -> bool:
        is_full = self.is_distinct and self.is_serial
        return is_full and all(low < high for low, high in pairwise(self.numbers))

    @property
    def counts_up(self) -> bool:
        return self.rises and self.numbers[-1] - self.numbers[0] == len(self.cells) - 1

    @property
    def is_in_runs(self) -> bool:
        """Whether equal values stand together, as the keys of a long table do."""
        runs = sum(1 for _ in groupby(filter(None, self.cells)))
        return len(self.cells) > runs == len(self.values) > 1

    @property
    def identifies(self) -> bool:
        """Whether it is an id, a name or free text. Such a column is no item and no condition."""
        if holds_no_items(self.name):
            return True
        if self.is_flags:
            return False
        if self.is_numeric:
            return is_key_name(self.name) or (len(self.cells) >= MANY_ROWS and self.counts_up)
        given = filled(list(self.cells))
        is_unique = given >= MANY_ROWS and len(self.values) > 0.9 * given
        is_key = self.is_serial and (self.is_distinct or is_key_name(self.name))
        return is_unique or is_key or is_personal(self.name)


@dataclass(frozen=True)
class Glimpse:
    names: list[str] | None
    rows: Grid
    """The first rows that are data, with '' for each missing value."""
    is_titled: bool = False
    is_whole: bool = False
    """Whether the source has no more rows than these."""
    totals: Grid = field(default_factory=list)
    typed_lists: list[str] = field(default_factory=list)
    """The columns that the format itself holds as lists."""

    @cached_property
    def width(self) -> int:
        return len(self.names or max(self.rows, key=len, default=[]))

    @cached_property
    def regular(self) -> Grid:
        width = self.width
        return [
            row[:width] for row in self.rows if width == len(row) or reach(row) <= width < len(row)
        ]

    @property
    def is_ragged(self) -> bool:
        return not self.regular or len(self.regular) < 0.9 * len(self.rows)

    @cached_property
    def columns(self) -> list[Column]:
        names = self.names or [f"x{place}" for place in range(self.width)]
        cells = zip(*self.regular, strict=True) if self.regular else [()] * self.width
        return list(map(Column, names, cells))


def glimpse(source: Source) -> Glimpse:
    if source.first.columns is not None:
        source.name_columns()
        sample = source.sample()
        written = as_grid(sample.head(min(HEAD_ROWS, MANY_ROWS + _GRID_CELLS // sample.width)))
        is_whole = len(written) == len(sample)
        header = names = source.names
        is_titled = False
        typed_lists = [column.name for column in sample if column.dtype in (pl.List, pl.Array)]
    else:
        head, options = source.first.head, source.options
        top = top_of(source.first, options.header, options.skip_rows, options.units_rows)
        written, is_whole, header = head[top.start :], len(head) < HEAD_ROWS, top.names or []
        typed_lists = []
        renames = {canonical(old): new for old, new in source.options.rename}
        names = [renames.get(canonical(name), name) for name in header]
        # A first row that is merely short is a small basket, not a title.
        above = [row[0].lower() for row in head[: top.titles] if any(row)]
        is_remark = all(cell.startswith(("#", "%", "sep=")) for cell in above)
        is_titled = options.skip_rows is None and not is_remark and any(head[top.titles - 1])
    rows = cleared(written, header, source)
    labels = total_labels(set().union(*rows))
    data = [row for row in rows if not _is_total(row, labels)] if labels else rows
    if is_whole and len(data) > 3 and _is_unlabelled_total(data):
        data = data[:-1]
    return Glimpse(
        names or None,
        data if 2 * len(data) >= len(rows) else rows,
        is_titled,
        is_whole and len(source.sheets) == 1,
        totals=[row for row in rows if _is_total(row, labels)] if labels else [],
        typed_lists=typed_lists,
    )


def cleared(rows: Grid, header: list[str] | None, source: Source) -> Grid:
    """The rows that are neither blank nor the header again, with '' for each missing value."""
    marks = NO_NAME | set(source.options.na)
    return [
        row if marks.isdisjoint(row) else ["" if cell in marks else cell for cell in row]
        for row in rows
        if any(row) and row != header
    ]


def total_labels(cells: set[str]) -> set[str]:
    """Those that say Total, Average or the like."""
    texts = pl.Series(
        [cell for cell in cells if len(cell) > 1 and not cell.isdigit()], dtype=pl.String
    )
    return set(texts.filter(is_summary_label(texts))) if len(texts) else set()


def _is_total(row: list[str], labels: set[str]) -> bool:
    others = (cell for cell in row if cell and cell not in labels)
    return len(row) > 1 and not labels.isdisjoint(row) and all(map(looks_numeric, others))


def _is_unlabelled_total(rows: Grid) -> bool:
    """Whether only the last row lacks its first cell, and has nothing but figures."""
    *above, last = rows
    is_figures = all(looks_numeric(cell) for cell in last[1:])
    return not last[0] and is_figures and len(last) > 2 and all(row[0] for row in above)


def wanted(columns: list[Column], source: Source) -> list[Column]:
    """Those that --columns, --exclude and --id leave."""
    options = source.options
    if options.columns:
        chosen = set(map(canonical, options.columns))
        return [column for column in columns if canonical(column.name) in chosen]
    left_out = set(map(canonical, [*options.exclude, *filter(None, [options.id])]))
    return [column for column in columns if canonical(column.name) not in left_out]
