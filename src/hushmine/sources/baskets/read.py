"""A source as baskets, under one vocabulary."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import msgspec
import numpy as np

from hushmine.data import BasketPart, Baskets, Ints, MemoryShard, Reread, RowChoice, Shard
from hushmine.errors import InputError
from hushmine.sources.baskets import cleaning, long, raw, rows
from hushmine.sources.baskets.cleaning import Tally
from hushmine.sources.baskets.plan import BasketPlan
from hushmine.sources.baskets.raw import RawBaskets
from hushmine.sources.baskets.vocabulary import Vocabulary, add_counts, vocabulary_of
from hushmine.sources.cells import NO_NAME
from hushmine.sources.chunks import Chunk
from hushmine.sources.numbers import looks_numeric
from hushmine.sources.options import ReadOptions
from hushmine.sources.reading import Reading
from hushmine.sources.shards.placement import Parsed, parse_all
from hushmine.sources.source import Source
from hushmine.text import counted, listed

# Apriori returns an array of counts for each part, so parts are few and large.
LINE_CHUNK_BYTES = 2**25
LONG_PART_ROWS = 2**22


class _Summary(NamedTuple):
    names: list[str]
    counts: Ints
    tally: Tally


@dataclass
class _Pass:
    """One reading of every chunk, with or without a job's selection."""

    source: Source
    plan: BasketPlan
    reading: Reading
    choice: RowChoice | None = None
    written: dict[str, int] = field(default_factory=dict)
    tally: Tally = field(default_factory=Tally)

    def add(self, summary: _Summary) -> None:
        add_counts(self.written, summary.names, summary.counts)
        self.tally.add(summary.tally)

    def by_rows(self) -> tuple[Shard[BasketPart], Shard[Ints], Vocabulary]:
        source, plan = self.source, self.plan
        size = LINE_CHUNK_BYTES if plan.columns is None else None
        parts = parse_all(
            source, partial(_parse_rows, plan, self.choice), self.add, rows.joined, size
        )
        missing = NO_NAME if plan.layout == "basket" else ()
        vocabulary = vocabulary_of(
            self.written, source.options, missing, self.reading, self.tally.item_names
        )
        recode = partial(_recoded, vocabulary.numbers, len(vocabulary.keys))
        people = parts.view(attrgetter("people")) if self.choice else MemoryShard([])
        return parts.derive(recode), people, vocabulary

    def by_keys(self, parts: int | None = None) -> tuple[Shard[long.Grouped], Vocabulary]:
        source, plan = self.source, self.plan
        parse = partial(_parse_long, plan, self.choice)
        found = parse_all(source, parse, self.add, long.joined, chunks=long.chunks_of(source, plan))
        vocabulary = vocabulary_of(self.written, source.options, NO_NAME, self.reading)
        count = parts or self.long_parts
        groups = (
            found.view(partial(long.recoded, vocabulary.numbers))
            .regroup(partial(long.destination, count), count)
            .derive(partial(long.grouped, len(vocabulary.keys)))
        )
        return groups, vocabulary

    @property
    def long_parts(self) -> int:
        return 1 + sum(self.written.values()) // LONG_PART_ROWS


def baskets_from(source: Source, plan: BasketPlan) -> Baskets:
    reading = source.reading
    first = _Pass(source, plan, reading)
    if plan.layout == "long":
        groups, vocabulary = first.by_keys()
        parts = groups.view(attrgetter("baskets"))
        reading.basket_ids = partial(long.basket_keys, source, plan, groups)
        _warn_of_long(first, sum(groups.map(attrgetter("spanning"))))
    else:
        parts, _, vocabulary = first.by_rows()
    for cause, what in ((cleaning.TOTAL, "of totals"), (cleaning.HEADER, "with the header again")):
        if count := first.tally.left_out[cause]:
            reading.warnings.append(f"left out {counted(count, 'row')} {what}")
    if fixed := reading.detected.get("fixed"):
        labels = tuple(sorted({*fixed.summary_labels, *first.tally.labels}))
        reading.detected["fixed"] = msgspec.structs.replace(fixed, summary_labels=labels)
        plan = replace(
            plan, options=msgspec.structs.replace(plan.options, fixed=reading.detected["fixed"])
        )
    return replace(
        _described(parts, vocabulary, source.options, reading),
        columns=plan.conditions,
        ids=plan.ids,
        unshared=plan.unshared,
        item_columns=plan.columns or (),
        blanks=first.tally.blanks,
        numbers=_numbers(plan, first.written) if plan.layout == "table" else {},
        reread=partial(_reread, source, plan, first.long_parts),
    )


