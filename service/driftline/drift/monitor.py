"""Reads each series' scores in the order that their samples were stored, and keeps the views current."""

import math
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from driftline.clock import Clock
from driftline.config import Plan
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
    """`views` is replaced whole, so any thread can read it. `revision` is the ledger's that it shows.

    State is saved whenever an incident changes, and otherwise now and then: after a crash the same
    scores are read again from the saved cursors, and lead to the same state.
    """

    def __init__(self, store: Store, ledger: Ledger, clock: Clock) -> None:
        self._store, self._ledger, self._clock = store, ledger, clock
        self._lock = threading.RLock()
        self.views: dict[str, BenchmarkView] = {}
        self.revision = -1
        self._reload()

    def _reload(self) -> None:
        self._journal = Journal(self._store, self._clock)
        self._silent = SilentFailures(self._store)
        self._plans: dict[str, Plan] = {}
        self._followers: dict[str, Follower] = {}
        self._unsaved: dict[str, SeriesState] = {}
        self._shown: dict[str, object] = {}
        self._saved_outline: object = None
        self._save_at = 0.0
        self._torn = False

    def step(self) -> bool:
        """Read some new scores. Return whether more wait."""
        with self._lock:
            with self._changing():
                position = self._ledger.position
                self._follow(position.plans)
                limits, waiting = _limits(position, self._followers)
                more = self._read(limits) | self._silent.step(position)
                for key, follower in self._followers.items():
                    if follower.state.cursor >= limits[key] and not waiting[key]:
                        self._release(follower, self._clock())
            self._publish(position, waiting)
            if not more:
                self.revision = position.revision
            self.save(unless_recent=True)
            return more

    def catch_up(self) -> None:
        while self.step():
            pass

    def end_of_input(self) -> None:
        """No more turns will come, so every conversation is over."""
        with self._changing():
            for follower in self._followers.values():
                self._release(follower, math.inf)
        self.catch_up()

    def accept(self, name: str) -> IncidentView:
        """Take an incident's level as normal."""
        with self._lock:
            for follower in self._followers.values():
                for watch in follower.watches():
                    if watch.episode and watch.episode.incident.id == name:
                        watch.end(follower, "accepted")
                        self._touch(follower)
                        self.step()
                        return incident_view(self._journal.closed[name])
            if name in self._journal.closed:
                raise ConflictError(f"incident {name} is closed already")
            open_now = ", ".join(incident.id for incident in self._open_incidents()) or "none"
            raise NotFoundError(f"there is no such incident; open now: {open_now}")

    def save(self, *, unless_recent: bool = False) -> int:
        """Save the state, and return the last sample that every series has read."""
        with self._lock:
            outline = (
                [(i.id, i.severity, tuple(i.causes)) for i in self._open_incidents()],
                len(self._journal.closed),
            )
            recent = time.monotonic() < self._save_at and outline == self._saved_outline
            if self._unsaved and not (unless_recent and recent):
                with self._store.transaction():
                    _STATES.put(self._store, self._unsaved)
                    self._journal.save()
                    self._silent.save()
                self._unsaved, self._saved_outline = {}, outline
                self._save_at = time.monotonic() + SAVE_EVERY_S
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
        if plans == self._plans:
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
        self._plans, self._followers, self._shown = plans, followers, {}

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
        return [incident for follower in self._followers.values() for incident in follower.incidents()]

    def _publish(self, position: Position, waiting: Counter[str]) -> None:
        views = {}
        for name, plan in sorted(self._plans.items()):
            sampled = position.totals.sampled.get(name, 0)
            inputs = sampled, [waiting[series.key] for series in plan.series], self._silent.views[name]
            if self._shown.get(name) == inputs:
                views[name] = self.views[name]
                continue
            followers = [self._followers[series.key] for series in plan.series]
            closed = [incident for incident in self._journal.closed.values() if incident.benchmark == name]
            incidents = sorted(closed, key=_number)[-CLOSED_SHOWN:] + [
                i for f in followers for i in f.incidents()
            ]
            views[name] = BenchmarkView(
                sampled,
                "off",
                [score_view(follower, waiting[follower.series.key]) for follower in followers],
                [incident_view(incident) for incident in sorted(incidents, key=_number)],
                silent_failures=self._silent.views[name],
            )
            self._shown[name] = inputs
        self.views = views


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
