"""Who a page is for, which decides how much of one member it may show."""

from dataclasses import dataclass

from hushmine.data import Table


@dataclass(frozen=True)
class Reader:
    sees_own_spellings: bool
    """A member's spellings show which items it holds."""
    own: Table | None = None
    """The member's rows, after the job's selection. Only its console has them."""
