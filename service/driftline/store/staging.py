"""Sorts redacted samples by time, in bounded memory: they wait in a file, and a table sorts their places."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from operator import itemgetter

import msgspec

from driftline.batches import batched_by_size
from driftline.errors import StoreError
from driftline.store.database import Store
from driftline.traces import Sample

_PAGE = 2000
_PAGE_BYTES = 8 * 2**20
_decode = msgspec.json.Decoder(Sample).decode


class Staging:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.size = 0
        self._time = 0.0
        self._file = tempfile.TemporaryFile(dir=store.folder)  # noqa: SIM115 (`drain` closes it)
        store.rows("CREATE OR REPLACE TEMPORARY TABLE staged (time DOUBLE, start BIGINT, length BIGINT)")

    def add(self, samples: Sequence[Sample]) -> None:
        rows = []
        try:
            for sample in samples:
                self._time = sample.facts.time or self._time  # one with no time follows the one before it
                rows.append((self._time, self._file.tell(), self._file.write(msgspec.json.encode(sample))))
            self._file.flush()
        except OSError as error:
            raise StoreError(f"the store failed: {error.strerror}") from None
        self._store.insert("staged", rows)
        self.size += len(rows)

    def drain(self) -> Iterator[list[Sample]]:
        with self._file as file:
            for places in batched_by_size(self._places(), itemgetter(1), _PAGE_BYTES, _PAGE):
                yield [_decode(os.pread(file.fileno(), length, start)) for start, length in places]

    def _places(self) -> Iterator[tuple[int, int]]:
        self._store.rows(
            """CREATE OR REPLACE TEMPORARY TABLE sorted AS
               SELECT row_number() OVER (ORDER BY time, start) AS place, start, length
               FROM staged ORDER BY place"""
        )
        self._store.rows("DROP TABLE staged")
        for done in range(0, self.size, _PAGE):
            sql = "SELECT start, length FROM sorted WHERE place > ? AND place <= ? ORDER BY place"
            yield from self._store.rows(sql, done, done + _PAGE)
        self._store.rows("DROP TABLE sorted")
