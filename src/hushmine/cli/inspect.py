"""`hushmine inspect`: how a source is read, before any job depends on it."""

from functools import partial
from itertools import pairwise
from textwrap import shorten

import click
import numpy as np

from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import live_feedback, print_table, say
from hushmine.data import BasketPart, Baskets, Ints, Table
from hushmine.sources import ColumnProfile, ReadOptions, profile, read_any

_FIRST_BASKETS = 5
_SHOWN_LEVELS = 6
_SHOWN_CHARACTERS = 24
_SHOWN_ITEMS = 10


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


def _counts(items: int, part: BasketPart) -> Ints:
    return np.bincount(part.items, minlength=items)


def _first(part: BasketPart) -> list[list[int]]:
    return [part.items[a:b].tolist() for a, b in pairwise(part.offsets[: _FIRST_BASKETS + 1])]


def _show_items(baskets: Baskets) -> None:
    names = baskets.spellings
    for basket in next(filter(None, baskets.parts.map(_first))):
        more = ", ..." if len(basket) > _SHOWN_ITEMS else ""
        say(f"  {{{', '.join(names[item] for item in basket[:_SHOWN_ITEMS])}{more}}}")
    say()
    counts = np.zeros(len(names), np.int64)
    for part_counts in baskets.parts.map(partial(_counts, len(names))):
        counts += part_counts
    rows = (
        [names[item], f"{counts[item]:,}", f"{counts[item] / baskets.count:.1%}"]
        for item in np.argsort(-counts, kind="stable")[:_SHOWN_ITEMS]
    )
    print_table(["commonest items", "baskets", "support"], rows, numbers=(1, 2))
