"""--query on files and frames. DuckDB runs it at the member, on a table called `source`."""

import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import polars as pl

from hushmine.errors import InputError
from hushmine.sources.chunks import Chunk, FrameChunk, Sheet, first_line
from hushmine.sources.formats.arrow import with_plain_types
from hushmine.sources.shards import spill
from hushmine.sources.source import Source
from hushmine.sources.tables.sql_types import typed_frames
from hushmine.text import listed

_BATCH_CELLS = 2**22


class _Stream:
    """Only Arrow's C interface, since DuckDB and Polars would otherwise ask for pyarrow."""

    def __init__(self, rows: Any) -> None:
        self.__arrow_c_stream__ = rows.__arrow_c_stream__


class QuerySheet(Sheet):
    def __init__(self, source: Source, query: str) -> None:
        self.name = source.name
        folder = tempfile.TemporaryDirectory(prefix="hushmine-")
        self._database = duckdb.connect(
            config={
                # With more threads, the order of rows and the last digit of a sum would vary.
                "threads": 1,
                "memory_limit": f"{max(2 * spill.MEMORY_BYTES, 2**28)}B",
                "temp_directory": folder.name,
                "autoinstall_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        weakref.finalize(self, _close, self._database, folder)
        with self._errors(source.names):
            self._database.execute(
                "SET TimeZone = 'UTC'; SET enable_external_access = false; "
                "SET enable_progress_bar = false; SET lock_configuration = true"
            )
            statements = self._database.extract_statements(query)
            if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                raise InputError("--query takes one SELECT statement, on the table called source.")
            self._load(source)
            result = self._database.sql(query)
            self.columns = result.columns
            self._database.register("asked", result)
            self._database.execute(f"CREATE TABLE result AS SELECT {_plain(result)} FROM asked")  # noqa: S608
            self._database.execute("DROP TABLE source")
            ((self._height,),) = self._database.sql("SELECT count(*) FROM result").fetchall()
        if not self._height:
            raise InputError(f"The query gives no rows from {self.name}.")

    def chunks(self, start: int, names: Sequence[str], size: int) -> Iterator[Chunk]:
        step = 1 + _BATCH_CELLS // len(names)
        for first in range(0, self._height, step):
            with self._errors(names):
                batch = f"rowid >= {first} AND rowid < {first + step}"
                rows = pl.DataFrame(_Stream(self._database.sql(f"FROM result WHERE {batch}")))
            rows.columns = list(names)
            yield FrameChunk(with_plain_types(rows))

    def _load(self, source: Source) -> None:
        statement = "CREATE TABLE source AS FROM chunk"
        for rows in typed_frames(source):
            self._database.register("chunk", _Stream(rows))
            self._database.execute(statement)
            self._database.unregister("chunk")
            statement = "INSERT INTO source FROM chunk"

    @contextmanager
    def _errors(self, names: Sequence[str]) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            raise InputError(
                f"The query on {self.name} failed: {first_line(error)}. "
                f"The table is called source, and its columns are {listed(names)}."
            ) from None


def _plain(result: Any) -> str:
    """The result's columns by their places, with a length of time as a number of days."""
    return ", ".join(
        f"epoch(#{place}) / 86400 AS c{place}"
        if str(kind) == "INTERVAL"
        else f"#{place} AS c{place}"
        for place, kind in enumerate(result.types, 1)
    )


def _close(database: Any, folder: "tempfile.TemporaryDirectory[str]") -> None:
    database.close()
    folder.cleanup()
