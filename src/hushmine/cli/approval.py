"""`hushmine serve`, `requests`, `approve` and `deny`."""

import contextlib
import signal
import time

import click
import msgspec

from hushmine.cli.login import login, warn_if_offline
from hushmine.cli.plan import show_sheet
from hushmine.cli.terminal import note, say
from hushmine.group import RequestInfo


@click.command()
def serve() -> None:
    """Stay online, and run the jobs that this member has approved. Ctrl-C stops it."""
    member = login()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    server = member.server(lambda news: note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {news}"))
    with contextlib.suppress(KeyboardInterrupt), server:
        server.wait()


@click.command()
@click.argument("request_id", metavar="[ID]", required=False)
@click.option("--all", "closed", is_flag=True, help="Also show those that have just closed.")
@click.option("--json", "as_json", is_flag=True, help="Print the requests as JSON.")
def requests(request_id: str | None, closed: bool, as_json: bool) -> None:
    """Show the open requests, with a disclosure sheet for each that waits for your decision."""
    member = login()
    infos = [member.request(request_id)] if request_id else member.requests(closed=closed)
    warn_if_offline(member)
    if as_json:
        click.echo(msgspec.json.encode({"requests": infos}))
        return
    if not infos:
        say("No request is open.")
    for info in infos:
        _show(info)
        if info.needs_decision or request_id:
            show_sheet(info.sheet)
        if info.needs_decision:
            say(f"  Decide with `hushmine approve {info.id}` or `hushmine deny {info.id}`.")
            say()


@click.command()
@click.argument("request_id", metavar="ID")
@click.option(
    "--auto-approve",
    "standing",
    is_flag=True,
    help="From now on, approve this roster's noisy jobs without a person, within the total.",
)
def approve(request_id: str, standing: bool) -> None:
    """Approve a request, for one run on the data as it is now."""
    member = login()
    _show(member.approve(request_id, standing=standing))
    warn_if_offline(member, changed=True)


@click.command()
@click.argument("request_id", metavar="ID")
@click.option("--reason", metavar="TEXT", help="What the other members are told.")
def deny(request_id: str, reason: str | None) -> None:
    """Deny a request. This also withdraws your own, and stops a job that is running."""
    member = login()
    _show(member.deny(request_id, reason))
    warn_if_offline(member, changed=True)


def _show(info: RequestInfo) -> None:
    say(f"{info.id}  {info.requester} asks for {info.title} on {info.dataset}: {info.status}")
