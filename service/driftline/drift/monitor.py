"""Reads each series' scores in the order that their samples were stored, and keeps the views current."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from driftline.clock import Clock
from driftline.config import Plan
from driftline.drift.detective import Detective, Means, Mode
from driftline.drift.evidence import Example, anchors_view, examples_of
from driftline.drift.incident import Incident
from driftline.drift.journal import Journal
from driftline.drift.series import Follower, SeriesState
from driftline.drift.silent import SilentFailures
from driftline.drift.views import BenchmarkView, IncidentView, incident_view, score_view
from driftline.errors import ConflictError, NotFoundError, StoreError
from driftline.scoring import Ledger
from driftline.scoring.ledger import Position
from driftline.store import Store
from driftline.store.documents import Documents
from driftline.store.samples import scores_between

SAVE_EVERY_S = 30.0
CLOSED_SHOWN = 100
_SAMPLES_A_STEP = 2000

_STATES = Documents("series", SeriesState)


class Monitor:
    """`views` is replaced whole, so any thread can read it. `seen` is the revisions of the ledger and of
    the runs that it shows.

    State is saved whenever an incident changes, and otherwise now and then: after a crash the same
    scores are read again from the saved cursors, and lead to the same state.
    """

    def __init__(self, store: Store, ledger: Ledger, means: Means, clock: Clock) -> None:
        self._store, self._ledger, self._means, self._clock = store, ledger, means, clock
        self._lock = threading.RLock()
        self.views: dict[str, BenchmarkView] = {}
        self.seen = (-1, -1)
        self._reload()

    def _reload(self) -> None:
        self._journal = Journal(self._store, self._clock)
        self._detective = Detective(self._store, self._means, self._journal, self._clock)
        self._silent = SilentFailures(self._store)
        self._plans: dict[str, Plan] = {}
        self._mode: Mode | None = None
        self._followers: dict[str, Follower] = {}
        self._unsaved: dict[str, SeriesState] = {}
        self._shown: dict[str, object] = {}
        self._examples: dict[str, tuple[object, list[Example]]] = {}
        self._saved_outline: object = None
        self._save_at = 0.0
        self._torn = False

    def step(self, *, ending: bool = False) -> bool:
        """Read some new scores. Return whether more wait."""
        with self._lock:
            with self._changing():
                position, runs = self._ledger.position, self._means.runs.revision
                self._follow(position.plans)
                limits, waiting = _limits(position, self._followers)
                more = self._read(limits) | self._silent.step(position)
                for key, follower in self._followers.items():
                    if follower.state.cursor >= limits[key] and not waiting[key]:
                        self._release(follower, math.inf if ending else self._clock())
                changed = self._detective.step(position, ending=ending)
                for follower in self._followers.values() if changed else ():
                    if follower.series.benchmark in changed:
                        self._touch(follower)
            self._publish(position, waiting)
            self.save(unless_recent=True)
            if not more:
                self.seen = position.revision, runs
            return more

    def catch_up(self) -> None:
        while self.step():
            pass

    def end_of_input(self) -> None:
        """No more samples will come, so every conversation is over and no diagnosis can wait."""
        self.catch_up()
        self.step(ending=True)

    def incident(self, name: str) -> IncidentView:
        """With more of the anchors that got worse than the status has, and their whole text."""
        with self._lock:
            incident = self._journal.closed.get(name) or self._open_incident(name)
            means = self._means
            return incident_view(incident, examples_of(incident, means.versions, means.runs, None, None))

    def accept(self, name: str) -> IncidentView:
        """Take an incident's level as normal. For a whole series, that goes for its slices too."""
        with self._changing():
            self._follow(self._ledger.position.plans)
            if closed := self._journal.closed.get(name):
                if closed.closed_by != "accepted":
                    raise ConflictError(f"incident {name} is closed already: {closed.closed_by}")
                return incident_view(closed)
            incident = self._open_incident(name)
            for follower in self._followers.values():
                if follower.series.benchmark == incident.benchmark:
                    follower.accept(incident)
                    self._touch(follower)
            self._detective.accepted(incident)
            self.step()
            return incident_view(incident)

    def forgotten(self) -> None:
        """Text has been removed from the store, so what is shown of it must go too."""
        with self._lock:
            self._shown, self._examples = {}, {}
            self.step()

    def save(self, *, unless_recent: bool = False) -> int:
        """Save the state, and return the last sample that every series has read."""
        with self._lock:
            incidents = self._open_incidents()
            outline = (
                [(i.id, i.severity, i.causes, i.diagnosis.inquiry) for i in incidents],
                len(self._journal.closed),
            )
            recent = time.monotonic() < self._save_at and outline == self._saved_outline
            if (self._unsaved and not (unless_recent and recent)) or (
                not self._torn and self._detective.unsaved()
            ):
                with self._store.transaction():
                    _STATES.put(self._store, self._unsaved)
                    self._journal.save()
                    self._silent.save()
                    self._detective.save()
                self._unsaved, self._saved_outline = {}, outline
                self._save_at = time.monotonic() + SAVE_EVERY_S
                self._detective.sweep(incidents)
            cursors = [follower.state.cursor for follower in self._followers.values()]
            return min(cursors + self._silent.cursors(), default=self._ledger.position.totals.last_seq)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A store that fails in mid-update leaves the state torn, so it is rebuilt from the last save."""
        with self._lock:
            if self._torn:
                self._reload()
            try:
                yield
            except StoreError:
                self._torn, self._unsaved = True, {}
                raise

    def _follow(self, plans: dict[str, Plan]) -> None:
        if plans == self._plans and self._mode == self._means.mode:
            return
        followers = {}
        for plan in plans.values():
            for series in plan.series:
                old = self._followers.get(series.key)
                if old is None or self._plans[plan.benchmark] != plan:
                    state = old.state if old else _STATES.get(self._store, series.key) or SeriesState()
                    old = Follower(series, plan, state, self._store, self._journal)
                followers[series.key] = old
        for key, follower in self._followers.items():
            plan_now = plans.get(follower.series.benchmark)
            for watch in follower.watches():
                # Nothing would ever close an incident whose series or slice gets no more scores.
                if key not in followers or not (plan_now and plan_now.watches(watch.slice)):
                    watch.end(follower, "retired")
                    self._touch(follower)
        self._plans, self._followers, self._shown, self._mode = plans, followers, {}, self._means.mode
        self._detective.follow(plans, followers.values())

    def _read(self, limits: dict[str, int]) -> bool:
        ranges: dict[tuple[int, int], list[str]] = {}
        for key, follower in self._followers.items():
            if (cursor := follower.state.cursor) < limits[key]:
                ranges.setdefault((cursor, min(limits[key], cursor + _SAMPLES_A_STEP)), []).append(key)
        for (after, last), keys in ranges.items():
            for key, scores in scores_between(self._store, keys, after, last).items():
                follower = self._followers[key]
                follower.read(scores, last)
                self._unsaved[key] = follower.state
                if scores:
                    self._touch(follower)
        return any(follower.state.cursor < limits[key] for key, follower in self._followers.items())

    def _release(self, follower: Follower, now: float) -> None:
        if items := follower.state.gate.release(now):
            follower.feed(items)
            self._touch(follower)

    def _touch(self, follower: Follower) -> None:
        self._unsaved[follower.series.key] = follower.state
        self._shown.pop(follower.series.benchmark, None)

    def _open_incidents(self) -> list[Incident]:
        in_traffic = [incident for follower in self._followers.values() for incident in follower.incidents()]
        return in_traffic + self._detective.incidents()

    def _open_incident(self, name: str) -> Incident:
        incidents = {incident.id: incident for incident in self._open_incidents()}
        if name not in incidents:
            raise NotFoundError(f"there is no such incident; open now: {', '.join(incidents) or 'none'}")
        return incidents[name]

    def _publish(self, position: Position, waiting: Counter[str]) -> None:
        views, open_now = {}, self._open_incidents()
        self._examples = {i.id: self._examples[i.id] for i in open_now if i.id in self._examples}
        for name, plan in sorted(self._plans.items()):
            sampled = position.totals.sampled.get(name, 0)
            anchors = anchors_view(self._detective.states.get(name), self._means.runs)
            inputs = (
                sampled,
                [waiting[series.key] for series in plan.series],
                self._silent.views[name],
                anchors,
            )
            if self._shown.get(name) == inputs:
                views[name] = self.views[name]
                continue
            closed = [incident for incident in self._journal.closed.values() if incident.benchmark == name]
            incidents = sorted(closed, key=_number)[-CLOSED_SHOWN:] + [
                i for i in open_now if i.benchmark == name
            ]
            views[name] = BenchmarkView(
                sampled,
                anchors[0],
                [score_view(self._followers[series.key], waiting[series.key]) for series in plan.series],
                [
                    incident_view(incident, self._worse(incident))
                    for incident in sorted(incidents, key=_number)
                ],
                self._silent.views[name],
                anchors[1],
            )
            self._shown[name] = inputs
        self.views = views

    def _worse(self, incident: Incident) -> list[Example]:
        if incident.closed_at is not None:
            return []
        basis, means = (incident.diagnosis.worse, incident.causes), self._means
        if self._examples.get(incident.id, (None,))[0] != basis:
            self._examples[incident.id] = basis, examples_of(incident, means.versions, means.runs, 3, 300)
        return self._examples[incident.id][1]


def _number(incident: Incident) -> int:
    return incident.number


def _limits(position: Position, followers: dict[str, Follower]) -> tuple[dict[str, int], Counter[str]]:
    """For each series: the last sample before its first missing score, and how many are missing."""
    limits, waiting = dict.fromkeys(followers, position.totals.last_seq), Counter[str]()
    for key, follower in followers.items():
        for queue in position.holding_up(follower.series):
            limits[key] = min(limits[key], queue.oldest - 1)
            waiting[key] += queue.size
    return limits, waiting
