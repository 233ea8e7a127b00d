"""Takes each diagnosis of one benchmark as far as it can go now."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from driftline.clock import HOUR, Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.pool import Pool
from driftline.drift.anchors.state import FEWEST_ANCHORS, Inquiry
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.causes.judge import is_outgrown
from driftline.drift.diagnosis.conclusion import conclude
from driftline.drift.diagnosis.context import Context, context_of
from driftline.drift.diagnosis.facts import Facts, Stage
from driftline.drift.diagnosis.inquiry import read_inquiry, with_judges_change
from driftline.drift.diagnosis.looks import look_again, take_looks
from driftline.drift.diagnosis.pins import broken_pins
from driftline.drift.diagnosis.reading import Questions, evidence_of, is_outlasted
from driftline.drift.diagnosis.state import Diagnosis, Subject
from driftline.drift.diagnosis.verdicts import follow_test, with_worst
from driftline.evalsets import Run
from driftline.evalsets.retries import Retries

NO_RESULT_AFTER_S = HOUR
AWAY_AFTER_S = 60.0
RETRY_AFTER_S = 10.0
_CONTEXT_UP_TO = 3000


@dataclass(frozen=True)
class Health:
    """What is known of the endpoints, by their names under `models`."""

    is_down: Callable[[str], bool]
    broken_pins: Callable[[], Mapping[str, float]]
    """With the time of each one's last change."""
    calls_until: Callable[[str, float], float] = lambda model, share: math.inf
    """How many more calls use up that share of a model's budget for the day."""


