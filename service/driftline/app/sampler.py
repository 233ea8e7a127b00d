"""`--role sampler`: traces in, redacted samples out to the samples topic, and no files."""

import os
import time
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from driftline.app.process import Process
from driftline.app.roles import kafka_of
from driftline.app.status import trace_counts
from driftline.clock import Clock
from driftline.config import Config
from driftline.drift.status import Status
from driftline.errors import ConfigError
from driftline.ingest import Ingestor
from driftline.ingest.receiver import Receiver
from driftline.ingest.relay.sink import TopicSink
from driftline.ingest.relay.writer import TopicWriter
from driftline.privacy import Hasher, load_key
from driftline.privacy.hashing import KEY_VARIABLE
from driftline.sources.kafka import KafkaSource
from driftline.sources.kafka_group import UnstoredBacklog
from driftline.traces import NO_TEXT_HINT
from driftline.workers import Worker

if TYPE_CHECKING:
    from fastapi import FastAPI


class SamplerApp(Process):
    def __init__(
        self, config: Config, *, clock: Clock = time.time, environ: Mapping[str, str] = os.environ
    ) -> None:
        super().__init__(config, clock, environ)
        kafka = kafka_of(config, "sampler")
        if not environ.get(KEY_VARIABLE, "").strip():
            raise ConfigError(f"a sampler keeps no files, so set {KEY_VARIABLE}, the same for every role")
        hasher = Hasher(load_key(environ, None))
        self.writer = TopicWriter(kafka, environ)
        self._closing.callback(self.writer.close)
        self.sink = TopicSink(config, self.writer, hasher)
        self.ingestor = Ingestor(config, self.sink, hasher, clock, relayed=True)
        self.receiver = Receiver(self.ingestor)
        self._backlog = UnstoredBacklog()
        self.kafka = KafkaSource(kafka, environ, self.ingestor.ingest, self._backlog, None)
        self.kafka.on_progress = self.sink.report

    def start(self) -> None:
        self.run(Worker("join", self.receiver.step, every=1.0), then=self.receiver.close)
        self.run(Worker("kafka", self.kafka.step, every=2.0), then=self.kafka.close)

    def status(self) -> Status:
        traffic = self.ingestor.traffic
        problems = self.unready() + [
            problem for problem in (self.kafka.problem, self.writer.problem) if problem
        ]
        if traffic.textless * 2 > traffic.read:
            problems.append(NO_TEXT_HINT)
        pending = self.receiver.waiting + self.kafka.waiting
        return Status(trace_counts(traffic), pending, {}, bool(self._backlog.targets), problems)

    @cached_property
    def api(self) -> "FastAPI":
        from driftline.app.api import sampler_api

        return sampler_api(self)
