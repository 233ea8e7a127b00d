"""Reads and writes the state of series, anchors and incidents, each through its stored type."""

from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any, Generic, TypeVar

import msgspec

from driftline.drift import stored
from driftline.drift.anchors.passes import PassWatch
from driftline.drift.anchors.state import AnchorState
from driftline.drift.detection.series import SeriesState
from driftline.drift.detection.silent import Tally
from driftline.drift.incidents.incident import Incident
from driftline.store import Store
from driftline.store.documents import Documents
from driftline.store.series import highest_incident

T = TypeVar("T")


class Kind(Generic[T]):
    def __init__(self, name: str, shape: type[Any], live: type[T]) -> None:
        self.documents, self._live = Documents(name, shape, "states"), live

    def get(self, store: Store, key: str) -> T | None:
        return self.among(store, [key]).get(key)

    def among(self, store: Store, keys: Collection[str]) -> dict[str, T]:
        return self._as_live(self.documents.among(store, keys))

    def all(self, store: Store) -> dict[str, T]:
        return self._as_live(self.documents.all(store))

    def put(self, store: Store, values: Mapping[str, object]) -> None:
        """Raises msgspec.ValidationError for a value that makes no sense."""
        shape = self.documents.shape
        self.documents.put(
            store, {k: msgspec.convert(v, shape, from_attributes=True) for k, v in values.items()}
        )

    def _as_live(self, found: Mapping[str, object]) -> dict[str, T]:
        return {key: msgspec.convert(value, self._live, from_attributes=True) for key, value in found.items()}


SERIES = Kind("series", stored.SeriesState, SeriesState)
TALLIES = Kind("silent", stored.Tally, Tally)
ANCHORS = Kind("anchors", stored.AnchorState, AnchorState)
PASS_WATCHES = Kind("anchor_watches", dict[str, stored.PassWatch], dict[str, PassWatch])
INCIDENTS = Kind("incident", stored.Incident, Incident)
_LAST_NUMBER = Documents("last_incident", int)


def incidents_in(store: Store) -> list[Incident]:
    found = INCIDENTS.all(store)
    for key in [key for key, incident in found.items() if incident.id != key]:
        INCIDENTS.documents.set_aside(store, key)
        del found[key]
    return list(found.values())


class Loader:
    """Leaves out the state of the kinds in `distrusted`, which is rebuilt. It stays stored until a save."""

    def __init__(self, store: Store, distrusted: Container[Kind[Any]]) -> None:
        self._store, self._distrusted = store, distrusted
        self.rejected: list[tuple[Kind[Any], str]] = []

    def trusts(self, kind: Kind[Any], key: str) -> bool:
        if kind in self._distrusted:
            self.rejected.append((kind, key))
        return kind not in self._distrusted

    def load(self, kind: Kind[T], keys: Iterable[str]) -> dict[str, T]:
        return kind.among(self._store, [key for key in keys if self.trusts(kind, key)])

    def set_aside(self) -> None:
        """In the transaction that saves what was rebuilt."""
        for kind, key in self.rejected:
            kind.documents.set_aside(self._store, key)

    def saved(self) -> None:
        self.rejected, self._distrusted = [], ()


class Numbers:
    """Of incidents. None is given twice, even when the count or an incident has been set aside."""

    def __init__(self, store: Store) -> None:
        counted = _LAST_NUMBER.get(store) or 0
        self._store, self._last = store, max(counted if counted < 10**14 else 0, highest_incident(store))

    def next(self) -> int:
        self._last += 1
        return self._last

    def save(self) -> None:
        _LAST_NUMBER.put(self._store, {"": self._last})
