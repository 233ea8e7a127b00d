"""The path of a trace, from a source's record to a durable sample."""

import logging
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field

from driftline.clock import HOUR, Clock
from driftline.config import Config
from driftline.feedback.notes import Notes
from driftline.ingest.facts import facts_of, for_sample, shows_template
from driftline.ingest.feedback import Noting
from driftline.ingest.flaws import Flaws, RecentFlaws
from driftline.ingest.picking import Pick, Picked, Picker
from driftline.ingest.recent import Marks
from driftline.ingest.sampling import Sampling
from driftline.ingest.sink import RemembersSamples, Sink
from driftline.ingest.traffic import Traffic
from driftline.pause import Pause
from driftline.privacy import Hasher, Redaction, Redactor
from driftline.rules import Rules
from driftline.stats.failures import RecentTraffic
from driftline.topics.question import question_alone
from driftline.traces import (
    NO_TEXT_HINT,
    Feedback,
    Joiner,
    Record,
    Rejection,
    Sample,
    Trace,
)
from driftline.traces.native import without_copied_steps
from driftline.traces.sample import RELEASE_KEYS
from driftline.traces.values import as_text
from driftline_evaluators import Score

log = logging.getLogger(__name__)

_LOGGED_EACH_MINUTE = 100
_SHOWS_A_MISSING_SLICE = 200  # traces
# Long texts are written a few at a time, since every other source waits for a write.
_LONG_CHARS, _WRITE_CHARS = 32_000, 800_000


@dataclass(slots=True)
class Receipt:
    """`feedback` is how many of the `accepted` records were feedback, and no trace."""

    accepted: int = 0
    duplicates: int = 0
    rejected: list[tuple[str, Rejection]] = field(default_factory=list)
    feedback: int = 0

    @property
    def size(self) -> int:
        return self.accepted + len(self.rejected)


