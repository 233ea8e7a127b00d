"""Counts a batch's traces, runs the rules on them, and picks those that the budgets keep.

Every trace passes here, so the work is done a benchmark and a rule at a time, on lists.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from typing import NamedTuple

from msgspec import Struct

from driftline.clock import DAY, HOUR
from driftline.config import Config
from driftline.feedback.notes import Notes
from driftline.ingest.budget import DRAW_BYTES
from driftline.ingest.facts import arm_labeller
from driftline.ingest.feedback import Noting
from driftline.ingest.flaws import flaw_of
from driftline.ingest.labels import slices_of
from driftline.ingest.sampling import MAX_AUTOMATIC_BENCHMARKS, Sampling
from driftline.ingest.selectors import Matcher
from driftline.ingest.traffic import BenchmarkTraffic, Checks, Traffic
from driftline.ingest.unsampled import Gap, Unsampled
from driftline.privacy import Hasher, Redactor
from driftline.rules import Rules
from driftline.traces import Counts, Record, Trace, digest_of
from driftline_evaluators import Score
from driftline_evaluators.core import evaluate_each

Slices = tuple[str, ...]

FURTHEST_FUTURE_S = 366 * DAY
_UNTIMED = "some traces have no time, so they are sampled by when they arrive"
_EARLY = "some traces are dated over an hour ahead; check the senders' clocks and time zones"
_TOO_MANY_TASKS = (
    f"over {MAX_AUTOMATIC_BENCHMARKS} tasks: later ones count as unmatched; name the benchmarks in a config"
)


class Pick(Struct, gc=False):
    """A trace that a benchmark keeps. The trace and the scores' reasons are still raw."""

    number: int
    benchmark: str
    trace: Trace
    scores: dict[str, Score]
    time: float | None
    probability: float
    slices: Slices
    draw: int
    moment: float
    lacks_reference: bool
    unsampled: Counts
    extra: bool


@dataclass(slots=True)
class Picked:
    """What came of one batch. `picks` is by identity, so it holds a trace once.

    `repeats` counts the others, and `gaps` has each benchmark's traces after its last pick.
    """

    now: float
    notes: Notes
    counts: Traffic = field(default_factory=Traffic)
    picks: dict[str, Pick] = field(default_factory=dict)
    repeats: int = 0
    gaps: dict[str, Gap] = field(default_factory=dict)


class _Matched(Struct, gc=False):
    """A trace as a benchmark takes it. `number` is its record's place in the batch."""

    number: int
    trace: Trace
    digest: bytes
    draw: int
    time: float | None
    moment: float | None
    flaw: str | None
    model: str
    arm: str


class _Kept(NamedTuple):
    """What the budget said of the matched trace at this place."""

    at: int
    probability: float
    unsampled: Counts
    extra: bool


