"""Watching requests, and deciding on them."""

from starlette.responses import Response

from hushmine.console.visit import Visit


def show_all(visit: Visit) -> Response:
    return visit.page("requests", requests=visit.requests[::-1])


def show(visit: Visit) -> Response:
    request = visit.member.request(visit.form.text("id"))
    activity = visit.keeper.activity(request.id)
    return visit.page("request", overview=visit.overview, request=request, activity=activity)


def approve(visit: Visit) -> Response:
    request = visit.member.approve(visit.form.text("id"), standing=visit.form.flag("standing"))
    return visit.go(f"request?id={request.id}", "You have approved this request.")


def deny(visit: Visit) -> Response:
    request = visit.member.deny(visit.form.text("id"), visit.form.text("reason") or None)
    return visit.go(f"request?id={request.id}")
