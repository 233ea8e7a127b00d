"""DuckDB and its migrations: the only place with SQL."""

from driftline.store.database import Store

__all__ = ["Store"]
