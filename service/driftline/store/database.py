"""The connection, and its transactions."""

import logging
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import duckdb

from driftline.errors import StoreError
from driftline.store import connections, disk, pieces
from driftline.store.connections import CHECKPOINT_AT_BYTES, NAME, Connection, cause
from driftline.store.migrations import Migrations, mend, migrate, shipped, upgrade
from driftline.store.owner import Owner

log = logging.getLogger(__name__)

FILE = "driftline.duckdb"
RESTORED = "restored"
"""An empty file that stands in the folder from a restore until the store is first opened."""


class Store:
    """One connection that threads take turns on. With no folder, nothing outlives `close`.

    After a failure it is not `healthy` until `probe` finds it so, since reads work on a full disk too.
    """

    def __init__(self, folder: Path | None, migrations: Migrations | None = None) -> None:
        migrations = migrations or shipped()
        self.folder = folder
        self.version = max(migrations)
        self.failures = 0
        self.healthy = True
        self.erasures = 0
        """Rises when samples lose their text, so that whoever holds a copy knows to read it again."""
        self.set_aside: dict[str, int] = {}
        """How many rows of each kind couldn't be read. It is replaced whole, by `unreadable`."""
        self._lock = threading.RLock()
        self._copying = threading.RLock()  # taken before `_lock`
        self._effects: list[Callable[[], None]] | None = None
        self._closed = self._reopen = False
        self._owner: Owner | None = None
        self._connection: Connection | None = None
        with ExitStack() as stack:
            try:
                if folder is None:
                    self._spill = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="driftline-")))
                else:
                    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
                    self._owner, self._spill = Owner(folder), folder / "spill"
                    stack.callback(self._owner.release)
                    for leftover in folder.glob(f"{FILE}.new*"):
                        leftover.unlink()
                    upgrade(self._path(), self._spill, migrations)
                stack.callback(self._disconnect)
                self._connection = self._connect()
                migrate(self._connection, migrations)
                mend(self._connection)
            except (OSError, duckdb.Error) as error:
                raise StoreError(f"can't open the store in {folder}: {cause(error)}") from None
            self._cleanup = stack.pop_all()

    def close(self) -> None:
        with self.at_rest():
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
        if rows:
            with self._guard() as connection:
                connections.insert(connection, table, rows, replace=replace)

    def texts(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        """`rows`, for a query whose last column is one of `pieces.TEXTS`."""
        with self._guard() as connection:
            rows = connection.execute(sql, parameters).fetchall()
            if not any(pieces.count(row[-1]) for row in rows):
                return rows
            with (
                self._unless_copying() as free,  # a copy shares the limit
                connections.passing_over(connection) if free and self.folder else nullcontext(),
            ):
                return pieces.whole(connection, rows)

    def insert_texts(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        """`insert`, for a table of `pieces.TEXTS`. Rows are taken a few at a time."""
        with self.transaction(), self._guard() as connection:
            for batch in pieces.shortened(connection, rows):
                connections.insert(connection, table, batch)

    def update_texts(self, sql: str, rows: Iterable[Sequence[Any]], *parameters: Any) -> None:
        """Run `sql` with a list for each column of `rows`, whose last is a text, and then `parameters`."""
        with self.transaction(), self._guard() as connection:
            for batch in pieces.shortened(connection, rows):
                connection.execute(sql, [*map(list, zip(*batch, strict=True)), *parameters])

    def sweep(self) -> None:
        """Delete what is left of deleted texts."""
        with self._guard() as connection:
            pieces.sweep(connection)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing, and durable on exit. Other threads wait; an inner one joins the outer."""
        with self._guard() as connection:
            if self._effects is not None:
                yield
                return
            self._checkpoint_if_due(connection)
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

    def alone(self) -> AbstractContextManager[object]:
        """Other threads wait meanwhile, so that several reads see one state."""
        return self._lock

    @contextmanager
    def at_rest(self) -> Iterator[None]:
        """No query and no copy runs meanwhile."""
        with self._copying, self._lock:
            yield

    def after_commit(self, effect: Callable[[], None]) -> None:
        """Run `effect` if the open transaction commits, before any other thread uses the store."""
        assert self._effects is not None, "no transaction is open"
        self._effects.append(effect)

    def size(self) -> int:
        """Bytes on disk."""
        return disk.size_of(self._path()) + disk.size_of(disk.log_of(self._path())) if self.folder else 0

    def probe(self) -> bool:
        """Find out whether a store that failed works again. Made for a Worker."""
        if not self.healthy:
            with suppress(StoreError), self.transaction():
                if self.folder:
                    disk.try_writing(self.folder)
                self.healthy = True
                log.info("the store works again")
        return False

    def release_memory(self) -> None:
        """DuckDB keeps each block that it has read or written, up to its limit, though few are read again."""
        if self.folder:
            with self._lock:
                self._reopen = True
                self.rows("SELECT 1")

    def compact(self) -> None:
        """Rewrite the file. Deleted text stays in it until then, even after a checkpoint."""
        if self.folder is None:
            return
        with self.at_rest(), self.scratch_copy() as fresh, self._guard():
            self.rows("CHECKPOINT")  # leaves no log that could be replayed onto the new file
            self._disconnect()
            disk.move(fresh, self._path())

    @contextmanager
    def scratch_copy(self) -> Iterator[Path]:
        """A copy beside the store, which is deleted on exit. Raises NoRoomError."""
        with self._copying:
            fresh = self._path().with_name(f"{FILE}.new")
            self.copy_to(fresh)
            try:
                yield fresh
            finally:
                fresh.unlink(missing_ok=True)

    def copy_to(self, target: Path) -> None:
        """Write the live rows of one moment to a new file. Other threads carry on. Raises NoRoomError."""
        with self._copying:
            with self._guard() as connection:
                sizes = "SELECT used_blocks * block_size FROM pragma_database_size() WHERE database_name = ?"
                (used,) = connection.execute(sizes, [NAME]).fetchall()[0]
                disk.need_room(target.parent, used + disk.size_of(disk.log_of(self._path())))
                pieces.sweep(connection)
                cursor = connection.cursor()
            try:
                connections.copy(cursor, target)
            except (OSError, duckdb.Error) as error:
                with self._guard():
                    raise error from None

    def _checkpoint_if_due(self, connection: Connection) -> None:
        if self.folder and disk.size_of(disk.log_of(self._path())) >= CHECKPOINT_AT_BYTES:
            with self._unless_copying() as free:
                if free:
                    connections.checkpoint(connection)

    @contextmanager
    def _unless_copying(self) -> Iterator[bool]:
        free = self._copying.acquire(blocking=False)
        try:
            yield free
        finally:
            if free:
                self._copying.release()

    @contextmanager
    def _guard(self) -> Iterator[Connection]:
        with self._lock:
            if self._closed:
                raise StoreError("the store is closed")
            try:
                if self._reopen and self._effects is None:
                    with self._unless_copying() as free:
                        if free:
                            self._disconnect()
                if self._connection is None:
                    self._connection, self._reopen = self._connect(), False
                yield self._connection
            except (OSError, duckdb.Error) as error:
                message = f"the store failed: {cause(error)}"
                if self.healthy:
                    log.error("%s; no trace is taken until it works again", message)
                self.failures += 1
                self.healthy = False
                # After some of these, DuckDB refuses all work until the file is opened again.
                fatal = isinstance(
                    error, duckdb.FatalException | duckdb.IOException | duckdb.InternalException
                )
                self._reopen |= bool(self.folder) and (fatal or "invalidated" in str(error))
                raise StoreError(message) from None

    def _path(self) -> Path:
        assert self.folder is not None
        return self.folder.absolute() / FILE

    def _connect(self) -> Connection:
        return connections.connect(self._path() if self.folder else None, self._spill)

    def _disconnect(self) -> None:
        if self._connection is not None:
            with suppress(duckdb.Error):
                self._connection.close()
            self._connection = None