def _reread(source: Source, plan: BasketPlan, long_parts: int, choice: RowChoice) -> Reread:
    source = source.again()
    again = _Pass(source, plan, source.reading, choice)
    if plan.layout == "long":
        groups, vocabulary = again.by_keys(long_parts)
        parts, people = groups.view(attrgetter("baskets")), groups.view(long.people_of)
    else:
        parts, people, vocabulary = again.by_rows()
    count = int(_by_size(parts).sum())
    keys, spellings, _ = vocabulary
    baskets = Baskets(source.name, count, keys, spellings, parts, source.options.case_sensitive)
    return Reread(
        baskets, people, again.tally.left_out, plan.layout == "long", again.tally.checksum
    )


def _warn_of_long(first: _Pass, spanning: int) -> None:
    plan, warnings, left_out = first.plan, first.reading.warnings, first.tally.left_out
    if unsold := left_out[cleaning.NO_SALE]:
        warnings.append(
            f"left out {counted(unsold, 'row')} with a {plan.quantity} of 0 or less, or with "
            "no item, as no sale (or use --quantity none)"
        )
    if itemless := first.written.get(""):
        warnings.append(f"no item in {counted(itemless, 'row')}; their baskets still count")
    if keyless := left_out[cleaning.NO_KEY]:
        warnings.append(
            f"left out {counted(keyless, 'row')} without {listed(plan.by)} (if they belong to the "
            "row above, use --fill-down)"
        )
    if spanning:
        warnings.append(
            f"the rows of {counted(spanning, 'basket')} span several dates. If each date is a "
            f"basket of its own, use --by {','.join([*plan.by, plan.date or ''])}"
        )


def _numbers(plan: BasketPlan, items: Collection[str]) -> dict[str, int]:
    """How many different numbers each column of a table holds."""
    parts = (item.rpartition("=") for item in items)
    return Counter(column for column, _, value in parts if looks_numeric(value))


def baskets_of(found: RawBaskets, options: ReadOptions, reading: Reading) -> Baskets:
    """Baskets that were given in Python, whose every string is an item."""
    written: dict[str, int] = {}
    add_counts(written, found.names, found.counts)
    vocabulary = vocabulary_of(written, options, (), reading)
    part = raw.recoded(vocabulary.numbers, len(vocabulary.keys), found)
    return _described(MemoryShard([part]), vocabulary, options, reading)


def baskets_as_given(
    part: BasketPart, keys: list[str], options: ReadOptions, reading: Reading
) -> Baskets:
    return _described(MemoryShard([part]), Vocabulary(keys, keys, {}), options, reading)


def _parse_rows(
    plan: BasketPlan, choice: RowChoice | None, chunk: Chunk
) -> Parsed[rows.Rows, _Summary]:
    tally = Tally()
    found, height = rows.baskets_in(plan, choice, chunk, tally)
    baskets = found.baskets
    size = baskets.size + found.people.nbytes
    return Parsed(found, size, height, _Summary(baskets.names, baskets.counts, tally))


def _parse_long(
    plan: BasketPlan, choice: RowChoice | None, chunk: Chunk
) -> Parsed[long.LongRows, _Summary]:
    tally, frame = Tally(), chunk.frame()
    found = long.long_rows(plan, choice, frame, tally)
    return Parsed(
        found, found.rows.nbytes, frame.height, _Summary(found.names, found.counts, tally)
    )


def _recoded(numbers: dict[str, int], items: int, found: rows.Rows) -> BasketPart:
    return raw.recoded(numbers, items, found.baskets)


def _sizes(part: BasketPart) -> Ints:
    return np.bincount(np.diff(part.offsets), minlength=1)


def _by_size(parts: Shard[BasketPart]) -> Ints:
    histograms = list(parts.map(_sizes))
    by_size = np.zeros(max(map(len, histograms), default=1), np.int64)
    for histogram in histograms:
        by_size[: len(histogram)] += histogram
    return by_size


def _described(
    parts: Shard[BasketPart], vocabulary: Vocabulary, options: ReadOptions, reading: Reading
) -> Baskets:
    by_size = _by_size(parts)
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
