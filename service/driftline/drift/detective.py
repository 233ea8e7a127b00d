"""The monitor's other half: every benchmark's anchors and diagnoses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import msgspec

from driftline.clock import HOUR, Clock
from driftline.config import Config, Plan
from driftline.drift.anchors import Bench
from driftline.drift.causes import Stage
from driftline.drift.examiner import Examiner, Health
from driftline.drift.incident import Incident
from driftline.drift.journal import Journal
from driftline.drift.keeper import AnchorState, Keeper
from driftline.drift.passes import PassReader, PassWatches
from driftline.drift.series import Follower
from driftline.evalsets import Runs, Versions
from driftline.scoring.ledger import Position
from driftline.store import Store
from driftline.store.documents import Documents

Mode = Literal["reading", "scanning", "serving"]
"""A command that only reads a store finds out nothing new, and a scan asks no anchors."""

_STATES = Documents("anchors", AnchorState)
_WATCHES = Documents("anchor_watches", PassWatches)


@dataclass
class Means:
    """What diagnosis works with."""

    config: Config
    versions: Versions
    runs: Runs
    health: Health
    mode: Mode = "reading"


class Detective:
    """Not thread safe: the monitor calls it under its own lock, and saves it with the series."""

    def __init__(self, store: Store, means: Means, journal: Journal, clock: Clock) -> None:
        self._store, self._means, self._journal, self._clock = store, means, journal, clock
        self.states = _STATES.all(store)
        self._watches = _WATCHES.all(store)
        self._saved = {name: _outline(state) for name, state in self.states.items()}
        self._saved_passes = {name: state.passes_read for name, state in self.states.items()}
        self._benchmarks: dict[str, tuple[Examiner, Keeper | None]] = {}
        self._sweep_at, self._started_at = 0.0, clock()

    def follow(self, plans: Mapping[str, Plan], followers: Iterable[Follower]) -> None:
        """Call when the plans, the followers or the mode have changed."""
        means, self._benchmarks = self._means, {}
        by_benchmark: dict[str, list[Follower]] = {name: [] for name in plans}
        for follower in followers:
            by_benchmark[follower.series.benchmark].append(follower)
        for name, group in by_benchmark.items():
            config, bench, keeper = means.config.benchmark(name), None, None
            if means.mode == "serving" and config.served:
                bench = Bench(
                    name, config, self._store, means.versions, means.runs, self._clock, self._started_at
                )
                state, watches = (
                    self.states.setdefault(name, AnchorState()),
                    self._watches.setdefault(name, {}),
                )
                keeper = Keeper(bench, state, PassReader(bench, plans[name], watches, self._journal))
            state = self.states.get(name) or AnchorState()
            self._benchmarks[name] = Examiner(config, bench, state, group, means.health, self._clock), keeper
            anchored = name in self.states and means.mode != "scanning"
            for follower in group:
                follower.examined = anchored or any(f.rises_matter for f in group)
        if means.mode == "serving":
            self._retire(plans)

    def step(self, position: Position, *, ending: bool = False) -> set[str]:
        """Return the benchmarks that have something new to show."""
        just_closed, changed = self._journal.just_closed, set()
        for name, (examiner, keeper) in self._benchmarks.items() if self._means.mode != "reading" else ():
            state, sampled, last_seq = (
                examiner.state,
                position.totals.sampled.get(name, 0),
                position.totals.last_seq,
            )
            episodes = [(f, w) for f in examiner.followers for w in f.score_watches() if w.episode]
            incidents = [watch.episode.incident for _, watch in episodes if watch.episode]
            before = _outline((state, incidents))
            if keeper:
                if state.incidents and any(i.benchmark == name and not i.anchored for i in just_closed):
                    state.pass_due = True  # the anchors have likely recovered too
                keeper.step(sampled, last_seq, incidents, examiner.followers[0])
            for incident in state.incidents if keeper else ():
                examiner.examine(incident, sampled, last_seq)
            for follower, watch in episodes:
                assert watch.episode
                examiner.examine_episode(follower, watch.episode, sampled, last_seq, ending)
                if _is_harmless(watch.episode.incident):
                    watch.end(follower, "harmless")
            if _outline((state, incidents)) != before:
                changed.add(name)
        just_closed.clear()
        return changed

    def incidents(self) -> list[Incident]:
        """The open ones that scheduled passes found."""
        return [incident for state in self.states.values() for incident in state.incidents]

    def accepted(self, incident: Incident) -> None:
        """Close what a pass found of the same fall, and have the anchors renewed."""
        if (state := self.states.get(incident.benchmark)) and incident.measure == "score":
            for other in list(state.incidents):
                if (other.evaluator, other.model, None) == (
                    incident.evaluator,
                    incident.model,
                    incident.slice,
                ):
                    state.incidents.remove(other)
                    self._journal.close(other, "accepted")
            state.accept(incident, self._means.runs)

    def unsaved(self) -> dict[str, AnchorState]:
        return {
            name: state for name, state in self.states.items() if _outline(state) != self._saved.get(name)
        }

    def save(self) -> None:
        """Call inside the transaction that saves the series."""
        states = self.unsaved()
        passed = [name for name, state in states.items() if state.passes_read != self._saved_passes.get(name)]
        _STATES.put(self._store, states)
        _WATCHES.put(self._store, {name: self._watches.get(name, {}) for name in passed})

        def saved() -> None:
            self._saved |= {name: _outline(state) for name, state in states.items()}
            self._saved_passes |= {name: state.passes_read for name, state in states.items()}
            self._sweep_at = 0.0 if states else self._sweep_at

        self._store.after_commit(saved)

    def sweep(self, open_incidents: Sequence[Incident]) -> None:
        """Delete the anchors and runs that nothing saved refers to. Call right after a save.

        A closed incident keeps its evidence for the retention period.
        """
        means, now = self._means, self._clock()
        if means.mode != "serving" or now < self._sweep_at:
            return
        self._sweep_at = now + HOUR
        recent = [
            i for i in self._journal.closed.values() if (i.closed_at or 0) > now - means.config.retention
        ]
        inquiries = [incident.diagnosis.inquiry for incident in (*open_incidents, *recent)]
        kept = set[int]().union(*(i.runs for i in inquiries if i), *(s.runs() for s in self.states.values()))
        for run in means.runs.all.values():
            if run.version.kind == "anchors" and run.number not in kept:
                means.runs.delete(run)
        used = {run.version for run in means.runs.all.values()}
        used |= {a.version for state in self.states.values() for a in (state.current, state.coming) if a}
        stored = means.versions.all(kind="anchors")
        # The newest stays, so that no number is used twice.
        newest = {version.benchmark: version for version in stored}
        for version in set(stored) - used - set(newest.values()):
            means.versions.delete(version)

    def _retire(self, plans: Mapping[str, Plan]) -> None:
        """Nothing would ever close an incident whose anchors get no more passes."""
        for name, state in self.states.items():
            state.off = name not in plans or self._benchmarks[name][1] is None
            keys = set() if state.off else {(s.evaluator, s.model) for s in plans[name].series}
            for incident in [i for i in state.incidents if (i.evaluator, i.model) not in keys]:
                state.incidents.remove(incident)
                self._journal.close(incident, "retired")


def _outline(value: object) -> bytes:
    return msgspec.msgpack.encode(value)


def _is_harmless(incident: Incident) -> bool:
    """A control that rose with easier traffic would otherwise stay an incident for ever."""
    diagnosis = incident.diagnosis
    return (
        incident.rose and diagnosis.tested and diagnosis.reached == Stage.LAST and incident.severity == "none"
    )
