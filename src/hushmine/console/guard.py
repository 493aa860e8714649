"""What every request must pass, and what every response carries."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ADDRESS = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    # Under no-referrer, a browser would send the console's own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        # Any other name could be a web site's that now points here.
        self._hosts = {f"{ADDRESS}:{port}", f"localhost:{port}"}
        self._advice = f"Open the console at http://{ADDRESS}:{port}/"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host, app = headers.get("host"), self._app
        if host not in self._hosts:
            app = PlainTextResponse(f"Refused: another host name. {self._advice}", 403)
        elif headers.get("origin") not in (None, f"http://{host}"):
            app = PlainTextResponse(f"Refused: a request from another site. {self._advice}", 403)
        await app(scope, receive, send_with_headers)
