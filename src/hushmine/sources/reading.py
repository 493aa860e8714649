"""What was done to read a source, in words. It stays with the member."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import msgspec

from hushmine.sources.options import ColumnType, ReadOptions

if TYPE_CHECKING:
    import polars as pl


@dataclass
class Reading:
    name: str
    facts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    headerless: bool = False
    """Whether the columns are known only by their places, for want of a header."""
    basket_ids: "Callable[[], pl.DataFrame] | None" = field(default=None, repr=False)
    """In the long layout: reads each basket's key columns, in the order of the baskets."""
    types: dict[str, ColumnType] = field(default_factory=dict)
    """Of a table: the type of every column in the source, used or not."""
    examples: dict[str, list[str]] = field(default_factory=dict, repr=False)
    """The first values of the columns that a table skips."""
    detected: dict[str, Any] = field(default_factory=dict)
    """What was found out, as values for the `ReadOptions` of these names."""

    def pinned(self, options: ReadOptions) -> ReadOptions:
        """The options that gave this reading, with nothing left to detect.

        Read with these, a source that gains an odd row still reads the others as before.
        """
        return msgspec.structs.replace(options, **self.detected)

    def lines(self) -> list[str]:
        return [f"{self.name}: {fact}" for fact in self.facts] + [
            f"Warning: {self.name}: {warning}" for warning in self.warnings
        ]
