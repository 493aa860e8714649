"""The terms of a selection as people type them. The text is only ever split, never run.

    condition = column ("=" | "!=" | "<" | "<=" | ">" | ">=") value
              | column ("in" | "not in") value {"," value}
              | column ("is missing" | "is present")
    levels    = column "=" value {"," value}
    range     = column "=" number ".." number
    band      = column "=" number {"," number}

A column or a value may be put in quotes. Inside them, a quote of the same sort is doubled.
"""

import math
import re
from collections.abc import Iterable
from typing import cast

from hushmine import limits
from hushmine.errors import InputError
from hushmine.selection.terms import LISTINGS, Band, Condition, Levels, Operator, Range
from hushmine.selection.values import number_in, number_text

Assignment = str | tuple[str, object]
"""Text, or an entry of a mapping, such as ("age", [40, 65])."""

_QUOTED = r"""(?:"(?:[^"]|"")*+"|'(?:[^']|'')*+'|`(?:[^`]|``)*+`)"""
_QUOTED_START = re.compile(_QUOTED)
_LIST_ENTRY = re.compile(rf"\s*+({_QUOTED}\s*+|[^,]*+)(,|\Z)")
_SYMBOLS = re.compile(r"[<>=!~≤≥≠]+")
_IN = re.compile(r"(?<=\s)(?:not\s+)?in(?=\s)", re.IGNORECASE)
_ENTRY_END = re.compile(r""",|(?<=\s)["'`]""")
_IS = re.compile(r"(?<=\s)is\s+(missing|present)\Z", re.IGNORECASE)
_SECOND_CONDITION = re.compile(r"\s(?:and|or|&&?|\|\|?)\s", re.IGNORECASE)
_NEEDS_QUOTES = re.compile(
    r"""[<>=!~≤≥≠,"'`&|]|^[\s(\[]|\s\Z|(?:^|\s)(?:in|is|not|and|or)(?:\s|\Z)""", re.IGNORECASE
)
_OPERATORS = {"==": "=", "≤": "<=", "≥": ">=", "≠": "!="} | {
    symbol: symbol for symbol in ("=", "!=", "<", "<=", ">", ">=")
}
_HOW_TO_WRITE = (
    'Use = != < <= > >=, or write "site in a,b", "chol is missing" or "chol is present".'
)


def parse_condition(text: str) -> Condition:
    text = _trimmed(text)
    _refuse_second_condition(text)
    quoted = _QUOTED_START.match(text)
    found = _find_operator(text, quoted.end() if quoted else 0)
    if not found:
        raise InputError(f"The condition {text!r} has no operator. {_HOW_TO_WRITE}")
    column, rest = _unquoted(text[: found.start()]), text[found.end() :].strip()
    written = " ".join(found[0].casefold().split())
    if found.re is _SYMBOLS and written not in _OPERATORS:
        raise InputError(f"{written!r} is not an operator, in {text!r}. {_HOW_TO_WRITE}")
    operator = cast(Operator, _OPERATORS.get(written, written))
    if not column:
        raise InputError(f"The condition {text!r} names no column. Write it like this: age >= 18")
    if found.re is _IS:
        return Condition(column, operator)
    if not rest:
        raise InputError(f"The condition {text!r} has no value after {written!r}.")
    if operator not in LISTINGS:
        return Condition(column, operator, (_unquoted(rest),))
    in_brackets = rest[0] + rest[-1] in ("()", "[]")
    return Condition(column, operator, parse_names(rest[1:-1] if in_brackets else rest))


def parse_names(text: str) -> tuple[str, ...]:
    """Names with commas between them."""
    names = []
    for entry in _LIST_ENTRY.finditer(_trimmed(text)):
        names.append(_unquoted(entry[1]))
        if not entry[2]:
            break
    if not all(name.strip() for name in names):
        raise InputError(f"The list {text!r} has a blank entry. Write it like this: a,b,c")
    return tuple(names)


