"""Compiled kernels, and the threads that run them."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numpy.typing import NDArray

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

THREADS = max(1, int(os.environ.get("HUSHMINE_THREADS", numba.config.NUMBA_NUM_THREADS)))

# Below this many basic operations, waking a thread costs more than it saves.
_WORK_PER_TASK = 2_000_000

_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="hushmine")


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first loading all of the compiler, a third of a short command."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the result on disk. Arithmetic stays strict IEEE."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Nowhere to write, so each run compiles afresh.
        compiled._cache = _QuickCache(function)
    return cast(Callable[P, R], compiled)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A small helper that is compiled into the kernels that call it."""
    return cast(Callable[P, R], numba.njit(inline="always", error_model="numpy")(function))


def read_only(array: NDArray[Any], kind: type[np.generic] | None = None) -> NDArray[Any]:
    """Users' arrays come both writable and not, and each sort would compile a kernel anew."""
    view = np.ascontiguousarray(array, kind).view()
    view.flags.writeable = False
    return view


def in_parallel(function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """`function` of each task, in order. The caller works too, so calls may nest."""
    pending = iter(enumerate(tasks))
    results: dict[int, R] = {}

    def work() -> None:
        try:
            for index, task in pending:
                results[index] = function(task)
        finally:
            for _ in pending:  # After an error or an interrupt, no thread starts another task.
                pass

    assistants = [_pool.submit(work) for _ in range(min(THREADS, len(tasks)) - 1)]
    work()
    for assistant in assistants:
        if not assistant.cancel():
            assistant.result()
    return [results[index] for index in range(len(tasks))]


def over_spans(function: Callable[[int, int], R], length: int, cost: int) -> list[R]:
    """`function(start, stop)` over `range(length)`, where one element takes `cost` operations."""
    spans = max(1, min(length * cost // _WORK_PER_TASK, length, 4 * THREADS))
    if spans == 1:
        return [function(0, length)]
    edges = [length * span // spans for span in range(spans + 1)]
    return in_parallel(lambda span: function(*span), list(pairwise(edges)))


@cache
def _announce_compiling() -> None:
    logging.getLogger("hushmine").warning(
        "Compiling kernels for this machine; each is compiled once."
    )


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("hushmine."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
