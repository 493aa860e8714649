"""A member's own record, one JSON object per line. Each line holds the hash of the one before.

The last hash is kept in the encrypted state, so nobody without the passphrase can rewrite the
chain or cut its end. New lines are saved there first, too: a crash can delay them, not lose them.
"""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from hushmine.errors import RefusedError
from hushmine.group.storage import home

FILE = "ledger.jsonl"


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    number: int
    at: datetime
    event: str
    """roster, invitation, trust, key, share, unshare, request, approval, start, opened,
    budget, result, end, restore, relay or passphrase."""
    request: str | None
    text: str
    details: dict[str, Any]
    previous: str


class Anchor(msgspec.Struct):
    count: int = 0
    head: str = ""
    tail: bytes = b""
    """The latest lines."""
    tail_start: int = 0
    """Where they belong in the file."""

    def add(self, event: str, request: str | None, text: str, details: dict[str, Any]) -> bytes:
        self.count += 1
        entry = Entry(
            number=self.count,
            at=datetime.now(UTC).replace(microsecond=0),
            event=event,
            request=request,
            text=text,
            details=details,
            previous=self.head,
        )
        line = msgspec.json.encode(entry)
        self.head = hashlib.sha256(line).hexdigest()
        return line + b"\n"


def size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def settle(path: Path, anchor: Anchor) -> None:
    """Append whatever part of the latest lines is not yet in the file."""
    written = size(path) - anchor.tail_start
    if 0 <= written < len(anchor.tail):
        with home.open_private(path, "a") as file:
            file.write(anchor.tail[written:])
            home.make_durable(file)


def read(path: Path, anchor: Anchor) -> list[Entry]:
    """All entries, if the chain is whole."""
    stored = path.read_bytes() if path.exists() else b""
    if 0 <= len(stored) - anchor.tail_start < len(anchor.tail):  # As on a full disk.
        stored += anchor.tail[len(stored) - anchor.tail_start :]
    entries: list[Entry] = []
    head = ""
    for number, line in enumerate(stored.splitlines(), 1):
        try:
            entries.append(msgspec.json.decode(line, type=Entry))
        except (ValueError, RecursionError):
            raise _altered(path, f"line {number} is malformed") from None
        if entries[-1].previous != head:
            raise _altered(path, f"line {number} does not follow from the one before it")
        head = hashlib.sha256(line).hexdigest()
    if head != anchor.head:
        raise _altered(path, f"it does not end with entry {anchor.count} as that was written")
    return entries


def _altered(path: Path, sign: str) -> RefusedError:
    return RefusedError(f"The ledger {path} has been altered: {sign}.")
