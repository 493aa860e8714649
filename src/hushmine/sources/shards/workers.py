"""The shard of a member whose data outgrows its machine: parts that stay on Dask workers."""

import importlib.metadata
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from hushmine.data import Floats, Ints, Shard, gather, scatter
from hushmine.errors import HushmineError, InputError, LostError, missing_extra
from hushmine.sources.chunks import first_line
from hushmine.sources.shards.spill import pair

try:
    import distributed
except ImportError:
    raise missing_extra("--scheduler", "dask") from None

Part = TypeVar("Part")
R = TypeVar("R")

WAIT_SECONDS = 30.0
_LEAST_IN_FLIGHT = 8

_clients: dict[str, Any] = {}
_connecting = threading.Lock()


class _Failure(NamedTuple):
    """Our own errors travel as values. Dask would log a raised one, with the data it quotes."""

    error: HushmineError


@dataclass(frozen=True, repr=False)
class _Task:
    """Dask looks for its own keys inside plain arguments and logs them; in here it does neither."""

    function: Callable[..., Any]
    views: tuple[Callable[[Any], Any], ...] = ()

    def __call__(self, *parts: Any) -> Any:
        if failures := [part for part in parts if isinstance(part, _Failure)]:
            return failures[0]
        try:
            for view in self.views:
                parts = tuple(map(view, parts))
            return self.function(*parts)
        except HushmineError as error:
            return _Failure(error)


@dataclass(frozen=True)
class DaskShard(Shard[Part]):
    """Dask remembers how each part was made, and makes it again if its worker is lost."""

    client: Any
    futures: Sequence[Any]
    views: tuple[Callable[[Any], Any], ...] = ()

    @staticmethod
    def of(address: str, makers: Iterable[Callable[[], R]]) -> "DaskShard[R]":
        client = _client(address)
        return DaskShard(client, [_submit(client, _Task(make)) for make in makers])

    def map(self, function: Callable[[Part], R]) -> Iterator[R]:
        task = _Task(function, self.views)
        window = max(_LEAST_IN_FLIGHT, 2 * _threads(self.client))
        running: deque[Any] = deque()
        for future in self.futures:
            running.append(_submit(self.client, task, future))
            if len(running) >= window:
                yield self._result(running.popleft())
        while running:
            yield self._result(running.popleft())

    def derive(self, function: Callable[[Part], R]) -> Shard[R]:
        return DaskShard(self.client, self._each(function))

    def view(self, function: Callable[[Part], R]) -> Shard[R]:
        return DaskShard(self.client, self.futures, (*self.views, function))

    def paired(self, extras: Sequence[R]) -> Shard[tuple[Part, R]]:
        tasks = (_Task(partial(pair, extra), self.views) for extra in extras)
        pairs = zip(tasks, self.futures, strict=True)
        return DaskShard(self.client, [_submit(self.client, task, part) for task, part in pairs])

    def regroup(
        self: "DaskShard[Any]", destination: Callable[[Floats], Ints], parts: int
    ) -> Shard[Floats]:
        scattered = self._each(partial(scatter, destination=destination, parts=parts))
        pieces = DaskShard[Any](self.client, scattered)
        columns = (pieces._each(itemgetter(place)) for place in range(parts))
        return DaskShard(self.client, [_submit(self.client, _Task(gather), *c) for c in columns])

    def _each(self, function: Callable[[Part], Any]) -> list[Any]:
        return [_submit(self.client, _Task(function, self.views), part) for part in self.futures]

    def _result(self, future: Any) -> Any:
        while True:
            try:
                value = future.result(timeout=WAIT_SECONDS)
            except TimeoutError:
                _await_worker(self.client, LostError)
            except (CancelledError, distributed.KilledWorker, OSError):
                raise _lost() from None
            else:
                if isinstance(value, _Failure):
                    raise value.error
                return value


def _lost() -> LostError:
    return LostError(
        "The Dask scheduler was lost, or its workers keep dying. Check their logs and memory.",
        public="it lost its Dask cluster",
    )


def _submit(client: Any, task: _Task, *parts: Any) -> Any:
    if client.status != "running":
        raise _lost()
    return client.submit(task, *parts, key=f"hushmine-{uuid.uuid4().hex}")


def _threads(client: Any) -> int:
    if client.status != "running":
        raise _lost()
    try:
        return sum(client.nthreads().values())
    except OSError:
        raise _lost() from None


def _await_worker(client: Any, failure: type[HushmineError]) -> None:
    try:
        if not _threads(client):
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise failure(
            "The Dask scheduler has no workers. Start some with: dask worker ADDRESS",
            public="its Dask cluster has no workers",
        ) from None


def _client(address: str) -> Any:
    """One connection for each scheduler, since parts live only as long as their client."""
    with _connecting:
        if address not in _clients or _clients[address].status != "running":
            try:
                _clients[address] = distributed.Client(
                    address, timeout=WAIT_SECONDS, set_as_default=False, name="hushmine"
                )
            except (TypeError, RuntimeError) as error:
                raise InputError(
                    f"Dask cannot connect to {address} ({first_line(error)}). For tls://, set the "
                    "certificates under distributed.comm.tls in Dask's configuration."
                ) from None
            except (OSError, ValueError):
                raise InputError(
                    f"No Dask scheduler answers at {address}. "
                    "Give the address that it printed, such as tcp://HOST:8786."
                ) from None
        client = _clients[address]
    _await_worker(client, InputError)
    _check_versions(client)
    return client


def _check_versions(client: Any) -> None:
    """Workers must hash and count exactly as this process would."""
    for package in ("hushmine", "polars"):
        own = importlib.metadata.version(package)
        theirs = client.run(importlib.metadata.version, package, on_error="return")
        if odd := [worker for worker, version in theirs.items() if version != own]:
            raise InputError(f"The Dask worker {odd[0]} lacks {package} {own}. Install it there.")
