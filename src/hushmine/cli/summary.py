"""A result for a person to read."""

from importlib import import_module
from typing import Any

from hushmine.cli.terminal import print_table, say
from hushmine.jobs.disclosure import protection_headline
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result, Run
from hushmine.text import counted

# The module with each kind's `show`. A kind that has none is shown as its tables.
_PRESENTERS = {
    "describe": "describe_summary",
    "cluster": "cluster_summary",
    "itemsets": "itemsets_summary",
}


def show(result: Result[Any, Any]) -> None:
    kind = kind_of(result.job)
    say(protection_headline(result.job, result.run))
    if kind.name in _PRESENTERS:
        import_module(f"hushmine.cli.{_PRESENTERS[kind.name]}").show(result)
    else:
        for table in kind.tables(result.job, result.found).values():
            print_table(table.columns, [list(map(str, row)) for row in table.iter_rows()])
    say()
    say(_cost(result.run))


def _cost(run: Run) -> str:
    cost = f"Took {run.seconds:.2f} s and {run.peak_memory_mb:,.0f} MB at the peak"
    if run.mode == "alone":
        return f"{cost}, alone, with no round trips."
    where = "a rehearsal" if run.mode == "rehearsal" else "a group"
    return (
        f"{cost}, in {where} of {run.members} members: {counted(run.rounds, 'round trip')}, "
        f"{run.bytes_sent / 1000:,.0f} kB sent by a member."
    )
