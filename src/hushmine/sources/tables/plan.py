"""Which columns of a table are measurements, and how their numbers are written."""

from dataclasses import dataclass

import polars as pl

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.cells import as_text, listed, quoted
from hushmine.sources.columns import find_columns, is_id, is_unnamed, words
from hushmine.sources.numbers import Mark, decimal_mark, has_mark, having, parse, present
from hushmine.sources.reading import Reading
from hushmine.sources.source import SAMPLE_ROWS, Source, stacked
from hushmine.text import counted

_COUNTER_ROWS = 20
_MARKED_VALUES = 200
_WITH_UNIT = r"^[<>~]? ?-?[0-9][0-9.,]* ?[a-zA-Z°µ/]{0,6}$"


class Unsettled(InputError):
    """The first rows did not show enough to plan for the later ones."""


@dataclass(frozen=True)
class TablePlan:
    used: tuple[str, ...]
    id: str | None
    empty: frozenset[str]
    """Columns that are skipped only for as long as they hold nothing."""
    text: frozenset[str]
    """Columns that are skipped only for as long as they hold mostly text."""
    decimal: Mark | None
    """None for as long as all numbers are whole."""
    percent: frozenset[str]
    missing: tuple[str, ...]
    has_blank_rows: bool


def first_values(source: Source) -> dict[str, pl.Series]:
    return {column.name: _given(column, source) for column in source.sample()}


def values_throughout(source: Source) -> dict[str, pl.Series]:
    """From a pass over all rows: each column's values at even steps, and some with a mark."""
    spreads = {name: _Spread() for name in source.names}
    for _, rows in source.frames(source.chunks()):
        for name, spread in spreads.items():
            spread.add(_given(rows[name], source))
    return {name: spread.values() for name, spread in spreads.items()}


class _Spread:
    def __init__(self) -> None:
        self._kept: list[pl.Series] = []
        self._marked: list[str] = []
        self._step, self._seen = 1, 0

    def add(self, values: pl.Series) -> None:
        while (self._seen + len(values)) // self._step > 2 * SAMPLE_ROWS:
            self._kept = [kept.gather_every(2) for kept in self._kept]
            self._step *= 2
        taken = values.gather_every(self._step, -self._seen % self._step)
        if values.dtype == pl.String:
            # Copied, since a few strings would keep all of their chunk's text in memory.
            taken = pl.Series(values.name, taken.to_list(), pl.String)
            room = _MARKED_VALUES - len(self._marked)
            self._marked += values.filter(has_mark(values)).head(room).to_list()
        self._kept = [stacked([*self._kept, taken])]
        self._seen += len(values)

    def values(self) -> pl.Series:
        (kept,) = self._kept
        if self._step == 1 or not self._marked:
            return kept
        return stacked([kept, pl.Series(kept.name, self._marked)])


