"""Several items in one cell: tea|jam, or a list as Python, JSON, R or PostgreSQL writes it."""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Collection
from typing import Literal

import polars as pl

from hushmine.sources.chunks import Grid
from hushmine.sources.numbers import looks_numeric

_OPENER = r"(?:(?:frozenset|set|array|list|c)\(\s*[\[{]?|[\[{(])"
_BRACKETED = rf"(?s)^(?:{_OPENER}\s*(.*?)\s*(?:[\]}}]\s*\)|\))|\[(.*)\]|\{{(.*)\}}|character\(0\))$"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_CLOSERS = ("]", "}", ")")
_WRAPPED = re.compile(r"np\.\w+\((.*)\)")
_DICTIONARY = re.compile(r"""["']\s*:""")
_NUMBER = re.compile(r"\D?\d{1,3}(?:[., ]\d{3})*(?:[.,]\d+)?\D{0,2}|-?\d+(?:[.,]\d+)?")

_SEPARATORS = ("|", ";", "\n", "\t", ",")
# These are as often part of a name.
_DOUBTFUL = ("+", "/", "&", " ")
_NAMES = {"tab": "\t", "space": " ", "newline": "\n"}

Role = Literal["only", "beside", "long"]
"""Whether a column is all that could hold a row's items, stands beside others that could, or is
the item of a row among several of one basket."""


def is_bracketed(values: Collection[str]) -> bool:
    if not values or not all(re.match(_BRACKETED, value) for value in values):
        return False
    return not any(map(_DICTIONARY.search, values))


def separator_of(cells: Collection[str], role: Role) -> str | None:
    """What stands between the items, if these cells are lists."""
    values = set(cells) - {""}
    if is_bracketed(values):
        inside = "".join(re.sub(_QUOTED, "", value) for value in values)
        if re.fullmatch(r"[\d\s\[\]]*\d \s*\d[\d\s\[\]]*", inside):  # As NumPy prints numbers.
            return " "
        return next((mark for mark in ",|;" if mark in inside), ",")
    if role != "only" and all(map(_NUMBER.fullmatch, values)):
        return None
    for mark in _SEPARATORS:
        having = sum(mark in value for value in values)
        # One stray cell makes no column a list.
        is_usual = having > 2 or (having and 4 * sum(mark in cell for cell in cells) >= len(cells))
        if (is_usual or (having and role == "only")) and _is_separator(
            mark, having / len(values), values, role
        ):
            return mark
    is_spaced = any(" " in value for value in values)
    are_codes = all(re.fullmatch(r"\S*\d\S*(?: +\S*\d\S*)*", value) for value in values)
    return " " if role == "only" and is_spaced and are_codes and _recurs(values, " ") else None


def _is_separator(mark: str, share: float, values: Collection[str], role: Role) -> bool:
    recurs = _recurs(values, mark)
    if mark != ",":
        return recurs or (role == "only" and share >= 0.2)
    # Names have commas too, but cutting names makes more values, and cutting lists makes fewer.
    parts = {part.strip() for value in values for part in value.split(mark)}
    if role == "long":
        return recurs and len(parts) < len(values)
    is_text = not all(map(looks_numeric, values))
    return (recurs and share >= 0.2) or (role == "only" and share >= 0.5 and is_text)


def doubtful_separator(values: Collection[str]) -> str | None:
    """A mark that would make lists of these cells, though it may be part of the names."""
    for mark in _DOUBTFUL:
        if 3 * sum(mark in value for value in values) >= len(values) and _recurs(values, mark):
            return mark
    return None


def _recurs(values: Collection[str], mark: str) -> bool:
    """Whether a part stands alone in one cell and with others in another, or changes its place."""
    places: dict[str, set[int]] = defaultdict(set)
    for value in values:
        parts = [part.strip() for part in value.split(mark)]
        for place, part in enumerate(parts):
            places[part].add(place if len(parts) > 1 else -1)
    return any(len(seen) > 1 for part, seen in places.items() if part)


def first_opened(row: list[str]) -> int | None:
    return next((place for place, cell in enumerate(row) if re.match(_OPENER, cell)), None)


def are_unquoted(rows: Grid) -> bool:
    """Whether the file's own separator cuts through brackets, as in 1,{tea,jam}."""
    is_cut = False
    for row in rows:
        start = first_opened(row)
        if start is None or not any(cell.endswith(_CLOSERS) for cell in row[start:]):
            return False
        is_cut |= not row[start].endswith(_CLOSERS)
    return is_cut


def rejoined(cells: list[str], separator: str) -> str:
    """One text, without whatever follows a list in brackets."""
    if cells and re.match(_OPENER, cells[0]):
        ends = [place for place, cell in enumerate(cells, 1) if cell.rstrip().endswith(_CLOSERS)]
        cells = cells[: max(ends, default=len(cells))]
    return separator.join(cells)


def split(cells: pl.Series, separator: str) -> pl.Series:
    """Trimmed text as lists. A quoted item keeps its quotes, until `unquoted`."""
    parts = cells.str.split(separator)
    bracketed = cells.str.contains(r"[\]})]$").fill_null(False)
    if bracketed.any():
        bracketed &= cells.str.contains(_BRACKETED).fill_null(False)
    if not bracketed.any():
        return parts
    marks = "".join(f"\\x{{{ord(mark):x}}}" for mark in separator)
    inside = cells.str.replace(_BRACKETED, "${1}${2}${3}")
    return inside.str.extract_all(rf"{_QUOTED}|[^{marks}\s][^{marks}]*").zip_with(bracketed, parts)


def unquoted(item: str) -> str:
    item = item.strip()
    if wrapped := _WRAPPED.fullmatch(item):
        item = wrapped[1]
    if not re.fullmatch(_QUOTED, item):
        return item
    if "\\" not in item:
        return item[1:-1]
    with warnings.catch_warnings(action="ignore"):
        try:
            # JSON writes a slash with a backslash, and a rare character as two halves.
            text = str(ast.literal_eval(item.replace("\\/", "/")))
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except (SyntaxError, ValueError):
            return item[1:-1]


def given_separator(option: str) -> str | None:
    """The mark that --item-separator is or names."""
    return None if option.lower() == "none" else _NAMES.get(option.lower(), option or None)
