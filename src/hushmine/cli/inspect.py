"""`hushmine inspect`: how a source is read, before any job depends on it."""

from textwrap import shorten

import click

from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import live_feedback, print_table, say
from hushmine.data import Baskets, Table
from hushmine.sources import ColumnProfile, ReadOptions, profile, profile_baskets, read_any

_SHOWN_LEVELS = 6
_SHOWN_CHARACTERS = 24


@click.command(cls=SectionedCommand)
@click.argument("source")
@any_options
def inspect(source: str, reading: ReadOptions) -> None:
    """Show how SOURCE is read: its layout, each column's type, gaps and values, and hints.

    Nothing leaves this machine. To see a table of numbers as baskets, give --layout.
    """
    with live_feedback() as feedback:
        feedback.progress("Reading")
        data, account = read_any(source, reading)
        columns = profile(data, account) if isinstance(data, Table) else []
    say(f"{account.name}: {'a table' if isinstance(data, Table) else 'baskets'}")
    for line in [*account.facts, *(f"Warning: {warning}" for warning in account.warnings)]:
        say(f"  {line}")
    say()
    if isinstance(data, Table):
        _show_columns(columns)
    else:
        _show_items(data)


def _show_columns(columns: list[ColumnProfile]) -> None:
    others = [
        [column.name, column.reason or column.type, _count(column.missing), _values(column)]
        for column in columns
        if column.role != "number"
    ]
    if others:
        print_table(["column", "read as", "missing", "values"], others, numbers=(2,))
        say()
    numbers = [
        [
            column.name,
            _count(column.missing),
            *map(_figure, (column.least, column.mean, column.greatest)),
        ]
        for column in columns
        if column.role == "number"
    ]
    if numbers:
        print_table(
            ["column", "missing", "least", "mean", "greatest"], numbers, numbers=(1, 2, 3, 4)
        )


def _count(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _figure(value: float | None) -> str:
    return "" if value is None else f"{value:.7g}"


def _values(column: ColumnProfile) -> str:
    if column.role == "skipped":
        return ", ".join(shorten(value, _SHOWN_CHARACTERS) for value in column.examples)
    shown = [f"{level} ({count:,})" for level, count in column.levels[:_SHOWN_LEVELS]]
    more = len(column.levels) - len(shown)
    return ", ".join(shown) + (f" and {more:,} more" if more else "")


def _show_items(baskets: Baskets) -> None:
    seen = profile_baskets(baskets)
    for basket in seen.first:
        say(f"  {{{basket}}}")
    say()
    rows = ([name, f"{count:,}", f"{count / baskets.count:.1%}"] for name, count in seen.commonest)
    print_table(["commonest items", "baskets", "support"], rows, numbers=(1, 2))
