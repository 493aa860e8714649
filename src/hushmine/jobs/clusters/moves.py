"""Who moved where: one member's labels of today beside its earlier ones. It stays at the member."""

import io
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from hushmine.errors import InputError
from hushmine.jobs.csv_files import write_csv
from hushmine.text import unused_name


def read_labels(source: Path | bytes) -> pl.DataFrame:
    """A labels.csv: an id, as text, and a cluster."""
    try:
        frame = pl.read_csv(source, infer_schema=False, glob=False)
        id_column, cluster = frame.columns
        return frame.select(frame[id_column], frame[cluster].cast(pl.Int32))
    except (pl.exceptions.PolarsError, ValueError):
        raise InputError(
            f"{source!s} is not a file of labels. Give a labels.csv that --out wrote."
        ) from None


def moves(earlier: pl.DataFrame, frames: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """For each id that names one row: its cluster before and now, where it has one."""
    # Through the same CSV, so that both spell an id alike.
    written = io.BytesIO()
    write_csv(frames, written)
    now = read_labels(written.getvalue())
    if "row" in (earlier.columns[0], now.columns[0]):
        raise InputError("Rows can be followed only by an id. Name its column with --id.")
    key = now.columns[0]

    def by_id(labels: pl.DataFrame, heading: str) -> pl.DataFrame:
        renamed = labels.select(pl.nth(0).alias(key), pl.nth(1).alias(unused_name(heading, [key])))
        return renamed.drop_nulls()

    before, after = by_id(earlier, "before"), by_id(now, "now")
    repeated = pl.concat(ids.filter(ids.is_duplicated()) for ids in (before[key], after[key]))
    both = after.join(before, on=pl.nth(0), how="full", coalesce=True, maintain_order="left_right")
    return both.filter(~both[key].is_in(repeated.implode())).select(pl.nth(0, 2, 1))


def counted_moves(table: pl.DataFrame) -> dict[tuple[int | None, int | None], int]:
    """How many ids went from each cluster to each. None is for one that is new, or is gone."""
    pairs = table.select(before=pl.nth(1), now=pl.nth(2)).group_by("before", "now").len()
    return {(before, now): count for before, now, count in pairs.iter_rows()}
