"""Format versions. Version N is made from version N - 1 by the files `schema/00N_*.sql`."""

from collections.abc import Mapping
from importlib.resources import files

import duckdb

from driftline.errors import StoreError

Migrations = Mapping[int, str]


def shipped() -> dict[int, str]:
    steps: dict[int, str] = {}
    for file in sorted((files("driftline.store") / "schema").iterdir(), key=lambda file: file.name):
        if file.name.endswith(".sql"):
            version = int(file.name.partition("_")[0])
            steps[version] = steps.get(version, "") + file.read_text(encoding="utf-8") + "\n"
    return steps


def version_of(connection: duckdb.DuckDBPyConnection) -> int:
    """0 for an empty database."""
    if not connection.execute("SELECT 1 FROM duckdb_tables() WHERE table_name = 'format'").fetchall():
        return 0
    return int(connection.execute("SELECT max(version) FROM format").fetchall()[0][0])


def migrate(connection: duckdb.DuckDBPyConnection, migrations: Migrations) -> None:
    """Bring the database to the last version, in one transaction."""
    steps = range(version_of(connection) + 1, max(migrations) + 1)
    if not steps:
        return
    connection.begin()
    connection.execute("CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)")
    for version in steps:
        try:
            connection.execute(migrations[version])
        except (duckdb.ProgrammingError, duckdb.DataError, duckdb.IntegrityError) as error:
            connection.rollback()
            # DuckDB's own text may quote stored values.
            raise StoreError(
                f"upgrading the store from format {steps[0] - 1} to {steps[-1]} failed, and it is unchanged "
                f"({type(error).__name__} in step {version}); the earlier Driftline can still open it"
            ) from None
        connection.execute("INSERT INTO format VALUES (?)", [version])
    connection.commit()
    connection.execute("CHECKPOINT")
