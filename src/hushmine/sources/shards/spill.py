"""The shard of a member whose data outgrows memory.

Parts stay in memory up to one budget for the whole process. The rest go to a temporary file that
has no name and that only its owner could open, so the system removes it however the process ends.
"""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeVar

from hushmine.data import Floats, Ints, Shard, gather, scatter
from hushmine.errors import InputError

Part = TypeVar("Part")
R = TypeVar("R")

MEMORY_BYTES = 2**28
# Mapping saves a copy but takes a file descriptor, so small parts are read instead.
_MAPPED_BYTES = 2**22
_ALIGNMENT = 64


class _Budget:
    def __init__(self) -> None:
        # Reentrant, because a shard may be collected, and so give back, at any moment.
        self._lock = threading.RLock()
        self.used = 0

    def take(self, size: int) -> bool:
        with self._lock:
            fits = self.used + size <= MEMORY_BYTES
            self.used += size * fits
            return fits

    def give_back(self, sizes: list[int]) -> None:
        with self._lock:
            self.used -= sum(sizes)


budget = _Budget()


class _Store:
    """Holds parts for as long as anything can still load one."""

    def __init__(self) -> None:
        self._held: list[Any] = []
        self._sizes: list[int] = []
        self._file: IO[bytes] | None = None
        self._end = 0
        self._lock = threading.Lock()
        weakref.finalize(self, budget.give_back, self._sizes)

    def keep(self, part: Part) -> Callable[[], Part]:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(part, protocol=5, buffer_callback=buffers.append)
        pieces = [memoryview(outline), *(buffer.raw() for buffer in buffers)]
        size = sum(piece.nbytes for piece in pieces)
        if budget.take(size):
            self._sizes.append(size)
            self._held.append(part)
            return partial(self._recall, len(self._held) - 1)
        try:
            return partial(self._load, *self._write(pieces))
        except OSError as error:
            raise InputError(
                f"This data outgrows memory, and {tempfile.gettempdir()} cannot hold the rest "
                f"({error.strerror}). Free some space, or set TMPDIR to a folder with more."
            ) from None

    def _recall(self, place: int) -> Any:
        return self._held[place]

    def _write(self, pieces: list[memoryview]) -> tuple[int, list[slice]]:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="hushmine-", buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        length = 0
        spans = []
        for piece in pieces:
            spans.append(slice(_round_up(length, _ALIGNMENT), None))
            length = spans[-1].start + piece.nbytes
            spans[-1] = slice(spans[-1].start, length)
        mapped = length >= _MAPPED_BYTES
        start = _round_up(self._end, mmap.ALLOCATIONGRANULARITY if mapped else _ALIGNMENT)
        for piece, span in zip(pieces, spans, strict=True):
            self._file.seek(start + span.start)
            while piece.nbytes:
                piece = piece[self._file.write(piece) :]
        self._end = start + length
        self._file.truncate(self._end)
        return start, spans

    def _load(self, start: int, spans: list[slice]) -> Any:
        assert self._file is not None
        length = spans[-1].stop
        # Writable either way: kernels would compile a second time for read-only arrays.
        record: mmap.mmap | bytearray
        if length >= _MAPPED_BYTES:
            record = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_COPY, offset=start)
        else:
            with self._lock:
                self._file.seek(start)
                record = bytearray(self._file.read(length))
        outline, *buffers = (memoryview(record)[span] for span in spans)
        return pickle.loads(outline, buffers=buffers)  # noqa: S301 - only this process wrote it


def _round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


@dataclass(frozen=True)
class StreamShard(Shard[Part]):
    loaders: Sequence[Callable[[], Part]]

    @staticmethod
    def of(parts: Iterable[R]) -> "StreamShard[R]":
        return StreamShard(list(map(_Store().keep, parts)))

    def map(self, function: Callable[[Part], R]) -> Iterator[R]:
        return (function(load()) for load in self.loaders)

    def derive(self, function: Callable[[Part], R]) -> Shard[R]:
        return StreamShard.of(self.map(function))

    def view(self, function: Callable[[Part], R]) -> Shard[R]:
        return StreamShard([partial(_of_loaded, function, [load]) for load in self.loaders])

    def paired(self, extras: Sequence[R]) -> Shard[tuple[Part, R]]:
        pairs = zip(self.loaders, extras, strict=True)
        return StreamShard(
            [partial(_of_loaded, partial(pair, extra), [load]) for load, extra in pairs]
        )

    def regroup(
        self: "StreamShard[Any]", destination: Callable[[Floats], Ints], parts: int
    ) -> Shard[Floats]:
        store = _Store()
        scattered = self.map(partial(scatter, destination=destination, parts=parts))
        pieces = [list(map(store.keep, row)) for row in scattered]
        columns = zip(*pieces, strict=True)
        return StreamShard([partial(_of_loaded, gather, column) for column in columns])


def pair(extra: R, part: Part) -> tuple[Part, R]:
    return part, extra


def _of_loaded(function: Callable[..., R], loaders: Sequence[Callable[[], Any]]) -> R:
    return function(*(load() for load in loaders))
