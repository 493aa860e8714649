"""The long layout: a row for each item, anywhere in the source, under its basket's key.

Each row becomes a few floats, so that `Shard.regroup` can bring a basket's rows into one part.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import polars as pl

from hushmine.data import BasketPart, Floats, Ints, RowChoice, Shard
from hushmine.errors import InputError
from hushmine.sources.baskets import cleaning, raw
from hushmine.sources.baskets.cells import items_in, numbered
from hushmine.sources.baskets.choice import Chosen, chosen
from hushmine.sources.baskets.cleaning import Tally
from hushmine.sources.baskets.evidence import total_labels
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.cells import as_text, blank_rows
from hushmine.sources.chunks import FrameChunk
from hushmine.sources.numbers import present
from hushmine.sources.source import Placed, Source
from hushmine.sources.tables.summaries import is_plain

# The key is 104 bits of hash, in two floats that hold them exactly. The tag is a hash of the row's
# date, or under a selection of its person.
_KEY_HIGH, _KEY_LOW, _TAG, _ITEM = range(4)
_SPARE_BITS = 12
_NO_TAG = -1.0


class LongRows(NamedTuple):
    rows: Floats
    names: list[str]
    counts: Ints


class Grouped(NamedTuple):
    baskets: BasketPart
    keys: Floats
    """The hash of each basket's key."""
    tags: Floats
    """The tag of one of each basket's rows, or 0."""
    spanning: int
    """How many baskets have rows with several tags."""


def long_rows(
    plan: BasketPlan, choice: RowChoice | None, frame: pl.DataFrame, tally: Tally
) -> LongRows:
    kept, keys = cleaning.data_rows(plan, frame, tally), _keys(plan, frame)
    if any(key.has_nulls() for key in keys):
        if plan.has_blank_rows:
            kept &= ~blank_rows(frame)
        keyless = keys.select(pl.any_horizontal(pl.all().is_null())).to_series()
        tally.leave_out(cleaning.NO_KEY, kept, keyless.to_numpy())
    if not kept.all():
        frame, keys = frame.filter(kept), keys.filter(kept)
    rows = np.empty((frame.height, 4))
    rows[:, _KEY_HIGH], rows[:, _KEY_LOW] = _key_hashes(keys)
    rows[:, _TAG] = _NO_TAG
    if choice:
        return _chosen_rows(plan, choice, chosen(choice, plan, frame, tally), rows)
    if plan.date is not None:
        days = as_text(frame[plan.date]).str.replace(r"[ T][0-9]{1,2}:.*", "")
        rows[:, _TAG] = np.where(days.is_null().to_numpy(), _NO_TAG, _hashed(days, 0))
    return _with_items(plan, frame, rows)


def _with_items(plan: BasketPlan, frame: pl.DataFrame, rows: Floats) -> LongRows:
    """A row with no item keeps its basket in being, under the item ''."""
    assert plan.columns is not None
    cells = frame[plan.columns[0]]
    if plan.separator or cells.dtype in (pl.List, pl.Array):
        places, codes, names = items_in(cells, plan.separator)
        itemless = np.flatnonzero(np.bincount(places, minlength=len(rows)) == 0)
        places, codes = np.r_[places, itemless], np.r_[codes, np.full(len(itemless), len(names))]
        order = np.argsort(places, kind="stable")
        rows, codes, names = rows[places[order]], codes[order], [*names, ""]
    else:
        codes, names = numbered(as_text(cells).fill_null(""))
    if plan.options.na_in:
        names = ["" if name in plan.options.marks(cells.name) else name for name in names]
    rows[:, _ITEM] = codes
    return LongRows(rows, names, np.bincount(codes, minlength=len(names)))


