"""Works off the jobs. Each endpoint has a lane of its own, so a dead one holds up no other."""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor

from driftline.config import SERVED, Config
from driftline.models import STOPPED, Endpoint
from driftline.scoring.graders import Graders
from driftline.scoring.ledger import Ledger, Outcome
from driftline.store import Store
from driftline.store.jobs import REPLAY, Job, oldest_jobs
from driftline.store.samples import answers_of, traces_of
from driftline.traces import Trace
from driftline_evaluators import Answer, ModelError, Score, evaluate

log = logging.getLogger(__name__)

LONGEST_PAUSE_S = 30.0
_SHED_AT_ONCE = 5000
_GATHER_S = 0.25


class _Lane:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.threads = ThreadPoolExecutor(endpoint.config.concurrency, f"lane-{endpoint.name}")
        self.started: dict[Job, Future[Outcome | None]] = {}
        self.probes = 0
        self.resume_at = self.collected_at = 0.0

    @property
    def gathering(self) -> bool:
        """While plenty of jobs wait their turn, outcomes can gather for one larger write."""
        unfinished = sum(not future.done() for future in self.started.values())
        plenty = unfinished > 2 * self.endpoint.config.concurrency
        return plenty and time.monotonic() < self.collected_at + _GATHER_S

    @property
    def paused(self) -> bool:
        return self.endpoint.is_away(self.endpoint.last_failure or "")


