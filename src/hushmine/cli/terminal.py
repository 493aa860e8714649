"""Notes, progress and tables for a person at a terminal. Users' text stays text."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import click

from hushmine.feedback import Feedback, without_repeats
from hushmine.text import printable

# Short work shows no progress; a log file gets a line now and then.
_QUIET_SECONDS = 1.0
_LOG_SECONDS = 5.0
_UNBOUNDED_WIDTH = 10_000


def say(text: str = "") -> None:
    """One line of the answer, on standard output."""
    click.echo(printable(text))


def note(text: str) -> None:
    """One line beside the answer, on standard error."""
    erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    click.echo(erase_progress + printable(text), err=True)


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], *, numbers: Iterable[int] = ()
) -> None:
    """A table on standard output. The columns in `numbers` are aligned to the right."""
    from rich import box, console, table, text

    right = set(numbers)
    grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for place, header in enumerate(headers):
        justify: console.JustifyMethod = "right" if place in right else "left"
        grid.add_column(text.Text(printable(header)), justify=justify, overflow="fold")
    for row in rows:
        grid.add_row(*(text.Text(printable(cell)) for cell in row))
    screen = console.Console(width=None if sys.stdout.isatty() else _UNBOUNDED_WIDTH)
    with screen.capture() as drawn:
        screen.print(grid)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))


@contextmanager
def live_feedback() -> Iterator[Feedback]:
    """Notes at once, and the latest progress line once the work has taken a moment."""
    latest = ""
    done = threading.Event()
    started = time.monotonic()
    interactive = sys.stderr.isatty()

    def progress(text: str) -> None:
        nonlocal latest
        latest = printable(text)

    def show() -> None:
        shown = ""
        while not done.wait(_QUIET_SECONDS if interactive else _LOG_SECONDS):
            line = f"{latest} ({time.monotonic() - started:.0f} s)"
            if latest and interactive:
                click.echo(f"\r\x1b[K{line}", err=True, nl=False)
            elif latest != shown:
                click.echo(line, err=True)
            shown = latest
        if shown and interactive:
            click.echo("\r\x1b[K", err=True, nl=False)

    painter = threading.Thread(target=show, name="hushmine-progress", daemon=True)
    painter.start()
    try:
        yield Feedback(note=without_repeats(note), progress=progress)
    finally:
        done.set()
        painter.join()
