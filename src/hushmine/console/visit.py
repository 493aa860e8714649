"""One request to the console, and the ways to answer it."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from markupsafe import Markup, escape
from starlette.responses import HTMLResponse, RedirectResponse, Response

from hushmine import limits
from hushmine.console.form import Form
from hushmine.console.keeper import BusyError, Keeper
from hushmine.console.logins import Login, Logins
from hushmine.errors import HushmineError, LostError, RefusedError
from hushmine.group import KIND_WORDS, Member, Overview, RequestInfo
from hushmine.report.templating import REPORT, environment
from hushmine.text import printable

CONSOLE = "hushmine.console"

_STATUSES = {BusyError: 429, RefusedError: 403, LostError: 503, HushmineError: 400}
_COMMAND = re.compile(r"`(hushmine [\w -]+)`")


def _prose(text: str) -> Markup:
    """A message that the command line shows too, with its commands set as code."""
    lines = escape("\n".join(map(printable, text.split("\n"))))
    return Markup(_COMMAND.sub(r"<code>\1</code>", lines).replace("\n", "<br>"))  # noqa: S704


def _local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


_TEMPLATES = environment(CONSOLE, REPORT)
_TEMPLATES.filters |= {"prose": _prose, "local": _local_time}
_TEMPLATES.globals |= {"limits": limits, "kind_words": KIND_WORDS, "zip": zip}


@dataclass
class Caller:
    """Anyone on this machine."""

    keeper: Keeper
    logins: Logins
    form: Form
    """The body of a POST, or the query of a GET."""

    @property
    def csrf(self) -> str:
        return self.logins.csrf

    def page(self, name: str, error: HushmineError | None = None, /, **content: Any) -> Response:
        html = _TEMPLATES.get_template(f"{name}.html").render(
            self._frame() | content, form=self.form, csrf=self.csrf, error=error
        )
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 200)
        return HTMLResponse(html, status)

    def _frame(self) -> dict[str, Any]:
        return {"frame": "outside.html", "is_new": self.keeper.is_new}


@dataclass
class Visit(Caller):
    """A person who is logged in."""

    login: Login
    is_poll: bool
    """Whether the page's script asks, and not the person."""

    @property
    def csrf(self) -> str:
        return self.login.csrf

    @property
    def member(self) -> Member:
        return self.keeper.member

    @cached_property
    def overview(self) -> Overview:
        return self.member.overview()

    @cached_property
    def requests(self) -> list[RequestInfo]:
        return self.member.requests(closed=True)

    def go(self, page: str, done: str | None = None) -> Response:
        if done:
            self.tell("good", done)
        return RedirectResponse(self.login.path + page, 303)

    def tell(self, tone: str, text: str) -> None:
        self.login.messages.append((tone, text))

    def _frame(self) -> dict[str, Any]:
        messages: list[tuple[str, str]] = []
        if not self.is_poll:
            messages, self.login.messages = self.login.messages, []
        frame = {"frame": "inside.html", "base": self.login.path, "messages": messages}
        try:
            undecided = [one for one in self.requests if one.needs_decision]
            return frame | {"overview": self.overview, "undecided": undecided}
        except (HushmineError, OSError):
            # A former member still has its records. Pages about the group give the cause.
            return frame | {"overview": None, "undecided": []}
