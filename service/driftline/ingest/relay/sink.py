"""The sampler's end of the samples topic."""

import logging
from collections import Counter
from functools import cache, partial

import msgspec

from driftline.config import Config
from driftline.errors import StoreError
from driftline.feedback.notes import Notes
from driftline.ingest.relay.envelope import (
    VERSION,
    FeedbackEnvelope,
    ProgressEnvelope,
    SampleEnvelope,
    masked,
    terms_of,
)
from driftline.ingest.relay.writer import TopicWriter
from driftline.ingest.sink import Batch
from driftline.privacy import Hasher
from driftline.sources.order import Progress
from driftline.traces import Sample
from driftline.traces.sample import without_text

log = logging.getLogger(__name__)

_NOTES_AT_ONCE = 3000


class TopicSink:
    """A Sink that remembers nothing. `sent` counts by benchmark, and `too_large` the texts left behind."""

    def __init__(self, config: Config, writer: TopicWriter, hasher: Hasher) -> None:
        self._writer, self._hasher, self._key = writer, hasher, hasher.fingerprint
        self._unreported = True
        self.sent: Counter[str] = Counter()
        self.too_large = 0
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._terms = cache(partial(terms_of, config))
        self.sent.update({name: 0 for name, b in config.benchmarks.items() if b.match is not None})

    def write(self, batch: Batch) -> int:
        if batch.notes:
            self._send_notes(batch.notes)
        if not batch.samples:
            return 0
        refused = self._writer.send([self._sealed(sample, batch) for sample in batch.samples])
        if bare := [without_text(batch.samples[n]) for n in refused]:
            if self._writer.send([self._sealed(sample, batch) for sample in bare]):
                raise StoreError(
                    "the samples topic refuses even a sample without text; raise max.message.bytes"
                )
            self.too_large += len(bare)
            log.warning("%d samples are too large for the samples topic, and go without text", len(bare))
        self.sent.update(sample.benchmark for sample in batch.samples)
        self._unreported = True
        return 0

    def report(self, progress: Progress) -> None:
        """A sampler with no partition and no new samples has nothing to say."""
        if progress.reached or self._unreported or self._writer.problem:
            self._unreported = False
            self._writer.broadcast(ProgressEnvelope(*progress, version=VERSION, key=self._key))

    def stretches(self, scope: str, first: int, last: int) -> dict[int, str]:
        return {}

    def slices(self) -> dict[str, list[str]]:
        return {}

    def needs_text(self, benchmark: str) -> bool:
        return True

    def _send_notes(self, notes: Notes) -> None:
        """Under one key, so that they stay in order. What is too large is halved, or loses its reference."""
        self._unreported = True
        stubs, remarks = notes.stubs, notes.remarks
        envelope = FeedbackEnvelope(notes, version=VERSION, key=self._key)
        if len(stubs) + len(remarks) <= _NOTES_AT_ONCE and not self._writer.send([("(feedback)", envelope)]):
            return
        if len(stubs) + len(remarks) > 1:
            # Stubs go before remarks, so that a vote finds the whole of a conversation that came with it.
            half = (len(stubs) + len(remarks)) // 2
            rest = max(0, half - len(stubs))
            self._send_notes(Notes(stubs[:half], remarks[:rest], notes.over_budget))
            self._send_notes(Notes(stubs[half:], remarks[rest:]))
        elif remarks and remarks[0].reference:
            self.too_large += 1
            log.warning("a late reference is too large for the samples topic, and is left out")
            self._send_notes(Notes([], [msgspec.structs.replace(remarks[0], reference=None)]))
        else:
            raise StoreError("the samples topic refuses even one piece of feedback; raise max.message.bytes")

    def _sealed(self, sample: Sample, batch: Batch) -> tuple[str, SampleEnvelope]:
        name, (draw, moment) = sample.benchmark, batch.draws[sample.identity]
        body, mask = msgspec.Raw(msgspec.json.encode(sample)), masked(draw, sample.identity, self._hasher)
        return name, SampleEnvelope(
            name, self._terms(name), moment, mask, body, version=VERSION, key=self._key
        )
