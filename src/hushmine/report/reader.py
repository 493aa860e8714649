"""Who a page is for, which decides how much of one member it may show."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from hushmine.data import Table


@dataclass(frozen=True)
class Reader:
    sees_own_spellings: bool
    """A member's spellings show which items it holds."""
    own: Table | None = None
    """The member's rows, after the job's selection. Only its console has them."""
    own_tables: Mapping[str, Path] = field(default_factory=dict)
    """The CSV files that were kept with the result for this member alone, by their stems."""
