"""SQLite, and a real PostgreSQL on loopback."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from hushmine.errors import InputError
from hushmine.sources import ReadOptions, read_table, source_name
from hushmine.sources.formats import database
from tests.sources.reading import account, baskets, ids_of, refusal, rows, rows_of, table

PASSWORD = "s3cr@t/pa:ss"
SCHEMA = [
    "CREATE TABLE patients (id integer, ward text, dose numeric, weight double precision)",
    "INSERT INTO patients VALUES (1, 'a', 1e-12, 70.5), (2, 'b', NULL, 80), (3, 'a', 2, 90)",
    'CREATE TABLE "odd "" `name`; --.x" (x integer)',
    'INSERT INTO "odd "" `name`; --.x" VALUES (4)',
    "CREATE TABLE sales (order_id integer, item text)",
    "INSERT INTO sales VALUES (1, 'tea'), (2, 'jam'), (1, 'jam')",
]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def postgresql():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    if not found[-1]:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("PostgreSQL is missing")
    programs, port = Path(found[-1]).parent, free_port()
    # The server refuses to run as root, and its user cannot enter pytest's folders.
    user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        run(
            "initdb",
            "-U",
            "north",
            "-A",
            "scram-sha-256",
            "--pwfile",
            "password",
            "-N",
            "-E",
            "UTF8",
        )
        settings = f"-h 127.0.0.1 -p {port} -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-l", "log", "-o", settings, "-w", "start")
        try:
            url = f"postgresql://north:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                for statement in SCHEMA:
                    connection.execute(statement)
            yield url
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a b.db")) as connection:
        connection.executescript(";".join(SCHEMA))
    return f"sqlite:///{tmp_path / 'a b.db'}"


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue(request.param)


def test_tables_and_queries(url, monkeypatch):
    monkeypatch.setattr(database, "_BATCH_CELLS", 1)
    found = table(url, table="patients")
    assert (found.columns, rows_of(found)) == (("dose", "weight"), [[1e-12, 70.5], [2, 90]])
    assert list(map(str, ids_of(found))) == ["1", "2", "3"]
    assert rows(url, query="SELECT weight FROM patients WHERE ward LIKE 'a%';") == [[70.5], [90]]
    assert rows(url, table='odd " `name`; --.x') == [[4]]
    assert baskets(url, table="sales") == [["jam", "tea"], ["jam"]]


def test_advice(url):
    assert "patients, sales" in refusal(read_table, url)
    assert "nowhere" in refusal(read_table, url, table="nowhere")
    assert "no rows" in refusal(read_table, url, query="SELECT * FROM patients WHERE id > 9")
    assert "syntax" in refusal(read_table, url, query="SELEKT 1")


@pytest.mark.parametrize(
    "options",
    [
        {"query": "DELETE FROM patients RETURNING weight"},
        {"query": "SELECT 1 AS x; COMMIT; DELETE FROM patients; COMMIT"},
        {"table": "patients; DELETE FROM patients"},
    ],
)
def test_reading_never_writes(url, options):
    refusal(read_table, url, **options)
    assert table(url, table="patients").count == 2


def test_postgresql_schemas_types_and_unescaped_passwords(postgresql):
    assert table(postgresql, table="public.patients").count == 2
    typed = postgresql.replace(quote(PASSWORD, safe=""), PASSWORD)
    query = "SELECT gen_random_uuid() u, now() t, '{}'::json j, ARRAY[1] a, true b, 1.5::real x"
    assert rows(typed.replace("postgresql:", "postgresql+psycopg2:"), query=query) == [[1.5]]


def test_odd_times_do_not_stop_the_read(postgresql):
    query = (
        "SELECT 2.125 x, '36,5' t, 'infinity'::timestamptz a, '-infinity'::date b, now() c, "
        "'0044-03-15 BC'::date d, '24:00'::time e, '200000000 days'::interval f"
    )
    german = f"{postgresql}?options={quote('-c DateStyle=German')}"
    assert rows(german, query=query) == [[2.125, 36.5]]


def test_sqlite_has_no_tables_of_its_own(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        connection.executescript(
            "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, x, y);"
            "INSERT INTO t (x, y) VALUES (2.125, '36,5'), (3, 1.125); ANALYZE"
        )
    assert rows(tmp_path / "a.db") == [[2.125, 36.5], [3, 1.125]]


def test_mysql_bits_are_truth_values_and_numbers():
    description = [("flag", 16, None, 1), ("mask", 16, None, 12), ("blob", 252, None, 1)]
    sent = [(b"\x01", b"\x01\x02", b"\x01"), (b"\x00", None, b"")]
    assert database._with_bits(sent, description) == [[True, 258, b"\x01"], [False, None, b""]]


def test_an_unknown_mysql_charset_is_named():
    assert "no charset klingon" in refusal(read_table, "mysql://127.0.0.1/a?charset=klingon")


def test_a_password_is_never_shown(postgresql, cli):
    escaped = quote(PASSWORD, safe="")
    assert "north:***@127.0.0.1" in account(read_table, postgresql, table="patients")
    wrong = [
        postgresql.replace(escaped, "s3cr-wrong"),
        postgresql.replace("/postgres", "/absent"),
        postgresql.replace(f":{escaped}", "") + "?password=s3cr@wrong",
        postgresql.replace("127.0.0.1:", "127.0.0.1:port"),
        postgresql.replace("postgresql://", "postgresql:/"),
        postgresql.replace("postgresql://", "postgress://"),
        postgresql.replace("postgresql://", ""),
        postgresql + "?colour=red",
    ]
    for url in wrong:
        with pytest.raises(InputError) as caught:
            read_table(url, ReadOptions(table="patients"))
        assert "s3cr" not in "".join(traceback.format_exception(caught.value))
        outcome = cli("inspect", url, "--table", "patients")
        assert (outcome.status, "s3cr" in outcome.out + outcome.err) == (2, False)


@pytest.mark.parametrize(
    "path", ["a@b.csv", r"C:\mail@home\a.csv", "C:/mail@home/a.csv", "/a:b/c@d"]
)
def test_a_path_keeps_its_name(path):
    assert source_name(path) == path


def test_sqlite_paths(sqlite, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for url in ("sqlite:///a b.db", "sqlite://a%20b.db", f"sqlite://{tmp_path}/a b.db", "a b.db"):
        assert table(url, table="patients").count == 2
    assert "does not exist" in refusal(read_table, "sqlite:///absent.db", table="t")
    assert [path.name for path in tmp_path.iterdir()] == ["a b.db"]


@pytest.mark.parametrize(("scheme", "driver"), [("postgresql", "psycopg"), ("mysql", "pymysql")])
def test_without_the_extra(monkeypatch, scheme, driver):
    monkeypatch.setitem(sys.modules, driver, None)
    assert 'pip install ".[sql]"' in refusal(read_table, f"{scheme}://127.0.0.1/a", table="t")