def contradicts(plan: TablePlan, rows: pl.DataFrame) -> bool:
    """Whether a column that was skipped for its first values looks different in these rows."""
    for column in rows:
        if column.name in plan.empty and present(column, plan.missing).count():
            return True
        if column.name in plan.text:
            some = as_text(column.gather_every(1 + len(column) // _MARKED_VALUES)).drop_nulls()
            numbers = some.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if 2 * numbers.count() > len(some):
                return True
    return False


def _given(column: pl.Series, source: Source) -> pl.Series:
    if column.dtype == pl.String:
        plain = column.cast(pl.Float64, strict=False)
        if source.options.na or plain.null_count() > column.null_count():
            column = present(column, source.options.na)
    return column.drop_nulls()


def plan_table(
    source: Source, values: dict[str, pl.Series], reading: Reading, *, final: bool
) -> TablePlan:
    """`final` says that `values` speak for all rows, and not just for the first."""
    options, names = source.options, source.names
    chosen = find_columns(options.columns, names, source.name)
    excluded = find_columns(options.exclude, names, source.name)
    id_column = _id_column(source, values, chosen)
    skipped: dict[str, str] = {}
    for name in names:
        if chosen:
            reason = None if name in chosen else "not chosen"
        elif name in excluded:
            reason = "excluded"
        elif values[name].is_empty():
            reason = "empty"
        elif name == id_column or is_id(name):
            reason = "id"
        else:
            reason = "unnamed" if is_unnamed(name) else _unfit(values[name], reading)
        if reason:
            skipped[name] = reason
    used = chosen or [name for name in names if name not in skipped]
    empty = [name for name, reason in skipped.items() if reason == "empty"]
    if not used and empty and not final:
        raise Unsettled("")
    shown = [f"{name} ({reason})" for name, reason in skipped.items()]
    _check(used, values, shown, source.name)

    texts = [values[name] for name in used if values[name].dtype == pl.String]
    decimal = options.decimal or _decimal(texts, source, final)
    percent = [t.name for t in having("%$", texts) if 2 * t.str.ends_with("%").sum() > len(t)]
    reading.facts.append(f"using {counted(len(used), 'column')}: {listed(used)}")
    if skipped:
        reading.facts.append(f"skipped {listed(shown)}")
    if decimal == ",":
        reading.facts.append("numbers have a decimal comma")
    elif having(",", texts):
        reading.facts.append("a comma in a number separates thousands (or use --decimal ',')")
    if percent:
        reading.facts.append(f"percentages are read as fractions in {listed(percent)}")
    if not chosen:
        _warn_of_lookalikes(used, values, reading)
    text = [name for name, reason in skipped.items() if reason == "text"]
    return TablePlan(
        tuple(used),
        id_column,
        frozenset(() if final else empty),
        frozenset(() if final else text),
        decimal,
        frozenset(percent),
        options.na,
        source.has_blank_rows,
    )


def _id_column(source: Source, values: dict[str, pl.Series], chosen: list[str]) -> str | None:
    if source.options.id is not None:
        return find_columns([source.options.id], source.names, source.name)[0]
    free = [name for name in source.names if name not in chosen and len(values[name])]
    return next(iter([*filter(is_id, free), *filter(is_unnamed, free)]), None)


def is_numeric(values: pl.Series) -> bool:
    """A column that is half numbers is numeric, and the rest of it is then an error."""
    if values.dtype != pl.String:
        return values.dtype.is_numeric()
    return 2 * _numerals(values) >= len(values) > 0


def _numerals(text: pl.Series) -> int:
    with_point = parse(text, ".")
    if not with_point.has_nulls():
        return len(text)
    return with_point.count() + parse(text.filter(with_point.is_null()), ",").count()


def _unfit(values: pl.Series, reading: Reading) -> str | None:
    if is_numeric(values):
        return None
    if values.dtype == pl.Boolean:
        return "true or false"
    if values.dtype != pl.String:
        return "dates or times" if values.dtype.is_temporal() else "text"
    if 2 * values.str.contains(_WITH_UNIT).sum() > len(values) or 5 * _numerals(values) > len(
        values
    ):
        example = values.filter(parse(values, ".").is_null())[0]
        reading.warnings.append(
            f"column {values.name!r} is skipped because of text such as {quoted(example)}. "
            "If it is a measurement, leave only numbers in it, or name marks with --na"
        )
    return "text"


def _check(used: list[str], values: dict[str, pl.Series], skipped: list[str], name: str) -> None:
    if not used:
        raise InputError(
            f"{name} has no numeric column: {listed(skipped)}. Check --delimiter and --header, "
            "or choose with --columns. For baskets of items, use itemsets or rules."
        )
    if len(used) > limits.MAX_COLUMNS:
        raise InputError(
            f"{name} has {len(used):,} numeric columns, and the limit is {limits.MAX_COLUMNS:,}. "
            "Choose some with --columns."
        )


def _decimal(texts: list[pl.Series], source: Source, final: bool) -> Mark | None:
    separator = source.first.separator
    try:
        mark = decimal_mark(texts, separator, source.name)
    except InputError:
        if final:
            raise
        raise Unsettled("") from None
    return mark or ("." if final or separator in (",", " ") else None)


def _warn_of_lookalikes(used: list[str], values: dict[str, pl.Series], reading: Reading) -> None:
    if dates := [name for name in used if {"date", "dob"}.intersection(words(name).split())]:
        reading.warnings.append(f"{listed(dates)} may hold dates as numbers. If so, use --exclude")
    texts = [values[name] for name in used if values[name].dtype == pl.String]
    if codes := [text.name for text in having("^0[0-9]+$", texts)]:
        reading.warnings.append(
            f"{listed(codes)} may hold codes, such as 007. If so, use --exclude"
        )
    first = values[used[0]].cast(pl.Float64, strict=False)
    if len(first) >= _COUNTER_ROWS and (first.diff().slice(1).fill_null(0) == 1).all():
        reading.warnings.append(
            f"column {used[0]!r} counts the rows. If it is no measurement, name it with --id"
        )
