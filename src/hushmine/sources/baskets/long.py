"""The long layout: a row for each item, anywhere in the source, under its basket's key.

Each row becomes a few floats, so that `Shard.regroup` can bring a basket's rows into one part.
"""

from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.data import BasketPart, Floats, Ints, Shard
from hushmine.errors import InputError
from hushmine.sources.baskets import raw
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.baskets.rows import numbered
from hushmine.sources.cells import as_text, blank_rows
from hushmine.sources.chunks import Chunk
from hushmine.sources.numbers import present
from hushmine.sources.source import Source

# The key is 104 bits of hash, in two floats that hold them exactly.
_KEY_HIGH, _KEY_LOW, _DATE, _ITEM = range(4)
_SPARE_BITS = 12
_NO_DATE = -1.0


class LongRows(NamedTuple):
    rows: Floats
    names: list[str]
    counts: Ints


class Grouped(NamedTuple):
    baskets: BasketPart
    keys: Floats
    """The hash of each basket's key."""
    spanning: int
    """How many baskets have rows of several dates."""


def long_rows(plan: BasketPlan, chunk: Chunk) -> tuple[LongRows, int, int]:
    """The rows with a key, how many have none, and how many the chunk has in all."""
    frame = chunk.frame()
    assert plan.columns is not None
    keys = _keys(plan, frame)
    keyed = keys.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    keyless = frame.height - int(keyed.sum())
    if keyless and plan.has_blank_rows:
        keyless -= int(blank_rows(frame).sum())
    kept, keys = frame.filter(keyed), keys.filter(keyed)
    codes, names = numbered(as_text(kept[plan.columns[0]]).fill_null(""))
    rows = np.empty((kept.height, 4))
    rows[:, _KEY_HIGH], rows[:, _KEY_LOW] = _key_hashes(keys)
    rows[:, _DATE], rows[:, _ITEM] = _NO_DATE, codes
    if plan.date is not None:
        days = as_text(kept[plan.date]).str.replace(r"[ T][0-9]{1,2}:.*", "")
        rows[:, _DATE] = np.where(days.is_null().to_numpy(), _NO_DATE, _hashed(days, 0))
    return LongRows(rows, names, np.bincount(codes, minlength=len(names))), keyless, frame.height


def _keys(plan: BasketPlan, frame: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([present(frame[name], plan.missing) for name in plan.by])


def _key_hashes(keys: pl.DataFrame) -> tuple[Floats, Floats]:
    # With the cells' lengths in front, no two keys join into the same text.
    lengths = [pl.nth(place).str.len_bytes() for place in range(keys.width - 1)]
    key = keys.select(pl.concat_str(*lengths, pl.all(), separator=" ")).to_series()
    return _hashed(key, 1), _hashed(key, 2)


def basket_keys(source: Source, plan: BasketPlan, groups: Shard[Grouped]) -> pl.DataFrame:
    """Few runs need the keys themselves, so they are read again and matched by their hashes."""
    seen = pl.concat(
        _keys(plan, rows).drop_nulls().unique() for _, rows in source.frames(source.chunks())
    ).unique()
    known = pl.DataFrame(_key_hashes(seen), ["high", "low"], orient="col").with_row_index()
    wanted = pl.DataFrame(
        np.concatenate(list(groups.map(attrgetter("keys")))), ["high", "low"], orient="row"
    )
    places = wanted.join(known, ["high", "low"], "left", maintain_order="left")["index"]
    if places.has_nulls():
        raise InputError(f"{source.name} changed while it was in use. Run the command again.")
    return seen[places]


def _hashed(text: pl.Series, seed: int) -> Floats:
    return np.asarray(text.hash(seed).to_numpy() >> _SPARE_BITS, np.float64)


def joined(pieces: list[LongRows]) -> LongRows:
    rows = np.concatenate([piece.rows for piece in pieces])
    starts = np.cumsum([0, *(len(piece.names) for piece in pieces[:-1])])
    rows[:, _ITEM] += np.repeat(starts, [len(piece.rows) for piece in pieces])
    names = [name for piece in pieces for name in piece.names]
    return LongRows(rows, names, np.concatenate([piece.counts for piece in pieces]))


def recoded(numbers: Mapping[str, int], part: LongRows) -> Floats:
    table = np.array([numbers[name] for name in part.names], np.float64)
    rows = part.rows.copy()
    rows[:, _ITEM] = table[rows[:, _ITEM].astype(np.intp)]
    return rows


def destination(parts: int, rows: Floats) -> Ints:
    return rows[:, _KEY_HIGH].astype(np.int64) % parts


def grouped(items: int, rows: Floats) -> Grouped:
    """Baskets in the order of their first rows."""
    frame = pl.DataFrame({"high": rows[:, _KEY_HIGH], "low": rows[:, _KEY_LOW]})
    first_rows = frame.with_row_index().select(pl.col("index").first().over("high", "low"))
    firsts = first_rows.to_series().to_numpy()
    is_first = firsts == np.arange(len(rows))
    baskets, count = (np.cumsum(is_first) - 1)[firsts], int(is_first.sum())

    dated = rows[:, _DATE] != _NO_DATE
    days, one_day = rows[dated, _DATE], np.zeros(count)
    one_day[baskets[dated]] = days
    spanning = len(np.unique(baskets[dated][days != one_day[baskets[dated]]]))

    # Shifted by one, so that a dropped item has a code too.
    codes = rows[:, _ITEM].astype(np.int32) - raw.DROPPED
    ordered = raw.from_pairs(baskets, codes, [""] * (items + 1), count)
    table = np.arange(raw.DROPPED, items, dtype=np.int32)
    return Grouped(
        raw.distinct(ordered.offsets, ordered.codes, table, items), rows[is_first, :_DATE], spanning
    )
