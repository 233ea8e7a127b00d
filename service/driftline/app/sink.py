"""The hand-over from sampling to the store, within one process."""

from collections.abc import Callable

from driftline.config import Config
from driftline.feedback.book import Book
from driftline.ingest import Batch
from driftline.ingest.budget import Stretch
from driftline.scoring import Ledger
from driftline.store import Store, unreadable
from driftline.store.samples import known_identities
from driftline.store.staging import Staging


class LedgerSink:
    """Hands samples over in process. While `staging` is set, they wait there to be put in time order."""

    def __init__(self, store: Store, ledger: Ledger, book: Book, config: Config, keeps_text: bool) -> None:
        self._store, self._ledger, self._book = store, ledger, book
        self.slices, self.last_seen = ledger.slices, ledger.last_seen
        self._keeps_text = keeps_text
        self.staging: Staging | None = None
        self.with_notes: Callable[[], None] = lambda: None
        """Called in the transaction that stores them."""
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._read_by_models = {name for name, b in config.benchmarks.items() if b.controls or b.judges}

    def write(self, batch: Batch) -> int:
        with self._store.transaction():
            if batch.notes:
                self._book.add(batch.notes)
                self.with_notes()
            return self._add(batch)

    def _add(self, batch: Batch) -> int:
        if self.staging is None:
            return self._ledger.add(batch.samples, batch.stretches, batch.slices, batch.last_seen)
        self.staging.add(batch.samples)
        return self._ledger.add([], batch.stretches, batch.slices, batch.last_seen)

    def known(self, identities: list[str]) -> set[str]:
        return known_identities(self._store, identities)

    def stretches(self, scope: str, first: int, last: int) -> dict[int, str]:
        """One that can't be read begins anew, from its neighbours' volume."""
        return {
            index: body
            for index, body in self._ledger.stretches(scope, first, last).items()
            if unreadable.decode(self._store, "stretch", f"{scope} {index}", body, Stretch)
        }

    def needs_text(self, benchmark: str) -> bool:
        return self._keeps_text or benchmark in self._read_by_models
