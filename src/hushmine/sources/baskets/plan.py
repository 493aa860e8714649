"""How every chunk of a source is turned into baskets, decided once."""

from dataclasses import dataclass

from hushmine.sources.options import Layout, ReadOptions


@dataclass(frozen=True)
class BasketPlan:
    layout: Layout
    columns: tuple[str, ...] | None = None
    """The columns that hold items. None for lines of any length."""
    separator: str | None = None
    """What stands between the items, if a cell lists several."""

    leading: tuple[str, ...] = ()
    """Of lines: the names of the fields before the items."""
    header: tuple[str, ...] = ()
    has_amounts: bool = False
    """Whether lines are Orange's, where jam=2 is jam."""

    by: tuple[str, ...] = ()
    date: str | None = None
    quantity: str | None = None
    fills_down: bool = False

    conditions: tuple[str, ...] = ()
    """The columns that a selection may test."""
    ids: tuple[str, ...] = ()
    """Those that say which row it is, or whose."""
    unshared: tuple[str, ...] = ()
    has_totals: bool = False
    has_blank_rows: bool = False
    options: ReadOptions = ReadOptions()  # noqa: RUF009 - frozen
