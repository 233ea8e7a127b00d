"""Makes of the samples that several samplers sent those that one process would have stored."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from driftline.config import Config
from driftline.ingest.budget import Budget
from driftline.ingest.ingestor import MAX_AUTOMATIC_BENCHMARKS
from driftline.ingest.labels import Slicer
from driftline.ingest.relay.envelope import (
    UNREADABLE,
    SampleEnvelope,
    Terms,
    masked,
    terms_of,
    without_text,
)
from driftline.ingest.relay.mismatches import Kind
from driftline.ingest.sink import Batch, Sink
from driftline.privacy import Hasher, Redactor
from driftline.traces import Sample
from driftline_evaluators import Score

MISMATCHED = Score.unscored("config_mismatch")
_decode = msgspec.json.Decoder(Sample).decode


@dataclass
class _Benchmark:
    terms: Terms
    slicer: Slicer
    budget: Budget | None


class Thinner:
    def __init__(
        self, config: Config, sink: Sink, hasher: Hasher, report: Callable[[Kind, str], None]
    ) -> None:
        self._config, self._sink, self._hasher, self._report = config, sink, hasher, report
        self._redactor = Redactor(config.privacy, hasher)
        self._stored_slices = sink.slices()
        self._benchmarks: dict[str, _Benchmark] = {}
        for name in config.benchmarks or list(self._stored_slices)[:MAX_AUTOMATIC_BENCHMARKS]:
            self._add(name)

    def has_room(self, name: str) -> bool:
        """Each sampler makes benchmarks of the first tasks that it meets, which need not be the same."""
        if name not in self._benchmarks and len(self._benchmarks) < MAX_AUTOMATIC_BENCHMARKS:
            self._add(name)
        return name in self._benchmarks

    def store(self, envelopes: Iterable[tuple[str, SampleEnvelope]]) -> Counter[str]:
        """Each comes with its position. Return the outcomes; after a StoreError, offer the same again."""
        outcomes: Counter[str] = Counter()
        batch, touched = Batch([], {}, {}), {}
        for position, envelope in envelopes:
            benchmark = touched[envelope.benchmark] = self._benchmarks[envelope.benchmark]
            if (sample := self._open(position, envelope)) is None:
                outcomes["unreadable"] += 1
            elif kept := self._thin(benchmark, self._reconcile(benchmark, sample, envelope.terms), envelope):
                batch.samples.append(kept)
            else:
                outcomes["thinned"] += 1
        for name, benchmark in touched.items():
            batch.stretches.update(benchmark.budget.changes() if benchmark.budget else {})
            batch.slices[name] = benchmark.slicer.known()
        outcomes["duplicate"] = self._sink.write(batch)
        outcomes["stored"] = len(batch.samples) - outcomes["duplicate"]
        for benchmark in touched.values():
            if benchmark.budget:
                benchmark.budget.written()
        return outcomes

    def _open(self, position: str, envelope: SampleEnvelope) -> Sample | None:
        try:
            sample = _decode(envelope.sample)
            if sample.benchmark == envelope.benchmark and _is_sound(sample):
                return sample
        except UNREADABLE:
            pass
        self._report("unreadable", f"skipped {position}: its sample can't be read")
        return None

    def _reconcile(self, benchmark: _Benchmark, sample: Sample, theirs: Terms) -> Sample:
        """Keep all of a sample that means the same under this scorer's config."""
        ours, differences = benchmark.terms, []
        if theirs == ours:
            return sample
        if theirs.selection != ours.selection:
            differences.append("match, slices or per_hour")
        if other := [name for name, rule in ours.rules.items() if theirs.rules.get(name) != rule]:
            differences.append(f"the evaluators {', '.join(other)} (left unscored)")
        if theirs.privacy != ours.privacy:
            differences.append("privacy (the text is dropped)")
            sample = without_text(sample)
        about = "; ".join(differences) or "evaluators that this scorer doesn't have"
        self._report("config", f"a sampler's config for {sample.benchmark} differs from this one in {about}")
        scores = {name: score for name, score in sample.scores.items() if name in ours.rules}
        return replace(sample, scores=scores | dict.fromkeys(other, MISMATCHED))

    def _thin(self, benchmark: _Benchmark, sample: Sample, envelope: SampleEnvelope) -> Sample | None:
        slices, probability = benchmark.slicer.bounded(sample.facts.slices), sample.facts.probability
        if benchmark.budget:
            draw = masked(envelope.masked_draw, sample.identity, self._hasher)
            probability = benchmark.budget.admit(draw, envelope.moment, slices, ceiling=probability)
        if not probability:
            return None
        return replace(sample, facts=replace(sample.facts, slices=slices, probability=probability))

    def _add(self, name: str) -> None:
        config = self._config.benchmark(name)
        per_hour = config.sample.per_hour
        self._benchmarks[name] = _Benchmark(
            terms_of(self._config, name),
            Slicer(config.slices, self._stored_slices.get(name, ()), self._redactor),
            None if per_hour == "all" else Budget(name, per_hour, self._sink.stretches),
        )


def _is_sound(sample: Sample) -> bool:
    """One record that the store refuses would hold up all that follow it."""
    identity, values = sample.identity, (s.value for s in sample.scores.values() if s.value is not None)
    return (
        len(identity) == 32
        and not identity.strip("0123456789abcdef")
        and 0 < sample.facts.probability <= 1
        and all(0 <= value <= 1 for value in values)
    )
