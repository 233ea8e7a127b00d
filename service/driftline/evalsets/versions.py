"""Immutable, numbered versions of a benchmark's sets."""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Literal

import msgspec
from msgspec import Struct

from driftline.clock import Clock
from driftline.errors import NotFoundError
from driftline.evalsets.items import Item
from driftline.store import Store, items
from driftline.store.documents import Documents, to_json

Kind = Literal["private", "examples", "anchors"]
"""The verified eval set; the pool for few-shot prompts; the set frozen for diagnosis."""


class Version(Struct, frozen=True):
    """`hash` is over the items' digests, in order, so it outlasts the text of a forgotten item."""

    benchmark: str
    kind: Kind
    number: int
    hash: str
    size: int
    created_at: float

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.number}/{self.benchmark}"


_VERSIONS = Documents("version", Version)
_item = msgspec.json.Decoder(Item).decode


def hash_of(digests: Sequence[str]) -> str:
    return sha256("".join(digests).encode()).hexdigest()


def _gap(position: int) -> Item:
    """The id goes too, since it may be a trace's."""
    return Item(f"forgotten-{position + 1}", (), forgotten=True)


class Versions:
    """Thread safe. Each write joins the caller's transaction, if there is one."""

    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self.barred: Callable[[Item], bool] = lambda _: False

    def create(self, benchmark: str, kind: Kind, members: Sequence[Item]) -> Version:
        digests = [item.digest() for item in members]
        with self._store.transaction():
            last = self.latest(benchmark, kind)
            version = Version(
                benchmark, kind, last.number + 1 if last else 1, hash_of(digests), len(members), self._clock()
            )
            _VERSIONS.put(self._store, {version.key: version})
            # An item may have been forgotten since the caller read it.
            bodies = [to_json(_gap(at) if self.barred(item) else item) for at, item in enumerate(members)]
            items.add_items(self._store, version.key, list(zip(digests, bodies, strict=True)))
        return version

    def all(self, benchmark: str | None = None, kind: Kind | None = None) -> list[Version]:
        """Oldest first."""
        stored = _VERSIONS.all(self._store).values()
        found = [v for v in stored if benchmark in (None, v.benchmark) and kind in (None, v.kind)]
        return sorted(found, key=lambda version: version.number)

    def latest(self, benchmark: str, kind: Kind) -> Version | None:
        return next(reversed(self.all(benchmark, kind)), None)

    def get(self, benchmark: str, kind: Kind, number: int | None = None) -> Version:
        """The latest without a `number`. Raises NotFoundError."""
        known = self.all(benchmark, kind)
        if not known:
            raise NotFoundError(f"{benchmark} has no {kind} set yet")
        for version in reversed(known):
            if number in (None, version.number):
                return version
        raise NotFoundError(f"{benchmark} has no version {number}; the latest is {known[-1].number}")

    def items(self, version: Version, positions: Sequence[int] | None = None) -> dict[int, Item]:
        """By position, in order, forgotten ones too."""
        return {at: _item(body) for at, body in items.items_of(self._store, version.key, positions).items()}

    def ever(self, benchmark: str, kind: Kind) -> list[Item]:
        """Each item that any version holds, once, the latest last. Gaps are left out."""
        found = items.distinct_items(self._store, [version.key for version in self.all(benchmark, kind)])
        return [item for item in map(_item, found) if not item.forgotten]

    def digests(self, version: Version) -> list[str]:
        return items.digests_of(self._store, version.key)

    def blank(self, version: Version, position: int) -> None:
        """Leave a marked gap."""
        items.replace_item(self._store, version.key, position, to_json(_gap(position)))

    def delete(self, version: Version) -> None:
        with self._store.transaction():
            _VERSIONS.delete(self._store, version.key)
            items.delete_items(self._store, version.key)
