"""SQLite, PostgreSQL and MySQL, read in a read-only transaction and a batch at a time."""

import importlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from hushmine.errors import InputError, missing_extra
from hushmine.sources.address import Address, source_name
from hushmine.sources.cells import column_of
from hushmine.sources.chunks import Chunk, FrameChunk, Sheet, first_line
from hushmine.sources.options import ReadOptions
from hushmine.text import listed

_CONNECT_SECONDS = 15
_BATCH_CELLS = 500_000
_DRIVERS = {
    "sqlite": "sqlite3",
    "postgresql": "psycopg",
    "postgres": "psycopg",
    "mysql": "pymysql",
    "mariadb": "pymysql",
}
_MYSQL_BIT = 16
_POSTGRESQL_TIMES = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")
_MYSQL_SETTINGS = ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "password")
_OWN_TABLES = (
    "SELECT table_name FROM information_schema.tables WHERE table_schema = {} ORDER BY table_name"
)
_TABLE_LISTS = {
    "sqlite3": (
        "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
        "AND substr(name, 1, 7) != 'sqlite_' ORDER BY name"
    ),
    "psycopg": _OWN_TABLES.format("current_schema()"),
    "pymysql": _OWN_TABLES.format("database()"),
}


class DatabaseSheet(Sheet):
    runs_queries = True

    def __init__(self, url: str, options: ReadOptions, name: str | None = None) -> None:
        self.name = name or source_name(url)
        self._address = Address.parse(url)
        if self._address.scheme not in _DRIVERS:
            raise InputError(
                f"{self.name} is no source that hushmine reads. Give a file, a folder, "
                "or a URL that starts with sqlite://, postgresql:// or mysql://."
            )
        self._kind = _DRIVERS[self._address.scheme]
        try:
            self._driver = importlib.import_module(self._kind)
        except ImportError:
            raise missing_extra("Reading this database", "sql") from None
        if options.query is not None:
            self.form, self._query = "the result of the query", options.query
        else:
            table = self._only_table() if options.table is None else options.table
            self.form = f"table {table!r}"
            self.detected = {"table": table}
            self._query = f"SELECT * FROM {self._quoted(table)}"  # noqa: S608
        self._started: Iterator[Any] | None = self._batches(self._query)
        self.columns = next(self._started)

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        batches, self._started = self._started, None
        if batches is None:
            batches = self._batches(self._query)
            if next(batches) != self.columns:
                raise InputError(f"{self.name} changed while it was read. Run the command again.")
        for rows in batches:
            columns = map(column_of, zip(*rows, strict=True))
            yield FrameChunk(pl.DataFrame(dict(zip(names, columns, strict=True))))

    def _tables(self) -> list[str]:
        _, *batches = self._batches(_TABLE_LISTS[self._kind])
        return [row[0] for rows in batches for row in rows]

    def _only_table(self) -> str:
        tables = self._tables()
        if len(tables) != 1:
            raise InputError(
                f"Say what to read from {self.name} with --table or --query. "
                f"Its tables are: {listed(tables) or 'none'}."
            )
        return tables[0]

    def _quoted(self, table: str) -> str:
        """A dot parts the schema from the table, unless a table has that very name."""
        mark = '"' if self._kind == "psycopg" else "`"
        parts = table.split(".") if "." in table and table not in self._tables() else [table]
        return ".".join(mark + part.replace(mark, 2 * mark) + mark for part in parts)

    def _batches(self, query: str) -> Iterator[Any]:
        """The column names, and then lists of rows."""
        with self._cursor() as cursor:
            cursor.execute(query)
            if not cursor.description:
                raise InputError(f"The query gives no rows from {self.name}. Use SELECT.")
            yield [column[0] for column in cursor.description]
            while rows := cursor.fetchmany(1 + _BATCH_CELLS // len(cursor.description)):
                yield _with_bits(rows, cursor.description) if self._kind == "pymysql" else rows

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        connect = {"sqlite3": _sqlite, "psycopg": _postgresql, "pymysql": _mysql}[self._kind]
        try:
            with connect(self._driver, self._address) as cursor:
                yield cursor
        except InputError:
            raise
        except (self._driver.Error, ValueError, OSError) as error:
            # The driver's exception is not chained: it may quote the password.
            reason = first_line(Exception(self._address.scrub(str(error))))
            raise InputError(f"{self.name} cannot be read: {reason}.") from None


def _with_bits(rows: Sequence[Any], description: Sequence[Any]) -> Sequence[Any]:
    """MySQL sends a BIT as bytes. BIT(1) is true or false, and a wider one a number."""
    bits = {place: column[3] for place, column in enumerate(description) if column[1] == _MYSQL_BIT}
    if not bits:
        return rows
    mended = list(map(list, rows))
    for row in mended:
        for place, width in bits.items():
            if isinstance(row[place], bytes):
                number = int.from_bytes(row[place])
                row[place] = bool(number) if width == 1 else number
    return mended


@contextmanager
def _sqlite(_driver: Any, address: Address) -> Iterator[Any]:
    """sqlite:///a/b.db is /a/b.db to some tools and a/b.db to others, so either may be meant."""
    written = unquote(address.rest)
    paths = {path.resolve() for path in map(Path, (written, written[1:] * (written[:1] == "/")))}
    found = sorted(path for path in paths if path.is_file())
    if len(found) != 1:
        problem = f"could be {found[0]} or {found[1]}" if found else "does not exist"
        raise ValueError(f"the file {problem}. Give its plain path")
    uri = f"{found[0].as_uri()}?mode=ro"
    with closing(sqlite3.connect(uri, uri=True, check_same_thread=False)) as connection:
        connection.execute("PRAGMA query_only = ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        yield connection.cursor()


@contextmanager
def _postgresql(driver: Any, address: Address) -> Iterator[Any]:
    settings = {"connect_timeout": _CONNECT_SECONDS, **address.login("dbname"), **address.settings}
    with closing(driver.connect(**settings)) as connection:
        connection.read_only = True
        # As text, since Python has no date for infinity, or for the years before 1.
        connection.execute("SET DateStyle = ISO")
        for name in _POSTGRESQL_TIMES:
            connection.adapters.register_loader(name, _time_loader(driver))
        # A named cursor leaves the rows on the server until they are fetched.
        with connection.cursor("hushmine") as cursor:
            yield cursor


def _time_loader(driver: Any) -> Any:
    class TimeLoader(driver.adapt.Loader):  # type: ignore[misc]
        def load(self, data: bytes) -> str | None:
            text = bytes(data).decode()
            return None if text.endswith("infinity") else text

    return TimeLoader


@contextmanager
def _mysql(driver: Any, address: Address) -> Iterator[Any]:
    if unknown := address.settings.keys() - {*_MYSQL_SETTINGS, "charset"}:
        raise ValueError(f"a MySQL URL takes {listed(_MYSQL_SETTINGS)}, not {min(unknown)}")
    settings = {
        "connect_timeout": _CONNECT_SECONDS,
        **address.login("database"),
        **address.settings,
    }
    if charset := settings.get("charset"):
        settings["charset"] = "utf8mb4" if charset.lower() == "utf-8" else charset
        if driver.charset.charset_by_name(settings["charset"]) is None:
            raise ValueError(f"MySQL has no charset {charset}. Try utf8mb4 or latin1")
    if "ssl_ca" in settings:
        settings |= {"ssl_verify_cert": True, "ssl_verify_identity": True}
    # The driver would encode it as Latin-1, and quote it on failure.
    settings["password"] = settings.get("password", "").encode()
    with (
        closing(driver.connect(**settings)) as connection,
        connection.cursor(driver.cursors.SSCursor) as cursor,
    ):
        cursor.execute("SET SESSION TRANSACTION READ ONLY")
        yield cursor
