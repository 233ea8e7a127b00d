"""The store, and all that is read from it or kept in it. It calls no model and takes no trace."""

from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from driftline.app.key import StoreKey
from driftline.app.process import Process
from driftline.clock import Clock
from driftline.config import SERVED, Config, Plan
from driftline.drift import Health, Means, Mode, Monitor
from driftline.drift.condition import Concern, condition_of
from driftline.drift.status import FeedbackCounts, Status, TraceCounts
from driftline.errors import StoreError
from driftline.evalsets import Runs, Versions
from driftline.evalsets.compare.facade import Comparisons
from driftline.evalsets.private import EvalSets, Parts
from driftline.evalsets.regrading import regrade
from driftline.feedback.book import Book
from driftline.notify import Notifier
from driftline.scoring import Ledger
from driftline.scoring.housekeeping import Housekeeper
from driftline.scoring.references import References
from driftline.scoring.restores import note_restore
from driftline.stats.failures import RecentTraffic
from driftline.store import Store, unreadable
from driftline.store.forgetting import marks_of
from driftline.workers import Worker

_REST_S, _BACKLOG_REST_S, _LONGEST_REST_S = 0.1, 1.0, 4.0  # between the steps of the monitor
_FEW_BENCHMARKS = 5
_SEE_THE_LOG = "The log has the error. Check the volume, and restart the process."
_CATCHING_UP = Concern(
    "the topic's backlog is being read: incidents are recorded, and nothing alerts yet", state="blind"
)


