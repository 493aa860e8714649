"""Each column's type, which columns make the table, and how their numbers are written."""

from dataclasses import dataclass

import polars as pl

from hushmine import limits
from hushmine.errors import InputError
from hushmine.sources.cells import as_text, split_cells
from hushmine.sources.columns import find_columns, is_id, is_unnamed
from hushmine.sources.numbers import Mark, decimal_mark, present
from hushmine.sources.options import ColumnType
from hushmine.sources.source import Source
from hushmine.sources.tables.samples import Sample, padded_columns
from hushmine.sources.tables.summaries import Label
from hushmine.sources.tables.types import padded_width, type_of, type_when_chosen
from hushmine.text import canonical, listed

NUMERIC: tuple[ColumnType, ...] = ("number", "percent", "empty")
_SKIPPED = {"id": "id", "text": "text", "date": "dates or times"}
_CHECKED_VALUES = 200
_KEYED_COLUMNS = 8


class Unsettled(InputError):
    """The first rows did not show enough to plan for the later ones."""


@dataclass(frozen=True)
class TablePlan:
    types: dict[str, ColumnType]
    """Of every column, used or not."""
    used: tuple[str, ...]
    skipped: dict[str, str]
    """The other columns, each with the reason."""
    id: str | None
    keyed: tuple[str, ...]
    """Skipped columns that could tell people apart, and so are kept as hashes."""
    provisional: frozenset[str]
    """Columns whose type holds only for as long as later rows look like the first."""
    decimal: Mark | None
    """None for as long as all numbers are whole."""
    marks: dict[str, tuple[str, ...]]
    """Each column's own marks for a missing value."""
    widths: dict[str, int]
    has_blank_rows: bool
    summary_labels: frozenset[Label] | None
    """What marks a row of totals among names. None if that is still to be found out."""

    def of_type(self, *types: ColumnType) -> list[str]:
        return [name for name in self.used if self.types[name] in types]

    @property
    def plain(self) -> list[str]:
        """The columns that a parser can take as numbers without a look at their text."""
        return [name for name in self.of_type("number") if not self.marks[name]]


def plan_table(source: Source, samples: dict[str, Sample], *, final: bool) -> TablePlan:
    """`final` says that `samples` speak for all rows, and not just for the first."""
    options, names, fixed = source.options, source.names, source.options.fixed
    chosen = find_columns(options.columns, names, source.name)
    excluded = find_columns(options.exclude, names, source.name)
    named_id = find_columns([options.id], names, source.name) if options.id is not None else []
    stated = {
        canonical(name): kind for name, kind in (*(fixed.types if fixed else ()), *options.types)
    }

    known = set(map(canonical, names))
    for option, pairs in (("--na-in", options.na_in), ("--type", options.types)):
        # Every member of a rehearsal gets the same options, so a name may well be absent.
        absent = [name for name, _ in pairs if canonical(name) not in known]
        warning = f"{option} found no column called {listed(absent)}"
        if absent and warning not in source.reading.warnings:
            source.reading.warnings.append(warning)

    types: dict[str, ColumnType] = {}
    skipped: dict[str, str] = {}
    for name in names:
        if canonical(name) in stated:
            types[name] = stated[canonical(name)]
        elif fixed:
            types[name], skipped[name] = "text", "not there when it was shared"
        elif name in source.categories and name not in named_id:
            types[name] = "category"
        elif name in chosen:
            types[name] = type_when_chosen(samples[name])
        else:
            types[name] = "id" if name in named_id else type_of(name, samples[name])
        if name in excluded or (chosen and name not in chosen):
            skipped[name] = "excluded" if name in excluded else "not chosen"
        elif types[name] in _SKIPPED:
            skipped.setdefault(name, "unnamed" if is_unnamed(name) else _SKIPPED[types[name]])
    used = [name for name in chosen or names if name not in skipped]
    is_open = not (final or fixed)
    _check(used, types, skipped, source.name, is_open=is_open)

    numeric = [name for name in used if types[name] in NUMERIC]
    texts = [samples[name].text for name in numeric]
    free = [name for name in skipped if fixed or samples[name].size]
    ids = sorted((name for name in free if types[name] == "id"), key=_id_rank)
    others = [name for name in free if types[name] not in ("id", "date")]
    others = [name for name in others if fixed or not _has_fractions(samples[name])]
    judged = [name for name in names if canonical(name) not in stated and name not in excluded]
    judged = [name for name in judged if name not in source.categories]
    judged = [name for name in judged if name in used or not (chosen or is_id(name))]
    padded = {text.name: padded_width(text) for text in padded_columns(numeric, samples)}
    return TablePlan(
        types=types,
        used=tuple(used),
        skipped=skipped,
        id=next(iter(named_id or ([] if fixed else ids)), None),
        keyed=tuple([*ids, *others][:_KEYED_COLUMNS]),
        provisional=frozenset(judged if is_open else ()),
        decimal=options.decimal or _decimal(texts, source, is_open=is_open),
        marks={name: options.marks(name) for name in names},
        widths=dict(fixed.widths) if fixed else {n: width for n, width in padded.items() if width},
        has_blank_rows=source.has_blank_rows,
        summary_labels=frozenset(fixed.summary_labels) if fixed else None,
    )


def _has_fractions(sample: Sample) -> bool:
    is_numeric = sample.is_plain or sample.typed.dtype.is_float()
    return is_numeric and bool((sample.values.cast(pl.Float64) % 1 != 0).any())


def _id_rank(name: str) -> int:
    return 0 if is_id(name) else 2 if is_unnamed(name) else 1


def contradicts(plan: TablePlan, rows: pl.DataFrame) -> bool:
    """Whether a column looks different in these rows than in those that gave it its type."""
    for name in plan.provisional.intersection(rows.columns):
        kind, column = plan.types[name], rows[name]
        if kind == "empty" and present(column, plan.marks[name]).count():
            return True
        if kind == "boolean" and column.dtype != pl.Boolean:
            values = present(column.unique(), plan.marks[name]).drop_nulls()
            if not values.str.to_lowercase().is_in(["true", "false"]).all():
                return True
        if kind in ("category", "text", "id") and not is_unnamed(name):
            text, typed = split_cells(column.gather_every(1 + len(column) // _CHECKED_VALUES))
            some = as_text(text).drop_nulls()
            numbers = some.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            typed_numbers = typed.count() * typed.dtype.is_numeric()
            if 2 * numbers.is_finite().sum() + typed_numbers > len(some):
                return True
    return False


def _check(
    used: list[str],
    types: dict[str, ColumnType],
    skipped: dict[str, str],
    name: str,
    *,
    is_open: bool,
) -> None:
    if all(types[column] == "empty" for column in used):
        if used and is_open:
            raise Unsettled("")
        reasons = skipped | dict.fromkeys(used, "empty")
        shown = [f"{column} ({reason})" for column, reason in reasons.items()]
        raise InputError(
            f"{name} has no column of numbers or categories: {listed(shown)}. Check --delimiter "
            "and --header, or choose with --columns. For baskets of items, use itemsets or rules."
        )
    if len(used) > limits.MAX_COLUMNS:
        raise InputError(
            f"{name} has {len(used):,} columns, and the limit is {limits.MAX_COLUMNS:,}. "
            "Choose some with --columns."
        )


def _decimal(texts: list[pl.Series], source: Source, *, is_open: bool) -> Mark | None:
    separator = source.first.separator
    try:
        mark = decimal_mark(texts, separator, source.name)
    except InputError:
        if is_open:
            raise Unsettled("") from None
        raise
    return mark or ("." if not is_open or separator in (",", " ") else None)
