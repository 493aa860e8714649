"""`hushmine demo`."""

import signal
from contextlib import suppress
from typing import Any

import click

from hushmine.cli.summary import show
from hushmine.cli.terminal import live_feedback, print_table, say
from hushmine.demo import comparison
from hushmine.demo.group import (
    CLUSTERS,
    DESCRIPTION,
    NAMES,
    RULES,
    DemoGroup,
    as_a_person,
    demo_group,
)
from hushmine.jobs.result import Result
from hushmine.jobs.settings import JobSettings


@click.command()
@click.option("--console", is_flag=True, help="Click through it as one member, in the browser.")
def demo(console: bool) -> None:
    """Watch three members run each kind of job through a relay, on synthetic data."""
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
        _run(group, "2. A description of the pooled patients", DESCRIPTION)

        noisy = _run(group, "3. Clusters of the pooled patients", CLUSTERS)
        _beside(*comparison.of_clusters(noisy, group.rehearse(_without_noise(CLUSTERS))))

        noisy = _run(group, "4. Rules of the pooled baskets", RULES)
        _beside(*comparison.of_rules(noisy, group.rehearse(_without_noise(RULES))))

        say()
        say(f"5. What these jobs cost {NAMES[0]}, which keeps a total for each data set.")
        for budget in group.members[NAMES[0]].budgets():
            _tell(f"{budget.name}: epsilon {budget.spent:.3g}. {budget.meaning}")

        say()
        say("6. The members, and the group key that they made by a secure sum.")
        overview = group.members[NAMES[0]].overview()
        print_table(["member", "fingerprint"], [[m.name, m.fingerprint] for m in overview.members])
        _tell(f"Group key: {overview.key_fingerprint}")
        _tell("What left each member: one masked number. The relay saw only sealed bytes.")


def _run(group: DemoGroup, title: str, job: JobSettings) -> Result[Any, Any]:
    say()
    say(f"{title}, asked for by {NAMES[0]}.")
    with live_feedback() as feedback:
        result = group.run(job, feedback)
    say()
    show(result)
    say()
    _tell("What left each member: counts and sums, with its own noise added, masked and sealed.")
    _tell("No row left any member, nobody saw a true total, and all three signed this result.")
    return result


def _without_noise(job: JobSettings) -> JobSettings:
    return job.but(exact=True, epsilon=None)


def _beside(headers: list[str], rows: list[list[str]]) -> None:
    say()
    _tell("The noisy result beside the exact one. The demo holds all three members' rows, so it")
    _tell("can work that out. In a real group, --exact needs a person's approval at each member.")
    print_table(headers, rows, numbers=range(2, len(headers)))
