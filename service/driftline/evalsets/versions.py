"""Numbered versions of a benchmark's sets. None ever changes, but that the anchors' get more items."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Literal, cast

from cachetools import LRUCache
from msgspec import Meta, Struct
from msgspec.structs import replace

from driftline.clock import Clock, Time
from driftline.errors import NotFoundError
from driftline.evalsets.items import Entry, Item
from driftline.evalsets.paging import pages
from driftline.store import Store, items, unreadable
from driftline.store.documents import Documents, to_json

Kind = Literal["private", "examples", "anchors"]
"""The verified eval set; the pool for few-shot prompts; the set frozen for diagnosis."""


class Version(Struct, frozen=True):
    """`hash` is over the items' digests, in order, so it outlasts the text of a forgotten item."""

    benchmark: str
    kind: Kind
    number: int
    hash: str
    size: Annotated[int, Meta(ge=0, lt=2**31)]
    created_at: Time

    @property
    def key(self) -> str:
        return f"{self.kind}/{self.number}/{self.benchmark}"


_VERSIONS = Documents("version", Version)
_ENTRIES_KEPT = 20_000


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
        self._entries = LRUCache[Version, list[Entry]](_ENTRIES_KEPT, getsizeof=len)
        for key, version in _VERSIONS.all(store).items():
            if version.size != self.size(version):
                _VERSIONS.set_aside(store, key)  # `all` rebuilds it

    def create(self, benchmark: str, kind: Kind, members: Iterable[Item]) -> Version:
        """`members` are taken one by one, so they may be read as they are needed."""
        with self._store.transaction():
            last = self.latest(benchmark, kind)
            version = Version(benchmark, kind, last.number + 1 if last else 1, "", 0, self._clock())
            return self.extend(version, members)

    def extend(self, version: Version, members: Iterable[Item]) -> Version:
        """Add these after the items that it has, and return it as it is then."""

        def rows() -> Iterator[tuple[str, str]]:
            for at, item in enumerate(members, len(digests)):
                digests.append(item.digest())
                # An item may have been forgotten since the caller read it.
                yield digests[-1], to_json(_gap(at) if self.barred(item) else item)

        with self._store.transaction():
            digests = self.digests(version)
            items.add_items(self._store, version.key, rows(), len(digests))
            return self._put(version, digests)

    def size(self, version: Version) -> int:
        """As it is now."""
        return items.count_items(self._store, version.key)

    def all(self, benchmark: str | None = None, kind: Kind | None = None) -> list[Version]:
        """Oldest first."""
        with self._store.alone():
            stored = {key: v for key, v in _VERSIONS.all(self._store).items() if key == v.key}
            stored |= {key: self._rebuilt(key) for key in items.version_keys(self._store) - stored.keys()}
        found = [v for v in stored.values() if benchmark in (None, v.benchmark) and kind in (None, v.kind)]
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
        """By position, in order, gaps too. One that can't be read is set aside, and leaves a gap."""
        found = {}
        with self._store.alone():
            for at, body in items.items_of(self._store, version.key, positions).items():
                if not (item := unreadable.decode(self._store, "item", f"{version.key}/{at}", body, Item)):
                    self.blank(version, at)
                found[at] = item or _gap(at)
        return found

    def each(self, version: Version, positions: Sequence[int] | None = None) -> Iterator[tuple[int, Item]]:
        """As `items`, with only a few in memory at a time."""
        for page in pages(range(len(self.digests(version))) if positions is None else positions):
            yield from self.items(version, page).items()

    def entries(self, version: Version | None) -> list[Entry]:
        """Of the items that are no gaps. They are remembered, so asking again reads no text."""
        if version is None:
            return []
        with self._store.alone():
            if (entries := self._entries.get(version)) is None:
                entries = [Entry.of(at, item) for at, item in self.each(version) if not item.forgotten]
                with suppress(ValueError):  # more than the cache holds
                    self._entries[version] = entries
        return entries

    def ever(self, benchmark: str, kind: Kind) -> list[Item]:
        """Each item that any version holds, once, the latest last. Gaps are left out."""
        return list(self.each_ever(benchmark, kind))

    def each_ever(self, benchmark: str, kind: Kind) -> Iterator[Item]:
        """As `ever`, with only a few in memory at a time."""
        known = self.all(benchmark, kind)
        last = {digest: (version, at) for version in known for at, digest in enumerate(self.digests(version))}
        for version in known:
            positions = sorted(at for holder, at in last.values() if holder is version)
            yield from (item for _, item in self.each(version, positions) if not item.forgotten)

    def find(self, benchmark: str, kind: Kind, id: str) -> Item | None:
        """As it stands in the first version that holds it."""
        for version in self.all(benchmark, kind):
            for entry in self.entries(version):
                if entry.id == id:
                    return self.items(version, [entry.position]).get(entry.position)
        return None

    def digests(self, version: Version) -> list[str]:
        return items.digests_of(self._store, version.key)

    def blank(self, version: Version, position: int) -> None:
        """Leave a marked gap."""
        with self._store.transaction():
            items.replace_item(self._store, version.key, position, to_json(_gap(position)))
            for known in [known for known in self._entries if known.key == version.key]:
                del self._entries[known]

    def delete(self, version: Version) -> None:
        with self._store.transaction():
            _VERSIONS.delete(self._store, version.key)
            items.delete_items(self._store, version.key)

    def _put(self, version: Version, digests: Sequence[str]) -> Version:
        version = replace(version, hash=hash_of(digests), size=len(digests))
        _VERSIONS.put(self._store, {version.key: version})
        return version

    def _rebuilt(self, key: str) -> Version:
        """From its items, which `forget` could not find without it. Only its date is lost."""
        kind, number, benchmark = key.split("/", 2)
        version = Version(benchmark, cast(Kind, kind), int(number), "", 0, self._clock())
        _VERSIONS.set_aside(self._store, key)
        return self._put(version, self.digests(version))
