"""A forked process lacks its parent's threads, and Polars would wait for them for ever."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from hushmine.errors import HushmineError

_THREAD_NAMES = ("polars-0", "async-executor", "tokio-")
_had_threads = False
_is_stranded = False


def refuse_after_fork() -> None:
    if _is_stranded:
        raise HushmineError(
            "This process was forked from one that had used Polars, which cannot work after a "
            'fork. Start processes with multiprocessing.get_context("spawn").'
        )


def _polars_has_threads() -> bool:
    if "polars" not in sys.modules:
        return False
    names = []
    for path in Path("/proc/self/task").glob("*/comm"):
        with suppress(OSError):  # The thread has just ended.
            names.append(path.read_text())
    # Only Linux lists them. Elsewhere, assume so.
    return not names or any(name.startswith(_THREAD_NAMES) for name in names)


def _before_fork() -> None:
    global _had_threads
    _had_threads = _polars_has_threads()


def _in_child() -> None:
    global _is_stranded
    _is_stranded = _is_stranded or _had_threads


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
