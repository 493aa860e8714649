"""How a member wants its source read. None of this leaves the member."""

from typing import Literal, get_args

import msgspec

from hushmine.errors import InputError
from hushmine.text import canonical

Layout = Literal["basket", "long", "onehot", "table"]
ColumnType = Literal["number", "percent", "category", "boolean", "id", "text", "date", "empty"]
SqlType = Literal["integer", "number", "boolean", "date", "time", "list", "text"]

MAX_TOP_ROWS = 299
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class Fixed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What an earlier reading found out about a table, so that no later row can change it."""

    types: tuple[tuple[str, ColumnType], ...]
    """Of every column. One that is added later is skipped."""
    widths: tuple[tuple[str, int], ...] = ()
    summary_labels: tuple[tuple[str, str], ...] = ()


class QueryTypes(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """As `Fixed`, for the table that a query on files is run on."""

    types: tuple[tuple[str, SqlType], ...]
    summary_labels: tuple[tuple[str, str], ...] = ()


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The reading options, named as on the command line. What is left unset is detected."""

    table: str | None = None
    query: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    """The rows above the header."""
    units_rows: int | None = None
    """The rows between the header and the data."""
    na: tuple[str, ...] = ()
    na_in: tuple[tuple[str, str], ...] = ()
    """Pairs of a column and a mark that means missing there."""
    rename: tuple[tuple[str, str], ...] = ()
    """Pairs of a column's name in the source and its new name."""
    scheduler: str | None = None

    columns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    id: str | None = None
    types: tuple[tuple[str, ColumnType], ...] = ()
    fixed: Fixed | None = None
    query_types: QueryTypes | None = None
    """These two are set by `Reading.pinned`."""

    layout: Layout | None = None
    by: tuple[str, ...] = ()
    item: str | None = None
    aliases: str | None = None
    """The path of a file with two columns: a local spelling, and the common one."""
    ignore_item: tuple[str, ...] = ()
    case_sensitive: bool = False
    quantity: str | None = None
    item_separator: str | None = None
    fill_down: bool | None = None
    skip_fields: int | None = None

    def __post_init__(self) -> None:
        if self.table is not None and self.query is not None:
            raise InputError("Give --table or --query, not both.")
        if self.columns and self.exclude:
            raise InputError("Give --columns or --exclude, not both.")
        if (self.by or self.item) and self.layout not in (None, "long"):
            raise InputError(f"--by and --item go with --layout long, not {self.layout}.")
        if not all(0 <= (rows or 0) <= MAX_TOP_ROWS for rows in (self.skip_rows, self.units_rows)):
            raise InputError(f"--skip-rows and --units-rows take 0 to {MAX_TOP_ROWS}.")
        for column, kind in self.types:
            if kind not in get_args(ColumnType):
                raise InputError(
                    f"--type {column}={kind}: a type is number, percent, category, boolean, id, "
                    "text or date."
                )
        mark = self.separator
        if mark is not None and (len(mark.encode(errors="replace")) != 1 or mark in '"\r\n'):
            raise InputError(
                f"--delimiter takes one ASCII character, 'tab' or 'space', not {self.delimiter!r}."
            )

    def marks(self, column: str) -> tuple[str, ...]:
        """The user's marks for a missing value in this column."""
        own = (mark for name, mark in self.na_in if canonical(name) == canonical(column))
        return (*self.na, *own)

    @property
    def separator(self) -> str | None:
        """The character that `delimiter` is or names."""
        if self.delimiter is None:
            return None
        return _DELIMITER_NAMES.get(self.delimiter.lower(), self.delimiter)
