"""A source as baskets, under one vocabulary."""

from collections.abc import Collection
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from hushmine.data import BasketPart, Baskets, Ints, MemoryShard, Shard
from hushmine.errors import InputError
from hushmine.sources.baskets import long, raw
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.baskets.rows import baskets_in
from hushmine.sources.baskets.vocabulary import Vocabulary, add_counts, vocabulary_of
from hushmine.sources.cells import NO_NAME, listed
from hushmine.sources.chunks import Chunk
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.sources.shards.placement import Parsed, parse_all
from hushmine.sources.source import Source
from hushmine.text import counted

# Apriori returns an array of counts for each part, so parts are few and large.
LINE_CHUNK_BYTES = 2**25
LONG_PART_ROWS = 2**22


class _Summary(NamedTuple):
    names: list[str]
    counts: Ints
    keyless: int = 0


def baskets_from(source: Source, plan: BasketPlan) -> Baskets:
    options, reading = source.options, source.reading
    written: dict[str, int] = {}
    keyless = 0

    def tally(summary: _Summary) -> None:
        nonlocal keyless
        add_counts(written, summary.names, summary.counts)
        keyless += summary.keyless

    if plan.layout != "long":
        size = LINE_CHUNK_BYTES if plan.columns is None else None
        parts = parse_all(source, partial(_parse_rows, plan), tally, raw.joined, size)
        return _recoded(
            parts, written, NO_NAME if plan.layout == "basket" else (), options, reading
        )

    rows = parse_all(source, partial(_parse_long, plan), tally, long.joined)
    vocabulary = vocabulary_of(written, options, NO_NAME, reading)
    count = 1 + sum(written.values()) // LONG_PART_ROWS
    groups = (
        rows.view(partial(long.recoded, vocabulary.numbers))
        .regroup(partial(long.destination, count), count)
        .derive(partial(long.grouped, len(vocabulary.keys)))
    )
    reading.basket_ids = partial(long.basket_keys, source, plan, groups)
    if itemless := written.get(""):
        reading.warnings.append(f"no item in {counted(itemless, 'row')}; their baskets still count")
    if keyless:
        reading.warnings.append(f"left out {counted(keyless, 'row')} without {listed(plan.by)}")
    if spanning := sum(groups.map(attrgetter("spanning"))):
        reading.warnings.append(
            f"the rows of {counted(spanning, 'basket')} span several dates. If each date is a "
            f"basket of its own, use --by {','.join([*plan.by, plan.date or ''])}"
        )
    return _described(groups.view(attrgetter("baskets")), vocabulary, options, reading)


def baskets_of(found: RawBaskets, options: ReadOptions, reading: Reading) -> Baskets:
    """Baskets that were given in Python, whose every string is an item."""
    written: dict[str, int] = {}
    add_counts(written, found.names, found.counts)
    parts: Shard[RawBaskets] = MemoryShard([found])
    return _recoded(parts, written, (), options, reading)


def baskets_as_given(
    part: BasketPart, keys: list[str], options: ReadOptions, reading: Reading
) -> Baskets:
    return _described(MemoryShard([part]), Vocabulary(keys, keys, {}), options, reading)


def _parse_rows(plan: BasketPlan, chunk: Chunk) -> Parsed[RawBaskets, _Summary]:
    found, height = baskets_in(plan, chunk)
    return Parsed(found, found.size, height, _Summary(found.names, found.counts))


def _parse_long(plan: BasketPlan, chunk: Chunk) -> Parsed[long.LongRows, _Summary]:
    found, keyless, height = long.long_rows(plan, chunk)
    return Parsed(found, found.rows.nbytes, height, _Summary(found.names, found.counts, keyless))


def _recoded(
    parts: Shard[RawBaskets],
    written: dict[str, int],
    missing: Collection[str],
    options: ReadOptions,
    reading: Reading,
) -> Baskets:
    vocabulary = vocabulary_of(written, options, missing, reading)
    recoded = parts.derive(partial(raw.recoded, vocabulary.numbers, len(vocabulary.keys)))
    return _described(recoded, vocabulary, options, reading)


def _sizes(part: BasketPart) -> Ints:
    return np.bincount(np.diff(part.offsets), minlength=1)


def _described(
    parts: Shard[BasketPart], vocabulary: Vocabulary, options: ReadOptions, reading: Reading
) -> Baskets:
    histograms = list(parts.map(_sizes))
    by_size = np.zeros(max(map(len, histograms), default=1), np.int64)
    for histogram in histograms:
        by_size[: len(histogram)] += histogram
    count, sizes = int(by_size.sum()), np.flatnonzero(by_size)
    if not count:
        raise InputError(f"{reading.name} has no baskets.")
    span = counted(int(sizes[-1]), "item")
    if len(sizes) > 1:
        span = f"{sizes[0]:,} to {span}, {by_size[sizes] @ sizes / count:.1f} on average"
    reading.facts.append(
        f"{counted(count, 'basket')} of {span}; {counted(len(vocabulary.keys), 'different item')}"
    )
    if sizes[-1] < 2 and count > 1:
        reading.warnings.append("no basket has two items. Check --delimiter and --layout")
    keys, spellings, _ = vocabulary
    return Baskets(reading.name, count, keys, spellings, parts, options.case_sensitive)
