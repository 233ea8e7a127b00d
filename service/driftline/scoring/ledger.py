"""Writes samples, scores and jobs, and knows how far each has come."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from driftline.clock import Clock
from driftline.config import SERVED, Config, Plan, Series
from driftline.config.plan import Units
from driftline.errors import StoreError
from driftline.models.request import as_before_params
from driftline.scoring.corrections import carried_over
from driftline.scoring.topics import TopicKeeper
from driftline.store import Store, jobs, revisions, samples, stretches
from driftline.store.documents import Documents
from driftline.store.jobs import REPLAY, Job, Queue
from driftline.store.picks import with_text
from driftline.traces import Sample, Trace
from driftline.traces.sample import without_quotes
from driftline_evaluators import Answer, Score
from driftline_evaluators.silent import signalled

log = logging.getLogger(__name__)

DROPPED = Score.unscored("text_dropped")
_SIGNALLED = Score(0.0)


def signal_key(model: str) -> str:
    """The series that marks those of a model's answers that showed trouble by themselves."""
    return f"signalled:{model}"


class Totals(msgspec.Struct, frozen=True):
    """`replays_from` is each benchmark's first sample with its call's parameters. The controls are asked
    another question from there on, so their earlier scores are no baseline for the later ones."""

    last_seq: int = 0
    sampled: dict[str, int] = {}
    replays_from: dict[str, int] = {}
    revised: int = 0
    """The number of the last score that took another's place."""
    revises_up_to: int = 0
    """The last sample that a late reference has had judged again."""


_TOTALS = Documents("totals", Totals)
_PLANS = Documents("plan", Plan)
_SLICES = Documents("slices", list[str])
_LAST_SEEN = Documents("slices_seen", dict[str, int])
UNITS = Documents("units", Units)
"""By benchmark. They outlast its plan, as its scores do."""


def _totals_of(store: Store) -> Totals:
    """Counted again if they are lost, or would give a new sample or revision the number of an old one."""
    totals, last, revised = _TOTALS.get(store), samples.last_seq(store), revisions.last_number(store)
    if (
        totals
        and last <= totals.last_seq < 2**53
        and revised <= totals.revised < 2**53
        and all(0 <= n <= totals.last_seq for n in (*totals.sampled.values(), totals.revises_up_to))
    ):
        return totals
    _TOTALS.set_aside(store)
    return Totals(last, samples.counts(store), {}, revised, last)


@dataclass(frozen=True)
class Position:
    """The ledger at one moment. `revision` rises with every write."""

    revision: int
    totals: Totals
    queues: list[Queue]
    plans: dict[str, Plan]

    @property
    def backlog(self) -> Counter[str]:
        sizes: Counter[str] = Counter()
        for queue in self.queues:
            sizes[queue.endpoint] += queue.size
        return sizes

    def holding_up(self, series: Series) -> list[Queue]:
        """The queues whose jobs will lead to scores in `series`."""
        kinds = {(series.against or series.model, REPLAY), (series.model, series.evaluator)}
        return [q for q in self.queues if q.benchmark == series.benchmark and (q.model, q.evaluator) in kinds]


@dataclass
class Outcome:
    """A finished job: scores by evaluator and, from a replay, the answer and the judging that it needs."""

    job: Job
    scores: dict[str, Score]
    answer: Answer | None = None
    follow_ups: list[Job] = field(default_factory=list)

    def without_text(self) -> "Outcome":
        """For a sample that expired or was forgotten during the call. Answers and reasons may quote it."""
        scores = {name: without_quotes(score) for name, score in self.scores.items()}
        return Outcome(self.job, scores, None, self.follow_ups)


