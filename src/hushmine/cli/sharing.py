"""`hushmine share`, `unshare` and `datasets`."""

import click
import msgspec

from hushmine import limits
from hushmine.cli.login import login, warn_if_offline
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import live_feedback, note, print_table, say
from hushmine.data import Kind
from hushmine.group.consent.policy import KIND_WORDS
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
    help="Approve jobs without a person, while the roster and the first job's columns, distance, "
    "scaling and min_cell stay the same.",
)
@click.option(
    "--as",
    "kind",
    type=click.Choice(list(KIND_WORDS)),
    help="For clustering only, or for itemsets and rules only.  [default: detected]",
)
@any_options
def share(
    dataset: str,
    source: str,
    min_cell: int,
    auto_approve: bool,
    kind: Kind | None,
    reading: ReadOptions,
) -> None:
    """Offer SOURCE to the group under the name DATASET. No row leaves this machine."""
    member = login()
    with live_feedback() as feedback:
        feedback.progress("Reading")
        own, warnings = member.share(
            dataset, source, reading, kind=kind, min_cell=min_cell, auto_approve=auto_approve
        )
    for line in [*own.preview.reading, *warnings]:
        note(line)
    say(f"Shared as {dataset}: {KIND_WORDS[own.preview.kind]}, with min_cell {min_cell} or more.")
    say(own.rule)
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
