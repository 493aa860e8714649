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
from hushmine.console.form import Form
from hushmine.console.guard import Guard
from hushmine.console.keeper import Keeper, same_secret
from hushmine.console.logins import COOKIE, Logins
from hushmine.console.pages import datasets, entrance, group, jobs, records, requests
from hushmine.console.visit import CONSOLE, Caller, Visit
from hushmine.errors import InputError, RefusedError
from hushmine.group.client import local_failure
from hushmine.report import page
from hushmine.report.templating import REPORT, asset

C = TypeVar("C", bound=Caller)
Endpoint = Callable[[Request], Awaitable[Response]]

POLL_HEADER = "X-Hushmine-Poll"

_OUTSIDE: dict[str, Callable[[Caller], Response]] = {
    "GET /": entrance.show,
    "POST /login": entrance.log_in,
    "GET /setup": entrance.show_setup,
    "POST /setup": entrance.set_up,
}
# A GET changes nothing.
_INSIDE: dict[str, Callable[[Visit], Response]] = {
    "GET /": group.show,
    "POST /invite": group.invite,
    "POST /confirm": group.confirm,
    "GET /depart": group.ask_to_depart,
    "POST /depart": group.depart,
    "GET /datasets": datasets.show,
    "GET /share": datasets.show_form,
    "POST /preview": datasets.preview,
    "POST /share": datasets.share,
    "POST /unshare": datasets.unshare,
    "GET /job": jobs.show_form,
    "POST /job": jobs.show_form,
    "POST /review": jobs.review,
    "POST /submit": jobs.submit,
    "GET /requests": requests.show_all,
    "GET /request": requests.show,
    "POST /approve": requests.approve,
    "POST /deny": requests.deny,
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
        [*((REPORT, one) for one in page.STYLES), (CONSOLE, "console.css")],
    ),
    "console.js": ("text/javascript", [(CONSOLE, "console.js")]),
    "report.js": ("text/javascript", [(REPORT, one) for one in page.SCRIPTS]),
    "icon.svg": ("image/svg+xml", [(CONSOLE, "icon.svg")]),
}


def build(keeper: Keeper, logins: Logins, port: int) -> ASGIApp:
    def outside(handle: Callable[[Caller], Response]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            return await _answer(request, handle, Caller(keeper, logins, await _form(request)))

        return endpoint

    def inside(handle: Callable[[Visit], Response]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            path, is_poll = f"/{request.path_params['login']}/", POLL_HEADER in request.headers
            login = logins.find(path, request.cookies.get(COOKIE, ""))
            if login is None:
                return Response(status_code=401) if is_poll else RedirectResponse("/?ended=1", 303)
            if not is_poll:
                logins.renew(login)
            visit = Visit(keeper, logins, await _form(request), login, is_poll)
            return await _answer(request, handle, visit)

        return endpoint

    async def not_found(request: Request, _error: Exception) -> Response:
        response = Caller(keeper, logins, Form("")).page(
            "error", InputError("There is no such page.")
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
    return Form(encoded.decode(errors="replace"))


async def _answer(request: Request, handle: Callable[[C], Response], caller: C) -> Response:
    def answer() -> Response:
        try:
            if request.method == "POST" and not same_secret(caller.form.exact("csrf"), caller.csrf):
                raise RefusedError("This form is out of date, so nothing was done. Open it again.")
            return handle(caller)
        except Exception as error:  # noqa: BLE001 - a person gets a page, never a traceback
            return caller.page("error", local_failure(error))

    return await run_in_threadpool(answer)