class Ledger:
    """`position` is replaced whole after each write, so any thread can read it without the store."""

    def __init__(self, store: Store, config: Config, clock: Clock) -> None:
        self._store, self._config, self._clock = store, config, clock
        self.listeners: list[Callable[[], None]] = []
        self.screen: Callable[[Sequence[Sample]], Sequence[Sample]] = lambda batch: batch
        """Takes the text from samples that must not be stored with it."""
        self._topics = TopicKeeper(store)
        self.position = Position(0, _totals_of(store), jobs.queues(store), _PLANS.all(store))

    def configure(self, config: Config) -> None:
        """Adopt another config, while nothing else writes. After a StoreError, the old one stands."""
        old, self._config = self._config, config
        try:
            self.adopt_config()
        except StoreError:
            self._config = old
            raise

    def adopt_config(self) -> None:
        """Watch what the config asks for from now on. Until then, the stored plans stand."""
        stored = self.position.plans
        names = self._config.benchmarks or [name for name, plan in stored.items() if plan.automatic]
        plans = {name: self._carried_over(self._plan(name)) for name in names}
        self._report_changes(stored, plans)
        with self._store.transaction():
            for name in stored.keys() - plans.keys():
                _PLANS.delete(self._store, name)
                _SLICES.delete(self._store, name)
                _LAST_SEEN.delete(self._store, name)
                self._topics.drop(name)
            self._put_plans(plans)
            for queue in self.position.queues:
                outdated = _reads_old_answers(queue, stored.get(queue.benchmark), plans.get(queue.benchmark))
                if (endpoint := None if outdated else self._endpoint_of(queue)) != queue.endpoint:
                    jobs.move_queue(self._store, queue, endpoint)
            self._store.after_commit(self._publisher(plans=plans, jobs_changed=True))

    def add(
        self,
        batch: Sequence[Sample],
        sampler_stretches: Mapping[tuple[str, int], str] | None = None,
        slices: Mapping[str, list[str]] | None = None,
        last_seen: Mapping[str, dict[str, int]] | None = None,
    ) -> int:
        """Store samples, with the sampler's state, all or nothing. Return how many were duplicates."""
        store, now = self._store, self._clock()
        with store.transaction():
            stretches.put_stretches(store, sampler_stretches or {}, now)
            _SLICES.put(store, slices or {})
            _LAST_SEEN.put(store, last_seen or {})
            known = samples.known_identities(store, [sample.identity for sample in batch])
            fresh = {sample.identity: sample for sample in self.screen(batch) if sample.identity not in known}
            if fresh:
                self._add_fresh(list(enumerate(fresh.values(), self.position.totals.last_seq + 1)), now)
        return len(batch) - len(fresh)

    def finish(self, outcomes: Sequence[Outcome]) -> None:
        store, plans = self._store, self.position.plans
        with store.transaction():
            kept = with_text(store, [outcome.job.seq for outcome in outcomes])
            outcomes = [o if o.job.seq in kept else o.without_text() for o in outcomes]
            jobs.remove_jobs(store, [outcome.job for outcome in outcomes])
            jobs.add_jobs(store, [job for outcome in outcomes for job in outcome.follow_ups])
            samples.add_answers(store, [(o.job.seq, o.job.model, o.answer) for o in outcomes if o.answer])
            scores = [
                (o.job.seq, series.key, o.scores[series.evaluator])
                for o in outcomes
                for series in plans[o.job.benchmark].series
                if series.evaluator in o.scores and o.job.model in (series.model, series.against)
            ]
            marked = [o.job for o in outcomes if o.answer and signalled(o.answer)]
            scores += [(job.seq, signal_key(job.model), _SIGNALLED) for job in marked]
            again = self.position.totals.revises_up_to
            samples.add_scores(store, [score for score in scores if score[0] > again])
            self.revise([score for score in scores if score[0] <= again])

    def revise(self, scores: Sequence[tuple[int, str, Score]], work: Sequence[Job] = ()) -> None:
        """Replace scores of stored samples, now and by these jobs. Only once in a transaction."""
        store, old = self._store, self.position.totals
        with store.transaction():
            jobs.add_jobs(store, work)
            totals = msgspec.structs.replace(
                old,
                revised=revisions.revise_scores(store, scores, old.revised),
                revises_up_to=max([old.revises_up_to, *(job.seq for job in work)]),
            )
            if totals != old:
                _TOTALS.put(store, {"": totals})
            store.after_commit(self._publisher(totals=totals, jobs_changed=True))

    def stretches(self, scope: str, first: int, last: int) -> dict[int, str]:
        return stretches.stretches_between(self._store, scope, first, last)

    def slices(self) -> dict[str, list[str]]:
        return _SLICES.all(self._store)

    def last_seen(self) -> dict[str, dict[str, int]]:
        return _LAST_SEEN.all(self._store)

    def _add_fresh(self, numbered: list[tuple[int, Sample]], now: float) -> None:
        added = Counter(sample.benchmark for _, sample in numbered)
        new_plans = {name: self._plan(name) for name in added if name not in self.position.plans}
        plans = self.position.plans | new_plans
        judges = {name: self._config.benchmark(name).judges for name in added}
        scores: list[tuple[int, str, Score]] = []
        work: list[Job] = []
        replays_from = dict(self.position.totals.replays_from)
        for seq, sample in numbered:
            name = sample.benchmark
            for series in plans[name].series:
                if series.model == SERVED and series.evaluator in sample.scores:
                    scores.append((seq, series.key, sample.scores[series.evaluator]))
                elif sample.trace is None:
                    scores.append((seq, series.key, DROPPED))
            if sample.facts.signalled:
                scores.append((seq, signal_key(SERVED), _SIGNALLED))
            if sample.trace is not None:
                if name not in replays_from and self._is_asked_anew(name, sample.trace):
                    replays_from[name] = seq
                work += [Job(seq, name, SERVED, key, spec.model) for key, spec in judges[name].items()]
                work += [Job(seq, name, c, REPLAY, c) for c in self._config.benchmark(name).controls]
        old = self.position.totals
        totals = msgspec.structs.replace(
            old,
            last_seq=numbered[-1][0],
            sampled=dict(added + Counter(old.sampled)),
            replays_from=replays_from,
        )
        samples.add_samples(self._store, self._topics.with_topics(numbered), now)
        samples.add_scores(self._store, scores)
        jobs.add_jobs(self._store, work)
        self._put_plans(new_plans)
        _TOTALS.put(self._store, {"": totals})
        self._store.after_commit(self._publisher(totals=totals, plans=plans, jobs_changed=bool(work)))

    def _is_asked_anew(self, benchmark: str, trace: Trace) -> bool:
        controls = (self._config.models[name] for name in self._config.benchmark(benchmark).controls)
        asked = trace.replayed, trace.tools
        return bool(trace.params) or any(as_before_params(control, *asked) != asked for control in controls)

    def _publisher(
        self, *, jobs_changed: bool, totals: Totals | None = None, plans: dict[str, Plan] | None = None
    ) -> Callable[[], None]:
        old = self.position
        queues = jobs.queues(self._store) if jobs_changed else old.queues
        new = Position(old.revision + 1, totals or old.totals, queues, old.plans if plans is None else plans)

        def publish() -> None:
            self.position = new
            for listener in self.listeners:
                listener()

        return publish

    def _plan(self, name: str) -> Plan:
        unit = self._config.benchmark(name).unit
        units = UNITS.get(self._store, name) or Units(unit, unit)
        if units.now != unit:
            units = Units(units.first, unit, self.position.totals.last_seq + 1)
        return self._config.plan(name, units)

    def _put_plans(self, plans: Mapping[str, Plan]) -> None:
        _PLANS.put(self._store, plans)
        UNITS.put(self._store, {name: plan.units for name, plan in plans.items()})

    def _carried_over(self, plan: Plan) -> Plan:
        position = self.position
        next_scored = {
            series.key: min(
                (q.oldest for q in position.holding_up(series)), default=position.totals.last_seq + 1
            )
            for series in plan.series
        }
        return carried_over(self._store, self._config, position.plans.get(plan.benchmark), plan, next_scored)

    def _endpoint_of(self, queue: Queue) -> str | None:
        benchmark = self._config.benchmarks.get(queue.benchmark)
        if benchmark is None or queue.model not in (SERVED, *benchmark.controls):
            return None
        if queue.evaluator == REPLAY:
            return None if queue.model == SERVED else queue.model
        if queue.evaluator in benchmark.pairwise and queue.model != SERVED:
            return None
        return benchmark.judge_models.get(queue.evaluator)

    @staticmethod
    def _report_changes(old: Mapping[str, Plan], new: Mapping[str, Plan]) -> None:
        def keys(plans: Iterable[Plan]) -> dict[str, str]:
            return {f"{s.benchmark}/{s.evaluator}/{s.model}": s.key for plan in plans for s in plan.series}

        wanted = keys(new.values())
        for name, key in keys(old.values()).items():
            if name not in wanted:
                log.warning("the series %s is no longer in the config; its scores are kept", name)
            elif wanted[name] != key:
                log.warning("the series %s starts anew, since its unit, evaluator or a model changed", name)


def _reads_old_answers(queue: Queue, old: Plan | None, new: Plan | None) -> bool:
    """Whether these jobs would judge a control's stored answers, though the control may have changed since.

    A control's model is part of the key of each of its series, so one key that stays shows that it hasn't.
    Jobs for the samples of another unit are as outdated.
    """
    if new and queue.oldest < new.units.since:
        return True
    if queue.evaluator == REPLAY or old is None or new is None:
        return False
    judged = (s for s in old.series if (s.model, s.evaluator) == (queue.model, queue.evaluator))
    control = next((s.against or s.model for s in judged), SERVED)
    before, after = ({s.key for s in plan.series if control in (s.model, s.against)} for plan in (old, new))
    return control != SERVED and before.isdisjoint(after)
