"""All of a source's columns, typed for SQL: each has the narrowest type that all its values fit."""

from collections.abc import Iterator, Mapping
from typing import get_args

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import NO_NAME, as_names, as_text, blank_rows, quoted
from hushmine.sources.numbers import Mark, coded_marks, decimal_mark, numbers_in, present
from hushmine.sources.options import ColumnType, QueryTypes, SqlType
from hushmine.sources.source import Source
from hushmine.sources.tables.samples import first_samples, samples_throughout
from hushmine.sources.tables.summaries import Found, rows_without_data
from hushmine.sources.tables.types import is_numeric, type_of
from hushmine.text import counted, listed, value_name

_EXACT_INTEGERS = 2**53
_CODE = r"^\s*(?:0[0-9]+|[0-9]{19,})$"
_NUMERIC: dict[SqlType, type[pl.DataType]] = {"integer": pl.Int64, "number": pl.Float64}
_ALL: tuple[SqlType, ...] = get_args(SqlType)
# What a column may still become, once it has values of a type.
_WIDER: dict[SqlType, tuple[SqlType, ...]] = {kind: (kind, "text") for kind in _ALL} | {
    "integer": ("integer", "number", "text"),
    "date": ("date", "time", "text"),
}


def typed_frames(source: Source) -> Iterator[pl.DataFrame]:
    """The rows of data. The types take a pass of their own, unless they were fixed earlier."""
    fixed = source.options.query_types or _find_types(source)
    types, found = dict(fixed.types), Found()
    names = [name for name in source.names if name in types]
    decimal = source.options.decimal or source.reading.detected["decimal"]
    roles: dict[str, ColumnType] = {name: _role(types[name]) for name in names}
    for rows in _data(source, roles, decimal, frozenset(fixed.summary_labels), found):
        columns = []
        for name in names:
            column = _converted(rows[name], types[name], source.options.marks(name), decimal)
            if isinstance(column, str):
                raise InputError(
                    f"{source.name}: column {name!r} was {types[name]} when it was shared, and now "
                    f"holds {quoted(column)}. Mend it, or share the source again."
                )
            columns.append(column)
        yield pl.DataFrame(columns)
    source.reading.detected["query_types"] = fixed
    shown = listed([f"{name} ({types[name]})" for name in names])
    source.reading.facts.append(f"the query ran on {shown}")
    if left_out := found.summaries.total() + found.headers:
        source.reading.warnings.append(f"left out {counted(left_out, 'row')} of totals or headers")


def _role(kind: SqlType) -> ColumnType:
    return "category" if kind == "text" else "number" if kind in _NUMERIC else "date"


def _data(
    source: Source,
    roles: Mapping[str, ColumnType],
    decimal: Mark,
    labels: frozenset[tuple[str, str]] | None,
    found: Found,
) -> Iterator[pl.DataFrame]:
    for _, rows in source.frames(source.chunks(), typed=True):
        if source.has_blank_rows:
            others, here = rows_without_data(rows, roles, decimal, labels)
            found.add(here)
            rows = rows.filter(~(others | blank_rows(rows)))
        yield rows


def _find_types(source: Source) -> QueryTypes:
    is_plain = source.options.decimal or source.first.separator == ","
    samples = first_samples(source) if is_plain else samples_throughout(source)
    texts = [sample.text for sample in samples.values() if is_numeric(sample)]
    decimal = (
        source.options.decimal or decimal_mark(texts, source.first.separator, source.name) or "."
    )
    source.reading.detected["decimal"] = decimal
    roles = {name: type_of(name, sample) for name, sample in samples.items()}
    roles |= dict.fromkeys(source.categories, "category")
    types: dict[str, SqlType] = dict.fromkeys(source.categories, "text")
    found = Found()
    for rows in _data(source, roles, decimal, None, found):
        for name in source.names:
            column, marks = rows[name], source.options.marks(name)
            if types.get(name) == "text":
                continue
            if name in types or present(column, marks).count():
                tried = _WIDER[types[name]] if name in types else _ALL
                converted = ((kind, _converted(column, kind, marks, decimal)) for kind in tried)
                types[name] = next(kind for kind, one in converted if not isinstance(one, str))
    if odd := [name for name in types if types[name] == "text" and roles[name] == "number"]:
        source.reading.facts.append(f"not every value of {listed(odd)} is a plain number")
    labels = sorted(found.summaries.keys() - found.lookalikes.keys())
    return QueryTypes(tuple((n, types.get(n, "number")) for n in source.names), tuple(labels))


