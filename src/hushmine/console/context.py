"""What a handler is given for one HTTP request, and how its page is rendered."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from starlette.responses import HTMLResponse, RedirectResponse, Response

from hushmine import limits
from hushmine.console.forms.form import Form
from hushmine.console.logins import Login, Logins
from hushmine.console.page import KeptPages, Page
from hushmine.console.service import BusyError, MemberService
from hushmine.console.wording import reworded, summary
from hushmine.errors import HushmineError, LostError, RefusedError
from hushmine.group import BUDGET, WARNINGS, DatasetInfo, Member, Overview, RequestInfo
from hushmine.report.templating import REPORT, environment
from hushmine.text import canonical

CONSOLE = "hushmine.console"

_STATUSES = {BusyError: 429, RefusedError: 403, LostError: 503, HushmineError: 400}


def _local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M}"


_TEMPLATES = environment(CONSOLE, REPORT)
_TEMPLATES.filters |= {"local": _local_time}
_TEMPLATES.globals |= {"limits": limits, "BUDGET": BUDGET, "WARNINGS": WARNINGS, "summary": summary}


@dataclass
class Context:
    """For anyone on this machine."""

    service: MemberService
    logins: Logins
    form: Form
    """The body of a POST, or the query of a GET."""

    @property
    def base(self) -> str:
        return "/"

    @property
    def kept(self) -> KeptPages:
        return self.logins.kept

    def go(self, address: str) -> Response:
        return RedirectResponse(self.base + address, 303)

    def render(self, page: Page) -> Response:
        html = _TEMPLATES.get_template(f"{page.name}.html").render(
            self._frame() | page.content,
            page_name=page.name,
            base=self.base,
            form=page.form or self.form,
            error=page.error,
        )
        codes = (code for kind, code in _STATUSES.items() if isinstance(page.error, kind))
        return HTMLResponse(html, next(codes, 200))

    def _frame(self) -> dict[str, Any]:
        return {
            "frame": "outside.html",
            "prose": partial(reworded, has_links=False),
            "is_new": self.service.is_new,
            "is_serving": self.service.is_serving,
        }


@dataclass
class MemberContext(Context):
    """For a person who is logged in."""

    login: Login
    is_poll: bool
    """Whether the page's script asks, and not the person."""

    @property
    def base(self) -> str:
        return self.login.path

    @property
    def kept(self) -> KeptPages:
        return self.login.kept

    @property
    def member(self) -> Member:
        return self.service.member

    @cached_property
    def overview(self) -> Overview:
        return self.member.overview(fresh=False)

    @cached_property
    def requests(self) -> list[RequestInfo]:
        return self.member.requests(closed=True, fresh=False)

    @cached_property
    def datasets(self) -> list[DatasetInfo]:
        return self.member.datasets(fresh=False)

    def shared(self, name: str) -> DatasetInfo | None:
        """The data set of this name, if this member shares it."""
        named = (one for one in self.datasets if canonical(one.name) == canonical(name))
        return next((one for one in named if one.own), None)

    def tell(self, tone: str, text: str) -> None:
        """On the next page."""
        self.login.messages.append((tone, text))

    def _frame(self) -> dict[str, Any]:
        messages: list[tuple[str, str]] = []
        if not self.is_poll:
            messages, self.login.messages = self.login.messages, []
        frame = {
            "frame": "inside.html",
            "prose": reworded,
            "csrf": self.login.csrf,
            "seconds_left": int(self.logins.seconds_left(self.login)),
            "messages": messages,
        }
        try:
            undecided = [one for one in self.requests if one.needs_decision]
            return frame | {"overview": self.overview, "undecided": undecided}
        except (HushmineError, OSError):
            # A former member still has its records. Pages about the group give the cause.
            return frame | {"overview": None, "undecided": []}
