"""Noticing that a shared source has changed, before a job is refused for it."""

import os
from pathlib import Path
from typing import Literal

from hushmine.errors import HushmineError, RefusedError, local_failure
from hushmine.group.consent import loading
from hushmine.group.consent.shares import Share
from hushmine.group.letters import Trouble
from hushmine.group.storage.state import SourceCheck
from hushmine.group.storage.store import Store
from hushmine.text import canonical

Effort = Literal["touched files", "databases too", "all"]


def stamp(source: str | bytes | os.PathLike[str]) -> list[int] | None:
    """What changes when a file is written. None for any other source."""
    path = Path(os.fsdecode(source)).expanduser()
    if not os.path.isfile(path):  # noqa: PTH113 - this one takes any text, even a long URL
        return None
    files = [one.stat() for one in (path, Path(f"{path}-wal")) if one.exists()]
    return [figure for one in files for figure in (one.st_size, one.st_mtime_ns)]


def check(store: Store, effort: Effort) -> None:
    """Read those sources again that `effort` names, and record what was found."""
    state = store.read().state
    for key, share in state.shares.items():
        last, stamped = state.source_check(key), stamp(share.source)
        touched = stamped != (last.stamp if last else None)
        in_doubt = stamped is None or (last is not None and last.trouble == "unreadable")
        if touched or effort == "all" or (in_doubt and effort == "databases too"):
            record(store, share, stamped, _failure(store, share))


def record(
    store: Store, share: Share, stamped: list[int] | None, failure: HushmineError | None
) -> None:
    trouble: Trouble | None = None
    if failure:
        trouble = "changed" if isinstance(failure, RefusedError) else "unreadable"
    found = SourceCheck(share.fingerprints[share.kind], stamped, trouble, str(failure or ""))
    with store.change() as snapshot:
        snapshot.state.source_checks[canonical(share.name)] = found


def _failure(store: Store, share: Share) -> HushmineError | None:
    try:
        loading.load(store, share.name, share.kind)
    except (HushmineError, OSError) as error:
        return local_failure(error)
    return None