class Scorer:
    """In an outage a patient scorer keeps the work and probes the endpoint. An impatient one, which
    must come to an end, leaves the work unscored."""

    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        config: Config,
        endpoints: Mapping[str, Endpoint],
        *,
        patient: bool,
    ) -> None:
        self._store, self._ledger, self._config, self._patient = store, ledger, config, patient
        self._graders = Graders(config, endpoints)
        self._lanes = {name: _Lane(endpoint) for name, endpoint in endpoints.items()}
        self.on_done: Callable[[], None] = lambda: None

    def step(self) -> bool:
        """Store what has finished, and start what waits. Never waits for a model."""
        self._collect()
        backlog = self._ledger.position.backlog
        for name, lane in self._lanes.items():
            waiting = backlog[name] - len(lane.started)
            if waiting <= 0:
                continue
            if self._patient and (excess := waiting - lane.endpoint.config.backlog) > 0:
                self._give_up(lane, excess, "shed")
                return True
            if lane.paused and not self._patient:
                self._give_up(lane, waiting, lane.endpoint.last_failure or "")
                return True
            self._fill(lane, waiting)
        return False

    def close(self) -> None:
        """Keep the answers that have been paid for. Close the endpoints first, or this waits for them."""
        for lane in self._lanes.values():
            lane.threads.shutdown(cancel_futures=True)
            # A job that raised has been reported by the worker that died of it, and stays in the store.
            lane.started = {j: f for j, f in lane.started.items() if f.cancelled() or not f.exception()}
        self._collect()

    def _collect(self) -> None:
        lanes = [lane for lane in self._lanes.values() if not lane.gathering]
        done = [(lane, job) for lane in lanes for job, future in lane.started.items() if future.done()]
        futures = [lane.started[job] for lane, job in done]
        if outcomes := [outcome for f in futures if not f.cancelled() and (outcome := f.result())]:
            self._ledger.finish(outcomes)
        for lane, job in done:
            del lane.started[job]
            lane.collected_at = time.monotonic()

    def _waiting(self, lane: _Lane, limit: int) -> list[Job]:
        jobs = oldest_jobs(self._store, lane.endpoint.name, limit + len(lane.started))
        return [job for job in jobs if job not in lane.started][:limit]

    def _give_up(self, lane: _Lane, count: int, reason: str) -> None:
        jobs = self._waiting(lane, min(count, _SHED_AT_ONCE))
        self._ledger.finish([self._unscored(job, reason) for job in jobs])

    def _fill(self, lane: _Lane, waiting: int) -> None:
        if lane.paused:
            if lane.started or time.monotonic() < lane.resume_at:
                return
            lane.probes += 1
            lane.resume_at = time.monotonic() + min(LONGEST_PAUSE_S, 0.5 * 1.5 ** min(lane.probes, 20))
            # Jobs take turns as the probe, so that one that always times out can't pass for an outage.
            jobs = self._waiting(lane, 1 + lane.probes % min(waiting, 100))[-1:]
        else:
            lane.probes = 0
            room = max(32, 3 * lane.endpoint.config.concurrency) - len(lane.started)
            jobs = self._waiting(lane, room) if room > 0 else []
        traces = traces_of(self._store, [job.seq for job in jobs])
        answers = answers_of(self._store, [job.seq for job in jobs if self._control_of(job)])
        for job in jobs:
            given = answers.get((job.seq, self._control_of(job) or SERVED))
            future = lane.threads.submit(self._run, lane, job, traces.get(job.seq), given, lane.paused)
            lane.started[job] = future
            future.add_done_callback(lambda _: self.on_done())

    def _control_of(self, job: Job) -> str | None:
        """The control whose stored answer the job reads."""
        if job.model == SERVED:
            return self._config.benchmarks[job.benchmark].rivals.get(job.evaluator)
        return None if job.evaluator == REPLAY else job.model

    def _run(
        self, lane: _Lane, job: Job, trace: Trace | None, given: Answer | None, probe: bool
    ) -> Outcome | None:
        """Do one job, on a lane's thread. None leaves it waiting."""
        if trace is None:
            return self._unscored(job, "text_expired")
        if lane.paused and not probe:
            return None
        if job.evaluator == REPLAY:
            try:
                return self._replay(lane.endpoint, job, trace)
            except ModelError as error:
                return None if self._can_wait(lane, error.reason) else self._unscored(job, error.reason)
            except Exception as error:  # a stored job would stop the scorer after each restart too
                log.error("a replay on %s failed with %s", job.endpoint, type(error).__name__)
                return self._unscored(job, "replay_error")
        score = self._judge(job, trace, given)
        if score.value is None and self._can_wait(lane, score.reason):
            return None
        return Outcome(job, {job.evaluator: score})

    def _judge(self, job: Job, trace: Trace, given: Answer | None) -> Score:
        if given is None and self._control_of(job):
            return Score.unscored("no_control_answer")
        if given and (pairwise := self._graders.pairwise[job.benchmark].get(job.evaluator)):
            return pairwise.compare(trace.case(), trace.answer(), given)
        judge = self._graders.judges[job.benchmark][job.evaluator]
        return evaluate(judge, trace.case(), given or trace.answer())

    def _can_wait(self, lane: _Lane, reason: str) -> bool:
        return reason == STOPPED or (self._patient and lane.endpoint.is_away(reason))

    def _replay(self, endpoint: Endpoint, job: Job, trace: Trace) -> Outcome:
        if not trace.replayable:
            return self._unscored(job, "not_replayable")
        case, answer = trace.case(), endpoint.ask(trace.messages, trace.tools)
        scores = {
            name: evaluate(rule, case, answer) for name, rule in self._graders.rules[job.benchmark].items()
        }
        benchmark = self._config.benchmarks[job.benchmark]
        whose = dict.fromkeys(benchmark.judges, job.model)
        whose |= {name: SERVED for name, rival in benchmark.rivals.items() if rival == job.model}
        follow_ups = [
            Job(job.seq, job.benchmark, model, name, benchmark.judge_models[name])
            for name, model in whose.items()
        ]
        return Outcome(job, scores, answer, follow_ups)

    def _unscored(self, job: Job, reason: str) -> Outcome:
        names = [job.evaluator] if job.evaluator else self._config.benchmarks[job.benchmark].evaluators
        return Outcome(job, dict.fromkeys(names, Score.unscored(reason)))
