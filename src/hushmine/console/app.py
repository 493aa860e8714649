"""The console's addresses, and the login and CSRF checks in front of them."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from hushmine import limits
from hushmine.console.context import CONSOLE, Context, MemberContext
from hushmine.console.forms.form import Form
from hushmine.console.guard import Guard
from hushmine.console.logins import COOKIE, Logins
from hushmine.console.page import Page
from hushmine.console.pages import datasets, entrance, group, jobs, records, requests, sharing
from hushmine.console.service import MemberService, same_secret
from hushmine.errors import InputError, RefusedError, local_failure
from hushmine.report.page import SCRIPTS, STYLES
from hushmine.report.templating import REPORT, asset

C = TypeVar("C", bound=Context)
Handler = Callable[[C], Page | Response]
Endpoint = Callable[[Request], Awaitable[Response]]

POLL_HEADER = "X-Hushmine-Poll"

_NOT_KEPT = ("csrf", "passphrase", "passphrase_again", "setup_code")


def _in_group(handle: Handler[MemberContext]) -> Handler[MemberContext]:
    def handle_for_member(context: MemberContext) -> Page | Response:
        if reason := context.member.departure:
            return Page("no_group", reason=reason)
        return handle(context)

    return handle_for_member


def _show_kept(context: Context) -> Page | Response:
    return context.kept.find(context.form.text("page")) or context.go("")


# These forms need no token: each carries a secret, and must still work after a restart.
_OUTSIDE: dict[str, Handler[Context]] = {
    "GET /": entrance.show,
    "POST /login": entrance.log_in,
    "GET /setup": entrance.show_setup,
    "POST /setup": entrance.set_up,
    "GET /answer": _show_kept,
}
# A GET changes nothing.
_FOR_MEMBERS: dict[str, Handler[MemberContext]] = {
    "GET /": group.show,
    "POST /invite": group.invite,
    "GET /invitations": group.show_invitations,
    "POST /uninvite": group.uninvite,
    "POST /confirm": group.confirm,
    "GET /depart": group.ask_to_depart,
    "POST /depart": group.depart,
    "GET /datasets": datasets.show,
    "GET /unshare": datasets.ask_to_unshare,
    "POST /unshare": datasets.unshare,
    "GET /share": sharing.show_form,
    "POST /preview": sharing.preview,
    "POST /share": sharing.share,
    "GET /job": jobs.show_form,
    "POST /job": jobs.show_filled_form,
    "POST /review": jobs.review,
    "GET /follow-up": jobs.follow_up,
    "POST /submit": jobs.submit,
    "GET /requests": requests.show_all,
    "GET /request": requests.show,
    "POST /approve": requests.approve,
    "POST /deny": requests.deny,
    "GET /answer": _show_kept,
}
_INSIDE: dict[str, Handler[MemberContext]] = {
    **{line: _in_group(handle) for line, handle in _FOR_MEMBERS.items()},
    "GET /results": records.show_results,
    "GET /result": records.show_result,
    "GET /download": records.download,
    "GET /ledger": records.show_ledger,
    "GET /status": entrance.show_status,
    "POST /logout": entrance.log_out,
}
_ASSETS = {
    "console.css": (
        "text/css",
        [*((REPORT, one) for one in STYLES), (CONSOLE, "console.css")],
    ),
    "console.js": ("text/javascript", [(CONSOLE, "console.js"), (CONSOLE, "forms.js")]),
    "report.js": ("text/javascript", [(REPORT, one) for one in SCRIPTS]),
    "icon.svg": ("image/svg+xml", [(CONSOLE, "icon.svg")]),
}


def build(service: MemberService, logins: Logins, port: int) -> ASGIApp:
    def outside(handle: Handler[Context]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return await _answer(request, handle, Context(service, logins, await _form(request)))

        return endpoint

    def inside(handle: Handler[MemberContext]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            path, is_poll = f"/{request.path_params['login']}/", POLL_HEADER in request.headers
            login = logins.find(path, request.cookies.get(COOKIE, ""))
            if login is None:
                return Response(status_code=401) if is_poll else RedirectResponse("/?ended=1", 303)
            if not is_poll:
                logins.renew(login)
            context = MemberContext(service, logins, await _form(request), login, is_poll)
            return await _answer(request, handle, context)

        return endpoint

    async def not_found(request: Request, _error: Exception) -> Response:
        response = Context(service, logins, Form()).render(
            Page("error", InputError("There is no such page."))
        )
        response.status_code = 404
        return response

    routes = [
        *(_asset_route(name, *content) for name, content in _ASSETS.items()),
        *(_route("", line, outside(handle)) for line, handle in _OUTSIDE.items()),
        *(_route("/{login}", line, inside(handle)) for line, handle in _INSIDE.items()),
    ]
    app = Starlette(routes=routes, exception_handlers={404: not_found, 405: not_found})
    app.router.redirect_slashes = False
    return Guard(RequestBodyLimitMiddleware(app, limits.MAX_FORM_BYTES), port)


def _route(prefix: str, line: str, endpoint: Endpoint) -> Route:
    method, path = line.split()
    return Route(prefix + path, endpoint, methods=[method])


def _asset_route(name: str, media_type: str, files: list[tuple[str, str]]) -> Route:
    content = "".join(asset(*file) for file in files)

    async def endpoint(_request: Request) -> Response:
        return Response(content, media_type=media_type)

    return Route(f"/assets/{name}", endpoint)


async def _form(request: Request) -> Form:
    encoded = await request.body() if request.method == "POST" else request.scope["query_string"]
    return Form.parse(encoded)


async def _answer(request: Request, handle: Handler[C], context: C) -> Response:
    is_form = request.method == "POST"

    def answer() -> Response:
        try:
            if is_form and isinstance(context, MemberContext):
                _check_token(context)
            answered = handle(context)
        except Exception as error:  # noqa: BLE001 - a person gets a page, never a traceback
            answered = Page("error", local_failure(error))
        if isinstance(answered, Response):
            return answered
        if not is_form:
            return context.render(answered)
        answered.form = (answered.form or context.form).without(*_NOT_KEPT)
        return context.go(f"answer?page={context.kept.keep(answered)}")

    return await run_in_threadpool(answer)


def _check_token(context: MemberContext) -> None:
    if not same_secret(context.form.exact("csrf"), context.login.csrf):
        raise RefusedError("This form is out of date, so nothing was done. Open it again.")
