"""What was done to read a source, in words. It stays with the member."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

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

    def lines(self) -> list[str]:
        return [f"{self.name}: {fact}" for fact in self.facts] + [
            f"Warning: {self.name}: {warning}" for warning in self.warnings
        ]
