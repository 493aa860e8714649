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
    # While progress shows, rich stands in for this stream, and prints above the progress line.
    print(printable(text), file=sys.stderr, flush=True)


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

    def progress(text: str) -> None:
        nonlocal latest
        latest = printable(text)

    def line() -> str:
        return f"{latest} ({time.monotonic() - started:.0f} s)"

    def animate() -> None:
        if done.wait(_QUIET_SECONDS):
            return
        from rich import console, live, text

        with live.Live(
            console=console.Console(stderr=True, soft_wrap=True),
            get_renderable=lambda: text.Text(line(), no_wrap=True, overflow="ellipsis"),
            transient=True,
            redirect_stdout=False,
        ):
            done.wait()

    def log() -> None:
        logged = ""
        while not done.wait(_LOG_SECONDS):
            if latest != logged:
                click.echo(line(), err=True)
            logged = latest

    show = animate if sys.stderr.isatty() else log
    painter = threading.Thread(target=show, name="hushmine-progress", daemon=True)
    painter.start()
    try:
        yield Feedback(note=without_repeats(note), progress=progress)
    finally:
        done.set()
        painter.join()
