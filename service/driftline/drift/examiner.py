"""Finds the causes of one benchmark's open incidents."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

from driftline.clock import HOUR, Clock
from driftline.config import SERVED, BenchmarkConfig
from driftline.drift.anchors import Bench
from driftline.drift.causes import FEWEST_ANCHORS, Finding, Move, Stage, conclude
from driftline.drift.context import context_of
from driftline.drift.diagnosis import Inquiry
from driftline.drift.incident import Incident
from driftline.drift.inquiry import read_inquiry, start_inquiry
from driftline.drift.keeper import AnchorState
from driftline.drift.series import Follower
from driftline.drift.watch import Episode
from driftline.drift.witness import take_looks

NO_RESULT_AFTER_S = HOUR
AWAY_AFTER_S = 60.0
RETRY_AFTER_S = 10.0
_CONTEXT_UP_TO = 3000


@dataclass(frozen=True)
class Health:
    """What is known of the endpoints, by their names under `models`."""

    is_down: Callable[[str], bool]
    broken_pins: Callable[[], Collection[str]]


@dataclass
class Examiner:
    """Without a `bench` there are no anchors to ask. `followers` are all the benchmark's series."""

    config: BenchmarkConfig
    bench: Bench | None
    state: AnchorState
    followers: Sequence[Follower]
    health: Health
    clock: Clock

    def __post_init__(self) -> None:
        self._read: dict[str, object] = {}
        self._down_since: dict[str, float] = {}
        self._failed: dict[int, tuple[float, float]] = {}

    def examine(self, incident: Incident, sampled: int, last_seq: int) -> None:
        """An incident that a pass found. The anchors are fixed, so the traffic is no cause of it."""
        incident.diagnosis.reached = Stage.LAST
        self._test(incident, sampled, last_seq)
        self._conclude(incident)

    def examine_episode(
        self, follower: Follower, episode: Episode, sampled: int, last_seq: int, ending: bool
    ) -> None:
        """An incident in production's scores. When `ending`, no more samples will come."""
        incident, cursor = episode.incident, follower.state.cursor
        self._test(incident, sampled, last_seq)
        now, away = self.clock(), partial(self._is_away, patient=incident.diagnosis.inquiry is not None)
        in_time = take_looks(incident, episode.n, cursor, self._witnesses(incident), now, away, ending)
        dried_up = bool(follower.window) and now >= follower.window[-1].stored_at + NO_RESULT_AFTER_S
        incident.diagnosis.unlooked = dried_up or not in_time
        self._conclude(incident)
        known = incident.context.n if incident.context else 0
        # A recovery would dilute it.
        if (
            known < _CONTEXT_UP_TO
            and episode.n >= (1 if ending else 1.5) * known
            and not (known and episode.recovery > 5)
        ):
            incident.context = context_of(*follower.around(incident.began, cursor, incident.slice), episode.n)

    def _witnesses(self, incident: Incident) -> list[Follower]:
        alike = [f for f in self.followers if f.series.evaluator == incident.evaluator]
        return [f for f in alike if f.series.model != SERVED or incident.model != SERVED]

    def _is_away(self, witness: Follower, patient: bool) -> bool:
        """With anchors the look decides between a ticket and a page, so a short outage is waited out."""
        series = witness.series
        judge = self.config.judges.get(series.evaluator)
        needed = ([] if series.model == SERVED else [series.model]) + ([judge.model] if judge else [])
        if not any(map(self.health.is_down, needed)):
            self._down_since.pop(series.key, None)
            return False
        since = self._down_since.setdefault(series.key, time.monotonic())
        return not patient or time.monotonic() >= since + AWAY_AFTER_S

    def _test(self, incident: Incident, sampled: int, last_seq: int) -> None:
        diagnosis, bench, anchors = incident.diagnosis, self.bench, self.state.current
        if diagnosis.tested:
            return
        diagnosis.started_at = diagnosis.started_at or self.clock()
        if incident.pairwise or not (bench and anchors and (diagnosis.inquiry or anchors.usable())):
            # One that has its runs is left for a process that can finish them.
            diagnosis.tests.waiting, diagnosis.tested = False, diagnosis.inquiry is None
            diagnosis.no_anchors = self._why_not(incident)
            return
        runs, in_time = bench.runs, self.clock() < diagnosis.started_at + NO_RESULT_AFTER_S
        if diagnosis.inquiry is None:
            last = self.state.inquiry
            busy = last is not None and last.fresh[SERVED] in runs.left
            if last and (last.serves(diagnosis, sampled) or last.fresh[SERVED] in runs.stalled):
                diagnosis.inquiry = last
            elif busy:  # one at a time, so that a run of triggers has a bounded cost
                diagnosis.tests.waiting = in_time
                return
            else:
                diagnosis.inquiry = self.state.inquiry = start_inquiry(bench, anchors, last_seq, sampled)
        self._read_inquiry(bench, diagnosis.inquiry, incident, in_time)

    def _read_inquiry(self, bench: Bench, inquiry: Inquiry, incident: Incident, in_time: bool) -> None:
        diagnosis, runs = incident.diagnosis, bench.runs
        known = {n: run for n in sorted(inquiry.runs) if (run := runs.all.get(n))}
        unfinished = {n for n, run in known.items() if run.finished_at is None}
        if self._read.get(incident.id) != (seen := (inquiry, [run.finished_at for run in known.values()])):
            diagnosis.tests, diagnosis.worse = read_inquiry(bench, inquiry, incident)
            self._read[incident.id] = seen
            for n in known.keys() - unfinished - set(inquiry.stored.values()):
                if known[n].abandoned or bench.is_whole(known[n]):
                    self._failed.pop(n, None)
                else:
                    self._failed.setdefault(n, (time.monotonic() + RETRY_AFTER_S, RETRY_AFTER_S))
        failed = known.keys() & self._failed.keys()
        for n in failed - unfinished:
            retry_at, pause = self._failed[n]
            if time.monotonic() >= retry_at:
                self._failed[n] = time.monotonic() + min(HOUR, 2 * pause), 2 * pause
                runs.retry(known[n])
                self._read.clear()  # it may end again before the next look, at the same time on the clock
        diagnosis.tests.waiting = in_time and bool(unfinished - runs.stalled.keys() - failed)
        if diagnosis.tests.enough:
            diagnosis.no_anchors = None
        elif failed:
            diagnosis.no_anchors = "most of their calls failed, and are tried again"
        elif unfinished:
            waits_for = next(filter(None, map(runs.stalled.get, sorted(unfinished))), "their answers")
            diagnosis.no_anchors = f"they wait for {waits_for}"
        else:
            diagnosis.no_anchors = f"under {FEWEST_ANCHORS} of them have a score for it"
        if not (unfinished or failed):
            diagnosis.tested = True
            del self._read[incident.id]

    def _why_not(self, incident: Incident) -> str:
        if incident.pairwise:
            return "they have no pairwise scores"
        if self.config.served is None:
            return "the benchmark names no `served` model"
        return "they were not ready yet" if self.bench else "a scan asks none"

    def _conclude(self, incident: Incident) -> None:
        diagnosis, judge = incident.diagnosis, self.config.judges.get(incident.evaluator)
        roles = [("control", name) for name in self.config.controls] + (
            [("judge", judge.model)] if judge else []
        )
        broken = self.health.broken_pins()
        pins = [Finding(cause, name, True, pin_broke=True) for cause, name in roles if name in broken]
        diagnosis.broken_pins = list(dict.fromkeys(diagnosis.broken_pins + pins))
        # A pass's finding has been repeated by the inquiry's own answers.
        move = Move(
            incident.model, diagnosis.size, incident.confirmed or incident.anchored, bool(incident.changes)
        )
        known = move, diagnosis.tests, diagnosis.looks, diagnosis.reached, diagnosis.broken_pins
        diagnosis.conclusion = conclude(*known, give_up=diagnosis.unlooked)
        incident.assess()