def parse_levels(given: Assignment) -> Levels:
    column, names = _assignment(_as_text(given, ","), "site=north,south")
    return Levels(column, parse_names(names))


def parse_range(given: Assignment) -> Range:
    text, example = _as_text(given, ".."), "age=18..110"
    column, ends = _assignment(text, example)
    low, dots, high = ends.partition("..")
    if not dots or high.startswith("."):
        raise InputError(f"{text!r} needs two numbers with '..' between them, as in {example}")
    return Range(column, _number(low, text, example), _number(high, text, example))


def parse_band(given: Assignment) -> Band:
    text, example = _as_text(given, ","), "age=40,65"
    column, cuts = _assignment(text, example)
    return Band(column, tuple(_number(cut, text, example) for cut in cuts.split(",")))


def show_condition(condition: Condition) -> str:
    values = show_names(condition.values)
    return f"{_quoted(condition.column)} {condition.operator} {values}".rstrip()


def show_names(names: tuple[str, ...]) -> str:
    return ",".join(map(_quoted, names))


def show_levels(levels: Levels) -> str:
    return f"{_quoted(levels.column)}={show_names(levels.names)}"


def show_range(valid: Range) -> str:
    return f"{_quoted(valid.column)}={number_text(valid.low)}..{number_text(valid.high)}"


def show_band(band: Band) -> str:
    return f"{_quoted(band.column)}={','.join(map(number_text, band.cuts))}"


def _find_operator(text: str, start: int) -> re.Match[str] | None:
    """Names hold words like "in" and "is" too, as in "stay in days > 3", so a symbol wins."""
    symbol = _SYMBOLS.search(text, start)
    end = symbol.start() if symbol else len(text)
    if not symbol and (gap_test := _IS.search(text, start)):
        return gap_test
    words = list(_IN.finditer(text, start, end))
    if not words:
        return symbol
    first_entry_ends = _ENTRY_END.search(text, words[0].end(), end)
    if first_entry_ends:
        words = [word for word in words if word.end() <= first_entry_ends.start()]
    listed = text[words[-1].end() : end].strip()
    symbol_is_listed = listed[:1] in ("", '"', "'", "`") or listed[-1] in ",\"'`"
    return words[-1] if symbol_is_listed or not symbol else symbol


def _refuse_second_condition(text: str) -> None:
    """Taken as part of a value, it would match no row."""
    pieces = _SECOND_CONDITION.split(_QUOTED_START.sub("_", text))
    if sum(_find_operator(piece.strip(), 0) is not None for piece in pieces) > 1:
        raise InputError(
            f"{text!r} holds two conditions. Give each its own --where: a row must meet them all. "
            'For one of several values, write "site in a,b".'
        )


def _as_text(given: Assignment, separator: str) -> str:
    if not isinstance(given, tuple | list) or len(given) != 2:
        return _trimmed(given)
    column, values = given
    if isinstance(values, Iterable) and not isinstance(values, str):
        values = separator.join(_quoted(str(value)) for value in values)
    return f"{_quoted(str(column))}={values}"


def _assignment(text: str, example: str) -> tuple[str, str]:
    quoted = _QUOTED_START.match(text)
    equals = text.find("=", quoted.end() if quoted else 0)
    if equals < 1:
        raise InputError(f"{text!r} needs a column, then '=', as in {example}")
    return _unquoted(text[:equals]), text[equals + 1 :]


def _number(part: str, text: str, example: str) -> float:
    number = number_in(part)
    if math.isnan(number):
        raise InputError(f"{part.strip()!r} is not a number, in {text!r}. An example: {example}")
    return number


def _trimmed(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"A selection is written as text, not as {text!r}.")
    if len(text) > limits.MAX_TERM_LENGTH:
        raise InputError(f"A term of the selection is over {limits.MAX_TERM_LENGTH:,} characters.")
    return text.strip()


def _unquoted(text: str) -> str:
    text = text.strip()
    if not _QUOTED_START.fullmatch(text):
        return text
    return text[1:-1].replace(text[0] * 2, text[0])


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES.search(name) else name