class Storage:
    """Opening it changes nothing that is watched: the stored plans stand until `adopt_config`.

    `start_runs` is called with the runs that a request has started. Without `data_dir`, nothing is kept.
    """

    def __init__(
        self,
        process: Process,
        config: Config,
        data_dir: Path | None,
        clock: Clock,
        environ: Mapping[str, str],
        start_runs: Callable[[Container[int]], None] = lambda runs: None,
    ) -> None:
        self._process, self.config, self.clock = process, config, clock
        self.store = store = Store(data_dir)
        process.on_close(store.close)
        unreadable.check(store)
        self.ledger = Ledger(store, config, clock)
        self.versions, self.runs = Versions(store, clock), Runs(store, config, clock)
        regrade(store, config, self.versions, self.runs)
        is_empty = not (self.ledger.position.totals.last_seq or self.versions.all() or marks_of(store))
        self.hasher = StoreKey(store, environ, is_empty=is_empty)
        self.book = Book(store, config, self.ledger.position.plans, self.hasher, clock)
        totals = self.ledger.position.totals
        note_restore(store, totals.last_seq, totals.revised, self.book.counts.changes)
        self._references = References(store, self.ledger, self.book, config)
        self._means = Means(config, self.versions, self.runs, Health(lambda model: False, dict))
        self._means.feedback = lambda: self.book.counts
        self.monitor = Monitor(store, self.ledger, self._means, clock)
        self.monitor.catch_up()
        parts = Parts(store, config, clock, self.hasher, self.ledger, self.versions, self.runs)
        self.sets = EvalSets(parts, self.monitor.forgotten)
        self.comparisons = Comparisons(store, self.versions, self.runs, config, clock, start_runs)
        self.housekeeper = Housekeeper(
            store, self.ledger, self.book, config.retention, clock, self.monitor.save
        )
        self.housekeeper.after_texts_expire = self.monitor.expired
        self._watcher = Worker("monitor", self._watch, every=1.0)
        self._retention = Worker("retention", self.housekeeper.step, every=self.housekeeper.every)
        self.notifier = Notifier(store, self.hasher, clock, lambda: self.catching_up, self.monitor.save)
        self._means.on_saving = self.notifier.record
        self._reads_backlog: Callable[[], bool] = lambda: False
        self._backlog_unread = False
        process.on_close(self._save)

    def adopt_config(self, mode: Mode, health: Health) -> None:
        """Watch what the config asks for from now on, and diagnose with what `health` knows of the models."""
        self.hasher.adopt()
        self.ledger.adopt_config()
        self.book.configure(self.config, self.ledger.position.plans)
        self._means.mode, self._means.health = mode, health
        self.monitor.catch_up()

    def configure(self, config: Config) -> None:
        """Change to another config, while the workers and ingest stand still. Save the monitor first.

        Only the ledger's step can fail, so it comes first.
        """
        self.ledger.configure(config)
        self.config, self.housekeeper.retention = config, config.retention
        self._retention.every = self.housekeeper.every
        self.book.configure(config, self.ledger.position.plans)
        self._references.configure(config)
        self.runs.configure(config)
        self.monitor.configure(config)
        self.sets.configure(config)
        self.comparisons.configure(config)

    def follow_config(self) -> None:
        """After `configure`, so that the next status shows the new config."""
        with suppress(StoreError):  # the monitor's worker tries again
            self.monitor.step()

    def start(self, reads_backlog: Callable[[], bool]) -> None:
        """Watch for drift, and do the upkeep. `reads_backlog` says whether old traces are still coming in."""
        self._reads_backlog, run = reads_backlog, self._process.run
        watcher = run(self._watcher)
        self.ledger.listeners.append(watcher.wake)
        self.runs.listeners.append(watcher.wake)
        self.book.listeners.append(watcher.wake)
        self.runs.listeners.append(run(Worker("sets", self.sets.step, every=10.0, rest=0.2)).wake)
        self.runs.listeners.append(run(Worker("compare", self.comparisons.step, every=5.0)).wake)
        self.notifier.wake = run(Worker("notify", self.notifier.step, every=1.0), self.notifier.close).wake
        run(Worker("store", self.store.probe, every=1.0))
        run(self._retention)

    def join_feedback(self) -> bool:
        """Join some feedback to its traces, and score with late references. Return whether more waits."""
        with self.monitor.alone():
            return self.book.step() or self._references.step()

    @property
    def feedback_pending(self) -> bool:
        return self.book.pending or self._references.pending

    @property
    def catching_up(self) -> bool:
        return self._backlog_unread or self._reads_backlog()

    def unready(self) -> list[str]:
        """A broker that is down is not among these: the API must stay reachable to say so."""
        return self._process.dead_workers() + ([] if self.store.healthy else ["the store is failing"])

    def status(
        self,
        traces: TraceCounts,
        waiting: int,
        problems: Iterable[Concern | str | None] = (),
        traffic: Mapping[str, RecentTraffic] | None = None,
    ) -> Status:
        """The arguments are what the role's other parts know. `waiting` counts calls not yet stored."""
        # Read after `waiting` and in this order, so that a `pending` of 0 comes with views that miss nothing.
        waiting += self.feedback_pending
        seen, position = self.monitor.seen, self.ledger.position
        pending = waiting + position.backlog.total() + self.runs.pending
        pending += seen != (position.revision, self.runs.revision)
        pending += self.feedback_pending or self.monitor.feedback_seen != self.book.counts.changes
        views, catching_up = self.monitor.views, self.catching_up
        concerns = [Concern(text, _SEE_THE_LOG, "blind") for text in self.unready()]
        for problem in filter(None, [self.hasher.problem, *problems]):
            if isinstance(problem, str):
                whose = next((name for name in views if problem.startswith(f"benchmark {name}: ")), None)
                problem = Concern(problem, state="blind", benchmark=whose)
            concerns.append(problem)
        concerns += map(Concern, filter(None, [unreadable.problem(self.store), *self.sets.problems]))
        concerns += self.notifier.problems()
        texts = [concern.text for concern in concerns]
        texts += [problem for name, view in views.items() for problem in view.problems(name)]
        if catching_up:
            concerns.append(_CATCHING_UP)
        # A file is as old as it is, and when its traces were read says nothing.
        now, traffic = (None, None) if self._means.mode == "scanning" else (self.clock(), traffic)
        conditions = {}
        for name, view in views.items():
            plan, recent = position.plans.get(name), (traffic or {}).get(name)
            needs = self._needs(plan) if plan and any(concern.model for concern in concerns) else {}
            conditions[name] = condition_of(
                name, view, concerns, needs, recent, plan.per_hour if plan else None, now
            )
        return Status(
            traces, pending, views, catching_up, texts, concerns, conditions, feedback=self._feedback_counts()
        )

    def _feedback_counts(self) -> FeedbackCounts | None:
        counts = self.book.counts
        if not (counts.received or any(plan.feedback for plan in self.ledger.position.plans.values())):
            return None
        return FeedbackCounts(counts.distinct, counts.matched, counts.waiting, counts.expired)

    def _needs(self, plan: Plan) -> dict[tuple[str, str], set[str]]:
        """The models that each series calls, and under no series' name the one that the anchors ask."""
        settings = self.config.benchmark(plan.benchmark)
        judges = settings.judge_models
        needs = {(s.evaluator, s.model): {s.model, s.against, judges.get(s.evaluator)} for s in plan.series}
        needs["", ""] = {settings.served}
        return {series: {m for m in models if m and m != SERVED} for series, models in needs.items()}

    def _watch(self) -> bool:
        # Alerts wait until the monitor has read all that a new group's backlog brought.
        unread = self._reads_backlog()
        # A step costs much the same for each benchmark, however little it reads.
        crowd = max(1.0, len(self.ledger.position.plans) / _FEW_BENCHMARKS)
        self._watcher.rest = min(_LONGEST_REST_S, crowd * (_BACKLOG_REST_S if unread else _REST_S))
        more = self.join_feedback() | self.monitor.step()
        self._backlog_unread = unread or (self._backlog_unread and more)
        return more

    def _save(self) -> None:
        # A dead worker may have left the state half updated; the last save is whole.
        if not self._process.dead_workers():
            with suppress(StoreError):
                self.monitor.save()
