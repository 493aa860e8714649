"""The reading options as fields, and the preview's choices for each column."""

from dataclasses import replace
from typing import Any

from hushmine.console.forms import fields
from hushmine.console.forms.fields import Field, field_for
from hushmine.console.forms.form import Form
from hushmine.errors import InputError
from hushmine.settings import Declared, Setting, declared
from hushmine.sources import ReadOptions

ROLES = {
    "": "As detected",
    "number": "Number",
    "category": "Category",
    "id": "Id of the row",
    "exclude": "Leave out",
}
GENERAL, BASKETS = "Reading options", "Reading baskets"


def _pair(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not (name.strip() and value.strip()):
        raise InputError(f"{text!r} needs a column, then '=', then a value.")
    return name.strip(), value.strip()


def _pairs(label: str, help_text: str) -> Setting:
    return Setting(label, help_text, parse=_pair, show="=".join)


_LAYOUTS = {
    "basket": "One basket on each line",
    "long": "Long: one item on each line",
    "onehot": "One-hot: a column for each item",
    "table": "A table of categories",
}
_SETTINGS = {
    GENERAL: {
        "table": Setting("Table of a database"),
        "query": Setting("SQL query", "In a query on a file, the table is called source."),
        "sheet": Setting("Sheet of a workbook"),
        "header": Setting("First row names the columns"),
        "skip_rows": Setting("Rows to skip at the top"),
        "units_rows": Setting("Rows of units under the names"),
        "delimiter": Setting("Delimiter", "A character, “tab” or “space”."),
        "decimal": Setting("Decimal mark", choices={".": "Point", ",": "Comma"}),
        "encoding": Setting("Encoding"),
        "na": Setting("Marks for a missing value"),
        "na_in": _pairs("Marks for a missing value in one column", "COLUMN=MARK."),
        "rename": _pairs("Rename columns", "OLD=NEW."),
        "id": Setting("Id column"),
        "columns": Setting("Use only these columns"),
        "exclude": Setting("Leave out these columns"),
        "types": _pairs("Types of columns", "COLUMN=number, or category, text, date."),
        "scheduler": Setting("Dask scheduler"),
    },
    BASKETS: {
        "layout": Setting("Layout of baskets", choices=_LAYOUTS),
        "item": Setting("Column of items", "In the long layout."),
        "by": Setting("Columns that identify a basket", "In the long layout."),
        "quantity": Setting("Column of quantities", "In the long layout."),
        "item_separator": Setting("What separates items in a cell"),
        "fill_down": Setting("A blank continues the basket above"),
        "skip_fields": Setting("Fields to skip on each line"),
        "ignore_item": Setting("Leave out these items"),
        "aliases": Setting("File of other spellings"),
        "case_sensitive": Setting("Keep Milk and milk apart"),
    },
}


def _field(one: Declared) -> Field | None:
    """An option that has no words here yet is still offered, under its own name."""
    section = BASKETS if one.name in _SETTINGS[BASKETS] else GENERAL
    setting = _SETTINGS[section].get(one.name, Setting(one.name.replace("_", " ").capitalize()))
    field = field_for(replace(one, setting=replace(setting, section=section)))
    if field and field.choices:
        return replace(field, choices={**field.choices, "": "Detect it"})
    return field


FIELDS = [field for one in declared(ReadOptions) if (field := _field(one))]


def read(form: Form) -> ReadOptions:
    values = {one.name: value for one in FIELDS if (value := one.read(form)) is not None}
    _add_roles(values, form)
    return ReadOptions(**values)


def filled(options: ReadOptions) -> list[tuple[str, str]]:
    return fields.filled(FIELDS, {one.name: getattr(options, one.name) for one in FIELDS})


def role_of(column: str, options: ReadOptions) -> str:
    if column == options.id:
        return "id"
    if column in options.exclude or (options.columns and column not in options.columns):
        return "exclude"
    given = dict(options.types).get(column, "")
    return given if given in ROLES else ""


def marks_of(column: str, options: ReadOptions) -> str:
    return "; ".join(mark for name, mark in options.na_in if name == column)


def _add_roles(values: dict[str, Any], form: Form) -> None:
    """What was changed in the preview's table overrides the fields for the same thing."""
    names = ("preview_column", "was_role", "role", "was_marks", "marks")
    for column, was_role, role, was_marks, marks in zip(*map(form.all, names), strict=False):
        if marks != was_marks:
            others = (pair for pair in values.get("na_in", ()) if pair[0] != column)
            own = ((column, mark.strip()) for mark in marks.split(";") if mark.strip())
            values["na_in"] = (*others, *own)
        if role != was_role:
            _set_role(values, column, role)


def _set_role(values: dict[str, Any], column: str, role: str) -> None:
    values["types"] = tuple(pair for pair in values.get("types", ()) if pair[0] != column)
    if role in ("number", "category"):
        values["types"] += ((column, role),)
    if role == "id" or values.get("id") == column:
        values["id"] = column if role == "id" else None
    listing = "columns" if values.get("columns") else "exclude"
    is_listed = role == "exclude" if listing == "exclude" else role not in ("exclude", "id")
    others = tuple(name for name in values.get(listing, ()) if name != column)
    values[listing] = (*others, column) if is_listed else others