class Diagnoser:
    """Without a `pool` there are no anchors to ask. `series` are the benchmark's scores, by key."""

    def __init__(
        self,
        config: BenchmarkConfig,
        pool: Pool | None,
        series: Mapping[str, WatchedSeries],
        health: Health,
        clock: Clock,
        questions: Questions = lambda seqs: {},
    ) -> None:
        self.questions = questions
        self._config, self._pool, self._series, self._health, self._clock = (
            config,
            pool,
            series,
            health,
            clock,
        )
        self._retries = pool and Retries(pool.replays.runs, time.monotonic, RETRY_AFTER_S, HOUR)
        self._read: dict[str, object] = {}
        self._failed: set[int] = set()
        self._down_since: dict[str, float] = {}

    def diagnose(
        self, subject: Subject, earlier: Diagnosis, sampled: int, last_seq: int, ending: bool
    ) -> tuple[Diagnosis, Context | None]:
        """`earlier` is left as it is. When `ending`, no more samples will come."""
        diagnosis, context, give_up = replace(earlier), subject.context, False
        testing = self._pool is not None and follow_test(self._pool, subject, diagnosis, sampled, last_seq)
        if diagnosis.phase != "tested":
            diagnosis.started_at = diagnosis.started_at or self._clock()
            self._ask_anchors(subject, diagnosis, sampled, last_seq)
        diagnosis.worse = with_worst(diagnosis.worse, diagnosis.verdict)
        waiting = diagnosis.phase == "waiting" or (
            testing and self._clock() < diagnosis.started_at + NO_RESULT_AFTER_S
        )
        series = self._series.get(subject.series or "")
        if series and (fall := series.watch(subject.slice).fall):
            give_up = not self._look(subject, diagnosis, series, fall.n, ending)
            diagnosis.inputs = evidence_of(subject, diagnosis, series, self.questions, ending)
            if is_outlasted(earlier.inputs, diagnosis.inputs):
                diagnosis.looks = (look_again(subject, diagnosis, self._others(subject)),)
            known = context.n if context else 0
            diluted = known and fall.recovery > 5
            if known < _CONTEXT_UP_TO and fall.n >= (1 if ending else 1.5) * known and not diluted:
                context = context_of(
                    *series.around(subject.began, series.state.cursor, subject.slice), fall.n
                )
        else:  # a pass found it, and the anchors are fixed, so the traffic is no cause of it
            diagnosis.reached = Stage.LAST
        changed_at = self._health.broken_pins()
        pins = diagnosis.broken_pins = broken_pins(
            self._config, subject.evaluator, diagnosis, series, changed_at
        )
        tests, verdict, inputs = diagnosis.tests, diagnosis.verdict, diagnosis.inputs
        facts = Facts(subject.move, tests, diagnosis.looks, pins, waiting, context, verdict, inputs)
        diagnosis.conclusion = conclude(facts, diagnosis.reached, give_up=give_up)
        is_new = diagnosis.conclusion.fallback and not earlier.conclusion.fallback
        if is_new and subject.move.at_least > diagnosis.asked_at:
            self._hold_to_the_judges_test(subject, diagnosis, facts, give_up)
        return diagnosis, context

    def _hold_to_the_judges_test(
        self, subject: Subject, diagnosis: Diagnosis, facts: Facts, give_up: bool
    ) -> None:
        """A judge may have gone on changing since its test. It is repeated when later scores outgrow it."""
        if not (self._pool and diagnosis.inquiry and is_outgrown(facts)):
            return
        earlier = facts._replace(move=facts.move._replace(at_least=diagnosis.asked_at))
        if is_outgrown(earlier):
            return
        diagnosis.conclusion = conclude(earlier, diagnosis.reached, give_up=give_up)
        if facts.tests.enough or subject.slice is None:  # a small slice has only the test of all anchors
            newest = self._pool.state.inquiry or diagnosis.inquiry
            diagnosis.asked_at, diagnosis.asked_after = subject.move.at_least, newest.fresh[SERVED]
            diagnosis.inquiry, diagnosis.phase, diagnosis.started_at = None, "new", 0.0

    def _look(
        self, subject: Subject, diagnosis: Diagnosis, series: WatchedSeries, n: int, ending: bool
    ) -> bool:
        """Return whether a further look can be hoped for soon."""
        others = self._others(subject)
        now, away = self._clock(), partial(self._is_away, patient=diagnosis.inquiry is not None)
        in_time = take_looks(subject, diagnosis, n, series.state.cursor, others, now, away, ending)
        return in_time and not (series.window and now >= series.stored_at + NO_RESULT_AFTER_S)

    def _others(self, subject: Subject) -> list[WatchedSeries]:
        alike = [s for s in self._series.values() if s.has("score", subject.evaluator, s.series.model)]
        return [s for s in alike if s.series.model != SERVED or subject.move.model != SERVED]

    def _is_away(self, other: WatchedSeries, patient: bool) -> bool:
        """With anchors the look decides between a ticket and a page, so a short outage is waited out."""
        series = other.series
        judge = self._config.judges.get(series.evaluator)
        needed = ([] if series.model == SERVED else [series.model]) + ([judge.model] if judge else [])
        if not any(map(self._health.is_down, needed)):
            self._down_since.pop(series.key, None)
            return False
        since = self._down_since.setdefault(series.key, time.monotonic())
        return not patient or time.monotonic() >= since + AWAY_AFTER_S

    def _ask_anchors(self, subject: Subject, diagnosis: Diagnosis, sampled: int, last_seq: int) -> None:
        pool, anchors = self._pool, self._pool and self._pool.state.current
        if self._is_unreplayed(subject) or not (pool and anchors and (diagnosis.inquiry or anchors.usable())):
            # One that has its runs is left for a process that can finish them.
            diagnosis.phase = "overdue" if diagnosis.inquiry else "tested"
            diagnosis.no_anchors = self._why_not(subject)
            return
        runs, in_time = pool.replays.runs, self._clock() < diagnosis.started_at + NO_RESULT_AFTER_S
        diagnosis.phase = "waiting" if in_time else "overdue"
        if pool.state.inquiry and pool.state.inquiry.is_abandoned(runs):
            pool.state.inquiry = None
        if diagnosis.inquiry and diagnosis.inquiry.is_abandoned(runs) and anchors.usable():
            diagnosis.inquiry = None
        if diagnosis.inquiry is None:
            self._read.pop(subject.id, None)  # a second fall may join the first one's
            last = pool.state.inquiry
            if last and (diagnosis.can_use(last, sampled) or last.fresh[SERVED] in runs.stalled):
                diagnosis.inquiry = last
            elif last and last.fresh[SERVED] in runs.left:
                return  # one at a time, so that a run of triggers has a bounded cost
            else:
                diagnosis.inquiry = pool.state.inquiry = pool.replays.inquire(anchors, last_seq, sampled)
        shared = pool.state.inquiry
        is_news = self._read.get(subject.id) != _progress(diagnosis.inquiry, runs.all)
        if is_news and shared and shared.fresh == diagnosis.inquiry.fresh:
            diagnosis.inquiry = pool.state.inquiry = pool.replays.judged_together(shared)
        self._read_inquiry(pool, diagnosis.inquiry, subject, diagnosis)

    def _read_inquiry(self, pool: Pool, inquiry: Inquiry, subject: Subject, diagnosis: Diagnosis) -> None:
        replays, runs = pool.replays, pool.replays.runs
        known = {n: run for n in sorted(inquiry.runs) if (run := runs.all.get(n))}
        unfinished = {n for n, run in known.items() if run.finished_at is None}
        if self._read.get(subject.id) != (seen := _progress(inquiry, known)):
            tests, diagnosis.worse = read_inquiry(replays, inquiry, subject)
            diagnosis.tests = with_judges_change(tests, diagnosis.tests, subject.move)
            self._read[subject.id] = seen
            ended = known.keys() - unfinished - set(inquiry.stored.values())
            self._failed -= ended
            self._failed |= {
                n for n in ended if not (known[n].abandoned or replays.is_whole(runs.cells(known[n])))
            }
        failed = known.keys() & self._failed
        for n in failed - unfinished:
            if self._retries and self._retries.retry_when_due(known[n]):
                self._read.clear()  # it may end again before the next look, at the same time on the clock
        if diagnosis.tests.enough:
            diagnosis.no_anchors = None
        elif failed:
            diagnosis.no_anchors = "most of their calls failed, and are tried again"
        elif unfinished:
            waits_for = next(filter(None, map(runs.stalled.get, sorted(unfinished))), "their answers")
            diagnosis.no_anchors = f"they wait for {waits_for}"
        else:
            diagnosis.no_anchors = f"under {FEWEST_ANCHORS} of them have a score for it"
        if inquiry.is_abandoned(runs):
            diagnosis.no_anchors = "they are asked again, after an edit of the config"
        elif not (unfinished or failed):
            diagnosis.phase = "tested"
            del self._read[subject.id]
        elif not unfinished - runs.stalled.keys() - failed:
            diagnosis.phase = "overdue"

    def _is_unreplayed(self, subject: Subject) -> bool:
        known = subject.evaluator in self._config.evaluators
        return subject.pairwise or (known and not self._config.scores_runs(subject.evaluator))

    def _why_not(self, subject: Subject) -> str:
        if subject.pairwise:
            return "they have no pairwise scores"
        if self._is_unreplayed(subject):
            return "a replay repeats no step, so this evaluator doesn't score it"
        if self._config.served is None:
            return "the benchmark names no `served` model"
        return "they were not ready yet" if self._pool else "a scan asks none"


def _progress(inquiry: Inquiry, runs: Mapping[int, Run]) -> object:
    return inquiry, [runs[n].finished_at for n in sorted(inquiry.runs) if n in runs]
