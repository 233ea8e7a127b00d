"""An incident, and the rules that give it its causes and severity."""

import math

from msgspec import Struct

from driftline.config import SERVED
from driftline.drift.detection.gate import Item
from driftline.drift.detection.series import Measure
from driftline.drift.detection.usage import from_score
from driftline.drift.detection.watch import Progress
from driftline.drift.diagnosis.causes import BY_NAME, CAUSES, UNKNOWN
from driftline.drift.diagnosis.causes.release import Change, Facets
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.edits import PromptCheck, with_edit
from driftline.drift.diagnosis.facts import Finding, Move, Severity
from driftline.drift.diagnosis.holders import LongInputs, Route
from driftline.drift.diagnosis.state import Diagnosis, Subject
from driftline.drift.diagnosis.symptoms import Symptom
from driftline.drift.incidents.measurement import Measurement
from driftline.stats.detector import Mark, mean
from driftline.stats.persistence import GRAVE, Lasted, collapsed
from driftline.stats.recovery import CONFIRM_AFTER, confirms
from driftline.traces.sample import SETTINGS

SEVERITIES: tuple[Severity, ...] = ("none", "ticket", "page")

PAGE_WITH_RELEASE = 0.05
SECOND_FALL_LASTS, _ROLLBACK_HELPS_WITHIN, _SHOWS_A_SHIFT = 1440, 400, 150  # samples
_NO_FAULT = {"traffic", "judge", "control"}
MOVES_THE_REFERENCE = {"traffic", "judge"}
_OF_THE_APPLICATION = {"release", "retrieval", "tool"}


class VotedFall(Struct, frozen=True):
    """Of an incident in feedback: the key of its series, the `level` that it fell to, and the places of the
    traces at which it began, was found, had recovered, and began to fall `again`."""

    series: str
    began: int
    triggered: int
    level: float
    ended: int | None = None
    again: int | None = None

    @property
    def latest(self) -> int:
        """The place at which its latest fall began."""
        return self.began if self.again is None else self.again


class Canary(Struct, frozen=True):
    """Of an incident that compares two versions. Once `alone`, the stable one has gone."""

    series: str
    field: str
    stable: str | None
    name: str
    alone: bool = False


class Recurrence(Struct, frozen=True):
    """A like fall passed by itself this many `times` in the last few days or weeks, as `period` says. From
    when it `began` this time, it is no news `until` that time, and up to that `depth`."""

    period: float
    times: int
    began: float
    until: float
    depth: float


