"""Database URLs, and names for sources that never hold a password."""

import os
import re
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

_URL = re.compile(r"(?:jdbc:)?([a-z][a-z0-9]+)(?:\+\w+)?://(.*)", re.IGNORECASE | re.DOTALL)
_SECRET_SETTING = re.compile(r"(\w*(?:password|passwd|pwd)\s*=)([^&]*)", re.IGNORECASE)
# Also in a mistyped URL, and up to the last @, since people seldom escape a password.
_SECRET_LOGIN = re.compile(
    r"^((?:[\w+:]{2,}?:?/+|[\w+]{2,}:/*(?=[^:]*:))?[^:/\\]*:)(?![/\\]).*@", re.S
)
_HIDDEN = "***"

IN_MEMORY = "the data"


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def source_name(source: Any, in_memory: str = IN_MEMORY) -> str:
    """What messages and records call a source."""
    if not isinstance(source, str | os.PathLike):
        return in_memory
    text = _SECRET_SETTING.sub(rf"\1{_HIDDEN}", os.fsdecode(source))
    if url := _URL.match(text):
        login, at, place = url[2].rpartition("@")
        if ":" in login:
            return f"{text[: url.start(2)]}{login.partition(':')[0]}:{_HIDDEN}{at}{place}"
        return text
    return _SECRET_LOGIN.sub(rf"\1{_HIDDEN}@", text)


class Address(NamedTuple):
    scheme: str
    rest: str

    def __repr__(self) -> str:
        return source_name(f"{self.scheme}://{self.rest}")

    @classmethod
    def parse(cls, url: str) -> "Address":
        parts = _URL.match(url)
        assert parts is not None
        return cls(parts[1].lower(), parts[2])

    @property
    def settings(self) -> dict[str, str]:
        return dict(parse_qsl(self._halves()[1].partition("?")[2].replace("+", "%2B")))

    def login(self, database_key: str) -> dict[str, Any]:
        """The driver's keywords for the parts that the URL has."""
        login, place = self._halves()
        user, _, password = login.partition(":")
        server, _, database = place.partition("?")[0].partition("/")
        parts = re.fullmatch(r"(?:\[(.*)\]|([^:]*))(?::([0-9]{1,5}))?", server)
        if parts is None:
            raise ValueError("write the URL as SCHEME://USER:PASSWORD@HOST:PORT/DATABASE")
        texts = {"user": user, "password": password, "host": parts[1] or parts[2]}
        given = {
            key: unquote(text) for key, text in {**texts, database_key: database}.items() if text
        }
        return given | ({"port": int(parts[3])} if parts[3] else {})

    def scrub(self, message: str) -> str:
        secrets = [self._halves()[0].partition(":")[2]]
        secrets += [match[2] for match in _SECRET_SETTING.finditer(self.rest)]
        for secret in filter(None, secrets):
            message = message.replace(secret, _HIDDEN).replace(unquote(secret), _HIDDEN)
        return message

    def _halves(self) -> tuple[str, str]:
        """Before and after the @ that ends the login. An @ in a password setting is not it."""
        setting = _SECRET_SETTING.search(self.rest)
        at = self.rest.rfind("@", 0, setting.start() if setting else None)
        return self.rest[: max(at, 0)], self.rest[at + 1 :]
