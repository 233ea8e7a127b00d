"""Outlines of the spans that came over HTTP and still wait for their log records. They hold no text."""

from collections.abc import Collection, Mapping

from driftline.store.database import Store
from driftline.store.documents import Documents, to_json
from driftline.traces import Trace

_OUTLINES = Documents("waiting_span", Trace)


class StoredOutlines:
    """Most exports write one, so it knows which keys may be there: replacing costs twice an insert."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys: set[str] = set()

    def load(self) -> dict[str, Trace]:
        outlines = _OUTLINES.all(self._store)
        self._keys.update(outlines)
        return outlines

    def change(self, add: Mapping[str, Trace], remove: Collection[str]) -> None:
        rows = [(_OUTLINES.kind, key, to_json(outline)) for key, outline in add.items()]
        again = not self._keys.isdisjoint(add)
        self._keys.update(add)  # a write that is reported as failed may have been made
        with self._store.transaction():
            self._store.insert(_OUTLINES.table, rows, replace=again)
            if remove:
                sql = "DELETE FROM documents WHERE kind = ? AND key IN (SELECT unnest(?))"
                self._store.rows(sql, _OUTLINES.kind, list(remove))
        self._keys.difference_update(remove)
