"""Works off the jobs: replays on controls, and judging."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from driftline.batches import batched
from driftline.config import SERVED, Config
from driftline.models import Endpoint
from driftline.models.dispatch import Failed, Kind, Tasks, size_of
from driftline.scoring.graders import Graders
from driftline.scoring.ledger import Ledger, Outcome
from driftline.scoring.replays import replay
from driftline.store import Store
from driftline.store.jobs import REPLAY, Job, oldest_jobs
from driftline.store.samples import answers_of, each_trace
from driftline.traces import Trace
from driftline_evaluators import Answer, ModelError, Score, evaluate

_SHED_AT_ONCE = 5000
_READ_AT_ONCE = 16
_GATHER_S = 0.5


class _Texts(NamedTuple):
    """What a job reads, as it was after the store's `erasures`. `given` is a control's stored answer."""

    trace: Trace | None
    given: Answer | None
    erasures: int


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
        self._endpoints, self._graders = endpoints, Graders(config, endpoints)
        self._tasks: dict[str, Tasks[Job, Outcome]] = {
            name: Tasks(endpoint.queue, Kind.SERVE if patient else Kind.SCAN, lambda: self.on_done())
            for name, endpoint in endpoints.items()
        }
        self._collected_at = dict.fromkeys(endpoints, 0.0)
        self.on_done: Callable[[], None] = lambda: None

    def step(self) -> bool:
        """Store what has finished, and start what waits. Never waits for a model."""
        self._collect(
            [name for name, tasks in self._tasks.items() if tasks.sizes and not self._gathers(name)]
        )
        for name, backlog in self._ledger.position.backlog.items():
            if name not in self._tasks:  # until the ledger adopts the config
                continue
            tasks, endpoint = self._tasks[name], self._endpoints[name]
            unstarted = backlog - len(tasks.sizes) + len(tasks.waiting)
            if self._patient and unstarted > endpoint.config.backlog:
                return self._give_up(name, unstarted - endpoint.config.backlog, "shed")
            if not self._patient and unstarted and (outage := endpoint.outage):
                return self._give_up(name, unstarted, outage)
            if (room := min(backlog, max(100, 4 * endpoint.config.concurrency)) - len(tasks.sizes)) > 0:
                self._submit(name, room)
        return False

    def close(self, wait_s: float | None = None) -> None:
        """Keep the answers that have been paid for. Calls that outlast `wait_s` are left to be made again."""
        for tasks in self._tasks.values():
            tasks.close(wait_s)
        self._collect(list(self._tasks))

    def _gathers(self, name: str) -> bool:
        """While plenty of jobs wait their turn, outcomes can gather for one larger write."""
        plenty = len(self._tasks[name].waiting) > self._endpoints[name].config.concurrency
        return plenty and time.monotonic() < self._collected_at[name] + _GATHER_S

    def _collect(self, names: Sequence[str]) -> None:
        done = {name: results for name in names if (results := self._tasks[name].finished())}
        outcomes = [
            self._unscored(job, result.reason) if isinstance(result, Failed) else result
            for results in done.values()
            for job, result in results.items()
        ]
        if outcomes:
            self._ledger.finish(outcomes)
        for name, results in done.items():
            self._tasks[name].release(results)
            self._collected_at[name] = time.monotonic()

    def _give_up(self, name: str, count: int, reason: str) -> bool:
        tasks, count = self._tasks[name], min(count, _SHED_AT_ONCE)
        jobs = tasks.withdraw(oldest_jobs(self._store, name, count + len(tasks.sizes)), count)
        self._ledger.finish([self._unscored(job, reason) for job in jobs])
        return True

    def _submit(self, name: str, room: int) -> None:
        tasks = self._tasks[name]
        oldest = oldest_jobs(self._store, name, room + len(tasks.sizes))
        for job, texts in self._read([job for job in oldest if job not in tasks.sizes][:room]):
            size = size_of(texts)
            tasks.submit(job, partial(self._work, job, texts if tasks.may_hold(size) else None), size)

    def _read(self, jobs: Sequence[Job]) -> Iterator[tuple[Job, _Texts]]:
        """Each job with its texts, of which only a few long ones are in memory at a time."""
        erasures, unread = self._store.erasures, dict[int, list[Job]]()
        for job in jobs:
            unread.setdefault(job.seq, []).append(job)
        for traces in map(dict, batched(each_trace(self._store, list(unread)), _READ_AT_ONCE)):
            page = [job for seq in traces for job in unread.pop(seq)]
            answers = answers_of(self._store, [job.seq for job in page if self._control_of(job)])
            for job in page:
                given = answers.get((job.seq, self._control_of(job) or SERVED))
                yield job, _Texts(traces[job.seq], given, erasures)
        yield from ((job, _Texts(None, None, erasures)) for expired in unread.values() for job in expired)

    def _control_of(self, job: Job) -> str | None:
        """The control whose stored answer the job reads."""
        if job.model == SERVED:
            return self._config.benchmarks[job.benchmark].rivals.get(job.evaluator)
        return None if job.evaluator == REPLAY else job.model

    def _work(self, job: Job, texts: _Texts | None) -> Outcome:
        """Do one job, on a thread of its endpoint's queue. Raises ModelError when it gives no score."""
        if texts is None or texts.erasures != self._store.erasures:  # it may have been forgotten
            _, texts = next(self._read([job]))
        if texts.trace is None:
            raise ModelError("text_expired")
        if job.evaluator == REPLAY:
            return self._replay(job, texts.trace)
        if (score := self._judge(job, texts.trace, texts.given)).value is None:
            raise ModelError(score.reason)
        return Outcome(job, {job.evaluator: score})

    def _judge(self, job: Job, trace: Trace, given: Answer | None) -> Score:
        if given is None and self._control_of(job):
            return Score.unscored("no_control_answer")
        if given and (pairwise := self._graders.pairwise[job.benchmark].get(job.evaluator)):
            return pairwise.compare(trace.case(), trace.answer(), given)
        judge = self._graders.judges[job.benchmark][job.evaluator]
        return evaluate(judge, trace.case(), given or trace.answer())

    def _replay(self, job: Job, trace: Trace) -> Outcome:
        case, answer = trace.case(), replay(self._endpoints[job.endpoint], trace)
        benchmark, rules = self._config.benchmarks[job.benchmark], self._graders.rules[job.benchmark]
        scores = {key: evaluate(rules[key], case, answer) for key in filter(benchmark.scores_controls, rules)}
        whose = dict.fromkeys(filter(benchmark.scores_controls, benchmark.judges), job.model)
        whose |= {name: SERVED for name, rival in benchmark.rivals.items() if rival == job.model}
        follow_ups = [
            Job(job.seq, job.benchmark, model, name, benchmark.judge_models[name])
            for name, model in whose.items()
        ]
        return Outcome(job, scores, answer, follow_ups)

    def _unscored(self, job: Job, reason: str) -> Outcome:
        names = [job.evaluator] if job.evaluator else self._config.benchmarks[job.benchmark].evaluators
        return Outcome(job, dict.fromkeys(names, Score.unscored(reason)))
