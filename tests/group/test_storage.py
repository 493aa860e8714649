"""A kill or a full disk during any write loses nothing, and a changed ledger is noticed."""

import errno
import os
import random
import subprocess
import sys
import time

import numpy as np
import pytest

from hushmine.checksum import fingerprint_of
from hushmine.group.member import Member
from hushmine.group.storage import home
from hushmine.sources import read_baskets, read_table
from tests.group.sites import CLUSTERS, PASSPHRASE
from tests.sources.test_databases import PASSWORD, postgresql  # noqa: F401

# Dies at the nth call of the system calls that a change is made of, halfway through a write.
_DYING = """
import os, sys
from hushmine.group.membership import roster_changes
from hushmine.group.storage import home
from hushmine.group.member import Member
from hushmine.net import roster

store = Member.open(sys.argv[1], sys.argv[2]).store
for calls_left in range(1, 100):
    if (child := os.fork()) == 0:
        def dying(call):
            def wrapper(*arguments):
                global calls_left
                if (calls_left := calls_left - 1) == 0:
                    if call.__name__ == "fsync" and os.path.isfile(arguments[0]):
                        os.ftruncate(arguments[0], os.fstat(arguments[0]).st_size - 40)
                    os._exit(9)
                return call(*arguments)
            return wrapper
        os.fsync, os.replace, os.unlink = map(dying, (os.fsync, os.replace, os.unlink))
        with store.change() as snapshot:
            snapshot.log("share", "first")
            snapshot.log("share", "second")
            if gone := snapshot.roster.named("west"):
                entry = roster.departing(snapshot.roster, store.identity.signing_key, gone.key, 5)
                roster_changes.adopt(snapshot, [*snapshot.roster.entries, entry])
        os._exit(0)
    status = os.waitpid(child, 0)[1]
    print(os.waitstatus_to_exitcode(status), flush=True)
    if not status or not sys.stdin.readline():
        break
"""


@pytest.mark.skipif(sys.platform == "win32", reason="forks")
@pytest.mark.parametrize("changes_roster", [True, False])
def test_a_kill_at_any_step_of_a_write_loses_nothing(group, changes_roster):
    north = group.sites[0]
    if not changes_roster:
        north.member.remove("west")
    known, kills = north.member.ledger(), 0
    command = [sys.executable, "-c", _DYING, PASSPHRASE, north.home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        for status in map(int, writer.stdout):
            member = Member.open(PASSPHRASE, north.home)
            entries, snapshot = member.ledger(), member.store.read()
            texts = [one.text for one in entries]
            assert entries[: len(known)] == known and len(snapshot.state.shares) == 2
            assert texts.count("first") == texts.count("second")
            assert ("north removed west." in texts) == ("west" not in snapshot.roster.names)
            known = entries
            if status:
                kills += 1
                os.write(writer.stdin.fileno(), b"\n")
    assert kills >= 5 and writer.returncode == 0 and "first" in texts


def test_two_writers_that_are_killed_at_random_keep_every_entry_that_they_finished(group):
    north, chance = group.sites[0], random.Random(3)
    code = (
        "import itertools, os, sys\nfrom hushmine.group.member import Member\n"
        "store = Member.open(*sys.argv[1:]).store\nfor number in itertools.count():\n"
        "    with store.change() as snapshot: snapshot.log('share', f'{os.getpid()} {number}')\n"
        "    os.write(1, f'{os.getpid()} {number}\\n'.encode())"
    )
    command = [sys.executable, "-c", code, PASSPHRASE, north.home]
    writers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    try:
        finished = [writer.stdout.readline() for writer in writers]
    finally:
        for writer in writers:
            time.sleep(chance.uniform(0, 0.1))
            writer.kill()
    finished += [line for writer in writers for line in writer.communicate()[0].splitlines()]
    assert {line.strip() for line in finished} <= {one.text for one in north.member.ledger()}


def test_a_full_disk_gives_one_error_and_changes_nothing(group, at, monkeypatch):
    north = group.sites[0]
    before = north.member.ledger()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(home, "make_durable", full)
        outcome = at(north, "unshare", "patients")
    assert outcome.status == 2 and "state.json: No space left" in outcome.err
    assert north.member.ledger() == before and north.member.store.read().state.share("patients")


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [lines[0].replace(b"north", b"south"), *lines[1:]],
        lambda lines: [*lines[:-1], lines[-1].replace(b"north", b"south")],
        lambda lines: [lines[0], *lines[2:]],
        lambda lines: [lines[1], lines[0], *lines[2:]],
        lambda lines: lines[:-3],
        lambda lines: [*lines, b"{}\n"],
        lambda lines: [],
    ],
)
def test_a_changed_ledger_is_noticed_also_after_further_entries(group, at, edit):
    north = group.sites[0]
    assert at(north, "log").status == 0
    path = north.home / "ledger.jsonl"
    path.write_bytes(b"".join(edit(path.read_bytes().splitlines(keepends=True))))
    for dataset in ("patients", "prescriptions"):
        outcome = at(north, "log")
        assert outcome.status == 3 and "has been altered" in outcome.err
        north.member.unshare(dataset)


@pytest.mark.parametrize("name", ["identity.json", "state.json", "roster-*.json"])
def test_a_damaged_or_newer_file_is_named(group, at, name):
    north = group.sites[0]
    (path,) = north.home.glob(name)
    sound = path.read_bytes()
    for content, advice in (
        (sound[:-30], "backup"),
        (sound.replace(b'n":', b'n":9', 1), "Upgrade"),
    ):
        path.write_bytes(content)
        outcome = at(north, "members")
        assert outcome.status == 2 and path.name in outcome.err and advice in outcome.err


def test_a_database_password_is_stored_only_encrypted(group, at, postgresql):  # noqa: F811
    north, south, _ = group
    shown = [
        at(site, "share", "db", postgresql, "--table", "patients", "--min-cell", 1)
        for site in (north, south)
    ]
    columns = north.member.load("db", "table").data.columns
    north.member.submit("db", type(CLUSTERS)(columns=columns, k=1, min_cell=1))
    shown += [
        at(south, *command.split()) for command in ("requests", "datasets --json", "log --json")
    ]
    assert [one.status for one in shown] == [0] * 5 and "north:***@" in shown[2].out
    shown.append(at(north, "share", "typo", postgresql.replace("://", ":/")))
    stored = [path.read_text() for path in south.home.rglob("*") if path.is_file()]
    for text in [*stored, *(one.out + one.err for one in shown)]:
        assert PASSWORD not in text and postgresql.split(":")[2].split("@")[0] not in text


def test_a_fingerprint_follows_the_rows_and_not_their_order():
    rows = np.random.default_rng(0).integers(0, 4, (40_000, 3)).astype(float)

    def of(table):
        return fingerprint_of(read_table(table)[0])

    assert of(rows) == of(rows[::-1].copy())
    swapped, negated = rows.copy(), rows.copy()
    swapped[:2], negated[:2] = [[1, 2, 3], [3, 1, 2]], [[1, 1, 3], [3, 2, 2]]
    others = [rows, rows[1:], rows[:, ::-1].copy(), swapped, negated, swapped * [1, -1, 1]]
    assert len(set(map(of, others))) == len(others)

    def of_baskets(*baskets):
        return fingerprint_of(read_baskets([list(one) for one in baskets])[0])

    assert of_baskets("ab", "c", "") == of_baskets("", "C", "ba")
    assert len({of_baskets("ab", "c"), of_baskets("a", "bc"), of_baskets("ab", "c", "")}) == 3
