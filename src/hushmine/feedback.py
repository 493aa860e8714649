"""What a running job tells its own member. None of it is sent anywhere."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Lock
from typing import Any


def _ignore(_text: str) -> None:
    pass


@dataclass(frozen=True)
class Feedback:
    note: Callable[[str], None] = _ignore
    """Something that the person should read."""
    progress: Callable[[str], None] = _ignore
    """What the job is doing now; each call replaces the last."""
    transcript: Callable[[dict[str, Any]], None] | None = None
    """Receives every opening, with its `step`. Values may be NumPy arrays."""


SILENT = Feedback()


def without_repeats(note: Callable[[str], None]) -> Callable[[str], None]:
    """For several members, or several jobs, that would each say the same."""
    noted, lock = set[str](), Lock()

    def note_once(text: str) -> None:
        with lock:
            if text not in noted:
                noted.add(text)
                note(text)

    return note_once
