"""`hushmine apply`."""

import sys
from pathlib import Path

import click
import msgspec

from hushmine.api.clustering import read_for
from hushmine.cli.job import refuse_to_overwrite
from hushmine.cli.moves import show_moves
from hushmine.cli.options import SectionedCommand
from hushmine.cli.reading import any_options
from hushmine.cli.terminal import note
from hushmine.errors import InputError
from hushmine.jobs.clusters.labels import label_frames
from hushmine.jobs.clusters.model import Model
from hushmine.jobs.clusters.moves import moves, read_labels
from hushmine.jobs.clusters.result import Clusters
from hushmine.jobs.clusters.settings import ClusterJob
from hushmine.jobs.csv_files import write_csv
from hushmine.jobs.documents import read_result
from hushmine.jobs.kinds import kind_of
from hushmine.jobs.result import Result
from hushmine.sources import ReadOptions


@click.command(cls=SectionedCommand)
@click.argument("saved", metavar="RESULT", type=click.Path(path_type=Path))
@click.argument("source")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of CSV.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Write CSV here."
)
@click.option("--top", type=click.IntRange(1), help="Recommend at most this many items a basket.")
@click.option(
    "--earlier-labels",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="LABELS.csv",
    help="Show who moved where since these labels; --out saves moves.csv.",
)
@any_options
def apply(
    saved: Path,
    source: str,
    as_json: bool,
    out: Path | None,
    top: int | None,
    earlier_labels: Path | None,
    reading: ReadOptions,
) -> None:
    """Label new rows, or recommend items for new baskets, from a saved result.

    RESULT is a result.json, or the folder that holds it. Nothing leaves this machine.
    """
    refuse_to_overwrite(source, out)
    result = read_result(saved)
    kind = kind_of(result.job)
    match kind.name:
        case "cluster":
            _label(result, source, reading, as_json, out, earlier_labels)
        case "itemsets" if earlier_labels:
            raise click.UsageError("--earlier-labels goes with a result of `cluster`.")
        case "itemsets":
            from hushmine.cli.itemsets import recommend

            recommend(result, source, reading, as_json, out, top)
        case _:
            raise InputError(
                f"{saved} is a result of `{kind.name}`, which cannot be applied to new rows. "
                "Give a result of `cluster` or `rules`."
            )


def _label(
    result: Result[ClusterJob, Clusters],
    source: str,
    reading: ReadOptions,
    as_json: bool,
    out: Path | None,
    earlier_labels: Path | None,
) -> None:
    table, how = read_for(result.job, source, reading)
    for line in how.lines():
        note(line)
    model = Model(result.found, result.job)
    table = model.prepared(table, note)
    labels = table.rows.derive(model.label)
    moved = None
    if earlier_labels:
        moved = moves(read_labels(earlier_labels), label_frames(table, labels))
    if out:
        out.mkdir(parents=True, exist_ok=True)
        write_csv(label_frames(table, labels), out / "labels.csv")
        note(f"Saved in {out / 'labels.csv'}.")
        if moved is not None:
            write_csv(moved, out / "moves.csv")
    if as_json:
        clusters = [one for frame in label_frames(table, labels) for one in frame[:, 1].to_list()]
        click.echo(msgspec.json.encode({"rows": len(clusters), "labels": clusters}))
    elif moved is not None:
        show_moves(table.name, moved)
    elif not out:
        write_csv(label_frames(table, labels), sys.stdout.buffer)
