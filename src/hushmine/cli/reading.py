"""The reading options. A command that takes them receives one keyword, `reading`."""

from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any, get_args

import click

from hushmine.cli.options import Decorator, option, stacked
from hushmine.sources.options import Layout, ReadOptions


def _names(_ctx: click.Context, _param: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


def _pairs(
    _ctx: click.Context, param: click.Parameter, pairs: tuple[str, ...]
) -> tuple[tuple[str, str], ...]:
    parsed = tuple(pair.rpartition("=")[::2] for pair in pairs)
    if not all(left.strip() and right.strip() for left, right in parsed):
        raise click.BadParameter(f"write it as {param.metavar}.")
    return parsed


def _absolute(_ctx: click.Context, _param: click.Parameter, path: str | None) -> str | None:
    """A shared data set is read again later, from another folder."""
    return path and str(Path(path).absolute())


_any = partial(option, "Reading")
_table = partial(option, "Reading tables")
_basket = partial(option, "Reading baskets")
_LIST: dict[str, Any] = {"multiple": True, "callback": _names, "metavar": "A,B"}
_PAIRS: dict[str, Any] = {"multiple": True, "callback": _pairs}

_ANY = (
    _any("--table", metavar="T", help="The table or view of a database."),
    _any("--query", metavar="SQL", help="A query. In files, the table is called source."),
    _any("--sheet", metavar="NAME", help="The sheet of a workbook."),
    _any("--delimiter", metavar="CHAR", help="What separates fields, or 'tab' or 'space'."),
    _any("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    _any("--encoding", metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252."),
    _any("--header/--no-header", default=None, help="Whether the first row names the columns."),
    _any("--skip-rows", type=int, metavar="N", help="The rows above the header."),
    _any("--units-rows", type=int, metavar="N", help="The rows between header and data."),
    _any("--na", metavar="TEXT", multiple=True, help="Another mark for a missing value."),
    _any("--na-in", metavar="COL=TEXT", **_PAIRS, help="A mark for a missing value in one column."),
    _any("--rename", metavar="OLD=NEW", **_PAIRS, help="Rename a column."),
    _any("--scheduler", metavar="ADDRESS", help="Keep the data on this Dask cluster."),
)
_TABLE = (
    _table("--columns", **_LIST, help="Use these columns. Default: numeric ones, less ids."),
    _table("--exclude", **_LIST, help="Leave these columns out."),
    _table("--id", metavar="COL", help="The column that identifies a row."),
    _table("--type", "types", metavar="COL=TYPE", **_PAIRS, help="number, category, id or text."),
)
_BASKET = (
    _basket(
        "--layout",
        type=click.Choice(get_args(Layout), case_sensitive=False),
        help="How rows hold baskets.",
    ),
    _basket("--by", **_LIST, help="Long layout: the columns that identify a basket."),
    _basket("--item", metavar="COL", help="Long layout: the column of items."),
    _basket("--aliases", metavar="FILE", callback=_absolute, help="Local and common spellings."),
    _basket("--ignore-item", metavar="ITEM", multiple=True, help="Leave this item out."),
    _basket("--case-sensitive", is_flag=True, help="Keep Milk and milk apart."),
    _basket("--quantity", metavar="COL", help="Long layout: 0 or less here is no sale. Or 'none'."),
    _basket("--item-separator", metavar="TEXT", help="What parts items in one cell. Or 'none'."),
    _basket("--fill-down/--no-fill-down", default=None, help="An empty key repeats the one above."),
    _basket("--skip-fields", type=click.IntRange(0), metavar="N", help="Leading fields to skip."),
)


def _collected(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Any:
        @wraps(command)
        def with_reading(*args: Any, **keywords: Any) -> Any:
            fields = ReadOptions.__struct_fields__
            given = {name: keywords.pop(name) for name in fields if name in keywords}
            return command(*args, reading=ReadOptions(**given), **keywords)

        return stacked(*options)(with_reading)

    return decorate


table_options = _collected(*_ANY, *_TABLE)
# Columns can be chosen in one-hot tables and tables of categories too.
basket_options = _collected(*_ANY, *_BASKET, *_TABLE)
any_options = basket_options
