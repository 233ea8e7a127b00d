"""Keeps one benchmark's anchors current: freezes them, replays them on schedule, and renews them."""

import logging
from collections.abc import Sequence

from msgspec import Struct

from driftline.config import SERVED, Plan
from driftline.drift.anchors import Anchors, Baseline, Bench
from driftline.drift.diagnosis import Diagnosis, Inquiry
from driftline.drift.incident import Incident
from driftline.drift.inquiry import scores_of
from driftline.drift.journal import Journal
from driftline.drift.passes import PassWatch, follow_up, levels
from driftline.drift.series import Follower
from driftline.evalsets import Run, Runs
from driftline.stats.detector import Mark

log = logging.getLogger(__name__)

_FOR_GOOD = 400  # samples at least, with the new model or prompt


class AnchorState(Struct):
    """`current` stays in force until `coming` has its answers, so that no stretch is blind.

    `passes` are the runs under way, by model. `incidents` are the open ones that a pass found.
    `check_at` is the number of samples at which to try to freeze, or to look for a new prompt, again.
    """

    off: bool = False
    current: Anchors | None = None
    coming: Anchors | None = None
    accepted: bool = False
    check_at: int = 0
    passes: dict[str, int] = {}
    pass_due: bool = False
    last_pass_at: float = 0.0
    due_at: float = 0.0
    pass_failed: bool = False
    pass_count: int = 0
    passes_read: int = 0
    pass_changes: dict[str, dict[str, float]] = {}
    incidents: list[Incident] = []
    inquiry: Inquiry | None = None

    def runs(self) -> set[int]:
        stored = {
            b.run for anchors in (self.current, self.coming) if anchors for b in anchors.baselines.values()
        }
        return stored | set(self.passes.values()) | (self.inquiry.runs if self.inquiry else set())

    def accept(self, incident: Incident, runs: Runs) -> None:
        """The answers of its diagnosis are the new normal at once, and new anchors follow."""
        if self.current is None:
            return
        inquiry = incident.diagnosis.inquiry
        for model, number in inquiry.fresh.items() if inquiry else ():
            run = runs.all.get(number)
            if run and run.version == self.current.version and model in self.current.baselines:
                self.current.baselines[model] = Baseline(number)
        self.accepted, self.coming, self.inquiry, self.passes, self.check_at = True, None, None, {}, 0


PassWatches = dict[str, PassWatch]
"""By series key. They are large and change once a pass, so they are stored apart from the state."""


