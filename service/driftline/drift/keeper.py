"""Keeps one benchmark's anchors current: freezes them, replays them on schedule, and renews them."""

import logging
from collections.abc import Sequence

from msgspec import Struct

from driftline.config import SERVED
from driftline.drift.anchors import Anchors, Baseline, Bench
from driftline.drift.diagnosis import Inquiry
from driftline.drift.incident import Incident
from driftline.drift.passes import PassReader
from driftline.drift.series import Follower
from driftline.evalsets import Runs

log = logging.getLogger(__name__)

_OF_A_MODEL = ("served", "control")
_FOR_GOOD = 400  # samples at least, with the new model or prompt


class AnchorState(Struct):
    """`current` stays in force until `coming` has its answers, so that no stretch is blind.

    `passes` are the runs under way and `passed_at` when the last one ended, by model. `incidents` are the
    open ones that a pass found. `check_at` is the number of samples at which to try to freeze, or to look
    for a new prompt, again.
    """

    off: bool = False
    current: Anchors | None = None
    coming: Anchors | None = None
    accepted: bool = False
    check_at: int = 0
    passes: dict[str, int] = {}
    passed_at: dict[str, float] = {}
    pass_due: bool = False
    due_at: float = 0.0
    pass_failed: bool = False
    pass_count: int = 0
    passes_read: int = 0
    pass_changes: dict[str, dict[str, float]] = {}
    incidents: list[Incident] = []
    inquiry: Inquiry | None = None

    def runs(self) -> set[int]:
        sets = [anchors for anchors in (self.current, self.coming) if anchors]
        stored = {baseline.run for anchors in sets for baseline in anchors.baselines.values()}
        return stored | set(self.passes.values()) | (self.inquiry.runs if self.inquiry else set())

    def accept(self, incident: Incident, runs: Runs) -> None:
        """What its diagnosis found is the new normal at once, and new anchors follow.

        A model that it doesn't name, or that has an incident of its own, keeps its stored answers.
        """
        if (anchors := self.current) is None:
            return
        inquiry, own = incident.diagnosis.inquiry, incident.model
        normal = dict(inquiry.rejudged) if inquiry and "judge" in incident.causes else {}
        changed = {
            f.model for f in incident.diagnosis.conclusion.findings if f.holds and f.cause in _OF_A_MODEL
        }
        normal |= {model: inquiry.fresh.get(model, 0) if inquiry else 0 for model in (own, *changed) if model}
        for model in (normal.keys() & anchors.baselines.keys()) - {other.model for other in self.incidents}:
            run = runs.all.get(normal[model])
            if run and run.version == anchors.version:
                anchors.baselines[model] = Baseline(run.number)
            elif model == own:
                del anchors.baselines[model]
            self.passes.pop(model, None)
        self.accepted, self.coming, self.inquiry, self.check_at = True, None, None, 0


class Keeper:
    def __init__(self, bench: Bench, state: AnchorState, reader: PassReader) -> None:
        self._bench, self._state, self._reader = bench, state, reader

    def step(self, sampled: int, last_seq: int, incidents: Sequence[Incident], served: Follower) -> None:
        """`incidents` are the open ones of production's scores, and `served` is any served series."""
        state = self._state
        for anchors in (state.current, state.coming):
            if anchors:
                self._bench.keep_baselines(anchors)
        if state.current:
            self._read_passes(state.current, last_seq, incidents)
        # New answers taken while a model may be at fault would make the fault the baseline.
        if state.current and any(i.causes != ["traffic"] for i in (*incidents, *state.incidents)):
            state.coming = None
        elif state.coming:
            self._renew(state.coming)
        elif sampled >= max(state.check_at, self._bench.config.anchors.size):
            self._freeze(sampled, served)
        if state.current:
            self._start_passes(state.current)

    def _freeze(self, sampled: int, served: Follower) -> None:
        state, size = self._state, self._bench.config.anchors.size
        current = state.current
        if current and not state.accepted and current.wanted == size:
            state.check_at = sampled + max(size, _FOR_GOOD) // 2
            recent = served.scores(0, served.state.cursor, max(size, _FOR_GOOD))
            if not current.outdated_by([scored.facts.facets for scored in recent]):
                return
        frozen = self._bench.freeze(newest=bool(current or state.check_at))
        if isinstance(frozen, int):
            state.check_at = sampled + frozen
            return
        self._bench.keep_baselines(frozen)
        if current:
            state.coming, state.pass_due = frozen, True
        else:
            state.current, state.due_at = frozen, self._bench.clock()

    def _renew(self, coming: Anchors) -> None:
        """Change over once a last pass has shown that nothing broke before the new answers were taken."""
        state, runs = self._state, self._bench.runs
        awaited = [*state.passes.values(), *(baseline.run for baseline in coming.baselines.values())]
        if coming.usable() and not any(run in runs.left and run not in runs.stalled for run in awaited):
            state.current, state.coming, state.accepted, state.inquiry = coming, None, False, None
            state.passes, state.passed_at = {}, {}
            log.info("version %d of the anchors of %s is in force", coming.version.number, self._bench.name)

    def _start_passes(self, anchors: Anchors) -> None:
        state, now, every = self._state, self._bench.clock(), self._bench.config.anchors.every
        for model in anchors.usable():
            due_at = state.passed_at.setdefault(model, now) + every
            if model not in state.passes and (state.pass_due or now >= due_at):
                state.passes[model] = self._bench.ask("anchors", anchors.version, model, 1)
            if model == SERVED and not state.pass_failed:  # a pass without answers leaves it overdue
                state.due_at = due_at
        state.pass_due = False

    def _read_passes(self, anchors: Anchors, last_seq: int, incidents: Sequence[Incident]) -> None:
        state, runs = self._state, self._bench.runs
        for model, number in list(state.passes.items()):
            run, baseline = runs.all.get(number), runs.all.get(anchors.usable().get(model, 0))
            if run and run.finished_at is None:
                continue
            del state.passes[model]
            state.passes_read += 1
            if not (run and baseline) or run.abandoned or run.answers != baseline.answers:
                continue
            state.passed_at[model] = self._bench.clock()
            if model == SERVED:
                state.pass_count += 1
                state.pass_failed = self._bench.answered(run) < 0.5
            changes = self._reader.read(model, baseline, run, last_seq, incidents, state.incidents)
            state.pass_changes[model] = changes
