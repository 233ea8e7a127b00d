"""The hand-over from sampling to the store, within one process."""

from driftline.config import Config
from driftline.ingest import Batch
from driftline.scoring import Ledger
from driftline.store.staging import Staging


class LedgerSink:
    """Hands samples over in process. While `staging` is set, they wait there to be put in time order."""

    def __init__(self, ledger: Ledger, config: Config, keeps_text: bool) -> None:
        self._ledger = ledger
        self.stretches, self.slices = ledger.stretches, ledger.slices
        self._keeps_text = keeps_text
        self._read_by_models = {name for name, b in config.benchmarks.items() if b.controls or b.judges}
        self.staging: Staging | None = None

    def write(self, batch: Batch) -> int:
        if self.staging is None:
            return self._ledger.add(batch.samples, batch.stretches, batch.slices)
        self.staging.add(batch.samples)
        return self._ledger.add([], batch.stretches, batch.slices)

    def needs_text(self, benchmark: str) -> bool:
        return self._keeps_text or benchmark in self._read_by_models
