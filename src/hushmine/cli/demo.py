"""`hushmine demo`."""

import signal
from contextlib import suppress

import click

from hushmine.cli.summary import show
from hushmine.cli.terminal import live_feedback, print_table, say
from hushmine.demo.group import JOBS, NAMES, DemoGroup, as_a_person, demo_group
from hushmine.errors import ProtocolError
from hushmine.jobs import disclosure
from hushmine.jobs.documents import pooled_bytes

_TITLES = {"patients": "Clusters of the pooled patients", "baskets": "Rules of the pooled baskets"}
_MASKED = {
    "patients": "counts and column sums over blocks of five or more rows",
    "baskets": "counts of coded items and of their combinations",
}


@click.command()
@click.option("--console", is_flag=True, help="Click through it as one member, in the browser.")
def demo(console: bool) -> None:
    """Watch three members run both kinds of job through a relay, on synthetic data."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say("1. A group of three, each a process on this machine. All its data is synthetic.")
    if console:
        _open_console()
    else:
        _walk_through()
    say()
    say("The demo's processes and files are gone. To try your own data: hushmine cluster FILE -k 4")


def _open_console() -> None:
    from hushmine.cli.console import serve_console

    with demo_group(NAMES[1:], _tell) as group, as_a_person(group), suppress(KeyboardInterrupt):
        say(f"2. You are {NAMES[0]}, and a request waits for you. The others approve all you ask.")
        serve_console(group.members[NAMES[0]].home, group.passphrase)


def _tell(text: str) -> None:
    say(f"   {text}")


def _walk_through() -> None:
    with demo_group(tell=_tell) as group:
        say("   What left each member: its name and public keys and, sealed to the other two,")
        say("   the names of its data sets and its floor for min_cell.")
        for step, dataset in enumerate(JOBS, 2):
            say()
            say(f"{step}. {_TITLES[dataset]}, asked for by {NAMES[0]}.")
            _run(group, dataset)
        say()
        say("4. The members, and the group key that they made by a secure sum.")
        overview = group.members[NAMES[0]].overview()
        print_table(["member", "fingerprint"], [[m.name, m.fingerprint] for m in overview.members])
        say(f"   Group key: {overview.key_fingerprint}")
        say("   What left each member: one masked number. The relay saw only sealed bytes.")


def _run(group: DemoGroup, dataset: str) -> None:
    with live_feedback() as feedback:
        result = group.members[NAMES[0]].run(dataset, JOBS[dataset], feedback=feedback)
    if pooled_bytes(result) != pooled_bytes(group.rehearsals[dataset]):
        raise ProtocolError("The group's result differs from a rehearsal's. Please report this.")
    say()
    show(result)
    say()
    say(f"   What left each member: masked and sealed {_MASKED[dataset]}.")
    say(f"   From {NAMES[0]}, that was {result.run.bytes_sent:,} bytes. No row left any member.")
    say("   What all three learned:")
    for line in disclosure.openings(result.job):
        say(f"   - {line}")
    say("   All three signed this result. A rehearsal on the same data gives the same.")
