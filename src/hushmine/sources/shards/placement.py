"""Parsing every chunk of a source once, here or on Dask workers, and keeping the parts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, Generic, NamedTuple, TypeVar

from hushmine.data import MemoryShard, Shard
from hushmine.sources.chunks import Chunk, RowError
from hushmine.sources.shards import spill
from hushmine.sources.source import Placed, RowCounter, Source
from hushmine.text import counted

Piece = TypeVar("Piece")
Part = TypeVar("Part")
Summary = TypeVar("Summary")
R = TypeVar("R")

PART_BYTES = 2**26
_THREADS = min(4, os.cpu_count() or 1)


class Parsed(NamedTuple, Generic[Piece, Summary]):
    piece: Piece
    size: int
    """The piece's bytes."""
    height: int
    """The chunk's rows, blank ones included."""
    summary: Summary
    """What the caller needs to know of the piece, which may be on another machine."""


def parse_all(
    source: Source,
    parse: Callable[[Chunk], Parsed[Piece, Summary]],
    tally: Callable[[Summary], None],
    merge: Callable[[list[Piece]], Part],
    size: int | None = None,
    chunks: Iterator[Placed] | None = None,
) -> Shard[Part]:
    """`tally` gets each chunk's summary, in order. `merge` makes a part of some pieces."""
    origins: deque[tuple[str, int]] = deque()
    counter = RowCounter()

    def makers() -> Iterator[Callable[[], Parsed[Piece, Summary]]]:
        for placed in chunks or source.chunks(size):
            origins.append((placed.sheet, placed.above))
            yield partial(parse, placed.chunk)

    def tallied(results: Iterator[Parsed[Any, Summary]]) -> Iterator[Parsed[Any, Summary]]:
        try:
            for parsed in results:
                counter.add(origins.popleft()[0], parsed.height)
                tally(parsed.summary)
                yield parsed
        except RowError as error:
            raise counter.located(error, *origins[0]) from None

    if source.options.scheduler:
        from hushmine.sources.shards.workers import DaskShard

        shard = DaskShard.of(source.options.scheduler, makers())
        deque(tallied(shard.map(_without_piece)), maxlen=0)
        source.reading.facts.append(
            f"kept on Dask workers, in {counted(len(shard.futures), 'part')}"
        )
        return shard.derive(partial(_merged_alone, merge))

    results = tallied(_ahead(makers()))
    held = deque(_take(results, spill.MEMORY_BYTES))
    if source.in_memory or sum(parsed.size for parsed in held) < spill.MEMORY_BYTES:
        pieces = [parsed.piece for parsed in chain(held, results)]
        return MemoryShard([merge(pieces)] if pieces else [])
    source.reading.facts.append("too large to hold in memory, so it is streamed in parts")
    everything = chain((held.popleft() for _ in range(len(held))), results)
    batches = iter(lambda: [parsed.piece for parsed in _take(everything, PART_BYTES)], [])
    return spill.StreamShard.of(map(merge, batches))


def _merged_alone(merge: Callable[[list[Piece]], Part], parsed: Parsed[Piece, Any]) -> Part:
    return merge([parsed.piece])


def _without_piece(parsed: Parsed[Piece, Summary]) -> Parsed[None, Summary]:
    return Parsed(None, parsed.size, parsed.height, parsed.summary)


def _take(results: Iterator[Parsed[Piece, Summary]], size: int) -> Iterator[Parsed[Piece, Summary]]:
    for parsed in results:
        yield parsed
        size -= parsed.size
        if size <= 0:
            return


def _ahead(makers: Iterable[Callable[[], R]]) -> Iterator[R]:
    """The results in order, while a few more are on their way."""
    pending = iter(makers)
    first = list(islice(pending, 2))
    if len(first) < 2:
        yield from (make() for make in first)
        return
    with ThreadPoolExecutor(_THREADS, thread_name_prefix="hushmine-read") as pool:
        running: deque[Future[R]] = deque(map(pool.submit, first))
        del first
        for make in pending:
            running.append(pool.submit(make))
            if len(running) > _THREADS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
