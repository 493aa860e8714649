"""Numbers as people write them: decimal commas, thousands separators, currencies, percentages."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

from hushmine.errors import InputError
from hushmine.sources.cells import NO_NUMBER, as_text, split_cells

Mark = Literal[".", ","]

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = f"[{_SPACES}]?[$€£¥₹][{_SPACES}]?"
_NUMERAL = re.compile(
    rf"[-+\u2212(]?(?:{_CURRENCY})?-?[.,]?\d[\d.,'\u2019{_SPACES}]*(?:[eE][-+]?\d+)?[%$€£¥₹]?[-)]?"
)
# 1.234 is one number in London and another in Berlin; 0.234 and 1.23 are not in doubt.
_DOUBTFUL = r"^[^0-9.,]*[1-9][0-9]{0,2}[.,][0-9]{3}[^0-9.,]*$"


def looks_numeric(cell: str) -> bool:
    return _NUMERAL.fullmatch(cell) is not None


def present(column: pl.Series, marks: Sequence[str]) -> pl.Series:
    """A column as text, with null for every mark of a missing value."""
    text = as_text(column)
    missing = text.str.to_lowercase().is_in([*NO_NUMBER, *(mark.strip().lower() for mark in marks)])
    return text.set(missing.fill_null(False), None)


def parse(text: pl.Series, decimal: Mark) -> pl.Series:
    """Trimmed text as floats, with null for what is no number."""
    dotted = text
    if decimal == ",":
        dotted = text.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
    numbers = dotted.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    others = (numbers.is_null() & text.str.contains("[0-9]")).arg_true()
    return numbers.scatter(others, _parse_dressed(text.gather(others), decimal))


def numbers_in(column: pl.Series, decimal: Mark) -> pl.Series:
    """Any column as floats, with null for what is no number. Typed numbers stay as they are."""
    text, typed = split_cells(column)
    if not typed.dtype.is_numeric():
        return parse(as_text(column), decimal)
    numbers = typed.cast(pl.Float64)
    return numbers.fill_null(parse(as_text(text), decimal)) if len(text) else numbers


def coded_marks(marks: Sequence[str], decimal: Mark | None) -> list[float]:
    """The marks for a missing value that are numbers, so that -9 also covers -9.0."""
    text = pl.Series([mark.strip() for mark in marks], dtype=pl.String)
    return parse(text, decimal or ".").fill_null(parse(text, ".")).drop_nulls().to_list()


def _parse_dressed(text: pl.Series, decimal: Mark) -> pl.Series:
    grouping = f"[{',' if decimal == '.' else '.'}'\u2019{_SPACES}]"
    whole = rf"[0-9]*|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}}"
    bare = (
        text.str.replace_all("\u2212", "-", literal=True)
        .str.replace(rf"^(\(?-?){_CURRENCY}|{_CURRENCY}(\)?)$", "${1}${2}")
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
        .str.replace(f"[{_SPACES}]?%$", "e-2")
    )
    valid = bare.str.contains(rf"^[-+]?(?:{whole})(?:[{decimal}][0-9]*)?(?:[eE][-+]?[0-9]+)?$")
    plain = bare.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~valid, None)


def has_mark(text: pl.Series) -> pl.Series:
    return text.str.contains("[.,]").fill_null(False)


def having(pattern: str, columns: Sequence[pl.Series]) -> list[pl.Series]:
    """The columns with a match. Usually there is none, which one search of them all shows."""
    if not columns or not pl.concat(columns).str.contains(pattern).any():
        return []
    return [column for column in columns if column.str.contains(pattern).any()]


def decimal_mark(columns: Sequence[pl.Series], separator: str | None, name: str) -> Mark | None:
    """The mark that these columns of numerals use, or None if they hold only whole numbers."""
    if not columns:
        return None
    values = pl.concat(columns)
    clear = values.filter(has_mark(values) & ~values.str.contains(_DOUBTFUL))
    with_point = parse(clear, ".").is_not_null()
    points, commas = int(with_point.sum()), parse(clear.filter(~with_point), ",").count()
    if points or commas:
        return "," if commas > points else "."
    doubts = having(_DOUBTFUL, columns)
    for column in doubts:
        doubtful = column.filter(column.str.contains(_DOUBTFUL))
        if not _surely_english(column, doubtful, separator):
            raise InputError(
                f"{name}: {doubtful[0]!r} in column {column.name!r} could have decimals or "
                "thousands. Name the decimal mark with --decimal '.' or --decimal ','."
            )
    return "." if doubts else None


def _surely_english(column: pl.Series, doubtful: pl.Series, separator: str | None) -> bool:
    if doubtful.str.contains(",", literal=True).any():
        return separator == ","
    # Whoever writes 950 without decimals would write 1.2, unless 1.200 is twelve hundred.
    grouped = doubtful.str.ends_with("0").any() and not has_mark(column).all()
    return separator != ";" and not (grouped and separator == "\t")
