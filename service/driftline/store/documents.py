"""Small, typed JSON documents, by kind and key."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from driftline.store.database import Store

T = TypeVar("T")


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


@dataclass(frozen=True)
class Documents(Generic[T]):
    """The shape is part of the store's format: a new field needs a default, and none may be renamed."""

    kind: str
    shape: type[T]

    def get(self, store: Store, key: str = "") -> T | None:
        rows = store.rows("SELECT body FROM documents WHERE kind = ? AND key = ?", self.kind, key)
        return msgspec.json.decode(rows[0][0], type=self.shape) if rows else None

    def all(self, store: Store) -> dict[str, T]:
        rows = store.rows("SELECT key, body FROM documents WHERE kind = ? ORDER BY key", self.kind)
        return {key: msgspec.json.decode(body, type=self.shape) for key, body in rows}

    def put(self, store: Store, values: Mapping[str, T]) -> None:
        store.insert("documents", [(self.kind, key, to_json(v)) for key, v in values.items()], replace=True)

    def delete(self, store: Store, key: str = "") -> None:
        store.rows("DELETE FROM documents WHERE kind = ? AND key = ?", self.kind, key)
