"""The `hushmine` command: finds the subcommand, and turns errors into advice."""

import gc
import importlib
import io
import sys

import click

from hushmine.errors import HushmineError, local_failure
from hushmine.text import printable

# Each subcommand's module is imported only when it runs, which keeps start-up short.
_SECTIONS = {
    "Jobs": {
        "demo": ("demo", "Watch three members run each kind of job on synthetic data"),
        "describe": ("describe", "Describe the pooled table, overall or by group"),
        "cluster": ("cluster", "Find clusters with k-means or bisecting k-means"),
        "compare": ("compare", "Run both algorithms under both distances"),
        "itemsets": ("itemsets", "Find frequent itemsets"),
        "rules": ("itemsets", "Find association rules"),
        "apply": ("apply", "Label new rows, or recommend items, from a saved result"),
        "inspect": ("inspect", "Show how a source is read"),
        "audit": ("audit", "Compute who would have to collude to break a sum"),
    },
    "Forming a group": {
        "relay": ("relay", "Run the server that carries a group's sealed messages"),
        "create": ("membership", "Start a group"),
        "invite": ("membership", "Make a one-use invitation code"),
        "invitations": ("membership", "List the open invitations"),
        "uninvite": ("membership", "Withdraw an invitation"),
        "join": ("membership", "Join a group with an invitation code"),
        "members": ("membership", "Show the roster and its fingerprints"),
        "trust": ("membership", "Confirm the current roster"),
        "leave": ("membership", "Leave the group"),
        "remove": ("membership", "Remove a member"),
    },
    "Working in a group": {
        "share": ("sharing", "Offer a source to the group under a name"),
        "unshare": ("sharing", "Stop offering a data set"),
        "datasets": ("sharing", "Show the data sets, and who is ready"),
        "budget": ("sharing", "Show the epsilon that each data set has spent"),
        "serve": ("approval", "Stay online, and run approved jobs"),
        "console": ("console", "The same, with a web page on this machine"),
        "requests": ("approval", "Show the jobs that wait for a decision"),
        "approve": ("approval", "Approve a request"),
        "deny": ("approval", "Deny a request"),
        "results": ("records", "List the group's results, or show one"),
        "log": ("records", "Show and check this member's ledger"),
        "verify": ("records", "Check a result's signatures"),
    },
    "Looking after a member": {
        "doctor": ("upkeep", "Check all that can keep jobs from running"),
        "passphrase": ("upkeep", "Change the passphrase"),
        "move": ("upkeep", "Store the relay's new address"),
        "reconcile": ("membership", "Mend the roster after the relay was restored"),
    },
}
_MODULES = {name: entry[0] for section in _SECTIONS.values() for name, entry in section.items()}
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        module = importlib.import_module(f"hushmine.cli.{_MODULES[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, summary) for name, (_, summary) in section.items()])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hushmine")
def hushmine() -> None:
    """Clusters and association rules of a pooled table, while every row stays home."""


def run(arguments: list[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        status = hushmine.main(
            arguments, prog_name="hushmine", standalone_mode=False, windows_expand_args=False
        )
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _fail("Interrupted.", _INTERRUPTED)
    except (HushmineError, OSError, MemoryError) as error:
        failure = local_failure(error)
        return _fail(f"Error: {failure}", failure.exit_status)
    return status if isinstance(status, int) else 0


def _fail(message: str, status: int) -> int:
    click.echo("\n".join(map(printable, message.split("\n"))), err=True)
    return status


def main() -> None:
    # Imports make many objects and no garbage; sweeping them would be a tenth of a short command.
    gc.set_threshold(50_000)
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # Redirected on Windows, it cannot spell all names.
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run()
    # Python remembers a Ctrl-C that fell inside `exec`, as imports use it, even once it is handled.
    # It would then die by the signal and lose our status. The next `exec` makes it forget.
    exec("")  # noqa: S102
    gc.freeze()
    sys.exit(status)
