"""`hushmine share`, `unshare`, `datasets` and `budget`."""

from typing import Any

import click
import msgspec

from hushmine import limits
from hushmine.cli.login import login, warn_if_offline
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import live_feedback, note, print_table, say
from hushmine.group import KIND_WORDS
from hushmine.sources import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("dataset")
@click.argument("source")
@click.option(
    "--min-cell",
    default=limits.DEFAULT_MIN_CELL,
    metavar="N",
    help=f"Refuse jobs with a smaller min_cell.  [default: {limits.DEFAULT_MIN_CELL}]",
)
@click.option(
    "--auto-approve",
    is_flag=True,
    help="Approve noisy jobs without a person, for this roster, while the total stays within "
    "epsilon 10 or the budget.",
)
@click.option(
    "--allow-exact", is_flag=True, help="With --auto-approve: exact jobs too, on one selection."
)
@click.option(
    "--budget", type=float, metavar="E", help="Refuse exact jobs, and any past this total epsilon."
)
@click.option(
    "--spent", type=float, metavar="E", help="The epsilon that these rows have cost elsewhere."
)
@click.option(
    "--new-people", is_flag=True, help="Start a new total: nobody here was in earlier jobs."
)
@click.option(
    "--as",
    "kind",
    type=click.Choice(list(KIND_WORDS)),
    help="Only as a table, or only as baskets.  [default: detected]",
)
@any_options
def share(dataset: str, source: str, reading: ReadOptions, **terms: Any) -> None:
    """Offer SOURCE to the group under the name DATASET. No row leaves this machine."""
    member = login()
    with live_feedback() as feedback:
        feedback.progress("Reading")
        own, warnings = member.share(dataset, source, reading, **terms)
    for line in [*own.preview.reading, *warnings]:
        note(line)
    kind = KIND_WORDS[own.preview.kind]
    say(f"Shared as {dataset}: {kind}, with min_cell {own.min_cell} or more.")
    if own.preview.columns:
        say(f"Columns offered: {', '.join(own.preview.columns)}.")
    say(own.rule)
    if own.budget.spent or own.budget.hard:
        say(f"Spent so far: epsilon {own.budget.spent:.3g} of {own.budget.limit:g}.")
    warn_if_offline(member, changed=True)


@click.command()
@click.argument("dataset")
def unshare(dataset: str) -> None:
    """Stop offering a data set. Its approvals lapse, and its running jobs end."""
    member = login()
    member.unshare(dataset)
    note(f"{dataset} is no longer shared.")
    warn_if_offline(member, changed=True)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def datasets(as_json: bool) -> None:
    """Show the group's data sets, and who is ready for each."""
    member = login()
    infos = member.datasets()
    warn_if_offline(member)
    if as_json:
        click.echo(msgspec.json.encode({"datasets": infos}))
        return
    if not infos:
        say("No data set is shared yet. Offer one with `hushmine share DATASET SOURCE`.")
    for place, info in enumerate(infos):
        if place:
            say()
        state = (
            f"ready for jobs with min_cell {info.min_cell} or more" if info.ready else "not ready"
        )
        say(f"{info.name}: {KIND_WORDS[info.kind]}, {state}")
        if info.own:
            say(f"Here: {info.own.preview.source}. {info.own.rule}")
        rows = [[one.name, one.status, str(one.min_cell or "")] for one in info.members]
        print_table(["member", "status", "min_cell"], rows, numbers=[2])


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the totals as JSON.")
def budget(as_json: bool) -> None:
    """Show the epsilon that each of this member's data sets has spent, and what that means."""
    member = login()
    budgets = member.budgets()
    warn_if_offline(member)
    if as_json:
        click.echo(msgspec.json.encode({"datasets": budgets}))
        return
    if not budgets:
        say("No data set is shared yet. Offer one with `hushmine share DATASET SOURCE`.")
    for one in budgets:
        past = "jobs are refused" if one.hard else "a person decides on each job"
        say(f"{one.name}: epsilon {one.spent:.3g} spent. Past {one.limit:g}, {past}.")
        say(f"  {one.meaning}")
