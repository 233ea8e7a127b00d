"""Which traces each benchmark keeps, and in which slices. One process, a sampler and a scorer all use it."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from driftline.clock import Clock
from driftline.config import Config
from driftline.feedback.notes import Notes
from driftline.ingest.budget import Budget
from driftline.ingest.labels import Slicer
from driftline.ingest.sink import Batch, RemembersDays, Sink
from driftline.traces import Sample

MAX_AUTOMATIC_BENCHMARKS = 50


@dataclass(slots=True)
class _Benchmark:
    slicer: Slicer
    budget: Budget | None
    written_slices: list[str] | None
    written_days: dict[str, int]


class Sampling:
    """Not thread safe. Without `sampled` no budget applies; `Budget` says what `elastic` means."""

    def __init__(
        self,
        config: Config,
        sink: Sink,
        clock: Clock = time.time,
        *,
        sampled: bool = True,
        elastic: bool = False,
    ) -> None:
        self._clock = clock
        self._config, self._sink, self._sampled, self._elastic = config, sink, sampled, elastic
        self._stored_slices = sink.slices()
        self._stored_days = sink.last_seen() if isinstance(sink, RemembersDays) else {}
        self.benchmarks: dict[str, _Benchmark] = {}
        for name in config.benchmarks or list(self._stored_slices)[:MAX_AUTOMATIC_BENCHMARKS]:
            self._add(name)

    def configure(self, config: Config) -> None:
        """A benchmark whose budget and slices are as they were goes on. Another begins as after a restart."""
        old, before, self._config, self.benchmarks = self._config, self.benchmarks, config, {}
        self._stored_slices |= {name: one.slicer.known() for name, one in before.items()}
        self._stored_days |= {name: one.slicer.last_seen() for name, one in before.items()}
        for name in config.benchmarks or ([] if old.benchmarks else before):
            was, now = old.benchmark(name), config.benchmark(name)
            if name in before and (was.sample.per_hour, was.slices) == (now.sample.per_hour, now.slices):
                self.benchmarks[name] = before[name]
            else:
                self._add(name)

    def has_room(self, task: str) -> bool:
        """Whether this task has a benchmark. The first tasks that come each get one."""
        if task not in self.benchmarks and len(self.benchmarks) < MAX_AUTOMATIC_BENCHMARKS:
            self._add(task)
        return task in self.benchmarks

    def admit(
        self,
        name: str,
        draw: int,
        moment: float | None,
        slices: Sequence[str],
        ceiling: float = 1.0,
        arm: str = "",
    ) -> tuple[float, tuple[str, ...]]:
        """The probability with which a trace is kept, which is 0 when it isn't, and its bounded slices."""
        benchmark = self.benchmarks[name]
        bounded = benchmark.slicer.bounded(slices, moment) if slices else ()
        if benchmark.budget is None or moment is None:
            return ceiling, bounded
        return benchmark.budget.admit(draw, moment, bounded, ceiling, arm), bounded

    def is_extra(self, name: str, draw: int, moment: float | None) -> bool:
        """Whether a trace that was just admitted is kept only so that its arm has samples enough."""
        budget = self.benchmarks[name].budget
        return budget is not None and moment is not None and budget.is_extra(draw, moment)

    def write(
        self,
        samples: list[Sample],
        names: Iterable[str],
        draws: dict[str, tuple[int, float]] | None = None,
        notes: Notes | None = None,
    ) -> int:
        """Hand over the samples, with what has changed in these benchmarks. Return as `Sink.write` does."""
        batch = Batch(samples, {}, {}, draws or {}, notes)
        touched = {name: self.benchmarks[name] for name in names}
        for name, benchmark in touched.items():
            if benchmark.budget:
                batch.stretches.update(benchmark.budget.changes())
            if (known := benchmark.slicer.known()) != benchmark.written_slices:
                batch.slices[name] = known
            if (days := benchmark.slicer.last_seen()) != benchmark.written_days:
                batch.last_seen[name] = days
        is_news = samples or notes or batch.stretches or batch.slices or batch.last_seen
        duplicates = self._sink.write(batch) if is_news else 0
        for name, benchmark in touched.items():
            if benchmark.budget:
                benchmark.budget.written()
            benchmark.written_slices = batch.slices.get(name, benchmark.written_slices)
            benchmark.written_days = batch.last_seen.get(name, benchmark.written_days)
        return duplicates

    def _add(self, name: str) -> None:
        config, known = self._config.benchmark(name), self._stored_slices.get(name)
        per_hour, budget = config.sample.per_hour, None
        if per_hour != "all" and self._sampled:
            budget = Budget(name, per_hour, self._sink.stretches, elastic=self._elastic)
        days = self._stored_days.get(name, {})
        slicer = Slicer(config.slices, known or (), days, self._clock)
        self.benchmarks[name] = _Benchmark(slicer, budget, known, days)
