"""Steps every benchmark, keeps one's failure from the others, and publishes their views."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial

import msgspec

from driftline.clock import DAY, Clock
from driftline.config import SERVED, Config
from driftline.drift.benchmark import Benchmark, Means, Shared
from driftline.drift.diagnosis.edits import Diffs
from driftline.drift.documents import ANCHORS, INCIDENTS, PASS_WATCHES, SERIES, TALLIES, Numbers, incidents_in
from driftline.drift.examples import examples_of
from driftline.drift.incidents.falls import by_fall
from driftline.drift.incidents.incident import Incident
from driftline.drift.topics import TopicViews
from driftline.drift.upgrade import upgrade
from driftline.drift.views import BenchmarkView, IncidentView, incident_view
from driftline.errors import ConflictError, NotFoundError, StoreError
from driftline.fairlock import FairLock
from driftline.scoring import Ledger
from driftline.scoring.ledger import Position
from driftline.store import Store
from driftline.store.jobs import Queue
from driftline.store.topics import prompts_of

log = logging.getLogger(__name__)

RETRY_AFTER_S = 300.0
_LEAST_MISSED_FIRST = (PASS_WATCHES, TALLIES, SERIES, ANCHORS, INCIDENTS)


class Monitor:
    """`views` is replaced whole, so any thread can read it. `seen` is the revisions of the ledger and of
    the runs that it shows.

    After a crash the same scores are read again from the saved cursors, and lead to the same state.
    """

    def __init__(self, store: Store, ledger: Ledger, means: Means, clock: Clock) -> None:
        upgrade(store, ledger.position)
        self._store, self._ledger, self._means = store, ledger, means
        self._shared, self._lock = Shared(store, means, Numbers(store), clock), FairLock()
        self.views: dict[str, BenchmarkView] = {}
        self.retired: list[str] = []
        """The benchmarks that have left the config, and had an open incident within a day."""
        self.seen = (-1, -1)
        self.feedback_seen = -1
        """The last change to the feedback's scores that `views` show."""
        self.on_accepted: Callable[[str, set[str]], None] = lambda benchmark, evaluators: None
        """Told, outside the lock, which of the served model's scores have a new normal level."""
        stored: dict[str, list[Incident]] = {name: [] for name in ledger.position.plans}
        for incident in incidents_in(store):
            stored.setdefault(incident.benchmark, []).append(incident)
        # One that has left the config stays, for its incidents.
        self._benchmarks = {name: Benchmark(name, self._shared, found) for name, found in stored.items()}
        self._broken: dict[str, float] = {}
        """Those whose state in memory is half updated, with when to load them again."""
        self._read_up_to, self._plans = 0, ledger.position.plans

    def step(self, *, ending: bool = False) -> bool:
        """Read some new scores. Return whether more wait."""
        with self._lock:
            position, runs, more = self._ledger.position, self._means.runs.revision, False
            changes = self._means.feedback().changes
            queues: defaultdict[str, list[Queue]] = defaultdict(list)
            for queue in sorted(position.queues):
                queues[queue.benchmark].append(queue)
            if position.plans != self._plans:  # the config may have mended a stored plan
                self._plans, self._broken = position.plans, dict.fromkeys(self._broken, 0.0)
            for name in position.plans.keys() - self._benchmarks.keys():
                self._benchmarks[name] = Benchmark(name, self._shared, [])
            try:
                for name in self._benchmarks:
                    more |= self._step(name, replace(position, queues=queues[name]), ending)
            finally:
                self.views = {name: self._benchmarks[name].display.view for name in sorted(position.plans)}
            self._read_up_to = position.totals.last_seq
            self.retired = [name for name in self._benchmarks if self._has_just_left(name)]
            if not more:
                self.seen = position.revision, runs
            if not any(one.feedback and one.feedback.behind for one in self._benchmarks.values()):
                self.feedback_seen = changes
            return more

    def configure(self, config: Config) -> None:
        """The next step follows it. Save first: what a benchmark makes anew, it loads from the store."""
        with self._lock:
            self._means.config, self.seen = config, (-1, -1)
            for benchmark in self._benchmarks.values():
                benchmark.follow_again()

    def alone(self) -> AbstractContextManager[object]:
        """No step runs meanwhile, so none reads a revised score before it knows of the revision."""
        return self._lock

    def catch_up(self) -> None:
        while self.step():
            pass

    def end_of_input(self) -> None:
        """No more samples will come, so every conversation is over and no diagnosis can wait."""
        self.catch_up()
        while self.step(ending=True):
            pass

    def incident(self, name: str) -> IncidentView:
        """With more of the anchors that got worse than the status has, and their whole text."""
        # An open one is what a page links to. It must not wait for a step, which may hold a diagnosis.
        for benchmark in list(self._benchmarks.values()):
            shown = next((view for view in benchmark.display.view.incidents if view.id == name), None)
            if shown and (whole := benchmark.display.examples.whole(name)) is not None:
                return msgspec.structs.replace(shown, worse=whole)
        with self._lock:
            incident, means = self._find(name), self._means
            worse = examples_of(
                incident.diagnosis, incident.evaluator, means.versions, means.runs, None, None
            )
            diff = Diffs(partial(prompts_of, self._store)).of(incident.shown_prompts)
            return incident_view(
                incident, self._parts(incident), worse, diff, TopicViews(self._store).of(incident)
            )

    def accept(self, name: str) -> IncidentView:
        """Take an incident's level as normal. The id of any of its parts will do."""
        with self._lock:
            self.step()
            incident = self._find(name)
            parts = self._parts(incident)
            ends = {part.closed_by for part in parts}
            fallen = {
                p.evaluator for p in parts if (p.closed_by, p.model, p.measure) == (None, SERVED, "score")
            }
            if ends.isdisjoint((None, "accepted")):
                raise ConflictError(f"incident {name} is closed already: {incident.closed_by}")
            if None in ends:
                if not self._attempt(incident.benchmark, lambda benchmark: benchmark.accept(incident)):
                    raise ConflictError(f"detection is failing in {incident.benchmark}; the log says why")
                self.step()
            incident = self._find(name)
            view = incident_view(incident, self._parts(incident))
        self.on_accepted(incident.benchmark, fallen)
        return view

    def expired(self) -> None:
        """Retention has removed samples' text, which a diff or a topic may quote."""
        with self._lock:
            for name in self._benchmarks:
                self._attempt(name, Benchmark.expired)
            self.step()

    def forgotten(self) -> None:
        """Text has been removed from the store, so what is shown of it must go too."""
        with self._lock:
            for name, benchmark in self._benchmarks.items():
                if not self._attempt(name, Benchmark.forgotten):
                    shown = [i.without_text() for i in benchmark.display.view.incidents]
                    benchmark.display.view = msgspec.structs.replace(benchmark.display.view, incidents=shown)
            self.step()

    def save(self, *, unless_recent: bool = False) -> int:
        """Save the state, and return the last sample that every series has read."""
        with self._lock:
            for name in self._benchmarks:
                self._attempt(name, lambda benchmark: benchmark.save(unless_recent=unless_recent))
            behind = [cursor for benchmark in self._benchmarks.values() for cursor in benchmark.behind]
            return 0 if self._broken else min(behind, default=self._read_up_to)

    def _has_just_left(self, name: str) -> bool:
        incidents = () if name in self.views else self._benchmarks[name].journal.all.values()
        return any((incident.closed_at or 0) > self._shared.clock() - DAY for incident in incidents)

    def _step(self, name: str, position: Position, ending: bool) -> bool:
        more = False

        def step(benchmark: Benchmark) -> None:
            nonlocal more
            more = benchmark.step(position, ending=ending)
            benchmark.save(unless_recent=True)

        if not self._attempt(name, step) and time.monotonic() >= self._broken[name]:
            self._load_again(name, position, ending)
        return more

    def _attempt(self, name: str, action: Callable[[Benchmark], None]) -> bool:
        """Return whether it was done. Only the store's failure concerns the others."""
        if name in self._broken:
            return False
        try:
            action(self._benchmarks[name])
        except Exception as error:
            self._broken[name] = 0.0
            if isinstance(error, StoreError):
                raise
            log.exception("detection failed in %s, which is loaded again", name)
        return name not in self._broken

    def _load_again(self, name: str, position: Position, ending: bool) -> None:
        """From the store; or else with ever more of its state rebuilt, which is kept only if that helps."""
        for n in range(len(_LEAST_MISSED_FIRST) + 1):
            incidents = [incident for incident in incidents_in(self._store) if incident.benchmark == name]
            try:
                benchmark = Benchmark(name, self._shared, incidents, _LEAST_MISSED_FIRST[:n])
                while benchmark.step(position, ending=ending):
                    pass
                benchmark.save()
            except StoreError:
                raise
            except Exception:
                continue
            self._benchmarks[name] = benchmark
            del self._broken[name]
            return
        log.error("nothing is detected in %s; trying again in %.0f s", name, RETRY_AFTER_S)
        self._broken[name], benchmark = time.monotonic() + RETRY_AFTER_S, self._benchmarks[name]
        benchmark.display.view = msgspec.structs.replace(benchmark.display.view, failing=True)

    def _parts(self, incident: Incident) -> list[Incident]:
        falls = by_fall(self._benchmarks[incident.benchmark].journal.all.values())
        return falls[incident.fall or incident.name]

    def _find(self, name: str) -> Incident:
        journals = [benchmark.journal for benchmark in self._benchmarks.values()]
        if incident := next(
            (i for journal in journals for i in journal.all.values() if i.name == name), None
        ):
            return incident
        falls = {i.fall or i.name: None for journal in journals for i in journal.open.values()}
        known = ", ".join(falls)
        raise NotFoundError(f"there is no such incident; open now: {known or 'none'}")
