"""Asking the group for a job: a form, a look at what it would open, and the request."""

from typing import Any

import msgspec
from starlette.responses import Response

from hushmine import limits
from hushmine.api.backend import group_backend
from hushmine.console.context import MemberContext
from hushmine.console.follow_ups import follow_ups
from hushmine.console.forms import selection
from hushmine.console.forms.form import Form
from hushmine.console.forms.job import JobForm
from hushmine.console.page import Page
from hushmine.console.pages.datasets import own_part
from hushmine.console.pages.requests import as_shown
from hushmine.data import Baskets
from hushmine.errors import HushmineError, InputError, RefusedError, local_failure
from hushmine.jobs.kind import JobKind
from hushmine.jobs.kinds import decode_job, kind_named, kind_of
from hushmine.jobs.settings import JobSettings
from hushmine.selection import grammar


def show_form(context: MemberContext) -> Page:
    if context.form.flag("request"):
        request = context.member.request(context.form.text("request"))
        if request.job is None:
            raise InputError("That request's job is malformed.")
        return _filled_form(context, request.dataset, request.job)
    dataset, _ = own_part(context, context.form.text("dataset"))
    job_form = _job_form(context, dataset.name, kind_named(context.form.text("kind")))
    return _form_page(context, dataset.name, job_form)


def show_filled_form(context: MemberContext) -> Page:
    return _filled_form(context, context.form.text("dataset"), _decoded(context.form.text("job")))


def review(context: MemberContext) -> Page:
    form, name = context.form, context.form.text("dataset")
    job_form = _job_form(context, name, kind_named(form.text("kind")))
    try:
        earlier = _decoded(form.text("earlier")) if form.flag("keep_earlier") else None
        job = job_form.read(form, earlier)
    except HushmineError as error:
        return _form_page(context, name, job_form, form, error)
    return _review_page(context, name, job)


def follow_up(context: MemberContext) -> Page:
    """From a result straight to the review of the next request."""
    stored = context.member.result(context.form.text("id"))
    dataset, own = own_part(context, stored.record.dataset)
    result = context.member.verified(stored.record.id)
    offered = follow_ups(result)
    if (name := context.form.text("then")) not in offered:
        raise InputError("This result offers no such next step.")
    return _review_page(context, dataset.name, offered[name].job(result, own.preview))


def submit(context: MemberContext) -> Page | Response:
    """Asking is this member's approval, so it holds only for the sheet that was read."""
    name, job = context.form.text("dataset"), _decoded(context.form.text("job"))
    try:
        if as_shown(context, name, context.member.draft(name, job)) != context.form.text("seen"):
            raise RefusedError("Nothing was sent: this sheet has changed. Read it again.")
        request_id = context.member.submit(name, job)
    except HushmineError as error:
        return _review_page(context, name, job, error)
    return context.go(f"request?id={request_id}")


def _review_page(
    context: MemberContext, name: str, job: JobSettings, error: HushmineError | None = None
) -> Page:
    dataset, refusal = own_part(context, name)[0], None
    try:
        job = _completed(context, name, job)
    except (HushmineError, OSError) as unreadable:
        refusal = str(local_failure(unreadable))
    draft = context.member.draft(name, job)
    return Page(
        "review",
        error,
        dataset=dataset,
        draft=draft,
        refusal=draft.hindrance or refusal,
        encoded=_encoded(job),
        seen=as_shown(context, name, draft),
    )


def _completed(context: MemberContext, name: str, job: JobSettings) -> JobSettings:
    """This reads the source, and so also notices one that has changed."""
    reads = kind_of(job).reads
    backend = group_backend(context.member, name, reads, limits.DEFAULT_TIMEOUT, job.selection)
    if isinstance(backend.data[0], Baskets) and "case_sensitive" in job.__struct_fields__:
        job = job.but(case_sensitive=backend.data[0].case_sensitive)
    return backend.completed(job)


def _job_form(context: MemberContext, name: str, kind: JobKind[Any, Any]) -> JobForm:
    seen = own_part(context, name)[1].preview
    return JobForm(kind, seen.columns, seen.ids)


def _filled_form(context: MemberContext, name: str, job: JobSettings) -> Page:
    job_form = _job_form(context, name, kind_of(job))
    # A column of text is a category by itself, and needs no row in the builder.
    texts = own_part(context, name)[1].preview.levels
    coded = tuple(column for column in job.selection.categorical if column not in texts)
    filled = job_form.filled(job, job.selection.but(categorical=coded))
    pairs = [*filled.pairs, ("earlier", _encoded(job)), ("keep_earlier", "true")]
    return _form_page(context, name, job_form, Form(pairs))


def _form_page(
    context: MemberContext,
    name: str,
    job_form: JobForm,
    form: Form | None = None,
    error: HushmineError | None = None,
) -> Page:
    dataset, own = own_part(context, name)
    blank = job_form.blank(own.preview.numbers, dataset.min_cell)
    form = form or blank
    earlier = _decoded(form.text("earlier")) if form.flag("earlier") else None
    return Page(
        "job",
        error,
        form=form,
        dataset=dataset,
        kind=job_form.kind,
        sections=job_form.sections,
        changed=job_form.changed_sections(form, blank),
        kept=[one.setting.label for one in job_form.kept(earlier)],
        columns=own.preview.columns,
        levels=own.preview.levels,
        terms=selection.rows_in(form),
        rules=selection.RULES,
        quoted=grammar.show_names,
    )


def _encoded(job: JobSettings) -> str:
    return msgspec.json.encode(job).decode()


def _decoded(text: str) -> JobSettings:
    try:
        return decode_job(text.encode())
    except (ValueError, RecursionError):
        raise InputError("This form's job is malformed. Open the form again.") from None
