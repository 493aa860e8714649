"""Watching requests, and deciding on them."""

from starlette.responses import Response

from hushmine.console.context import MemberContext
from hushmine.console.forms.form import digest
from hushmine.console.page import Page
from hushmine.console.pages import datasets
from hushmine.errors import HushmineError, RefusedError, local_failure
from hushmine.group import WARNINGS, Disclosure, RequestInfo


def show_all(context: MemberContext) -> Page:
    return Page("requests", requests=context.requests[::-1])


def show(context: MemberContext) -> Page:
    request = context.member.request(context.form.text("id"), fresh=False)
    return Page(
        "request",
        overview=context.overview,
        request=request,
        activity=context.service.activity(request.id),
        seen=as_shown(context, request.dataset, request),
    )


def as_shown(context: MemberContext, name: str, sheet: RequestInfo | Disclosure) -> str:
    """What a decision rests on: the job, the members, the data, the cost and the warnings."""
    dataset = context.shared(name)
    own = dataset and dataset.own and datasets.as_shown(dataset.own)
    warnings = [sheet.sheet.get(heading) for heading in WARNINGS]
    return digest(sheet.job, context.overview.roster_fingerprint, own, sheet.charge, warnings)


def approve(context: MemberContext) -> Response:
    form = context.form
    request = context.member.request(form.text("id"))
    try:
        if request.needs_decision:  # Else the page shows what has become of it.
            if as_shown(context, request.dataset, request) != form.text("seen"):
                raise RefusedError("Nothing was approved: the sheet has changed. Read it again.")
            context.member.approve(request.id, standing=form.flag("standing"))
            context.tell("good", "You have approved this request.")
    except (HushmineError, OSError) as error:
        context.tell("bad", str(local_failure(error)))
    return context.go(f"request?id={request.id}")


def deny(context: MemberContext) -> Response:
    request_id = context.member.request(context.form.text("id"), fresh=False).id
    try:
        context.member.deny(request_id, context.form.text("reason") or None)
    except RefusedError:
        # A second click finds the request closed by the first.
        if context.member.request(request_id, fresh=False).stage not in ("done", "ended"):
            raise
    return context.go(f"request?id={request_id}")
