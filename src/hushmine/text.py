"""How names are compared, and how users' text is kept as text."""

import unicodedata


def canonical(name: str, *, case_sensitive: bool = False) -> str:
    """The spelling under which members match an item or a column."""
    composed = unicodedata.normalize("NFC", name).strip()
    return composed if case_sensitive else unicodedata.normalize("NFC", composed.casefold())


def printable(text: str) -> str:
    """The text with control and direction characters spelled out, safe for a terminal."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in text
    )


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
