"""Sharing a source under a name, after a look at how it is read."""

from typing import Any

from starlette.responses import Response

from hushmine.console.context import MemberContext
from hushmine.console.forms import reading, terms
from hushmine.console.forms.form import Form, digest
from hushmine.console.page import Page
from hushmine.console.pages.datasets import as_shown, own_part
from hushmine.data import Kind
from hushmine.errors import HushmineError, InputError, RefusedError, local_failure
from hushmine.group import KIND_WORDS, OwnShare, Preview

_OWN_FIELDS = ("again", "dataset", "source", "kind", *(one.name for one in terms.FIELDS))


def show_form(context: MemberContext) -> Page:
    pairs = context.form.pairs
    if not context.form.flag("again"):
        return _page(context, Form([*pairs, *terms.filled(None)]))
    dataset, own = own_part(context, context.form.text("dataset"))
    kind = "" if own.other_kind else dataset.kind
    return _page(
        context, Form([*pairs, ("kind", kind), *terms.filled(own), *reading.filled(own.options)])
    )


def preview(context: MemberContext) -> Page:
    form = context.form
    try:
        options, asked = reading.read(form), terms.read(form)
        # The roles chosen in the last preview become ordinary options.
        own = ((name, form.exact(name)) for name in _OWN_FIELDS)
        form = Form([*own, *reading.filled(options)])
        seen = context.member.preview(_source(context), options, _kind(form))
    except (HushmineError, OSError) as error:
        return _page(context, form, local_failure(error))
    return _page(
        context, form, preview=seen, options=options, asked=asked, seen=_seen(context, seen)
    )


def share(context: MemberContext) -> Page | Response:
    form, member = context.form, context.member
    name = form.text("dataset")
    try:
        source, options = _source(context), reading.read(form)
        if _seen(context, member.preview(source, options, _kind(form))) != form.text("seen"):
            raise RefusedError(
                f"The source, or what is shared as {name}, has changed since the preview. Nothing "
                "was shared. Preview it again."
            )
        if _replaced(context) and not form.flag("replace"):
            raise InputError(f"{name} is shared already. Say that this replaces it, or rename it.")
        _, warnings = member.share(name, source, options, kind=_kind(form), **terms.read(form))
    except (HushmineError, OSError) as error:
        return _page(context, form, local_failure(error))
    context.tell("good", f"Shared as {name}. No row left this machine.")
    for warning in warnings:
        context.tell("caution", warning)
    return context.go("datasets")


def _page(
    context: MemberContext, form: Form, error: HushmineError | None = None, **shown: Any
) -> Page:
    replaced = _replaced(context)
    opened = {one.section for one in reading.FIELDS if form.flag(one.name)}
    return Page(
        "share",
        error,
        form=form,
        terms=terms.FIELDS,
        reading=reading,
        replaced=replaced,
        again=replaced if form.flag("again") else None,
        opened=opened | {reading.GENERAL} if error else opened,
        **{"preview": None} | shown,
    )


def _replaced(context: MemberContext) -> OwnShare | None:
    dataset = context.shared(context.form.text("dataset"))
    return dataset.own if dataset else None


def _seen(context: MemberContext, seen: Preview) -> str:
    replaced = _replaced(context)
    return digest(seen.kind, seen.rows, seen.columns, replaced and as_shown(replaced))


def _source(context: MemberContext) -> str:
    # Windows puts quotes around a copied path.
    if source := context.form.text("source").strip('"'):
        return source
    if context.form.flag("again"):
        return context.member.source_of(context.form.text("dataset"))
    raise InputError("Say where the data is: a file, a folder or a database URL.")


def _kind(form: Form) -> Kind | None:
    return next((kind for kind in KIND_WORDS if kind == form.text("kind")), None)