def _converted(
    column: pl.Series, kind: SqlType, marks: tuple[str, ...], decimal: Mark
) -> pl.Series | str:
    """The column in that type, or else the first value that does not fit."""
    if kind == "list":
        fits = column.dtype == pl.List or not column.count()
        return column.cast(pl.List(pl.String)) if fits else str(column.drop_nulls()[0])
    if kind == "text":
        text = as_text(column)
        gaps = text.is_in(list(NO_NAME))
        if marks:
            gaps |= as_names(text).str.to_lowercase().is_in([value_name(m).lower() for m in marks])
        return text.set(gaps.fill_null(False), None)
    if column.dtype in (pl.Categorical, pl.Enum) and column.count():
        return str(column.drop_nulls()[0])
    if kind in _NUMERIC and not marks and (plain := _plain(column, kind, decimal)) is not None:
        return plain
    text = present(column, marks)
    if kind == "boolean":
        truth = {"true": True, "false": False}
        values = text.str.to_lowercase().replace_strict(
            truth, default=None, return_dtype=pl.Boolean
        )
    elif kind == "date":
        values = text.str.to_date("%Y-%m-%d", strict=False)
    elif kind == "time":
        values = _times(text)
    else:
        values = _numbers(column, text, kind, decimal)
    odd = text.filter(values.is_null()).drop_nulls()
    if len(odd):
        return str(odd[0])
    if marks and kind in _NUMERIC:
        coded = values.cast(pl.Float64).is_in(coded_marks(marks, decimal))
        return values.set(coded.fill_null(False), None)
    return values


def _plain(column: pl.Series, kind: SqlType, decimal: Mark) -> pl.Series | None:
    """A shortcut for the usual column, which a cast reads rightly."""
    wanted = _NUMERIC[kind]
    if column.dtype == pl.String:
        if decimal == "," or column.str.contains(_CODE).any():
            return None
    elif column.dtype != wanted:
        return None
    numbers = column.cast(wanted, strict=False)
    if numbers.null_count() > column.null_count():
        return None
    return numbers.fill_nan(None) if kind == "number" else numbers


def _numbers(column: pl.Series, text: pl.Series, kind: SqlType, decimal: Mark) -> pl.Series:
    """Null for a code such as 007, and for an id with more digits than a float keeps."""
    if column.dtype == pl.Boolean or column.dtype.is_temporal():
        return pl.Series(column.name, dtype=_NUMERIC[kind]).clear(len(column))
    numbers = numbers_in(column, decimal)
    unfit = text.is_null() | text.str.contains(_CODE)
    if kind == "integer":
        whole = numbers.set((numbers % 1 != 0) | (numbers.abs() >= _EXACT_INTEGERS), None)
        numbers = text.cast(pl.Int64, strict=False).fill_null(whole.cast(pl.Int64, strict=False))
    return numbers.set(unfit.fill_null(True), None)


def _times(text: pl.Series) -> pl.Series:
    """As ISO 8601 writes them. 01/02/2024 could be two dates, so it stays text."""
    spaced = text.str.replace("T", " ", literal=True).str.replace("Z$", "+00:00")
    times = spaced.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%:z", time_unit="us", strict=False)
    times = times.dt.replace_time_zone(None)
    for form in ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d"):
        if times.null_count() > text.null_count():
            times = times.fill_null(spaced.str.to_datetime(form, time_unit="us", strict=False))
    return times
