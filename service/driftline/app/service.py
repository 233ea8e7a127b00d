"""`--role all`: intake, storage and scoring in one process."""

import os
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import httpx

from driftline.app.intake import Intake
from driftline.app.process import Process
from driftline.app.reloading import Reloader
from driftline.app.scoring import Scoring
from driftline.app.sink import LedgerSink
from driftline.app.storage import Storage
from driftline.clock import Clock
from driftline.config import Config
from driftline.drift.condition import of_kafka
from driftline.drift.status import Status
from driftline.ingest import Ingestor
from driftline.models import Endpoints
from driftline.notify import receivers_of
from driftline.rules import Rules
from driftline.store.consumer import StoredBacklog, member_name
from driftline.store.staging import Staging
from driftline.store.waiting import StoredOutlines
from driftline.traces import Record, Trace
from driftline.workers import Worker

if TYPE_CHECKING:
    from fastapi import FastAPI

    from driftline.sources.kafka import KafkaSource

_SCAN_BATCH = 4000
_SCAN_BATCH_CHARS = 16 * 2**20


def _next_batch(source: Iterator[Record]) -> Iterator[Record]:
    chars = 0
    for record in islice(source, _SCAN_BATCH):
        yield record
        if isinstance(trace := record.item, Trace):
            chars += len(trace.output or "") + trace.context_chars
            for message in trace.messages:
                chars += len(message.content if type(message.content) is str else message.text)
            if chars >= _SCAN_BATCH_CHARS:
                return


class App:
    """Opening an App changes nothing that is watched; `start` and `scan` adopt the config.

    Without `data_dir` nothing is stored, and without `sampled` no budget applies.
    Without `keep_text`, only text that a model will read is kept. `transport` replaces the network.
    """

    def __init__(
        self,
        config: Config,
        data_dir: Path | None,
        *,
        sampled: bool = True,
        keep_text: bool = True,
        clock: Clock = time.time,
        environ: Mapping[str, str] = os.environ,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self.config, self.clock, self.environ = config, clock, environ
        self.reloader = Reloader(config, self._configure)
        self._transport = transport
        with Process().opening() as self.process:
            self.endpoints = Endpoints(config.models, environ, transport, clock)
            self.process.on_close(self.endpoints.close)
            self.storage = storage = Storage(self.process, config, data_dir, clock, environ, self.start_runs)
            self.scoring = Scoring(self.process, storage, self.endpoints)
            self._sink = LedgerSink(storage.store, storage.ledger, storage.book, config, keep_text)
            storage.book.budgeted = sampled
            self.ingestor = Ingestor(config, self._sink, storage.hasher, clock, sampled=sampled)
            storage.monitor.on_accepted = self.ingestor.accept
            self.intake = Intake(self.process, self.ingestor, StoredOutlines(storage.store))
        self.kafka: KafkaSource | None = None
        # Programs reach the parts' members by these names.
        self.workers, self.pins, self.receiver = self.process.workers, self.scoring.pins, self.intake.receiver
        self.store, self.hasher, self.ledger = storage.store, storage.hasher, storage.ledger
        self.versions, self.runs, self.sets = storage.versions, storage.runs, storage.sets
        self.monitor, self.comparisons = storage.monitor, storage.comparisons
        self.housekeeper = storage.housekeeper

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.close()

    def start(self) -> None:
        """Run as a service, in background threads."""
        self.storage.notifier.configure(receivers_of(self.config, self.environ, self._transport))
        self.storage.adopt_config("serving", self.scoring.health)
        backlog = None
        if kafka := self.config.kafka:
            from driftline.sources.kafka import KafkaSource

            backlog, member = StoredBacklog(self.store, kafka.group), member_name(self.store)
            self.kafka = KafkaSource(kafka, self.environ, self.ingestor.ingest, backlog, member)
        self.scoring.start()
        self.storage.start(lambda: bool(backlog and backlog.targets))
        self.intake.start(self.kafka)
        self.reloader.start(self.process)

    def _configure(self, config: Config) -> None:
        rules, receivers = Rules(config), receivers_of(config, self.environ, self._transport)
        with self.scoring.changing_to(config), self.ingestor.pause.held():
            self.storage.configure(config)
            self._sink.configure(config)
            self.ingestor.configure(config, rules)
        self.config, self.endpoints = config, self.scoring.endpoints
        self.storage.notifier.configure(receivers)
        self.storage.follow_config()

    def start_runs(self, only: Container[int] | None = None) -> None:
        self.scoring.start_runs(only)

    def scan(self, records: Iterable[Record], progress: Callable[[int, int], None]) -> None:
        """Run `records` through the pipeline to its end. `progress` gets samples done, and in all."""
        self.hasher.require()
        staging = self._sink.staging = Staging(self.store)
        self.ingestor.log_rejections = False
        source = iter(records)
        while self.ingestor.ingest(_next_batch(source)).size:
            pass
        self.storage.adopt_config("scanning", self.scoring.health)
        self.scoring.start_samples(patient=False)
        stored = 0

        def follow() -> int:
            while self.storage.join_feedback():
                pass
            self.monitor.catch_up()
            waiting = max((queue.size for queue in self.ledger.position.queues), default=0)
            progress(stored - min(waiting, stored), staging.size)
            if dead := self.dead_workers():
                raise RuntimeError(dead[0])
            return waiting or self.storage.feedback_pending

        for samples in staging.drain():
            self.ingestor.traffic.duplicates += self.ledger.add(samples)
            stored += len(samples)
            follow()
        while follow():
            time.sleep(0.05)
        self.monitor.end_of_input()

    def run(self, worker: Worker, then: Callable[[], None] = lambda: None) -> Worker:
        return self.process.run(worker, then)

    def status(self) -> Status:
        intake = self.intake
        problems = of_kafka(intake.problems(), self.kafka.problem if self.kafka else None)
        problems += [*self.scoring.problems(), *self.reloader.concerns()]
        return self.storage.status(intake.counts(), intake.waiting, problems, self.ingestor.recent())

    @property
    def catching_up(self) -> bool:
        return self.storage.catching_up

    def dead_workers(self) -> list[str]:
        return self.process.dead_workers()

    def unready(self) -> list[str]:
        return self.storage.unready()

    @cached_property
    def api(self) -> "FastAPI":
        """Made on first use, after `start`, since `scan` needs neither the web stack nor metrics."""
        from driftline.app import api
        from driftline.web.access import Access

        parts = [
            api.of_intake(self.intake, self.clock),
            api.of_store(self.storage, self.scoring, self.status),
            api.of_reloader(self.reloader),
        ]
        return api.assemble(self.process, Access(self.environ), self.unready, parts)
