"""Takes each diagnosis of one benchmark as far as it can go now."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from driftline.clock import Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.pool import Pool
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.causes.judge import is_outgrown
from driftline.drift.diagnosis.conclusion import conclude
from driftline.drift.diagnosis.context import Context, context_of
from driftline.drift.diagnosis.facts import Facts, Stage
from driftline.drift.diagnosis.inquirer import Inquirer
from driftline.drift.diagnosis.looks import Looks
from driftline.drift.diagnosis.pins import broken_pins
from driftline.drift.diagnosis.reading import Questions, evidence_of, is_outlasted
from driftline.drift.diagnosis.state import NO_RESULT_AFTER_S, Diagnosis, Subject
from driftline.drift.diagnosis.verdicts import follow_test, with_worst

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
        self.questions, self.inquirer = questions, Inquirer(config, pool, clock)
        self._config, self._pool, self._series = config, pool, series
        self._health, self._clock = health, clock
        self._looks = Looks(config, series, health.is_down, clock)

    def diagnose(
        self, subject: Subject, earlier: Diagnosis, sampled: int, last_seq: int, ending: bool
    ) -> tuple[Diagnosis, Context | None]:
        """`earlier` is left as it is. When `ending`, no more samples will come."""
        diagnosis, context, give_up = replace(earlier), subject.context, False
        testing = self._pool is not None and follow_test(self._pool, subject, diagnosis, sampled, last_seq)
        if diagnosis.phase != "tested":
            diagnosis.started_at = diagnosis.started_at or self._clock()
            self.inquirer.ask(subject, diagnosis, sampled, last_seq)
        diagnosis.worse = with_worst(diagnosis.worse, diagnosis.verdict)
        waiting = diagnosis.phase == "waiting" or (
            testing and self._clock() < diagnosis.started_at + NO_RESULT_AFTER_S
        )
        series = self._series.get(subject.series or "")
        if series and (fall := series.watch(subject.slice).fall):
            give_up = not self._looks.take(subject, diagnosis, series, fall.n, ending)
            diagnosis.inputs = evidence_of(subject, diagnosis, series, self.questions, ending)
            if is_outlasted(earlier.inputs, diagnosis.inputs):
                diagnosis.looks = (self._looks.at_the_newest(subject, diagnosis),)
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
