"""What the relay keeps across restarts: rosters, invitations and sealed letters, in SQLite."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from hushmine import limits
from hushmine.errors import InputError, RefusedError
from hushmine.net.roster import Roster
from hushmine.net.signatures import Signed
from hushmine.net.wire import Delivery, Pass

_VERSION = 1
_KEPT_SECONDS = limits.MAX_DAYS * 86_400
_SCHEMA = f"""
BEGIN;
CREATE TABLE entries (
    grp BLOB, place INTEGER, body BLOB NOT NULL, signature BLOB NOT NULL, PRIMARY KEY (grp, place)
);
CREATE TABLE invitations (
    grp BLOB, key BLOB, expires INTEGER NOT NULL, pass BLOB NOT NULL, PRIMARY KEY (grp, key)
);
CREATE TABLE letters (
    serial INTEGER PRIMARY KEY AUTOINCREMENT, grp BLOB NOT NULL, recipient INTEGER NOT NULL,
    sender INTEGER NOT NULL, expires INTEGER, letter BLOB NOT NULL
);
CREATE INDEX mailboxes ON letters (grp, recipient, sender);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class RelayStore:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "relay.sqlite"
        path.touch(mode=0o600)
        try:
            self._db = sqlite3.connect(path, timeout=1)
            # Holding the lock keeps a second relay out of the same folder.
            self._db.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;")
            self._db.execute("PRAGMA wal_autocheckpoint = 100")  # Pages; it then reuses the file.
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version == 0:
                self._db.executescript(_SCHEMA)
            elif version != _VERSION:
                raise InputError(f"{path} has format version {version}. Upgrade hushmine.")
        except sqlite3.Error as error:
            raise InputError(
                f"{path} cannot be used: {error}. If another relay runs on it, choose another "
                "folder with --data."
            ) from None

    def close(self) -> None:
        self._db.close()

    def check_writable(self) -> None:
        """Raises `sqlite3.Error` if not, as on a full disk."""
        self._db.execute(f"PRAGMA user_version = {_VERSION}")

    def groups(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM entries WHERE place = 0").fetchone()[0])

    def roster(self, group: bytes) -> Roster:
        rows = self._db.execute(
            "SELECT body, signature FROM entries WHERE grp = ? ORDER BY place", (group,)
        )
        return Roster().extended(Signed(*row) for row in rows.fetchall())

    def save_roster(self, roster: Roster) -> None:
        group = roster.group_id
        gone = set(range(len(roster.entries))) - {member.number for member in roster.members}
        with self._db:
            self._db.executemany(
                "INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)",
                [(group, at, one.body, one.signature) for at, one in enumerate(roster.entries)],
            )
            self._db.executemany(
                "DELETE FROM letters WHERE grp = ?1 AND (recipient = ?2 OR sender = ?2)",
                [(group, number) for number in gone],
            )

    def entry_pass(self, group: bytes, key: bytes) -> Pass | None:
        row = self._db.execute(
            "SELECT pass FROM invitations WHERE grp = ? AND key = ?", (group, key)
        ).fetchone()
        return msgspec.msgpack.decode(row[0], type=Pass) if row else None

    def save_pass(self, group: bytes, key: bytes, expires: int, entry_pass: Pass) -> None:
        (held,) = self._db.execute(
            "SELECT count(*) FROM invitations WHERE grp = ?", (group,)
        ).fetchone()
        if held >= limits.MAX_INVITATIONS:
            cause = f"a group has at most {limits.MAX_INVITATIONS} recent invitations"
            raise RefusedError(cause, public=cause)
        with self._db:
            self._db.execute(
                "INSERT OR IGNORE INTO invitations VALUES (?, ?, ?, ?)",
                (group, key, expires, msgspec.msgpack.encode(entry_pass)),
            )

    def invitations(self, group: bytes) -> tuple[Signed, ...]:
        rows = self._db.execute("SELECT pass FROM invitations WHERE grp = ?", (group,))
        return tuple(msgspec.msgpack.decode(row[0], type=Pass).invitation for row in rows)

    def withdraw(self, group: bytes, keys: Sequence[bytes]) -> None:
        with self._db:
            self._db.executemany(
                "DELETE FROM invitations WHERE grp = ? AND key = ?", [(group, key) for key in keys]
            )

    def post(
        self, group: bytes, sender: int, letters: Mapping[int, bytes], *, standing: bool
    ) -> dict[int, Delivery]:
        """Keep the letters. A sender who is over its share loses its own oldest ones."""
        expires = None if standing else int(time.time()) + _KEPT_SECONDS
        deliveries = {}
        with self._db:
            for recipient, letter in letters.items():
                mailbox = (group, recipient, sender)
                serial = self._db.execute(
                    "INSERT INTO letters VALUES (NULL, ?, ?, ?, ?, ?)", (*mailbox, expires, letter)
                ).lastrowid
                deliveries[recipient] = Delivery(serial or 0, letter)
                self._db.execute(
                    """DELETE FROM letters WHERE serial IN (
                        SELECT serial FROM (
                            SELECT serial, expires, count(*) OVER newer AS place,
                                sum(length(letter)) OVER newer AS size
                            FROM letters WHERE grp = ? AND recipient = ? AND sender = ?
                            WINDOW newer AS (PARTITION BY expires IS NULL ORDER BY serial DESC)
                        ) WHERE place > CASE WHEN expires IS NULL THEN 1 ELSE ? END OR size > ?
                    )""",
                    (*mailbox, limits.MAX_WAITING_LETTERS, limits.MAX_WAITING_BYTES),
                )
        return deliveries

    def waiting(self, group: bytes, recipient: int) -> Iterator[Delivery]:
        """The letters that wait now, read one at a time."""
        serials = self._db.execute(
            "SELECT serial FROM letters WHERE grp = ? AND recipient = ? ORDER BY serial",
            (group, recipient),
        ).fetchall()
        select = "SELECT serial, letter FROM letters WHERE serial = ?"
        return (
            Delivery(*row) for one in serials for row in self._db.execute(select, one).fetchall()
        )

    def collected(self, group: bytes, recipient: int, serials: Sequence[int]) -> None:
        with self._db:
            self._db.executemany(
                "DELETE FROM letters WHERE grp = ? AND recipient = ? AND serial = ?",
                [(group, recipient, serial) for serial in serials],
            )

    def sweep(self) -> None:
        """Expired invitations are kept for a while, so that their holders can be told why."""
        now = int(time.time())
        with self._db:
            self._db.execute("DELETE FROM letters WHERE expires < ?", (now,))
            self._db.execute("DELETE FROM invitations WHERE expires < ?", (now - _KEPT_SECONDS,))
