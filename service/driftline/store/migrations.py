"""Format versions. Version N is made from version N - 1 by the files `schema/00N_*.sql`."""

import logging
import shutil
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import duckdb

from driftline.errors import StoreError
from driftline.store import connections, disk, format1
from driftline.store.connections import Connection, connect

log = logging.getLogger(__name__)

Migrations = Mapping[int, str]


def shipped() -> dict[int, str]:
    steps: dict[int, str] = {}
    for file in sorted((files("driftline.store") / "schema").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".sql"):
            version = int(file.name.partition("_")[0])
            steps[version] = steps.get(version, "") + file.read_text(encoding="utf-8") + "\n"
    return steps


def version_of(connection: Connection) -> int:
    """0 for an empty database."""
    if "format" not in connections.tables(connection):
        return 0
    return int(connection.execute("SELECT max(version) FROM format").fetchall()[0][0])


def is_older(file: Path, spill: Path) -> bool:
    """Whether opening it would upgrade it. Not so for one that is in use, which can't be opened."""
    try:
        with connect(file, spill, read_only=True) as connection:
            return version_of(connection) < max(shipped())
    except duckdb.Error:
        return False


def upgrade(file: Path, spill: Path, migrations: Migrations) -> None:
    """Make a new file of an older store's, and swap them. Until that last step, the old one is whole."""
    if not file.exists():
        return
    # Read only, so that a store from a newer Driftline is left exactly as it was.
    with connect(file, spill, read_only=True, unlimited=True) as connection:
        found, newest = version_of(connection), max(migrations)
    if found > newest:
        raise StoreError(
            f"the store in {file.parent} has format {found}, and this Driftline reads up to {newest}; "
            "upgrade Driftline"
        )
    if not 0 < found < newest:
        return
    log.info("upgrading the store from format %d to %d", found, newest)
    with connect(file, spill, unlimited=True) as connection:
        connection.execute("CHECKPOINT")  # leaves no log that could be replayed onto the new file
    disk.need_room(file.parent, disk.size_of(file))
    draft = file.with_name(f"{file.name}.new")
    try:
        _draft(file, found, draft, spill, migrations)
        disk.keep_as(file, file.with_name(f"{file.name}.format-{found}"))
        disk.move(draft, file)
    except (OSError, duckdb.Error) as error:
        raise StoreError(
            f"upgrading the store from format {found} to {newest} failed, and it is unchanged "
            f"({connections.cause(error)}); the earlier Driftline can still open it"
        ) from None
    finally:
        disk.remove(draft)


def migrate(connection: Connection, migrations: Migrations) -> None:
    """Bring the database to the last version, in one transaction."""
    steps = range(version_of(connection) + 1, max(migrations) + 1)
    if not steps:
        return
    connection.begin()
    connection.execute("CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)")
    for version in steps:
        connection.execute(migrations[version])
        connection.execute("INSERT INTO format VALUES (?)", [version])
    connection.commit()
    connection.execute("CHECKPOINT")


def mend(connection: Connection) -> None:
    """The first stores of format 2 have no `others`, and mark a forgotten conversation as a trace."""
    sql = """SELECT bool_or(column_name = 'others') FROM duckdb_columns()
             WHERE database_name = current_database() AND table_name = 'feedback_traces'"""
    if connection.execute(sql).fetchall() == [(False,)]:
        connection.execute(
            """BEGIN;
               ALTER TABLE feedback_traces ADD COLUMN others BIGINT[];
               INSERT INTO forgotten SELECT '%' || mark[2:] FROM forgotten WHERE mark[1] = '#';
               COMMIT; CHECKPOINT"""
        )


def _draft(file: Path, found: int, draft: Path, spill: Path, migrations: Migrations) -> None:
    if found == 1 and migrations[2] == shipped()[2]:
        with connect(draft, spill) as connection:
            migrate(connection, {version: migrations[version] for version in (1, 2)})
            format1.copy_rows(file, spill, connection)
            connection.execute("CHECKPOINT")
    else:
        shutil.copyfile(file, draft)
    with connect(draft, spill) as connection:
        migrate(connection, migrations)