def _chosen_rows(plan: BasketPlan, choice: RowChoice, picked: Chosen, rows: Floats) -> LongRows:
    if choice.person:
        people = picked.people.view(np.uint64) >> _SPARE_BITS
        rows[:, _TAG] = people
        # Rows of two people under one key are two baskets, so that neither can change the other's.
        rows[:, _KEY_LOW] = rows[:, _KEY_LOW].astype(np.uint64) ^ people
    assert plan.columns is not None
    pieces: list[LongRows] = []
    for cells in (picked.frame[plan.columns[0]], *picked.added):
        frame = pl.select(pl.when(pl.Series(picked.kept)).then(cells).alias(cells.name))
        own_plan = replace(
            plan, columns=(cells.name,), separator=None if pieces else plan.separator
        )
        staying = picked.kept | choice.keeps_places
        pieces.append(_with_items(own_plan, frame.filter(staying), rows[staying]))
    return joined(pieces)


def chunks_of(source: Source, plan: BasketPlan) -> Iterator[Placed]:
    """The source's chunks, with merged keys filled in. That takes them one after another."""
    if not plan.fills_down:
        yield from source.chunks()
        return
    above = None
    for placed, frame in source.frames(source.chunks()):
        if frame.height:
            frame, above = _filled_down(plan, frame, above)
        yield placed._replace(chunk=FrameChunk(frame))


def _filled_down(
    plan: BasketPlan, frame: pl.DataFrame, above: pl.DataFrame | None
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """What is written once beside a key, such as its date, is filled in too."""
    assert plan.columns is not None
    item = plan.columns[0]
    names = [name for name in frame.columns if name not in (item, plan.quantity)]
    written = pl.DataFrame([as_text(frame[name]) for name in names])
    written = written.with_columns(_keys(plan, frame))
    stacked = written if above is None else pl.concat([above, written])
    basket = pl.any_horizontal(pl.selectors.by_name(plan.by).is_not_null()).cum_sum()
    filled = stacked.select(
        pl.selectors.by_name(plan.by).forward_fill(),
        (~pl.selectors.by_name(plan.by)).forward_fill().over(basket),
    )[names]
    # A blank row stays blank, and a total stays without a key.
    items = as_text(frame[item])
    is_item = items.is_not_null() & ~items.is_in(
        list(filter(is_plain, total_labels(set(items.drop_nulls()))))
    )
    own = filled.tail(frame.height)
    columns = (own[name].zip_with(is_item.fill_null(False), written[name]) for name in names)
    return frame.with_columns(columns), filled.tail(1)


def _keys(plan: BasketPlan, frame: pl.DataFrame) -> pl.DataFrame:
    """A gap among whole numbers makes pandas write 17.0, in that file alone."""
    keys = [present(frame[name], plan.options.marks(name)) for name in plan.by]
    return pl.DataFrame(
        key.str.replace(r"^(\d+)\.0+$", "${1}") if key.str.ends_with(".0").any() else key
        for key in keys
    )


def _key_hashes(keys: pl.DataFrame) -> tuple[Floats, Floats]:
    # With the cells' lengths in front, no two keys join into the same text.
    lengths = [pl.nth(place).str.len_bytes() for place in range(keys.width - 1)]
    key = keys.select(pl.concat_str(*lengths, pl.all(), separator=" ")).to_series()
    return _hashed(key, 1), _hashed(key, 2)


def basket_keys(source: Source, plan: BasketPlan, groups: Shard[Grouped]) -> pl.DataFrame:
    """Few runs need the keys themselves, so they are read again and matched by their hashes."""
    seen = pl.concat(
        _keys(plan, rows).drop_nulls().unique()
        for _, rows in source.frames(chunks_of(source, plan))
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

    dated = rows[:, _TAG] != _NO_TAG
    days, one_day = rows[dated, _TAG], np.zeros(count)
    one_day[baskets[dated]] = days
    spanning = len(np.unique(baskets[dated][days != one_day[baskets[dated]]]))

    # Shifted by one, so that a dropped item has a code too.
    codes = rows[:, _ITEM].astype(np.int32) - raw.DROPPED
    ordered = raw.from_pairs(baskets, codes, [""] * (items + 1), count)
    table = np.arange(raw.DROPPED, items, dtype=np.int32)
    part = raw.distinct(ordered.offsets, ordered.codes, table, items)
    return Grouped(part, rows[is_first, :_TAG], one_day, spanning)


def people_of(groups: Grouped) -> Ints:
    return groups.tags.astype(np.int64)
