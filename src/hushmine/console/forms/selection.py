"""The selection builder: one row for each thing said about a column."""

from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from hushmine.console.forms.form import Form
from hushmine.errors import InputError
from hushmine.selection import Selection, grammar
from hushmine.selection.terms import GAP_TESTS, LISTINGS, Condition, Operator
from hushmine.selection.values import number_text

SETTINGS = ("where", "categorical", "levels", "ranges", "log", "bands")
"""Those that the builder covers. Any other gets an ordinary field."""


@dataclass(frozen=True)
class Rule:
    words: str
    takes: str
    """As its value: "one", "several", "numbers" or "nothing"."""
    example: str = ""


CONDITIONS = {
    "=": Rule("is", "one"),
    "!=": Rule("is not", "one"),
    "<": Rule("is under", "numbers"),
    "<=": Rule("is at most", "numbers"),
    ">": Rule("is over", "numbers"),
    ">=": Rule("is at least", "numbers"),
    "in": Rule("is one of", "several", "a, b"),
    "not in": Rule("is none of", "several", "a, b"),
    "is missing": Rule("is missing", "nothing"),
    "is present": Rule("is present", "nothing"),
}
TREATMENTS = {
    "ranges": Rule("is valid only from", "numbers", "18 to 110"),
    "levels": Rule("has only the levels", "several", "a, b"),
    "bands": Rule("is cut into bands at", "numbers", "40, 65"),
    "categorical": Rule("holds codes of categories", "nothing"),
    "log": Rule("is taken as log(1 + x)", "nothing"),
}
RULES = {"Use only rows where it": CONDITIONS, "In every row it": TREATMENTS}

_PARSERS = {
    "ranges": grammar.parse_range,
    "levels": grammar.parse_levels,
    "bands": grammar.parse_band,
}


class Row(NamedTuple):
    column: str
    rule: str
    value: str = ""


def rows_in(form: Form) -> list[Row]:
    cells = zip(*(form.all(f"term_{name}") for name in Row._fields), strict=False)
    return [Row(column, rule, value.strip()) for column, rule, value in cells if column or value]


def read(form: Form) -> dict[str, tuple[Any, ...]]:
    terms: dict[str, list[Any]] = {name: [] for name in SETTINGS}
    for row in rows_in(form):
        term = _term(row)
        terms["where" if row.rule in CONDITIONS else row.rule].append(term)
    return {name: tuple(listed) for name, listed in terms.items()}


def filled(selection: Selection) -> list[tuple[str, str]]:
    rows = [
        *(Row(one.column, one.operator, _values(one)) for one in selection.where),
        *(
            Row(one.column, "ranges", f"{number_text(one.low)} to {number_text(one.high)}")
            for one in selection.ranges
        ),
        *(Row(one.column, "levels", grammar.show_names(one.names)) for one in selection.levels),
        *(
            Row(one.column, "bands", ", ".join(map(number_text, one.cuts)))
            for one in selection.bands
        ),
        *(Row(column, "categorical") for column in selection.categorical),
        *(Row(column, "log") for column in selection.log),
    ]
    return [(f"term_{name}", text) for row in rows for name, text in row._asdict().items()]


def _term(row: Row) -> Any:
    rule = CONDITIONS.get(row.rule) or TREATMENTS.get(row.rule)
    if rule is None or not row.column:
        raise InputError("Each row of the selection needs a column, and what to do with it.")
    if rule.takes != "nothing" and not row.value:
        raise InputError(f"In the selection, “{row.column} {rule.words}” needs a value.")
    if row.rule in CONDITIONS:
        return _condition(row)
    if row.rule not in _PARSERS:
        return row.column
    value = row.value.replace(" to ", "..") if row.rule == "ranges" else row.value
    try:
        return _PARSERS[row.rule]((row.column, value))
    except InputError as error:
        # The grammar's own examples are for the command line.
        cause = str(error) if "=" not in str(error) else f"Write it like this: {rule.example}"
        raise InputError(f"“{row.column} {rule.words} {row.value}” will not do. {cause}") from None


def _condition(row: Row) -> Condition:
    operator = cast(Operator, row.rule)
    if operator in GAP_TESTS:
        return Condition(row.column, operator)
    values = grammar.parse_names(row.value) if operator in LISTINGS else (row.value,)
    return Condition(row.column, operator, values)


def _values(condition: Condition) -> str:
    if condition.operator in LISTINGS:
        return grammar.show_names(condition.values)
    return "".join(condition.values)
