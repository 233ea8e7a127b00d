"""Keeps the models' daily spending in the store."""

from driftline.models.limits import Spent
from driftline.store import Store
from driftline.store.documents import Documents

_SPENT = Documents("spent", Spent)


class StoredSpending:
    def __init__(self, store: Store) -> None:
        self._store = store

    def read(self, model: str) -> Spent | None:
        return _SPENT.get(self._store, model)

    def write(self, model: str, spent: Spent) -> None:
        _SPENT.put(self._store, {model: spent})
