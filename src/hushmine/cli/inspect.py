"""`hushmine inspect`: how a source is read, before any job depends on it."""

from functools import partial
from itertools import pairwise

import click
import numpy as np

from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import live_feedback, print_table, say
from hushmine.data import BasketPart, Baskets, Floats, Ints, Table, complete_numbers
from hushmine.sources import ReadOptions, read_any

_FIRST_BASKETS = 5
_SHOWN_ITEMS = 10


@click.command(cls=SectionedCommand)
@click.argument("source")
@any_options
def inspect(source: str, reading: ReadOptions) -> None:
    """Show how SOURCE is read: its layout, the columns used and skipped, and the rows left out.

    Nothing leaves this machine. To see a table of numbers as baskets, give --layout.
    """
    with live_feedback() as feedback:
        feedback.progress("Reading")
        data, account = read_any(source, reading)
    say(f"{account.name}: {'a table' if isinstance(data, Table) else 'baskets'}")
    for line in [*account.facts, *(f"Warning: {warning}" for warning in account.warnings)]:
        say(f"  {line}")
    say()
    if isinstance(data, Table):
        _show_columns(complete_numbers(data))
    else:
        _show_items(data)


def _figures(rows: Floats) -> Floats:
    return np.stack([rows.min(0, initial=np.inf), rows.sum(0), rows.max(0, initial=-np.inf)])


def _show_columns(table: Table) -> None:
    with np.errstate(all="ignore"):
        parts = np.stack(list(table.rows.map(_figures)))
        figures = parts[:, 0].min(0), parts[:, 1].sum(0) / table.count, parts[:, 2].max(0)
    rows = (
        [name, *(f"{value:.7g}" for value in values)]
        for name, *values in zip(table.columns, *figures, strict=True)
    )
    print_table(["column", "least", "mean", "greatest"], rows, numbers=(1, 2, 3))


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
