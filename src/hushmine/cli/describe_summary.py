"""A description for a person to read."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from hushmine.cli.terminal import print_table, say
from hushmine.jobs.describe import layout, words
from hushmine.jobs.describe.beside import STANDS_OUT, beside_the_pool
from hushmine.jobs.describe.own import OwnFigures
from hushmine.jobs.describe.result import Described
from hushmine.jobs.describe.settings import DescribeJob
from hushmine.jobs.result import Result

_MOST_GROUPS = 12
_MOST_SOURCES = 8


def show(result: Result[DescribeJob, Described]) -> None:
    job, found = result.job, result.found
    say(words.headline(job, found))
    say()
    lines, headings = layout.lines(job, found), layout.headings(job, found)[: _MOST_GROUPS + 1]
    differences = ["SMD"] if any(line.difference for line in lines) else []
    headers = ["", *headings, *differences]
    rows = [row[: len(headers)] for row in _rows(lines, len(headings))]
    print_table(headers, rows, numbers=range(1, len(headers)))
    say()
    if len(found.groups) > len(headings):
        say(f"These are the first {_MOST_GROUPS} groups. All are in --json and --out.")
    for sentence in [*words.left_out(job, found), *layout.legend(job, found, lines)]:
        say(sentence)
    if own := [one for one in result.own[:_MOST_SOURCES] if one is not None]:
        _show_own(result, own)


def _rows(lines: Sequence[layout.Line], groups: int) -> Iterator[list[str]]:
    column = None
    for line in lines:
        is_first = line.column and line.column != column
        label = f"{line.column}, {line.label}" if is_first else f"  {line.label}"
        column, cells = line.column, line.cells[:groups] or [layout.Cell("")] * groups
        if line.is_count:
            texts = [" ".join(cell).rstrip() for cell in cells]
            yield [label if column else line.label, *texts, line.difference]
            continue
        yield [label, *(cell.text for cell in cells), line.difference]
        if any(cell.margin for cell in cells):
            yield ["    margins", *(cell.margin for cell in cells), ""]


def _show_own(result: Result[DescribeJob, Described], own: Sequence[OwnFigures]) -> None:
    lines = beside_the_pool(result.job, result.found, [one.frame for one in own])
    is_group = result.run.mode == "group"
    names = (
        ["Yours"]
        if is_group
        else [f"{n} {Path(one.source.name).name}" for n, one in enumerate(own, 1)]
    )
    say()
    whose = "Your own" if is_group else "Each source's own"
    say(f"{whose} rows beside the pool. These exact figures are in no result or report.")
    say()
    rows = [
        [label, pooled, *(f"{text} {'!' if is_odd else ' '}" for text, is_odd in cells)]
        for label, pooled, cells in lines
    ]
    print_table(["", "Pool", *names], rows, numbers=range(1, len(names) + 2))
    if any(is_odd for line in lines for _, is_odd in line.own):
        say()
        say(f"! {STANDS_OUT}")
