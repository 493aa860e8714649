"""Reading and changing a member's state. Any number of threads and processes may do so at once."""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from hushmine.errors import HushmineError, InputError, RefusedError
from hushmine.group.letters import Letter
from hushmine.group.storage import home, identity, ledger
from hushmine.group.storage.identity import Identity
from hushmine.group.storage.state import Membership, Outgoing, State
from hushmine.net.roster import Enrolled, Roster
from hushmine.net.signatures import Signed

_LOCK_SECONDS = 30
_LOCK_POLL_SECONDS = 0.001


def now() -> int:
    return int(time.time())


def moment(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


@dataclass
class Snapshot:
    """A member's state and roster at one moment."""

    store: "Store"
    state: State
    roster: Roster
    new_lines: list[bytes] = field(default_factory=list)

    @property
    def membership(self) -> Membership:
        if self.state.membership is None:
            raise identity.not_in_a_group(self.store.folder)
        return self.state.membership

    @property
    def is_member(self) -> bool:
        return self.roster.with_key(self.store.identity.key) is not None

    @property
    def me(self) -> Enrolled:
        if me := self.roster.with_key(self.store.identity.key):
            return me
        if self.state.membership is None:
            raise identity.not_in_a_group(self.store.folder)
        raise RefusedError(f"Refused, because {self.roster.why_absent(self.store.identity.key)}.")

    @property
    def others(self) -> list[Enrolled]:
        return [one for one in self.roster.members if one.key != self.store.identity.key]

    @property
    def is_confirmed(self) -> bool:
        return self.is_member and self.state.confirmed == self.roster.head

    def log(self, event: str, text: str, request: str | None = None, **details: Any) -> None:
        self.new_lines.append(self.state.ledger.add(event, request, text, details))

    def send(self, letter: Letter, readers: Sequence[Enrolled] | None = None) -> None:
        """By default to all the others. It is saved with its cause, and posted afterwards."""
        outgoing = Outgoing(letter, [one.number for one in readers or self.others])
        # A relay that repeats a letter, and takes no answer, must not make the outbox grow.
        if outgoing.readers and outgoing not in self.state.outbox.values():
            self.state.outbox[secrets.randbits(62)] = outgoing


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "lock", mode=home.OWNER_ONLY)
    try:
        lock.acquire(_LOCK_SECONDS, _LOCK_POLL_SECONDS)
    except Timeout:
        raise InputError(f"Another hushmine process does not let go of {folder}. End it.") from None
    try:
        yield
    finally:
        lock.release()


def stored_rosters(folder: Path) -> list[Roster]:
    """Rosters are public within a group, so they are kept in the clear."""
    return [_load_roster(path) for path in folder.glob("roster-*.json")]


def _load_roster(path: Path, known: Roster | None = None) -> Roster:
    entries = home.load(path, "roster", tuple[Signed, ...])
    if known is None or entries[: len(known.entries)] != known.entries:
        known = Roster()
    try:
        return known.extended(entries[len(known.entries) :])
    except HushmineError:
        raise home.damaged(path) from None


class Store:
    def __init__(self, folder: Path, unlocked: Identity) -> None:
        self.folder = folder
        self.identity = unlocked
        self._state_file = folder / "state.json"
        self._ledger_file = folder / ledger.FILE
        self._threads = threading.Lock()
        self._verified: Roster | None = None

    def read(self) -> Snapshot:
        # Windows cannot replace a file that is being read, so readers lock too.
        with self._threads, locked(self.folder):
            return self._load()

    def read_ledger(self) -> list[ledger.Entry]:
        with self._threads, locked(self.folder):
            return ledger.read(self._ledger_file, self._load().state.ledger)

    @contextlib.contextmanager
    def change(self) -> Iterator[Snapshot]:
        """All that is done to the snapshot, ledger and letters included, is kept, or none of it."""
        with self._threads, locked(self.folder):
            snapshot = self._load()
            anchor, roster = snapshot.state.ledger, snapshot.roster
            ledger.settle(self._ledger_file, anchor)
            before = msgspec.msgpack.encode(snapshot.state)
            yield snapshot
            if snapshot.roster is not roster:
                home.save(
                    self._roster_file(snapshot.roster.group_id), "roster", snapshot.roster.entries
                )
            if snapshot.new_lines:
                anchor.tail = b"".join(snapshot.new_lines)
                anchor.tail_start = ledger.size(self._ledger_file)
            if (after := msgspec.msgpack.encode(snapshot.state)) != before:
                sealed = identity.encrypt(self.identity.storage_key, after)
                home.save(self._state_file, "state", sealed)
                # The change has been made. If the disk is full, the next one says so.
                with contextlib.suppress(OSError):
                    ledger.settle(self._ledger_file, anchor)

    def set_aside(self, roster: Roster) -> None:
        """Keep a roster that is given up, since results may have been signed under it."""
        name = f"roster-{roster.group_id.hex()}-{roster.head[:8].hex()}.json"
        home.save(self.folder / name, "roster", roster.entries)

    def _roster_file(self, group_id: bytes) -> Path:
        return self.folder / f"roster-{group_id.hex()}.json"

    def _load(self) -> Snapshot:
        if not self._state_file.exists():
            return Snapshot(self, State(), Roster())
        sealed = home.load(self._state_file, "state", bytes)
        try:
            plain = identity.decrypt(self.identity.storage_key, sealed)
            state = msgspec.msgpack.decode(plain or b"", type=State)
        except ValueError:
            raise home.damaged(self._state_file) from None
        if state.membership is None:
            return Snapshot(self, state, Roster())
        path = self._roster_file(state.membership.group_id)
        roster = self._verified = _load_roster(path, self._verified)
        # The roster is written first, so it may be ahead of the state, and is then seen again.
        if (
            len(roster.entries) < state.roster_length
            or roster.group_id != state.membership.group_id
        ):
            raise home.damaged(path)
        if len(roster.entries) > state.roster_length:
            roster = Roster().extended(roster.entries[: state.roster_length])
        return Snapshot(self, state, roster)
