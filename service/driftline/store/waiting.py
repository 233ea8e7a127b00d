"""Outlines of the spans that came over HTTP and still wait for their log records. They hold no text."""

from collections.abc import Collection, Mapping

from driftline.store.database import Store
from driftline.store.documents import Documents
from driftline.traces import Trace

_OUTLINES = Documents("waiting_span", Trace)


class StoredOutlines:
    def __init__(self, store: Store) -> None:
        self._store = store

    def load(self) -> dict[str, Trace]:
        return _OUTLINES.all(self._store)

    def change(self, add: Mapping[str, Trace], remove: Collection[str]) -> None:
        with self._store.transaction():
            _OUTLINES.put(self._store, add)
            if remove:
                sql = "DELETE FROM documents WHERE kind = ? AND key IN (SELECT unnest(?))"
                self._store.rows(sql, _OUTLINES.kind, list(remove))
