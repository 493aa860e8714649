"""`hushmine apply`."""

import sys
from pathlib import Path

import click
import msgspec

from hushmine.api.clustering import read_columns
from hushmine.cli.job import refuse_to_overwrite
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import note
from hushmine.jobs.clusters.labels import label_frames
from hushmine.jobs.clusters.model import Model
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import read_result
from hushmine.sources import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("saved", metavar="RESULT", type=click.Path(path_type=Path))
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of CSV.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write CSV here."
)
@click.option("--top", type=click.IntRange(1), help="Recommend at most this many items a basket.")
@any_options
def apply(
    saved: Path, source: str, as_json: bool, out: Path | None, top: int | None, reading: ReadOptions
) -> None:
    """Label new rows, or recommend items for new baskets, from a saved result.

    RESULT is a result.json, or the folder that holds it. Nothing leaves this machine.
    """
    refuse_to_overwrite(source, out)
    result = read_result(saved)
    if not isinstance(result.job, ClusterJob):
        from hushmine.cli.itemsets import recommend

        recommend(result, source, reading, as_json, out, top)
        return

    table, how = read_columns(source, result.found.columns, reading)
    for line in how.lines():
        note(line)
    labels = table.rows.derive(Model(result.found, result.job.distance).label)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(label_frames(table, labels), out / "labels.csv")
        note(f"Saved in {out / 'labels.csv'}.")
    if as_json:
        clusters = [one for frame in label_frames(table, labels) for one in frame[:, 1].to_list()]
        click.echo(msgspec.json.encode({"rows": len(clusters), "labels": clusters}))
    elif not out:
        write_csv(label_frames(table, labels), sys.stdout.buffer)
