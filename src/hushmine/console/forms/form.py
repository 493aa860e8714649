"""The fields of a form or of a query."""

import hashlib
import re
from collections.abc import Iterable
from typing import Self
from urllib.parse import parse_qsl

from hushmine.errors import InputError


class Form:
    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.pairs = list(pairs)
        self._by_name: dict[str, list[str]] = {}
        for name, value in self.pairs:
            self._by_name.setdefault(name, []).append(value)

    @classmethod
    def parse(cls, encoded: bytes) -> Self:
        return cls(parse_qsl(encoded.decode(errors="replace"), keep_blank_values=True))

    def all(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def exact(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def text(self, name: str) -> str:
        return self.exact(name).strip()

    def flag(self, name: str) -> bool:
        return any(self.all(name))

    def lines(self, name: str) -> tuple[str, ...]:
        """One name on each line, since a name may hold a comma."""
        return tuple(filter(None, map(str.strip, "\n".join(self.all(name)).split("\n"))))

    def whole_number(self, name: str, label: str) -> int | None:
        if not (text := self.text(name)):
            return None
        if not re.fullmatch(r"[0-9]{1,19}", text):
            raise InputError(f"“{label}” must be a whole number, not {text!r}.")
        return int(text)

    def without(self, *names: str) -> Self:
        return type(self)(pair for pair in self.pairs if pair[0] not in names)


def digest(*shown: object) -> str:
    """A confirmation carries this, so that it holds only for what its page showed."""
    return hashlib.sha256(ascii(shown).encode()).hexdigest()
