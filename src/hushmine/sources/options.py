"""How a member wants its source read. None of this leaves the member."""

from typing import Literal

import msgspec

from hushmine.errors import InputError

Layout = Literal["basket", "long", "onehot", "table"]

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The reading options, named as on the command line. What is left unset is detected."""

    table: str | None = None
    query: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    na: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()
    """Pairs of a column's name in the source and its new name."""
    scheduler: str | None = None

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    id: str | None = None

    layout: Layout | None = None
    by: tuple[str, ...] = ()
    item: str | None = None
    aliases: str | None = None
    """The path of a file with two columns: a local spelling, and the common one."""
    ignore_item: tuple[str, ...] = ()
    case_sensitive: bool = False

    def __post_init__(self) -> None:
        if self.table is not None and self.query is not None:
            raise InputError("Give --table or --query, not both.")
        if self.columns and self.exclude:
            raise InputError("Give --columns or --exclude, not both.")
        if (self.by or self.item) and self.layout not in (None, "long"):
            raise InputError(f"--by and --item go with --layout long, not {self.layout}.")
        mark = self.separator
        if mark is not None and (len(mark.encode(errors="replace")) != 1 or mark in '"\r\n'):
            raise InputError(
                f"--delimiter takes one ASCII character, 'tab' or 'space', not {self.delimiter!r}."
            )

    @property
    def separator(self) -> str | None:
        """The character that `delimiter` is or names."""
        if self.delimiter is None:
            return None
        return _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
