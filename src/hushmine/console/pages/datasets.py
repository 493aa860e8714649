"""Sharing a source under a name, after a look at how it is read."""

from typing import Any

import msgspec
from starlette.responses import Response

from hushmine import limits
from hushmine.console.form import Form
from hushmine.console.visit import Visit
from hushmine.data import Kind
from hushmine.errors import HushmineError, InputError
from hushmine.group.client import local_failure
from hushmine.group.consent.shares import KIND_WORDS
from hushmine.sources import ReadOptions

_TEXTS = (
    *("table", "query", "sheet", "delimiter", "decimal", "encoding", "scheduler"),
    *("id", "layout", "item", "aliases"),
)
_LISTS = ("na", "columns", "exclude", "by", "ignore_item")


def show(visit: Visit) -> Response:
    return visit.page("datasets", datasets=visit.member.datasets())


def show_form(visit: Visit) -> Response:
    return visit.page("share", preview=None)


def preview(visit: Visit) -> Response:
    form = visit.form
    try:
        seen = visit.member.preview(_source(form), _options(form), _kind(form))
    except (HushmineError, OSError) as error:
        return visit.page("share", local_failure(error), preview=None)
    return visit.page("share", preview=seen, min_cell=_min_cell(form))


def share(visit: Visit) -> Response:
    form = visit.form
    try:
        _, warnings = visit.member.share(
            form.text("dataset"),
            _source(form),
            _options(form),
            kind=_kind(form),
            min_cell=_min_cell(form),
            auto_approve=form.flag("auto_approve"),
        )
    except (HushmineError, OSError) as error:
        return visit.page("share", local_failure(error), preview=None)
    response = visit.go("datasets", f"Shared as {form.text('dataset')}. No row left this machine.")
    for warning in warnings:
        visit.tell("caution", warning)
    return response


def unshare(visit: Visit) -> Response:
    name = visit.form.text("dataset")
    visit.member.unshare(name)
    return visit.go("datasets", f"{name} is no longer shared.")


def _source(form: Form) -> str:
    """Windows puts quotes around a copied path."""
    if not (source := form.text("source").strip('"')):
        raise InputError("Say where the data is: a file, a folder or a database URL.")
    return source


def _kind(form: Form) -> Kind | None:
    return next((kind for kind in KIND_WORDS if kind == form.text("kind")), None)


def _min_cell(form: Form) -> int:
    return form.numbers(min_cell="The smallest cell").get("min_cell", limits.DEFAULT_MIN_CELL)


def _options(form: Form) -> ReadOptions:
    renames = [line.rpartition("=")[::2] for line in form.lines("rename")]
    if not all(old.strip() and new.strip() for old, new in renames):
        raise InputError("Write each renaming as OLD=NEW, on a line of its own.")
    given: dict[str, Any] = {
        **form.texts(*_TEXTS),
        **{name: form.lines(name) for name in _LISTS},
        "rename": renames,
        "header": {"yes": True, "no": False}.get(form.text("header")),
        "case_sensitive": form.flag("case_sensitive"),
    }
    try:
        return msgspec.convert(given, ReadOptions)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
