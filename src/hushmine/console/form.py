"""The fields of a form or of a query, as typed values."""

import re
from urllib.parse import parse_qsl

from hushmine.errors import InputError


class Form:
    def __init__(self, encoded: str) -> None:
        self.pairs = parse_qsl(encoded)

    def all(self, name: str) -> list[str]:
        return [value for field, value in self.pairs if field == name]

    def exact(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def text(self, name: str) -> str:
        return self.exact(name).strip()

    def flag(self, name: str) -> bool:
        return bool(self.all(name))

    def lines(self, name: str) -> tuple[str, ...]:
        """One name on each line, since a name may hold a comma."""
        return tuple(filter(None, map(str.strip, self.exact(name).split("\n"))))

    def numbers(self, **labels: str) -> dict[str, int]:
        """The fields that are filled in. A label is what the page calls its field."""
        typed = {name: self.text(name) for name in labels if self.text(name)}
        for name, text in typed.items():
            if not re.fullmatch(r"[0-9]{1,19}", text):
                raise InputError(f"{labels[name]} must be a whole number, not {text!r}.")
        return {name: int(text) for name, text in typed.items()}

    def texts(self, *names: str) -> dict[str, str]:
        """The fields that are filled in."""
        return {name: self.text(name) for name in names if self.text(name)}
