"""Metrics of the two ends of the samples topic."""

from collections.abc import Sequence
from typing import get_args

from driftline.ingest.relay.mismatches import Kind, Mismatches
from driftline.ingest.relay.sink import TopicSink
from driftline.ingest.relay.source import SampleSource
from driftline.metrics import names
from driftline.metrics.metric import Families, counter, gauge
from driftline.workers import Worker

SENT = counter("driftline_samples_sent_total", "Samples written to the samples topic.", "benchmark")
TOO_LARGE = counter(
    "driftline_samples_too_large_total", "Samples whose text did not fit in the samples topic."
)
RECEIVED = counter(
    "driftline_samples_received_total", "Records that a scorer read from the samples topic.", "outcome"
)
ROLE_MISMATCH = gauge(
    "driftline_role_mismatch", "1 while a scorer finds that the roles don't fit together.", "kind"
)


def sampler_metrics(sink: TopicSink, catching_up: bool, workers: Sequence[Worker]) -> Families:
    yield names.WORKER_UP.of((worker.name, not worker.failed) for worker in workers)
    yield TOO_LARGE.at(sink.too_large)
    yield SENT.of(dict(sink.sent).items())
    yield names.CATCHING_UP.at(catching_up)


def scorer_metrics(source: SampleSource, mismatches: Mismatches) -> Families:
    yield RECEIVED.of(source.outcomes.items())
    yield names.DUPLICATES.at(source.outcomes["duplicate"])
    yield ROLE_MISMATCH.of((kind, kind in mismatches.current) for kind in get_args(Kind))
