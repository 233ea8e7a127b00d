"""A temporary table that sorts redacted samples by time, in bounded memory."""

from collections.abc import Iterator, Sequence

import msgspec

from driftline.store.database import Store
from driftline.store.documents import to_json
from driftline.traces import Sample

_PAGE = 2000
_decode = msgspec.json.Decoder(Sample).decode


class Staging:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.size = 0
        self._time = 0.0
        store.rows("CREATE OR REPLACE TEMPORARY TABLE staged (time DOUBLE, arrival BIGINT, sample VARCHAR)")

    def add(self, samples: Sequence[Sample]) -> None:
        rows = []
        for sample in samples:
            self._time = sample.facts.time or self._time  # one without a time stays after the one before it
            self.size += 1
            rows.append((self._time, self.size, to_json(sample)))
        self._store.insert("staged", rows)

    def drain(self) -> Iterator[list[Sample]]:
        self._store.rows(
            """CREATE OR REPLACE TEMPORARY TABLE sorted AS
               SELECT row_number() OVER (ORDER BY time, arrival) AS place, sample
               FROM staged ORDER BY place"""
        )
        self._store.rows("DROP TABLE staged")
        for done in range(0, self.size, _PAGE):
            sql = "SELECT sample FROM sorted WHERE place > ? AND place <= ? ORDER BY place"
            yield [_decode(sample) for (sample,) in self._store.rows(sql, done, done + _PAGE)]
        self._store.rows("DROP TABLE sorted")
