"""What a handler answers with, and the answers to forms that are kept to be shown again."""

import secrets
import threading
from typing import Any

from hushmine import limits
from hushmine.console.forms.form import Form
from hushmine.errors import HushmineError


class Page:
    """A template's name and its content. `form` fills its fields, in place of what was sent."""

    def __init__(
        self,
        name: str,
        error: HushmineError | None = None,
        /,
        *,
        form: Form | None = None,
        **content: Any,
    ) -> None:
        self.name, self.error, self.form, self.content = name, error, form, content


class KeptPages:
    """A form is answered by a redirect to one of these, so Back and Reload never send it again."""

    def __init__(self) -> None:
        self._pages: dict[str, Page] = {}
        self._lock = threading.Lock()

    def keep(self, page: Page) -> str:
        key = secrets.token_hex(16)
        if page.error:  # Its traceback would hold the data that was read, or a passphrase.
            page.error.__traceback__ = page.error.__context__ = page.error.__cause__ = None
        with self._lock:
            if len(self._pages) >= limits.MAX_KEPT_PAGES:
                del self._pages[next(iter(self._pages))]
            self._pages[key] = page
        return key

    def find(self, key: str) -> Page | None:
        return self._pages.get(key)
