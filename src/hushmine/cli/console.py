"""`hushmine console`."""

import contextlib
import signal
import sys
import time
from pathlib import Path

import click

from hushmine import limits
from hushmine.cli.terminal import note, say
from hushmine.console.logins import Logins
from hushmine.console.service import MemberService
from hushmine.console.web import listening
from hushmine.group import Member, find_home, given_passphrase

_DEFAULT_PORT = 8766


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=_DEFAULT_PORT,
    metavar="N",
    help=f"On 127.0.0.1; 0 takes any free port.  [default: {_DEFAULT_PORT}]",
)
@click.option(
    "--idle-minutes",
    type=click.FloatRange(0, 24 * 60, min_open=True),
    default=limits.DEFAULT_IDLE_MINUTES,
    metavar="N",
    help=f"Log out after this long without use.  [default: {limits.DEFAULT_IDLE_MINUTES}]",
)
@click.option("--no-browser", is_flag=True, help="Do not open the page.")
def console(port: int, idle_minutes: float, no_browser: bool) -> None:
    """Stay online as `serve` does, with a web page on this machine. Ctrl-C stops it.

    The member goes online at the first login, or at once if HUSHMINE_PASSPHRASE is set.
    """
    _serve(find_home(), given_passphrase(), port, idle_minutes, browser=not no_browser)


def serve_console(home: Path, passphrase_hint: str | None) -> None:
    """For the demo, whose passphrase nobody knows until it is printed."""
    if passphrase_hint:
        say(f"Log in with the passphrase {passphrase_hint}")
    _serve(home, passphrase_hint, 0, limits.DEFAULT_IDLE_MINUTES, browser=True)


def _serve(
    home: Path, passphrase: str | None, port: int, idle_minutes: float, *, browser: bool
) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    service = MemberService(home, lambda news: note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {news}"))
    logins = Logins(60 * idle_minutes)
    member = None if passphrase is None or service.is_new else Member.open(passphrase, home)
    with contextlib.suppress(KeyboardInterrupt), listening(service, logins, port) as url:
        if member:
            service.serve(member)
        elif service.is_new:
            note(f"There is no member in {home} yet. The page can create or join a group.")
            say(f"The setup code is {service.setup_code}")
        else:
            note("This member goes online at the first login.")
        say(f"The console is at {url}")
        note("Press Ctrl-C to stop.")
        if browser and sys.stdout.isatty():
            click.launch(url)
        told = None
        while True:
            time.sleep(1)
            if (failure := service.failure) and failure is not told:
                note(f"This member is offline. {failure}")
                told = failure
