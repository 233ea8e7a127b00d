"""The connection, and its transactions."""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from driftline.errors import StoreError
from driftline.store.migrations import Migrations, migrate, shipped, version_of
from driftline.store.owner import Owner

FILE = "driftline.duckdb"

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "memory_limit": "256MB",
    "threads": 1,
}


class Store:
    """One connection that threads take turns on. With no folder, nothing outlives `close`."""

    def __init__(self, folder: Path | None, migrations: Migrations | None = None) -> None:
        self.folder = folder
        self.failures = 0
        self.healthy = True
        self._lock = threading.RLock()
        self._effects: list[Callable[[], None]] | None = None
        self._closed = False
        self._owner: Owner | None = None
        self._connection: duckdb.DuckDBPyConnection | None = None
        with ExitStack() as stack:
            try:
                if folder is None:
                    self._spill = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driftline-")))
                else:
                    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                    self._owner, self._spill = Owner(folder), folder / "spill"
                    stack.callback(self._owner.release)
                stack.callback(self._disconnect)
                self._upgrade(migrations or shipped())
            except (OSError, duckdb.Error) as error:
                raise StoreError(f"can't open the store in {folder}: {_cause(error)}") from None
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._cleanup.close()

    def announce(self, url: str) -> None:
        """Tell other processes that find the folder locked where to ask instead."""
        if self._owner:
            self._owner.announce(url)

    def rows(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self._guard() as connection:
            return connection.execute(sql, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Sequence[Any]], *, replace: bool = False) -> None:
        """Insert as one list for each column, which is some forty times quicker than row by row."""
        if rows:
            columns = [list(column) for column in zip(*rows, strict=True)]
            values = ", ".join(["unnest(?)"] * len(columns))
            self.rows(f"INSERT {'OR REPLACE ' * replace}INTO {table} SELECT {values}", *columns)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and durable on exit. Other threads wait; an inner one joins the outer."""
        with self._guard() as connection:
            if self._effects is not None:
                yield
                return
            connection.begin()
            effects: list[Callable[[], None]] = []
            self._effects = effects
            try:
                yield
                connection.commit()
            except BaseException:
                with suppress(duckdb.Error):
                    connection.rollback()
                raise
            finally:
                self._effects = None
            for effect in effects:
                effect()

    def after_commit(self, effect: Callable[[], None]) -> None:
        """Run `effect` if the open transaction commits, before any other thread uses the store."""
        assert self._effects is not None, "no transaction is open"
        self._effects.append(effect)

    def size(self) -> int:
        """Bytes on disk."""
        total = 0
        for name in (FILE, f"{FILE}.wal") if self.folder else ():
            with suppress(OSError):
                total += (self._path().parent / name).stat().st_size
        return total

    def compact(self) -> None:
        """Rewrite the file. Deleted text stays in it until then, even after a checkpoint."""
        if self.folder is None:
            return
        with self._guard():
            fresh = self.folder / f"{FILE}.new"
            self.copy_to(fresh)
            self.rows("CHECKPOINT")  # leaves no log that could be replayed onto the new file
            self._disconnect()
            fresh.replace(self._path())

    def copy_to(self, target: Path) -> None:
        """Write a consistent copy that holds live rows only."""
        with self._guard() as connection:
            for leftover in (target, target.with_name(f"{target.name}.wal")):
                leftover.unlink(missing_ok=True)
            (name,) = connection.execute("SELECT current_database()").fetchall()[0]
            quoted = str(target).replace("'", "''")
            connection.execute(f"ATTACH '{quoted}' AS target")
            try:
                connection.execute(f'COPY FROM DATABASE "{name}" TO target')
                connection.execute("CHECKPOINT target")
            except BaseException:
                target.unlink(missing_ok=True)
                raise
            finally:
                connection.execute("DETACH target")

    @contextmanager
    def _guard(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with self._lock:
            if self._closed:
                raise StoreError("the store is closed")
            try:
                if self._connection is None:
                    self._connection = self._connect()
                yield self._connection
            except (OSError, duckdb.Error) as error:
                self.failures += 1
                self.healthy = False
                if self.folder and isinstance(error, duckdb.FatalException):
                    self._disconnect()  # DuckDB refuses all work until the file is opened again
                raise StoreError(f"the store failed: {_cause(error)}") from None
            self.healthy = True

    def _path(self) -> Path:
        assert self.folder is not None
        return self.folder.absolute() / FILE

    def _connect(self, *, read_only: bool = False) -> duckdb.DuckDBPyConnection:
        settings: dict[str, Any] = {**_SETTINGS, "temp_directory": str(self._spill)}
        connection = duckdb.connect(self._path() if self.folder else ":memory:", read_only, settings)
        connection.execute("SET enable_progress_bar = false")
        return connection

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(duckdb.Error):
                self._connection.close()
            self._connection = None

    def _upgrade(self, migrations: Migrations) -> None:
        self.version = max(migrations)
        if self.folder and self._path().exists():
            # Read only, so that a store from a newer Driftline is left exactly as it was.
            with self._connect(read_only=True) as connection:
                found = version_of(connection)
            if found > self.version:
                raise StoreError(
                    f"the store in {self.folder} has format {found}, and this Driftline reads up to "
                    f"{self.version}; upgrade Driftline"
                )
            if 0 < found < self.version:
                self._connect().close()  # folds the log into the file
                shutil.copyfile(self._path(), self.folder / f"{FILE}.format-{found}")
        self._connection = self._connect()
        migrate(self._connection, migrations)


def _cause(error: Exception) -> str:
    """DuckDB quotes values in most errors, so only the text of those about files is passed on."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    if isinstance(error, duckdb.IOException | duckdb.FatalException | duckdb.OutOfMemoryException):
        return str(error).splitlines()[0]
    return "No space left on device" if "No space left" in str(error) else type(error).__name__
