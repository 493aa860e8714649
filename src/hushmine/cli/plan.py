"""A disclosure sheet at the terminal, and `--dry-run`."""

import shutil
import textwrap
from pathlib import Path

import click
import msgspec

from hushmine.cli.terminal import note, say
from hushmine.jobs.disclosure import Sheet
from hushmine.jobs.settings import JobSettings


def show_sheet(sheet: Sheet) -> None:
    width = min(shutil.get_terminal_size().columns, 100)
    for heading, lines in sheet.items():
        say(f"  {heading}")
        for line in lines:
            for piece in textwrap.wrap(
                line, width, initial_indent="    ", subsequent_indent=6 * " "
            ):
                say(piece)


def show_plan(job: JobSettings, sheet: Sheet, out: Path | None, *, as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode({"job": job, "sheet": sheet}))
    else:
        show_sheet(sheet)
    note("A dry run: nothing was sent, opened or spent.")
    if out:
        from hushmine.report.plan import render_plan

        (out / "plan.html").write_text(render_plan(job, sheet), encoding="utf-8", newline="")
        note(f"Saved in {out / 'plan.html'}.")
