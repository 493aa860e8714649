"""`hushmine results`, `log` and `verify`."""

import shutil
from datetime import datetime
from pathlib import Path

import click
import msgspec

from hushmine.cli.login import login
from hushmine.cli.terminal import note, print_table, say
from hushmine.errors import InputError
from hushmine.group import Member, StoredResult
from hushmine.text import counted


@click.command()
@click.argument("job_id", metavar="[ID]", required=False)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write the result and this member's labels here; without ID, the latest.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the list or the result as JSON.")
def results(job_id: str | None, out: Path | None, as_json: bool) -> None:
    """List the results of the group's jobs, or check one's signatures and show it."""
    member = login()
    if job_id:
        _deliver(member, member.result(job_id), out, as_json)
        return
    stored = member.results()
    if out and not stored:
        raise InputError("There is no result yet. `hushmine requests` shows what is waiting.")
    records = [one.record for one in stored]
    if out:
        _deliver(member, stored[0], out, as_json)
    elif as_json:
        click.echo(msgspec.json.encode({"results": records}))
    elif not records:
        say("There is no result yet. `hushmine requests` shows what is waiting.")
    else:
        print_table(
            ["id", "finished", "data set", "job", "asked by"],
            [
                [one.id, _local(one.finished), one.dataset, one.title, one.requester]
                for one in records
            ],
        )


def _deliver(member: Member, stored: StoredResult, out: Path | None, as_json: bool) -> None:
    from hushmine.cli.summary import show
    from hushmine.report.folder import write_folder

    result = member.verified(stored.record.id)
    for text in stored.record.notes:
        note(text)
    if out:
        write_folder(result, out)
        for table in stored.own_tables.values():
            shutil.copyfile(table, out / table.name)
    if as_json:
        click.echo(result.document)
    else:
        show(result)
    if out:
        note(f"Saved in {out}.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the entries in full, as JSON.")
def log(as_json: bool) -> None:
    """Show this member's ledger, after checking its hash chain."""
    entries = login().ledger()
    if as_json:
        click.echo(msgspec.json.encode({"entries": entries}))
        return
    for entry in entries:
        about = f"{entry.request}: " if entry.request else ""
        say(f"{entry.number:>4}  {_local(entry.at)}  {about}{entry.text}")
    note(f"The chain is whole, over {counted(len(entries), 'line')}.")


@click.command()
@click.argument("result")
def verify(result: str) -> None:
    """Check that every member signed RESULT: a result.json, its folder, or a result's id."""
    checked = Member.verify(result)
    signed = checked.attestation
    say(
        f"All {len(checked.signers)} signatures are valid: job {signed.job_id} of the group "
        f"{signed.group}, asked for by {signed.requester}, on the data set {signed.dataset}."
    )
    print_table(["signer", "fingerprint"], checked.signers)
    say(
        "The signers are the members on this machine's own copy of the roster."
        if checked.on_own_roster
        else "Anyone can make keys under these names. Compare the fingerprints with the members'."
    )


def _local(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S}"
