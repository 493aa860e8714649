"""Compiled kernels, and the threads that run them."""

import hashlib
import inspect
import logging
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from threading import Event
from typing import Any, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

THREADS = max(1, int(os.environ.get("HUSHMINE_THREADS", numba.config.NUMBA_NUM_THREADS)))

# Below this many basic operations, waking a thread costs more than it saves.
_WORK_PER_TASK = 2_000_000
# Nothing interrupts a kernel, so no task is given more than a fraction of a second's work.
_MOST_WORK_PER_TASK = 200_000_000

abandoned: ContextVar[Event | None] = ContextVar("abandoned", default=None)
"""Ctrl-C reaches only the main thread. Another stops between two tasks once its event is set."""

_pool = ThreadPoolExecutor(THREADS, thread_name_prefix="hushmine")


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and keep the result on disk. Arithmetic stays strict IEEE."""
    # numba notices a change to the kernel's own file alone. It files machine code under the
    # kernel's name, so the name stands for all else that is compiled in.
    function.__qualname__ += f"_{_fingerprint(function.__module__)}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # Nowhere to write, so each run compiles afresh.
        compiled.enable_caching()
    # Sent to a Dask worker by name, it loads from that cache. numba would send its code.
    compiled.__reduce_ex__ = lambda _: function.__name__
    return cast(Callable[P, R], compiled)


def inlined(function: Callable[P, R]) -> Callable[P, R]:
    """A small helper that is compiled into the kernels that call it."""
    return cast(Callable[P, R], numba.njit(inline="always", error_model="numpy")(function))


@cache
def _fingerprint(module_name: str) -> str:
    """A digest of the constants and compiled helpers that a module's kernels can reach."""
    package = module_name.partition(".")[0]
    digest = hashlib.sha256(Path(__file__).read_bytes())
    reached = [module_name]
    for name in reached:
        module = sys.modules[name]
        digest.update(Path(inspect.getfile(module)).read_bytes())
        for key, value in sorted(vars(module).items()):
            if key.startswith("__"):
                continue
            if _is_constant(value):
                digest.update(f"{key}={np.asarray(value, object).tolist()}".encode())
            elif (home := _home(value)).startswith(f"{package}.") and home not in reached:
                reached.append(home)
    return digest.hexdigest()[:12]


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | np.number | np.ndarray)


def _home(value: Any) -> str:
    """The name of the module that a kernel would take this from, if a kernel can use it."""
    if inspect.ismodule(value):
        return value.__name__
    return str(value.__module__) if type(value).__module__.startswith("numba.") else ""


def read_only(array: NDArray[Any], kind: type[np.generic] | None = None) -> NDArray[Any]:
    """Users' arrays come both writable and not, and each sort would compile a kernel anew."""
    view = np.ascontiguousarray(array, kind).view()
    view.flags.writeable = False
    return view


def in_parallel(function: Callable[[T], R], tasks: Sequence[T]) -> list[R]:
    """`function` of each task, in order. The caller works too, so calls may nest."""
    pending = iter(enumerate(tasks))
    results: dict[int, R] = {}
    stop = abandoned.get()

    def work() -> None:
        try:
            for index, task in pending:
                if stop and stop.is_set():
                    raise KeyboardInterrupt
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
    most = max(4 * THREADS, length * cost // _MOST_WORK_PER_TASK)
    spans = max(1, min(length * cost // _WORK_PER_TASK, length, most))
    if spans == 1:
        return [function(0, length)]
    edges = [length * span // spans for span in range(spans + 1)]
    return in_parallel(lambda span: function(*span), list(pairwise(edges)))


def prepare_for_command() -> None:
    """Start loading the compiler, which every kernel needs, while the command reads its data.

    numba would import all of scipy.linalg, a fifth of a short command, only to learn whether
    `np.correlate` can use BLAS. No kernel does, so in a process of our own it is told no.
    """
    blas = "scipy.linalg.cython_blas"
    if blas not in sys.modules:
        sys.modules[blas] = None  # type: ignore[assignment]
        try:
            with suppress(ImportError):
                import_module("numba.np.arraymath")
        finally:
            del sys.modules[blas]
    _pool.submit(_nothing)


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


@kernel
def _nothing() -> int:
    return 0