class Keeper:
    def __init__(
        self, bench: Bench, plan: Plan, state: AnchorState, watches: PassWatches, journal: Journal
    ) -> None:
        self._bench, self._plan, self._state = bench, plan, state
        self._watches, self._journal = watches, journal

    def step(self, sampled: int, last_seq: int, incidents: Sequence[Incident], served: Follower) -> None:
        """`incidents` are the open ones of production's scores, and `served` is any served series."""
        state = self._state
        if sampled >= max(state.check_at, self._bench.config.anchors.size) and state.coming is None:
            self._freeze(sampled, bool(incidents or state.incidents), served)
        for anchors in (state.current, state.coming):
            if anchors:
                self._bench.keep_baselines(anchors)
        if state.current:
            self._read_passes(state.current, last_seq, incidents)
            self._renew(bool(incidents or state.incidents))
            self._start_passes(state.current)

    def _freeze(self, sampled: int, troubled: bool, served: Follower) -> None:
        state, size = self._state, self._bench.config.anchors.size
        current = state.current
        if current and not state.accepted and current.wanted == size:
            state.check_at = sampled + max(size, _FOR_GOOD) // 2
            samples = [s.facts.facets for s in served.scores(0, served.state.cursor, max(size, _FOR_GOOD))]
            # New answers taken during an incident would make the fault the baseline.
            if troubled or not current.outdated_by(samples):
                return
        frozen = self._bench.freeze(newest=bool(current or state.check_at))
        if isinstance(frozen, int):
            state.check_at = sampled + frozen
        elif current:
            state.coming, state.pass_due = frozen, not state.accepted
        else:
            state.current = frozen
            state.last_pass_at = state.due_at = self._bench.clock()

    def _renew(self, troubled: bool) -> None:
        """Change over once a last pass has shown that nothing broke before the new answers were taken."""
        state, left = self._state, self._bench.runs.left
        coming, stalled = state.coming, self._bench.runs.stalled
        if coming and troubled and not state.accepted:
            state.coming = None
        elif coming and coming.usable() and not state.pass_due:
            awaited = [*state.passes.values(), *(baseline.run for baseline in coming.baselines.values())]
            if not any(run in left and run not in stalled for run in awaited):
                state.current, state.coming, state.accepted, state.inquiry = coming, None, False, None
                state.passes, state.last_pass_at = {}, self._bench.clock()
                log.info(
                    "version %d of the anchors of %s is in force", coming.version.number, self._bench.name
                )

    def _start_passes(self, anchors: Anchors) -> None:
        state, now = self._state, self._bench.clock()
        if state.pass_due or now >= state.last_pass_at + self._bench.config.anchors.every:
            idle = [model for model in anchors.usable() if model not in state.passes]
            state.passes |= {model: self._bench.ask("anchors", anchors.version, model, 1) for model in idle}
            if SERVED in idle:
                state.last_pass_at = now
            state.pass_due = False
        # A pass that is under way, or that got no answers, leaves the time at which it was due.
        if SERVED in anchors.usable() and SERVED not in state.passes and not state.pass_failed:
            state.due_at = state.last_pass_at + self._bench.config.anchors.every

    def _read_passes(self, anchors: Anchors, last_seq: int, incidents: Sequence[Incident]) -> None:
        state, runs = self._state, self._bench.runs
        for model, number in list(state.passes.items()):
            run, baseline = runs.all.get(number), runs.all.get(anchors.usable().get(model, 0))
            if run and run.finished_at is None:
                continue
            del state.passes[model]
            state.passes_read += 1
            if run and baseline and not run.abandoned and run.answers == baseline.answers:
                self._read_pass(model, baseline, run, last_seq, incidents)

    def _read_pass(
        self, model: str, baseline: Run, run: Run, last_seq: int, incidents: Sequence[Incident]
    ) -> None:
        bench, state = self._bench, self._state
        old, new = bench.runs.cells(baseline), bench.runs.cells(run)
        if model == SERVED:
            state.pass_count += 1
            state.pass_failed = 2 * sum(cell.answer is None for cell in new) > len(new)
        items = bench.versions.items(run.version)
        marks = {at: Mark(last_seq, item.id, run.started_at) for at, item in items.items()}
        for series in self._plan.series:
            evaluator = series.evaluator
            stored, fresh = scores_of(old, evaluator), scores_of(new, evaluator)
            if (
                series.model != model
                or not fresh
                or run.evaluators.get(evaluator) != baseline.evaluators.get(evaluator)
            ):
                continue
            before, after = levels(stored, fresh)
            state.pass_changes.setdefault(model, {})[evaluator] = after - before
            if own := next(
                (i for i in state.incidents if (i.evaluator, i.model) == (evaluator, model)), None
            ):
                if follow_up(own, stored, fresh):
                    state.incidents.remove(own)
                    self._journal.close(own, "recovered")
                continue
            known = {"served" if model == SERVED else "control", "judge"}
            if any(
                i.evaluator == evaluator and (not i.diagnosis.tested or known & set(i.causes))
                for i in incidents
            ):
                continue  # it would be the same incident again, and would spoil the history
            watch = self._watches.get(series.key)
            if watch is None or watch.baseline != baseline.number:
                watch = self._watches[series.key] = PassWatch.starting_from(baseline.number, stored)
            if alarm := watch.feed(fresh, marks, model != SERVED):
                del self._watches[series.key]
                diagnosis = Diagnosis(alarm.began, size=after - before, after_run=run.number)
                incident = self._journal.open(series, None, alarm.triggered, before, after, diagnosis)
                incident.rose = alarm.rose
                state.incidents.append(incident)
