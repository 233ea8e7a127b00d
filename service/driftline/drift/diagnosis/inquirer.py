"""Gets a diagnosis its inquiry of the anchors, and follows the runs to their end."""

import time
from collections.abc import Mapping

from driftline.clock import HOUR, Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors.pool import Pool
from driftline.drift.anchors.state import FEWEST_ANCHORS, Inquiry
from driftline.drift.diagnosis.inquiry import read_inquiry, with_judges_change
from driftline.drift.diagnosis.state import NO_RESULT_AFTER_S, Diagnosis, Subject
from driftline.evalsets import Run
from driftline.evalsets.retries import Retries

RETRY_AFTER_S = 10.0


class Inquirer:
    """Without a `pool` there are no anchors to ask."""

    def __init__(self, config: BenchmarkConfig, pool: Pool | None, clock: Clock) -> None:
        self._config, self._pool, self._clock = config, pool, clock
        self._retries = pool and Retries(pool.replays.runs, time.monotonic, RETRY_AFTER_S, HOUR)
        self._read: dict[str, object] = {}
        self._failed: set[int] = set()

    def ask(self, subject: Subject, diagnosis: Diagnosis, sampled: int, last_seq: int) -> None:
        """Start an inquiry or join one, and put what it has found so far in `diagnosis`."""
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
