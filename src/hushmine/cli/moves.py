"""A member's own table of who moved where, after `cluster --follow` or in `apply`."""

from pathlib import Path

import polars as pl

from hushmine.api.clustering import ClusterResult
from hushmine.cli.job import OpenRequest
from hushmine.cli.terminal import note, print_table, say
from hushmine.errors import InputError
from hushmine.jobs.clusters.labels import label_frames
from hushmine.jobs.clusters.moves import counted_moves, moves, read_labels
from hushmine.jobs.csv_files import write_csv

_MOST_CLUSTERS = 15


def earlier_labels(result: Path, sources: int) -> dict[int, pl.DataFrame]:
    """The labels that were saved beside a result, by the place of their source."""
    folder = result if result.is_dir() else result.parent
    patterns = ["labels.csv"] if sources == 1 else [f"labels-{n + 1}-*.csv" for n in range(sources)]
    found = [list(folder.glob(pattern)) for pattern in patterns]
    return {place: read_labels(paths[0]) for place, paths in enumerate(found) if len(paths) == 1}


def own_moves(
    opened: OpenRequest, result: ClusterResult, earlier: dict[int, pl.DataFrame]
) -> list[tuple[str, pl.DataFrame]]:
    """Each source's name and moves. With --out they are saved beside its labels."""
    made = []
    for place, before in earlier.items():
        try:
            table = moves(before, label_frames(*result.own[place]))
        except InputError as error:
            note(f"There is no table of who moved where. {error}")
            continue
        if out := opened.request.out:
            write_csv(table, out / f"moves{opened.own_suffix(place)}.csv")
        made.append((opened.backend.data[place].name, table))
    return made


def show_moves(source: str, table: pl.DataFrame) -> None:
    counts = counted_moves(table)
    followed = sum(count for pair, count in counts.items() if None not in pair)
    stayed = sum(count for (before, now), count in counts.items() if before == now)
    say()
    if not followed:
        say(f"No id of {source} has a cluster both before and now.")
        return
    say(f"Your own rows in {source}: {stayed / followed:.1%} of {followed:,} kept their cluster.")
    clusters = sorted({cluster for pair in counts for cluster in pair if cluster is not None})
    if len(clusters) > _MOST_CLUSTERS:
        return
    places = [*clusters, None]
    print_table(
        ["Before", *(f"Now {cluster}" for cluster in clusters), "Gone"],
        [
            ["New" if before is None else str(before)]
            + [f"{counts.get((before, now), 0):,}" for now in places]
            for before in places
        ],
        numbers=range(len(places) + 1),
    )