class Ingestor:
    """Thread safe. When `relayed`, a scorer thins the samples.

    Threads take turns only to consult the budget and to write. Rules and redaction, whose cost grows with
    the text, run outside the lock, so that a long text holds up no other source.
    """

    def __init__(
        self,
        config: Config,
        sink: Sink,
        hasher: Hasher,
        clock: Clock,
        *,
        sampled: bool = True,
        relayed: bool = False,
    ) -> None:
        self._config, self._sink, self._hasher, self._clock = config, sink, hasher, clock
        self._relayed = relayed
        self.redactor = Redactor(config.privacy, hasher)
        self.traffic = Traffic(findings=self.redactor.findings, dropped=self.redactor.dropped)
        self._marks: dict[str, Marks] = {}
        self.log_rejections = True
        self._lock = threading.Lock()
        self._known = sink.known if isinstance(sink, RemembersSamples) else lambda identities: set()
        self._told: set[str] = set()
        self._logged = 0, 0
        self._recent: dict[str, RecentFlaws] = defaultdict(lambda: RecentFlaws(HOUR))
        self._recent_in_all = RecentFlaws(HOUR)
        self._redaction_failed_at = -math.inf
        self._sampling = Sampling(config, sink, clock, sampled=sampled, elastic=relayed)
        self.noting = Noting(hasher, self.redactor, budgeted=sampled)
        self._picker = Picker(
            self._sampling,
            self.noting,
            self.traffic,
            hasher,
            self.redactor,
            self._lock,
            self._tell_once,
            relayed=relayed,
        )
        self.pause = Pause()
        self._joiners: list[Joiner] = []
        self.configure(config, Rules(config))

    def configure(self, config: Config, rules: Rules) -> None:
        """Hold `pause` for it. The counts of the benchmarks and rules that stay go on."""
        old, self._config = self._config, config
        for name in list(self.traffic.benchmarks):
            if old.benchmark(name).unit != config.benchmark(name).unit:
                del self.traffic.benchmarks[name]
                self._marks.pop(name, None)
        staying = {name: _same_rules(old, config, name) for name in self.traffic.benchmarks}
        for name, marks in self._marks.items():
            marks.keep(staying[name])
        self._sampling.configure(config)
        self.noting.configure(config)
        self._picker.configure(config, rules, staying)
        self._marks = {name: marks for name, marks in self._marks.items() if name in self.traffic.benchmarks}
        named = (name for b in config.benchmarks.values() for name in (*(b.match or ()), *b.slices))
        self._named_attributes = {name.removeprefix("attributes.") for name in named}.union(RELEASE_KEYS)
        for joiner in self._joiners:
            joiner.units, joiner.requests.wait = config.units, config.request_wait

    def read_from(self, joiner: Joiner) -> None:
        """Have a source's joiner make what the benchmarks take, now and after each reload."""
        self._joiners.append(joiner)
        joiner.units, joiner.requests.wait = self._config.units, self._config.request_wait

    def ingest(self, records: Iterable[Record]) -> Receipt:
        """Return once the samples are durable. After a StoreError, offer the same records again."""
        with self.pause.working():
            return self._ingest(records)

    def _ingest(self, records: Iterable[Record]) -> Receipt:
        receipt, notes, now = Receipt(), Notes(), self._clock()
        traces: list[tuple[Record, Trace]] = []
        for record in records:
            if isinstance(record.item, Trace):
                traces.append((record, record.item))
            elif isinstance(record.item, Rejection):
                receipt.rejected.append((record.position, record.item))
            else:
                self._take_feedback(record, record.item, now, notes, receipt)
            for score in record.scores and filter(self.noting.takes, record.scores):
                self._take_feedback(record, score, now, notes, receipt)
        work = self._picker.pick(traces, now, notes)
        receipt.accepted += len(traces)
        receipt.duplicates += work.repeats
        for identity in self._known(list(work.picks)) if work.picks else ():
            work.gaps.pop(work.picks.pop(identity).benchmark, None)  # those around it were counted before too
            receipt.duplicates += 1
        ready: list[tuple[Sample, Redaction | None]] = []
        size = 0
        for sample, redaction in self._redact(work.picks):
            if size >= _WRITE_CHARS:
                receipt.duplicates += self._write(ready, work)
                ready, size = [], 0
            ready.append((sample, redaction))
            given = sample.facts.input_chars + sample.facts.context_chars
            if sample.trace and (chars := given + len(sample.trace.output or "")) > _LONG_CHARS:
                size += chars
        receipt.duplicates += self._write(ready, work, last=True)
        with self._lock:
            self._count(work, receipt)
        return receipt

    def recent(self) -> dict[str, RecentTraffic]:
        """By benchmark."""
        now, counts = self._clock(), self.traffic.benchmarks
        return {n: marks.recent(counts[n], now) for n, marks in dict(self._marks).items() if n in counts}

    def accept(self, benchmark: str, rules: Container[str]) -> None:
        """A fall in these rules has been accepted, so it is no jump any more."""
        with self.pause.working(), self._lock:
            if marks := self._marks.get(benchmark):
                marks.accept(self.traffic.benchmarks[benchmark], rules)

    def problems(self) -> list[str]:
        """For the status. A failure of redaction is named for an hour."""
        traffic, in_all = self.traffic, self._recent_in_all.total()
        problems = [NO_TEXT_HINT] if in_all.found["no_text"] * 2 > in_all.traces else []
        for name, counts in dict(traffic.benchmarks).items():
            if (recent := self._recent.get(name)) is None:
                continue
            # Answers may be left out on purpose, where only errors and feedback are watched.
            needs_answers = any(checks.unscored for checks in counts.checks.values())
            untold = {"no_text": NO_TEXT_HINT in problems, "no_answer": not needs_answers}
            lately = recent.total()
            told = [(what, fix) for flaw, what, fix in lately.common() if not untold.get(flaw)]
            told += (lately if lately.traces >= _SHOWS_A_MISSING_SLICE else counts.flaws).missing()
            problems += [f"benchmark {name}: {what}; {fix}" for what, fix in told]
        problems += self.noting.problems()
        if self._clock() < self._redaction_failed_at + HOUR:
            problems.append(
                f"redaction failed or took too long, so the text of {traffic.dropped['failed']} of the "
                "sampled traces was dropped; rules scored them, and judges and controls can't"
            )
        return problems

    def outline(self, trace: Trace) -> Trace:
        """What counting and matching need of a trace, redacted, and with none of its text."""
        label = self.redactor.label
        values = {name: as_text(trace.attributes.get(name)) for name in self._named_attributes}
        return Trace(
            (),
            time=trace.time,
            task=label(trace.task, 200),
            model=trace.model and label(trace.model, 200),
            finish_reason=trace.finish_reason,
            error=trace.error and "the call failed",
            latency_s=trace.latency_s,
            input_tokens=trace.input_tokens,
            output_tokens=trace.output_tokens,
            attributes={name: label(value, 200) for name, value in values.items() if value},
        )

    def _take_feedback(
        self, record: Record, feedback: Feedback, now: float, notes: Notes, receipt: Receipt
    ) -> None:
        if rejection := self.noting.note(feedback, record.arrived or now, notes):
            receipt.rejected.append((record.position, rejection))
            if not self.log_rejections and rejection.detail not in self._told:  # a file's reader can't know
                self._told.add(rejection.detail)
                log.warning("skipped %s and any like it: %s", record.position, rejection.detail)
        else:
            receipt.accepted += 1
            receipt.feedback += 1

    def _redact(self, picks: dict[str, Pick]) -> Iterator[tuple[Sample, Redaction | None]]:
        """A trace's text is read once, however many benchmarks picked it. Its redaction comes once, too."""
        trace = facts = redaction = None
        for identity, pick in picks.items():
            if facts is None or pick.trace is not trace:
                trace, facts, redaction = pick.trace, facts_of(pick.trace, self.redactor, self._hasher), None
                marks = self.redactor.earlier_marks(trace.id, facts.trace_id) if trace.id else ()
            text = fresh = None
            needed = pick.lacks_reference or self._sink.needs_text(pick.benchmark)
            if needed or shows_template(pick.trace, pick.draw):
                if redaction is None:
                    redaction = fresh = self.redactor.redact(pick.trace)
                text = redaction.trace
                if text and self._config.benchmark(pick.benchmark).unit == "request":
                    text = without_copied_steps(text)
            elif not pick.trace.textless:
                text = self.redactor.redact(question_alone(pick.trace)).trace
            # A rule has read raw text, and its reason may quote it.
            scores = {
                name: Score(s.value, self.redactor.label(s.reason, 300)) for name, s in pick.scores.items()
            }
            own = for_sample(
                facts, identity, pick.time, pick.probability, pick.slices, pick.unsampled, pick.extra
            )
            yield Sample(pick.benchmark, identity, own, scores, text, marks), fresh

    def _write(
        self, ready: list[tuple[Sample, Redaction | None]], work: Picked, *, last: bool = False
    ) -> int:
        """Return how many were duplicates."""
        samples = [sample for sample, _ in ready]
        picks = ((sample.identity, work.picks[sample.identity]) for sample in samples if self._relayed)
        draws = {identity: (pick.draw, pick.moment) for identity, pick in picks}
        with self._lock:
            notes = self.noting.completed(work.notes) if last else None
            duplicates = self._sampling.write(samples, work.counts.benchmarks, draws, notes)
        for _, redaction in ready:
            if redaction:
                self.redactor.count(redaction)
                if redaction.dropped == "failed":
                    self._redaction_failed_at = work.now
        return duplicates

    def _count(self, work: Picked, receipt: Receipt) -> None:
        traffic, counts, now = self.traffic, work.counts, work.now
        for position, rejection in receipt.rejected:
            self._reject(position, rejection, now)
        if self.log_rejections and counts.textless and not traffic.textless:
            log.warning(NO_TEXT_HINT)
        self._picker.keep_gaps(work)
        traffic.read += receipt.accepted - receipt.feedback
        traffic.duplicates += receipt.duplicates
        traffic.unmatched += counts.unmatched
        traffic.textless += counts.textless
        if receipt.accepted > receipt.feedback:
            traffic.last_trace_at = now
            read = Flaws(receipt.accepted - receipt.feedback, Counter(no_text=counts.textless))
            self._recent_in_all.absorb(read, now)
        for name, tally in counts.benchmarks.items():
            if name not in self._marks:
                self._marks[name] = Marks()
            self._marks[name].mark(traffic.benchmarks[name], now)
            traffic.benchmarks[name].absorb(tally)
            self._recent[name].absorb(tally.flaws, now)

    def _tell_once(self, message: str, always: bool) -> None:
        if (always or self.log_rejections) and message not in self._told:
            self._told.add(message)
            log.warning(message)

    def _reject(self, position: str, rejection: Rejection, now: float) -> None:
        self.traffic.rejected[rejection.reason] += 1
        minute, logged = self._logged
        self._logged = minute, logged = (minute, logged + 1) if minute == now // 60 else (int(now // 60), 1)
        if self.log_rejections and logged <= _LOGGED_EACH_MINUTE:
            more = "; others this minute are only counted" if logged == _LOGGED_EACH_MINUTE else ""
            log.warning("skipped %s (%s): %s%s", position, rejection.reason, rejection.detail, more)


def _same_rules(old: Config, new: Config, benchmark: str) -> set[str]:
    """A rule with other settings is another rule: its failures can't be held against the earlier ones."""
    before = old.benchmark(benchmark).rules
    return {name for name, spec in new.benchmark(benchmark).rules.items() if before.get(name) == spec}
