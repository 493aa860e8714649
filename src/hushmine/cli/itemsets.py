"""`hushmine itemsets` and `hushmine rules`, and `apply` for their results."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from hushmine.api.itemsets import read_item_list
from hushmine.cli.job import JobRequest, job_options
from hushmine.cli.options import F, SectionedCommand, option, stacked
from hushmine.cli.reading import basket_options
from hushmine.cli.terminal import note
from hushmine.jobs.itemsets.ratio import Ratio
from hushmine.jobs.itemsets.result import Itemsets
from hushmine.jobs.itemsets.settings import (
    ITEMSET_SORTS,
    RULE_SETTINGS,
    RULE_SORTS,
    ItemsetJob,
    keep_of,
)
from hushmine.jobs.result import Result
from hushmine.selection.baskets import select_baskets, select_items
from hushmine.settings import build
from hushmine.sources import ReadOptions, read_baskets

if TYPE_CHECKING:
    import polars as pl

_CONFIDENCE_TO_RECOMMEND = Ratio(1, 2)


def _listed_items(
    _ctx: click.Context, _option: click.Option, path: Path | None
) -> list[str] | None:
    if path is None:
        return None
    return read_item_list(path)


_itemset_options = stacked(
    option(
        "Itemsets",
        "--items",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        metavar="FILE",
        callback=_listed_items,
        help="A public list of the items, one a line, in place of finding their names.",
    ),
    option("Itemsets", "--closed", is_flag=True, help="Only those with no superset as common."),
    option("Itemsets", "--maximal", is_flag=True, help="Only those with no frequent superset."),
)


def _sort(choices: tuple[str, ...], default: str) -> Callable[[F], F]:
    names = click.Choice([choice.replace("_", "-") for choice in choices], case_sensitive=False)
    return click.option(
        "--sort",
        type=names,
        default=default,
        show_default=True,
        callback=lambda _ctx, _parameter, name: name.replace("-", "_"),
        help="The order of the result, best first.",
    )


@click.command(cls=SectionedCommand)
@_sort(ITEMSET_SORTS, "support")
@click.option("--explain", is_flag=True, help="Show the working, level by level.")
@job_options(ItemsetJob, without=RULE_SETTINGS)
@_itemset_options
@basket_options
def itemsets(request: JobRequest, reading: ReadOptions, explain: bool, **asked: Any) -> None:
    """Find the sets of items that are frequent in the pooled baskets.

    One SOURCE is mined alone. Three or more are a rehearsal, one member each.
    """
    if explain and request.submit:
        raise click.UsageError("--explain needs the job to run now, so leave out --submit.")
    _mine(request, reading, asked, explain=explain)


@click.command(cls=SectionedCommand)
@_sort(RULE_SORTS, "lift")
@job_options(ItemsetJob)
@_itemset_options
@basket_options
def rules(request: JobRequest, reading: ReadOptions, **asked: Any) -> None:
    """Find the association rules of the pooled baskets.

    One SOURCE is mined alone. Three or more are a rehearsal, one member each. The options for
    itemsets apply to a rule's two sides together.
    """
    if "min_confidence" not in request.settings:
        raise click.UsageError("Missing option '--min-confidence'.")
    _mine(request, reading, asked, explain=False)


def _mine(
    request: JobRequest, reading: ReadOptions, asked: dict[str, Any], *, explain: bool
) -> None:
    asked["keep"] = keep_of(closed=asked.pop("closed"), maximal=asked.pop("maximal"))
    build(ItemsetJob, **request.settings, **asked)  # A mistake shows before a long read.
    with request.open("baskets", reading) as opened:
        own = opened.backend.data[0]
        result = opened.run(opened.job(ItemsetJob, **asked))
    if not result:
        return
    if explain:
        from hushmine.cli.itemsets_summary import show_working

        with redirect_stdout(sys.stderr) if request.as_json else nullcontext():
            show_working(result, select_baskets(own, result.job.selection))
    request.deliver(result)


def recommend(
    result: Result[ItemsetJob, Itemsets],
    source: str,
    reading: ReadOptions,
    as_json: bool,
    out: Path | None,
    top: int | None,
) -> None:
    """Recommend items for the source's baskets. `out` is a folder for recommendations.csv."""
    from hushmine.jobs.csv_files import write_csv
    from hushmine.jobs.itemsets.document import json_rows
    from hushmine.jobs.itemsets.recommend import recommendations

    job, found = result.job, result.found
    if not job.wants_rules:
        job = job.but(min_confidence=_CONFIDENCE_TO_RECOMMEND)
        found = found.chosen_again(job)
        note(
            "This result has itemsets only, so its rules of confidence "
            f"{_CONFIDENCE_TO_RECOMMEND.percent()} are used. `hushmine rules` lets you choose."
        )
    reading = msgspec.structs.replace(reading, case_sensitive=job.case_sensitive)
    baskets, how = read_baskets(source, reading)
    baskets = select_items(baskets, job.selection)
    for line in [*how.lines(), *found.advice]:
        note(line)
    if found.keys and set(found.keys).isdisjoint(baskets.keys):
        note(f"No item of {baskets.name} is in the result. Check how it is read, or use --aliases.")
    keys = how.basket_ids() if how.basket_ids else None

    def offers(*, as_text: bool) -> Iterator["pl.DataFrame"]:
        for frame in recommendations(job, found, baskets, top, as_text=as_text):
            yield frame if keys is None else _with_keys(frame, keys)

    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(offers(as_text=True), out / "recommendations.csv")
        note(f"Saved in {out / 'recommendations.csv'}.")
    if as_json:
        rows = msgspec.Raw(json_rows(offers(as_text=False)))
        click.echo(msgspec.json.encode({"rows": baskets.count, "recommendations": rows}))
    elif not out:
        write_csv(offers(as_text=True), sys.stdout.buffer)


def _with_keys(offers: "pl.DataFrame", keys: "pl.DataFrame") -> "pl.DataFrame":
    """Each basket's key columns, after its number."""
    from hushmine.text import unused_name

    for place, key in enumerate(keys[offers["basket"] - 1], 1):
        offers.insert_column(place, key.alias(unused_name(key.name, offers.columns)))
    return offers
