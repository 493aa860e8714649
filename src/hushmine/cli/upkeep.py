"""`hushmine passphrase`, `move` and `doctor`."""

import os

import click
import msgspec

from hushmine.cli.login import login
from hushmine.cli.terminal import note, say
from hushmine.group import find_passphrase


@click.command()
def passphrase() -> None:
    """Change the passphrase. The new one is asked for, or read from HUSHMINE_NEW_PASSPHRASE."""
    member = login()
    member.change_passphrase(find_passphrase("HUSHMINE_NEW_PASSPHRASE", is_new=True))
    note("The passphrase is changed. Earlier backups of this folder still open with the old one.")


@click.command()
@click.argument("url")
def move(url: str) -> None:
    """Store the relay's new address. Each member does this for itself."""
    member = login()
    member.move(url)
    say(f"This member now uses the relay at {url}.")
    if os.environ.get("HUSHMINE_RELAY") not in (None, "", url):
        note("HUSHMINE_RELAY names another address, and wins for as long as it is set.")
    elif member.relay_error:
        note(f"{member.relay_error} If the address is wrong, run `hushmine move` again.")


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the findings as JSON.")
def doctor(as_json: bool) -> int:
    """Check the relay, TLS, proxy, clock, versions, roster, ledger and shared sources."""
    findings = login().examine()
    if as_json:
        click.echo(msgspec.json.encode({"findings": findings}))
    else:
        for one in findings:
            say(f"{'FAILED' if one.exit_status else 'ok':<8}{one.subject}: {one.text}")
    return next((one.exit_status for one in findings if one.exit_status), 0)
