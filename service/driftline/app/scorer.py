"""`--role scorer`: the whole service for some benchmarks, fed from the samples topic."""

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from driftline.app.roles import kafka_of, owned_part
from driftline.app.service import App
from driftline.config import Config
from driftline.drift.status import Status, TraceCounts
from driftline.errors import ConfigError, StoreError
from driftline.ingest.relay.envelope import VERSION, ClaimEnvelope
from driftline.ingest.relay.mismatches import CLAIM_EVERY_S, Mismatches
from driftline.ingest.relay.source import REFUSALS, SampleSource
from driftline.ingest.relay.thinning import Thinner
from driftline.ingest.relay.writer import TopicWriter
from driftline.privacy.hashing import KEY_FILE, KEY_VARIABLE
from driftline.store.bookmarks import Bookmark, Bookmarks
from driftline.store.consumer import StoredBacklog, member_name
from driftline.workers import Worker

if TYPE_CHECKING:
    from fastapi import FastAPI


class ScorerApp(App):
    """Without `benchmarks`, it owns all."""

    kafka: SampleSource

    def __init__(
        self,
        config: Config,
        data_dir: Path,
        benchmarks: Sequence[str] | None = None,
        *,
        environ: Mapping[str, str] = os.environ,
    ) -> None:
        self._kafka_config = kafka_of(config, "scorer")
        if not environ.get(KEY_VARIABLE, "").strip() and not (data_dir / KEY_FILE).exists():
            raise ConfigError(
                f"a scorer needs its samplers' key: set {KEY_VARIABLE}, the same for every role"
            )
        self._writer = TopicWriter(self._kafka_config, environ)
        super().__init__(owned_part(config, benchmarks), data_dir, environ=environ)
        self._owned = sorted(set(benchmarks or config.benchmarks)) or None
        matching = (name for name, benchmark in config.benchmarks.items() if benchmark.match is not None)
        self.mismatches = Mismatches(time.monotonic, set(matching) - set(self._owned or ()))

    def start(self) -> None:
        super().start()
        self.run(Worker("claims", self._claim, every=CLAIM_EVERY_S), then=self._writer.close)

    def status(self) -> Status:
        status, outcomes = super().status(), self.kafka.outcomes
        read = outcomes["stored"] + outcomes["duplicate"] + outcomes["thinned"]
        counts = TraceCounts(read, sum(outcomes[why] for why in REFUSALS), outcomes["duplicate"], 0)
        unheard = [self._writer.problem] if self._writer.problem and self.kafka.up else []
        problems = [*status.problems, *unheard, *self.mismatches.current.values()]
        return replace(status, traces=counts, problems=problems)

    @cached_property
    def api(self) -> "FastAPI":
        from driftline.app.api import scorer_api

        return scorer_api(self)

    def _open_kafka(self) -> None:
        # A group for each data folder: two scorers that shared one would each get part of the samples.
        member, kafka = member_name(self.store), self._kafka_config
        group = f"{kafka.group}-scorer-{member[-12:]}"
        own = kafka.model_copy(update={"topics": [kafka.samples_topic], "group": group})
        self._backlog = StoredBacklog(self.store, group)
        bookmarks = Bookmarks(self.store, self.clock, Bookmark(VERSION, self.hasher.fingerprint, self._owned))
        thinner = Thinner(self.config, self._sink, self.hasher, self.mismatches.report)
        self.kafka = SampleSource(
            own, self.environ, self._backlog, member, bookmarks, thinner, self.mismatches
        )

    def _reads_backlog(self) -> bool:
        return super()._reads_backlog() or self.kafka.samplers_catching_up

    def _claim(self) -> bool:
        """Every scorer reads the whole topic, so each can then tell which benchmarks nobody owns."""
        with suppress(StoreError):  # the status has it
            self._writer.broadcast(ClaimEnvelope(self._owned, version=VERSION, key=self.hasher.fingerprint))
        return False
