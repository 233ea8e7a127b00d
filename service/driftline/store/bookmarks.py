"""How far a scorer has read the samples topic, and what it was able to take on the way."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from driftline.clock import Clock
from driftline.store.database import Store
from driftline.store.documents import Documents

SAVE_EVERY_S = 5.0
_KEPT = 20
_CLOCK_SKEW_S = 300.0


class Bookmark(Struct, frozen=True):
    """A reader of envelopes up to `version`, under the hash key `key`. `benchmarks` of None is any.

    `noted` has, by partition, the offset of the last feedback that it stored, and the latest timestamp.
    """

    version: int
    key: str
    benchmarks: list[str] | None
    offsets: dict[str, int] = {}
    moved_at: float = 0.0
    noted: dict[str, tuple[int, int]] = {}

    def owns(self, benchmark: str) -> bool:
        return self.benchmarks is None or benchmark in self.benchmarks


_BOOKMARKS = Documents("samples_topic", list[Bookmark])


class Bookmarks:
    """A scorer with a new version, key or list of benchmarks reads the topic again, for what it skipped."""

    def __init__(self, store: Store, clock: Clock, reader: Bookmark) -> None:
        self._store, self._clock = store, clock
        self.current, self._earlier = reader, []
        for bookmark in _BOOKMARKS.get(store) or []:
            if replace(bookmark, offsets={}, moved_at=0.0, noted={}) == reader:
                self.current = bookmark
            else:
                self._earlier.append(bookmark)
        self._saved = self.current

    def passed(self, partition: str, offset: int, written_ms: int, version: int, key: str, name: str) -> bool:
        """Whether an earlier reader took this sample. Its row may have expired, so it wouldn't show as a
        duplicate. The time tells a record from one at the same offset of a topic that was made anew."""
        return any(
            offset < b.offsets.get(partition, 0)
            and written_ms / 1000 < b.moved_at + _CLOCK_SKEW_S
            and version <= b.version
            and key == b.key
            and b.owns(name)
            for b in self._earlier
        )

    def has_noted(
        self, partition: str, offset: int, written_ms: int, version: int, key: str, name: str
    ) -> bool:
        """Whether any reader stored this feedback for the benchmark. Nothing else would show it as a
        duplicate. The time tells it from a record at the same offset of a log that was cut short."""
        return any(
            offset <= last[0] and written_ms <= last[1] and version <= b.version and key == b.key
            for b in (*self._earlier, self.current)
            if b.owns(name) and (last := b.noted.get(partition))
        )

    def note(self, places: Iterable[tuple[str, int, int]]) -> None:
        """In the transaction that stores feedback: its partitions, offsets and timestamps, in order."""
        noted = dict(self.current.noted)
        for partition, offset, written_ms in places:
            noted[partition] = offset, max(written_ms, noted.get(partition, (0, 0))[1])
        moved = replace(self.current, noted=noted)
        self._put(moved)
        self._store.after_commit(lambda: setattr(self, "current", moved))

    def move(self, offsets: Mapping[str, int]) -> None:
        self.current = replace(
            self.current, offsets={**self.current.offsets, **offsets}, moved_at=self._clock()
        )
        if abs(self.current.moved_at - self._saved.moved_at) >= SAVE_EVERY_S:
            self.save()

    def start_over(self) -> None:
        """The topic is a new one."""
        self.current, self._earlier = replace(self.current, offsets={}, noted={}), []
        self._write()

    def save(self) -> None:
        if self.current.offsets != self._saved.offsets:
            self._write()

    def _write(self) -> None:
        self._put(self.current)
        self._saved = self.current

    def _put(self, current: Bookmark) -> None:
        _BOOKMARKS.put(self._store, {"": [*self._earlier[-_KEPT:], current]})
