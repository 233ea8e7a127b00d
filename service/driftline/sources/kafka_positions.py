"""How far each partition has been read and delivered, where it ends, and what was lost on the way."""

from collections.abc import Collection, Mapping

from kafka import TopicPartition

from driftline.sources.kafka_topics import Losses

Offsets = dict[TopicPartition, int]


class Positions:
    """`read` is each partition's next offset. `gaps` are the longest jumps, which may have been losses."""

    def __init__(self, losses: Losses) -> None:
        self._losses = losses
        self.read: Offsets = {}
        self.ends: Offsets = {}
        self.written: Offsets = {}  # further than the end while a transaction is open
        self.gaps: dict[TopicPartition, range] = {}
        self.lag: Offsets = {}
        # These two outlast a connection, and tell how much a deleted topic took with it.
        self._known_ends: Offsets = {}
        self._delivered: Offsets = {}

    def begin(self, starts: Offsets, revoked: Collection[TopicPartition]) -> None:
        """Go on with these partitions alone. Their ends are yet to be measured."""
        self.read, self.ends, self.written, self.lag = starts, {}, {}, {}
        self.gaps = {p: gap for p, gap in self.gaps.items() if p in starts}
        self._known_ends = {p: end for p, end in self._known_ends.items() if p not in revoked}

    def advance(self, partition: TopicPartition, first: int, following: int) -> bool:
        """Return whether the broker had cut its log short of what was read."""
        read = self.read[partition]
        if first < read:
            self._losses.truncated(partition, read - 1, first)
        if first - read > len(self.gaps.get(partition, ())):
            self.gaps[partition] = range(read, first)
        self.read[partition] = following
        return first < read

    def deliver(self, queued: Mapping[TopicPartition, int]) -> Offsets:
        """All is durable but from these offsets. Return how far that is, where the end is known."""
        measured = self.read.keys() & self.ends.keys()
        reached = {p: min(self.read[p], queued.get(p, self.read[p])) for p in measured}
        self._delivered |= reached
        self.lag |= {p: max(self.ends[p], self.written.get(p, 0), at) - at for p, at in reached.items()}
        return reached

    def drop(self, gone: Collection[TopicPartition]) -> None:
        for partition in gone:
            self._delivered[partition] = self.read.pop(partition)
            self.ends.pop(partition, None)
            self.gaps.pop(partition, None)

    def settle(self, recreated: Collection[str]) -> None:
        """Count what these topics' forerunners took with them. The other ends are their own topics'."""
        for name in recreated:
            ends = {p: self._known_ends.pop(p) for p in list(self._known_ends) if p.topic == name}
            unread = sum(max(0, end - self._delivered.get(p, end)) for p, end in ends.items())
            self._losses.recreated(name, unread)
        self._known_ends |= {p: end for p, end in self.ends.items() if p in self.read}

    def count_expired(self, beginnings: Offsets) -> None:
        self._losses.expired({p: self.gaps.pop(p) for p in beginnings}, beginnings)