class Incident(Struct):
    """`drop` is measured on samples after the trigger only, since those before it overstate it.
    `lasted` is the severity that its length or its depth has earned it, with no cause. `depth` is the drop
    less three standard errors, and `deepest` the most that has been.

    Latency and cost are watched as scores, on a scale whose middle is `median`. After a second fall,
    what was found of the first is kept in `earlier_causes`, `earlier_signs` and `floor`. `until` is
    the last sample that it has counted, at `last_time`, and `retriggered` the one that found the second fall.
    It is a part of the incident that users know as `fall`: see `falls.py`.
    """

    id: str
    benchmark: str
    evaluator: str
    model: str
    slice: str | None
    began: Mark
    triggered: Mark
    opened_at: float
    before: float
    after: float
    diagnosis: Diagnosis
    rose: bool = False
    pairwise: bool = False
    measure: Measure = "score"
    median: float | None = None
    drop: float | None = None
    confirmed: bool = False
    changes: list[Change] = []
    context: Context | None = None
    causes: list[str] = []
    severity: Severity = "none"
    earlier_causes: list[str] = []
    floor: Severity = "none"
    closed_at: float | None = None
    closed_by: str | None = None
    measurement: Measurement | None = None
    voted: VotedFall | None = None
    until: int = 0
    lasted: Lasted = "none"
    prompts: PromptCheck = PromptCheck()
    canary: Canary | None = None
    retriggered: int = 0
    fall: str | None = None
    shown_as: str | None = None
    last_time: float | None = None
    depth: float = 0.0
    deepest: float = 0.0
    recurrences: list[Recurrence] = []
    earlier_signs: list[Finding] = []

    @property
    def name(self) -> str:
        """The id that users know it by."""
        return self.shown_as or self.id

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def anchored(self) -> bool:
        """Whether a scheduled pass found it, and not production's scores."""
        return self.diagnosis.after_run is not None

    @property
    def levels(self) -> tuple[float, float]:
        """Before and after: scores, seconds or dollars."""
        if self.median is None:
            return self.before, self.after
        return from_score(self.before, self.median), from_score(self.after, self.median)

    @property
    def findings(self) -> list[Finding]:
        """With the first fall's signs of bad input that the second has not shown again."""
        own = self.diagnosis.conclusion.findings
        shown = {(found.signal.sign, found.signal.tool) for found in own if found.signal and found.holds}
        return [
            *(f for f in self.earlier_signs if f.signal and (f.signal.sign, f.signal.tool) not in shown),
            *own,
        ]

    @property
    def route(self) -> Route | None:
        return context.route if (context := self._of_served_calls) else None

    @property
    def long_inputs(self) -> LongInputs | None:
        return context.long_inputs if (context := self._of_served_calls) else None

    @property
    def symptoms(self) -> list[Symptom]:
        return context.symptoms if (context := self._of_served_calls) else []

    @property
    def _of_served_calls(self) -> Context | None:
        """What production's calls and answers show says nothing of a control's. A second fall may be in
        other calls than the context knows of."""
        applies = self.model == SERVED and self.measure == "score" and not (self.rose or self.retriggered)
        return self.context if applies else None

    @property
    def is_blameless(self) -> bool:
        return not set(self.causes) - UNKNOWN - {"traffic"}

    @property
    def usual(self) -> Recurrence | None:
        """The best known of the recurring falls that are as long and as deep."""
        if not (self.recurrences and self.is_blameless) or self.last_time is None:
            return None
        fitting = (r for r in self.recurrences if self.last_time <= r.until and self.depth <= r.depth)
        return max(fitting, key=lambda r: (r.times > 1, -r.period), default=None)

    @property
    def is_rolled_back(self) -> bool:
        """Whether the earlier version is back and clearly better, though something else keeps it low."""
        if not self.measurement or set(self.causes) - UNKNOWN - {"release", "traffic"}:
            return False
        under, undone = self.measurement.under, self.measurement.undone
        gain = max(PAGE_WITH_RELEASE, 3 * math.hypot(under.error, undone.error))
        return (
            min(under.n, undone.n // 2) >= CONFIRM_AFTER
            and undone.n <= _ROLLBACK_HELPS_WITHIN
            and confirms(undone)
            and under.mean - undone.mean >= gain
        )

    @property
    def _inputs_may_explain(self) -> bool:
        """Other questions bring their own settings, routes and extra instructions, and so does the fallback
        for a broken search or tool. The inputs are read only for a fall in scores."""
        if (inputs := self.diagnosis.inputs) is None:
            return self.measure == "score"
        all_new = inputs.changed and inputs.familiar is None
        return all_new or inputs.clears_the_application or bool(inputs.signals)

    @property
    def shown_prompts(self) -> PromptCheck:
        """Wording that isn't blamed may be a user's own."""
        edit, blamed = self.prompts.edit, any(change.field == "system_prompt" for change in self.changes)
        return PromptCheck() if edit and edit.is_tentative and not blamed else self.prompts

    def subject(self) -> Subject:
        # A pass's finding is repeated by the inquiry's own answers.
        diagnosis, measurement = self.diagnosis, self.measurement
        move = Move(self.model, diagnosis.size, self.confirmed or self.anchored, bool(self.changes))
        # Otherwise the measurement includes a first fall that has its cause.
        is_its_own = not self.earlier_causes or not MOVES_THE_REFERENCE.isdisjoint(self.earlier_causes)
        if measurement and is_its_own and not self.rose:
            move = move._replace(at_least=measurement.at_least, judged_before=diagnosis.judged_before)
        series = measurement.series if measurement else None
        return Subject(
            self.id, self.evaluator, self.slice, self.began, self.pairwise, move, series, self.context
        )

    def add(self, progress: Progress) -> None:
        """Measure the drop on one more score."""
        assert self.measurement
        item, drops = progress.item, self.measurement.drops
        self.measurement.add(item.facets, self.measurement.drop_of(item, self.rose))
        self.after = self.after if progress.level is None else progress.level
        self.until = max(self.until, item.mark.position)
        if drops.n >= CONFIRM_AFTER:
            self.drop, self.confirmed = (
                -drops.mean if self.rose else drops.mean,
                self.confirmed or confirms(drops),
            )
        self.drop = self.drop if progress.drop is None else progress.drop
        if self.lasted != "page":
            self.lasted = max(self.lasted, self._earned(progress, self.measurement), key=SEVERITIES.index)
            self.confirmed = self.confirmed or self.lasted != "none"
        self.measurement.facets.add(item.facets, item.x)
        # The drops leave out what harder topics and a first fall cost, which a recurring fall is allowed.
        whole = max(drops.mean, self.before - self.after)
        self.reach(item.mark.time, whole - 3 * drops.error if drops.n >= CONFIRM_AFTER else 0.0)
        self.assess()

    def add_beside(self, whole: "Incident", item: Item) -> None:
        """Of a slice: take a score of the whole series, which has fallen too."""
        assert self.measurement and whole.measurement
        came_first = max(self.triggered.position, self.retriggered) < whole.diagnosis.since.position
        if self.slice not in item.slices and whole.rose == self.rose and not came_first:
            self.measurement.add_to_rest(whole.measurement.drop_of(item, whole.rose), whole.changes)

    def reach(self, time: float | None, depth: float) -> None:
        self.last_time, self.depth, self.deepest = time, max(0.0, depth), max(self.deepest, depth)

    def changes_in(self, facets: Facets, usual: float, lasted: bool) -> list[Change]:
        """Those that its prompts and inputs bear out. `usual` is the level before."""
        changes = with_edit(facets.changes(usual, lasted=lasted), self.prompts)
        if self.diagnosis.inputs and self.diagnosis.inputs.clears_the_application:
            # One that came together with the new questions may have made them.
            changes = [change for change in changes if not facets.came_apart(change, usual)]
        changes = [change for change in changes if not self._may_follow_the_inputs(change, facets)]
        if self.diagnosis.inputs and (cut := self.diagnosis.inputs.history_cut):
            changes.append(Change("history", f"{cut[0]} or more", str(cut[1])))
        return changes

    def _may_follow_the_inputs(self, change: Change, facets: Facets) -> bool:
        tentative, inputs = self.prompts.is_tentative(change), self.diagnosis.inputs
        if not (tentative or facets.is_rerouting(change)):
            return change.field in SETTINGS and self._inputs_may_explain
        if inputs is None:  # votes may never have enough samples to read
            return tentative or (self._inputs_may_explain and self.voted is None)
        waits = inputs.n < _SHOWS_A_SHIFT and self.voted is None and change not in self.changes
        return waits or self._inputs_may_explain or inputs.may_be_the_mix(self.before - self.after)

    def assess(self) -> None:
        """Work out the causes and the severity from what is known now."""
        if (measurement := self.measurement) and self.model == SERVED:
            self.changes = list(dict.fromkeys(measurement.earlier_changes + self._named_in(measurement)))
            measurement.blamed = self.changes or measurement.blamed
        conclusion, causes = self.diagnosis.conclusion, {finding.cause for finding in self.diagnosis.held}
        if self.changes:
            causes.add("release")
        elif conclusion.fallback:
            causes.add(conclusion.fallback)
        is_cleared = causes <= _NO_FAULT and not _OF_THE_APPLICATION.isdisjoint(self.causes)
        explained = (
            bool(causes) and not causes & UNKNOWN and (is_cleared or not UNKNOWN.isdisjoint(self.causes))
        )
        if causes:  # a second diagnosis shows the causes of the first until it has its own
            self.causes = sorted(causes.union(self.earlier_causes), key=CAUSES.index)
        at_least = self.floor if explained else self.severity
        self.severity = max(self._severity(causes), at_least, key=SEVERITIES.index)

    def _named_in(self, measurement: Measurement) -> list[Change]:
        changes = self.changes_in(measurement.facets, mean(measurement.reference), self.lasted != "none")
        if changes and measurement.is_like_the_rest:  # the whole series has more samples to time them by
            changes = [change for change in changes if change.field in measurement.changed_for_all]
        inputs = self.diagnosis.inputs
        return changes + measurement.unrivalled if inputs and inputs.signals else changes

    def take(self, diagnosis: Diagnosis, context: Context | None) -> None:
        is_news = diagnosis.inputs != self.diagnosis.inputs
        self.diagnosis, self.context = diagnosis, context
        self.assess()
        if is_news and self.measurement and (inputs := diagnosis.inputs) and not inputs.signals:
            self.measurement.unrivalled = self.changes if inputs.n >= 2 * _SHOWS_A_SHIFT else []

    def fall_again(self, diagnosis: Diagnosis) -> None:
        if "judge" in self.causes:
            judged = self.diagnosis.tests.judged.get(self.model)
            lost = self.after - diagnosis.size - self.before  # its test may have seen the second fall too
            diagnosis.judged_before = max(lost, judged.effect if judged else self.diagnosis.judged_before)
        self.earlier_signs = [found for found in self.findings if found.signal and found.holds]
        self.earlier_causes = [cause for cause in self.causes if cause not in UNKNOWN]
        self.diagnosis, self.floor, self.drop, self.confirmed = diagnosis, self.severity, None, False
        self.lasted = "none"

    def _earned(self, progress: Progress, measurement: Measurement) -> Lasted:
        drops, lasted = measurement.drops, progress.lasted
        if self.confirmed and collapsed(drops, mean(measurement.reference)):
            return "page"
        # The series' blocks still hold the first fall, which has its cause.
        if self.earlier_causes and lasted == "page" and (drops.n < SECOND_FALL_LASTS or drops.mean < GRAVE):
            return "ticket"
        # On calm traffic too, a change of the traffic may be over in an hour.
        at_once = progress.ticket_from or (0.0 if self.causes and "traffic" not in self.causes else 1.0)
        is_clear = self.confirmed and drops.mean - 2 * drops.error >= at_once
        return "ticket" if lasted == "none" and is_clear else lasted

    def _severity(self, causes: set[str]) -> Severity:
        dropped = self.confirmed and not self.rose
        drop, lasted = (self.drop or 0.0) + 1e-9, self.lasted
        if self.anchored:  # the anchors are always the same questions, so there is no hard spell to wait out
            lasted = "page" if drop >= GRAVE else "ticket"
        if lasted != "none" and (usual := self.usual):
            # Votes that look much deeper than usual can't be sure of it until their praise is due.
            in_doubt = self.voted is not None and drop >= usual.depth + GRAVE
            lasted = "ticket" if usual.times == 1 or in_doubt else "none"
        # Users never see a control's answers, so its own fall wakes nobody.
        if dropped and self.model == SERVED and self.measure == "score":
            if causes & _OF_THE_APPLICATION and drop >= PAGE_WITH_RELEASE:
                return "page"
            # A gap to a stronger control widens with harder traffic alone.
            if causes & (UNKNOWN | _OF_THE_APPLICATION) and lasted == "page" and not self.pairwise:
                return "page"
        known = causes - UNKNOWN - _NO_FAULT
        own: Severity = "ticket" if dropped and (known or lasted != "none") else "none"
        return max([own, *(BY_NAME[cause].severity for cause in causes)], key=SEVERITIES.index)
