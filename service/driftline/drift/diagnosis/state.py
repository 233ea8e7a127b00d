"""What a diagnosis is asked, and what it knows so far."""

from typing import Literal, NamedTuple

from msgspec import Struct

from driftline.clock import HOUR
from driftline.config import SERVED
from driftline.drift.anchors.state import AnchorPosition, Inquiry, Verdict
from driftline.drift.diagnosis.conclusion import Conclusion
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.facts import Finding, Look, Move, Stage, Tests
from driftline.drift.diagnosis.inputs.evidence import Evidence
from driftline.stats.detector import Mark

JOINS_WITHIN = 600  # samples
NO_RESULT_AFTER_S = HOUR

Phase = Literal["new", "waiting", "overdue", "tested"]
"""Of the anchors' part. While `waiting`, a result is due soon, and no fall is called unexplained. Once it is
`overdue` the diagnosis goes on without it, and still takes it. When `tested`, they have no more to say."""


class Worse(Struct, frozen=True):
    """Anchors that scored lower in the run `new` than in `old`, the worst first. No `model` is the judge.

    A sequential test's run is both: it has the stored answers beside the fresh ones.
    """

    model: str
    old: int
    new: int
    positions: list[AnchorPosition]


class Diagnosis(Struct):
    """`since` is the change point, and `at_trigger` counts the samples from it to the trigger.
    `size` is the change in score as the trigger saw it.

    For an incident that a pass or a test found, `after_run` is its run. `no_anchors` is why the anchors
    can't tell. `look_due` is the sample up to which a look waits for other models' scores, and since when.
    `judged_before` is as in `Move`. When the fall was sure to be `asked_at` so deep, it wanted an inquiry
    that is newer than the run `asked_after`. The served model is `mended` when later anchors have cleared it.
    """

    since: Mark
    at_trigger: int = 0
    size: float = 0.0
    started_at: float = 0.0
    after_run: int | None = None
    phase: Phase = "new"
    inquiry: Inquiry | None = None
    tests: Tests = Tests()
    no_anchors: str | None = None
    worse: list[Worse] = []
    looks: tuple[Look, ...] = ()
    looked_at: int = 0
    look_due: tuple[int, float] | None = None
    reached: Stage = Stage.NONE
    broken_pins: tuple[Finding, ...] = ()
    conclusion: Conclusion = Conclusion()
    verdict: Verdict | None = None
    inputs: Evidence | None = None
    judged_before: float = 0.0
    mended: bool = False
    asked_at: float = 0.0
    asked_after: int = 0

    @property
    def held(self) -> list[Finding]:
        return [finding for finding in self.conclusion.findings if finding.holds]

    @property
    def runs(self) -> set[int]:
        """Those that hold its evidence."""
        return (self.inquiry.runs if self.inquiry else set()) | (
            {self.verdict.run} if self.verdict else set()
        )

    @property
    def is_tested(self) -> bool:
        """Whether the anchors have no more to say."""
        return self.phase == "tested" and not (self.verdict and self.verdict.outcome == "open")

    @property
    def is_worse(self) -> bool:
        """Whether a sequential test has blamed the served model."""
        return self.verdict is not None and self.verdict.outcome == "worse"

    def can_use(self, inquiry: Inquiry, sampled: int) -> bool:
        """Answers that were taken before a change say nothing of it."""
        if inquiry.fresh[SERVED] <= self.asked_after:
            return False
        if self.after_run is not None:
            return inquiry.fresh[SERVED] > self.after_run
        return self.since.position <= inquiry.last_seq and sampled - inquiry.sampled <= JOINS_WITHIN


class Subject(NamedTuple):
    """An open incident, as a diagnosis sees it. `series` is the key of its series, unless a pass found it."""

    id: str
    evaluator: str
    slice: str | None
    began: Mark
    pairwise: bool
    move: Move
    series: str | None
    context: Context | None
