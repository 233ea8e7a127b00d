"""How DuckDB is opened, written to and copied."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeAlias

import duckdb

from driftline.store import disk

Connection: TypeAlias = duckdb.DuckDBPyConnection

NAME = "driftline"
CHECKPOINT_AT_BYTES = 4 * 2**20
# A checkpoint rewrites whole groups, and merges several in memory, while everything waits. DuckDB's 122,880
# rows are 500 MB of text.
_ROW_GROUP = 4096
_MEMORY, _CACHE, _PASSING_CACHE = 128 * 10**6, 8 * 10**6, 32 * 10**6  # bytes

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # DuckDB would checkpoint inside a commit. If the disk filled just then, a write that is already
    # durable would be reported as failed, and be made again.
    "checkpoint_threshold": "1TB",
    "memory_limit": f"{_MEMORY}B",
    "threads": 1,
}


def connect(
    file: Path | None, spill: Path, *, read_only: bool = False, unlimited: bool = False
) -> Connection:
    """With no file, the tables are in memory, and in `spill` once they pass the limit."""
    settings: dict[str, Any] = {**_SETTINGS, "temp_directory": str(spill)}
    if unlimited:
        del settings["memory_limit"]
    connection = duckdb.connect(":memory:", config=settings)
    try:
        connection.execute("SET enable_progress_bar = false")
        if file:
            attach(connection, file, NAME, read_only=read_only)
            connection.execute(f"USE {NAME}")
    except BaseException:
        connection.close()
        raise
    return connection


def attach(connection: Connection, file: Path, name: str, *, read_only: bool = False) -> None:
    quoted = str(file.absolute()).replace("'", "''")
    option = "READ_ONLY" if read_only else f"ROW_GROUP_SIZE {_ROW_GROUP}"
    connection.execute(f"ATTACH '{quoted}' AS {name} (TYPE duckdb, {option})")


def tables(connection: Connection) -> list[str]:
    sql = "SELECT table_name FROM duckdb_tables() WHERE database_name = current_database()"
    return [name for (name,) in connection.execute(sql).fetchall()]


def insert(
    connection: Connection, table: str, rows: Sequence[Sequence[Any]], *, replace: bool = False
) -> None:
    """Insert as one list for each column, which is some forty times quicker than row by row."""
    if rows:
        columns = [list(column) for column in zip(*rows, strict=True)]
        values = ", ".join(["unnest(?)"] * len(columns))
        connection.execute(f"INSERT {'OR REPLACE ' * replace}INTO {table} SELECT {values}", columns)


def checkpoint(connection: Connection) -> None:
    """Fold the log into the file."""
    _shrink_cache(connection)  # it may merge row groups, which would come on top of a full cache
    connection.execute("CHECKPOINT")
    _shrink_cache(connection)  # DuckDB would keep the blocks that it wrote, though few are read again


@contextmanager
def passing_over(connection: Connection) -> Iterator[None]:
    """For reads that load far more than they give, and would fill the cache with it."""
    sql = "SELECT sum(memory_usage_bytes) FROM duckdb_memory() WHERE tag != 'BASE_TABLE'"
    with _limited(connection, min(_MEMORY, connection.execute(sql).fetchall()[0][0] + _PASSING_CACHE)):
        yield


def _shrink_cache(connection: Connection) -> None:
    with _limited(connection, _CACHE):
        pass


@contextmanager
def _limited(connection: Connection, size: int) -> Iterator[None]:
    with suppress(duckdb.OutOfMemoryException):  # more than this is in use
        connection.execute("SET memory_limit = ?", [f"{size}B"])
    try:
        yield
    finally:
        connection.execute("SET memory_limit = ?", [_SETTINGS["memory_limit"]])


def copy(cursor: Connection, target: Path) -> None:
    """Write the live rows to a new file, and close `cursor`."""
    with cursor:
        try:
            disk.remove(target)
            attach(cursor, target, "target")
            cursor.begin()  # one snapshot for all the tables
            cursor.execute(f"COPY FROM DATABASE {NAME} TO target")
            cursor.commit()
            cursor.execute("CHECKPOINT target")
            cursor.execute("DETACH target")
        except BaseException:
            for undo in ("ROLLBACK", "DETACH target"):
                with suppress(duckdb.Error):
                    cursor.execute(undo)
            disk.remove(target)
            raise


def cause(error: Exception) -> str:
    """DuckDB quotes values in most errors, so only the text of those about files is passed on."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    for known in ("No space left on device", "Disk quota exceeded", "Read-only file system"):
        if known in str(error):
            return known
    if isinstance(error, duckdb.IOException | duckdb.FatalException | duckdb.OutOfMemoryException):
        return str(error).splitlines()[0]
    return type(error).__name__