class Picker:
    """Thread safe. It holds `lock` only to count and to consult the budget, and never while a rule runs.

    When `relayed`, which values of a slice keep their names is the scorer's to say: samplers would each say
    otherwise. `warn` is given a message, perhaps many times, and whether to log it in a scan too.
    """

    def __init__(
        self,
        sampling: Sampling,
        noting: Noting,
        traffic: Traffic,
        hasher: Hasher,
        redactor: Redactor,
        lock: threading.Lock,
        warn: Callable[[str, bool], None],
        *,
        relayed: bool,
    ) -> None:
        self._sampling, self._noting, self._traffic = sampling, noting, traffic
        self._hasher, self._redactor, self._lock = hasher, redactor, lock
        self._warn, self._relayed = warn, relayed
        self._arm = arm_labeller(redactor)

    def configure(self, config: Config, rules: Rules, staying: Mapping[str, Container[str]]) -> None:
        """The counts of the rules that are `staying` in each benchmark go on."""
        self._config, self._rules = config, rules
        self._unsampled: dict[str, Unsampled] = defaultdict(Unsampled)
        self._matching = Matcher(config).matching if config.benchmarks else self._of_task
        matching = [name for name, b in config.benchmarks.items() if b.match is not None]
        names = matching if config.benchmarks else self._sampling.benchmarks
        self._traffic.benchmarks = {name: self._counts_of(name, staying.get(name, ())) for name in names}

    def pick(self, traces: Sequence[tuple[Record, Trace]], now: float, notes: Notes) -> Picked:
        picked = Picked(now, notes)
        picks = [
            pick
            for name, matched in self._match(traces, picked).items()
            for pick in self._pick_for(name, matched, picked)
        ]
        for identity, pick in sorted(picks, key=lambda entry: entry[1].number):
            picked.picks.setdefault(identity, pick)
        picked.repeats = len(picks) - len(picked.picks)
        return picked

    def keep_gaps(self, picked: Picked) -> None:
        """Hold the lock, and call it once the picks are durable: a batch that failed is offered again."""
        for name, gap in picked.gaps.items():
            self._unsampled[name].add(gap)

    def _match(self, traces: Sequence[tuple[Record, Trace]], picked: Picked) -> dict[str, list[_Matched]]:
        by_benchmark: dict[str, list[_Matched]] = defaultdict(list)
        latest = picked.now + HOUR
        for number, (record, trace) in enumerate(traces):
            if (flaw := flaw_of(trace)) == "no_text":
                picked.counts.textless += 1
            if not (benchmarks := self._matching(record, trace)):
                picked.counts.unmatched += 1
                continue
            digest, time = digest_of(record, trace), trace.time
            if time is None or time > latest:
                self._warn(_UNTIMED if time is None else _EARLY, False)
                time = time if time and time < picked.now + FURTHEST_FUTURE_S else None
            draw, moment = int.from_bytes(digest[:DRAW_BYTES]), time or record.arrived
            model, arm = self._arm(trace)
            for name, taken in benchmarks:
                by_benchmark[name].append(
                    _Matched(number, taken, digest, draw, time, moment, flaw, model, arm)
                )
        return by_benchmark

    def _pick_for(self, name: str, matched: list[_Matched], picked: Picked) -> list[tuple[str, Pick]]:
        traces, wanted = [one.trace for one in matched], self._config.benchmark(name).slices
        named = [slices_of(t, wanted, self._redactor) for t in traces] if wanted else [()] * len(traces)
        tally = picked.counts.benchmarks[name] = self._traffic.benchmarks[name].blank()
        all_sliced = sum(map(len, named)) == len(wanted) * len(traces)
        tally.flaws.add([one.flaw for one in matched], traces, () if all_sliced else wanted)
        scores = self._score(name, traces)
        values = {rule: [score.value for score in own] for rule, own in scores.items()}
        with self._lock:
            tally.add(traces, [one.model for one in matched], values)
            kept, slices, gap = self._admit(name, matched, named, values)
        if gap.draws:
            picked.gaps[name] = gap
        picks: dict[int, tuple[str, Pick]] = {}
        for at, probability, counts, extra in kept:
            one, own = matched[at], {rule: column[at] for rule, column in scores.items()}
            pick = Pick(
                one.number,
                name,
                one.trace,
                own,
                one.time,
                probability,
                slices[at],
                one.draw,
                one.moment or picked.now,
                self._noting.lacks_reference(name, one.trace, own),
                counts,
                extra,
            )
            picks[at] = self._hasher("sample", name, one.digest.hex()), pick
        self._add_stubs(name, matched, slices, picks, picked)
        return list(picks.values())

    def _admit(
        self,
        name: str,
        matched: list[_Matched],
        named: Sequence[Slices],
        values: dict[str, list[float | None]],
    ) -> tuple[list[_Kept], Sequence[Slices], Gap]:
        """Hold the lock. Return those kept, each trace's slices, and the traces after the last one kept."""
        admit, unsampled = self._sampling.admit, self._unsampled[name]
        draws = [one.draw for one in matched]
        rows = list(zip(*values.values(), strict=True) if values else repeat((), len(matched)))
        kept, slices, start = [], [], 0
        for at, one in enumerate(matched):
            probability, bounded = admit(name, one.draw, one.moment, named[at], 1.0, one.arm)
            slices.append(bounded)
            if probability:
                counts = unsampled.take(Gap(list(values), draws[start:at], rows[start:at]))
                kept.append(
                    _Kept(at, probability, counts, self._sampling.is_extra(name, one.draw, one.moment))
                )
                start = at + 1
        return kept, named if self._relayed else slices, Gap(list(values), draws[start:], rows[start:])

    def _add_stubs(
        self,
        name: str,
        matched: list[_Matched],
        slices: Sequence[Slices],
        picks: dict[int, tuple[str, Pick]],
        picked: Picked,
    ) -> None:
        """Feedback may come for any trace of a watched benchmark, and a late reference for a sample."""
        lacking = (at for at, (_, pick) in picks.items() if pick.lacks_reference)
        for at in range(len(matched)) if name in self._noting.watched else lacking:
            one, identity = matched[at], picks[at][0] if at in picks else None
            moment = one.moment or picked.now
            self._noting.stub(name, one.trace, one.draw, moment, slices[at], identity, picked.notes)

    def _score(self, name: str, traces: list[Trace]) -> dict[str, list[Score]]:
        cases, answers = [trace.case() for trace in traces], [trace.answer() for trace in traces]
        return {key: evaluate_each(rule, cases, answers) for key, rule in self._rules[name].items()}

    def _of_task(self, record: Record, trace: Trace) -> list[tuple[str, Trace]]:
        name = self._redactor.label(trace.task).strip() or "default"
        with self._lock:
            if not self._sampling.has_room(name):
                self._warn(_TOO_MANY_TASKS, True)
                return []
            if name not in self._traffic.benchmarks:
                self._traffic.benchmarks[name] = self._counts_of(name)
        return [(name, trace)]

    def _counts_of(self, name: str, staying: Container[str] = ()) -> BenchmarkTraffic:
        counts = self._traffic.benchmarks.get(name) or BenchmarkTraffic({})
        counts.checks = {key: counts.checks[key] if key in staying else Checks() for key in self._rules[name]}
        return counts
