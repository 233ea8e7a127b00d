"""What a cause is, what its test may look at, and the evidence that it returns."""

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from driftline.drift.anchors.state import FEWEST_ANCHORS, Verdict
from driftline.drift.diagnosis.context import Context
from driftline.drift.diagnosis.inputs.evidence import Evidence, Signal
from driftline.stats.intervals import Z_001, Z_01, Z_10
from driftline.stats.paired import Difference

Severity = Literal["none", "ticket", "page"]


class Stage(IntEnum):
    """Of the looks at the traffic. An early one can only name a large shift."""

    NONE = 0
    EARLY = 1
    FIRST = 2
    LAST = 3


class Finding(Struct, frozen=True):
    """One test. `effect` is new less old, with its 95% interval, over `n` anchors or samples.

    `signal` is what has worsened in the documents or tools. With `input_changed`, another model moved too,
    though not for the questions' sake.
    """

    cause: str
    model: str | None
    holds: bool
    effect: float | None = None
    lower: float | None = None
    upper: float | None = None
    n: int = 0
    z: float | None = None
    pin_broke: bool = False
    signal: Signal | None = None
    input_changed: bool = False

    @classmethod
    def of(cls, cause: str, model: str | None, change: Difference, holds: bool) -> "Finding":
        return cls(cause, model, holds, change.effect, change.lower, change.upper, change.n, change.z)


class Tests(Struct, frozen=True):
    """What the anchors say, by model.

    `answers` is the fresh answers against the stored ones, both judged today. `judged` is the stored ones
    today against their first scores, and `judge` the same over all models. `offsets` is both changes
    together. `enough` is whether the served model's test has the anchors to clear it.
    """

    answers: dict[str, Difference] = {}
    judged: dict[str, Difference] = {}
    offsets: dict[str, Difference] = {}
    judge: Difference | None = None
    enough: bool = False


class Move(NamedTuple):
    """What is to be explained. `size` is new less old. `released` says that a release goes with it.

    It is a fall of `at_least` so much, by the samples after its trigger. `judged_before` is the change of the
    judge that an earlier fall has used up.
    """

    model: str
    size: float
    confirmed: bool
    released: bool = False
    at_least: float = 0.0
    judged_before: float = 0.0

    def along(self, value: float) -> float:
        """`value`, counted in the direction of the move."""
        return value if self.size > 0 else -value

    def stands_out(self, change: Difference) -> bool:
        """Several tests run each time, so a change far smaller than the move needs more to be named."""
        return abs(change.z) > (Z_01 if abs(change.effect) >= abs(self.size) / 2 else Z_001)

    def finds_the_judge(self, tests: Tests) -> bool:
        """Whether these tests show it to have changed."""
        return tests.judge is not None and self.stands_out(tests.judge)


class Look(Struct, frozen=True):
    """Other models' production means since the change point, against their means before."""

    stage: Stage
    models: dict[str, Difference]


class Facts(NamedTuple):
    """`pins` are the broken ones. `waiting` is true while a result of the anchors is due soon."""

    move: Move
    tests: Tests
    looks: Sequence[Look] = ()
    pins: Sequence[Finding] = ()
    waiting: bool = False
    context: Context | None = None
    verdict: Verdict | None = None
    inputs: Evidence | None = None

    def signals(self, cause: str) -> list[Finding]:
        """An edit of the prompt changes what it shares with the questions, whatever the documents are."""
        found = (s for s in self.inputs.signals if s.cause == cause) if self.inputs else ()
        sure = (signal for signal in found if not (signal.from_prompt and self.move.released))
        return [Finding(cause, None, True, signal=signal) for signal in sure]

    @property
    def enough(self) -> bool:
        """Whether the anchors could clear the served model."""
        if self.verdict and (self.verdict.decisive or not self.tests.enough):
            return self.verdict.change.n >= FEWEST_ANCHORS
        return self.tests.enough

    @property
    def leans(self) -> bool:
        """Whether the anchors hint at a change in the model that moved. That blames nobody."""
        change = self.tests.answers.get(self.move.model, Difference())
        return self.move.along(change.effect) >= 0.05 and self.move.along(change.z) > Z_10


class Cause(NamedTuple):
    """The lower its `rank`, the sooner someone must act, and an alert carries the first cause that holds.

    `test` is given the facts, and the findings of lower rank that hold. A cause `of_a_model` explains only
    that model's move. `severity` is the least that an incident with this cause has. Where it holds and
    `falls_short`, the rest of the move needs another cause. `qualified` gives another sentence where
    `sentence` would say too much. It gets the findings that hold, and whether the served model has recovered.
    """

    name: str
    rank: int
    sentence: str
    test: Callable[[Facts, Sequence[Finding]], Iterable[Finding]] = lambda facts, held: ()
    of_a_model: bool = False
    severity: Severity = "none"
    falls_short: Callable[[Facts], bool] = lambda facts: False
    qualified: Callable[[Sequence[Finding], bool], str | None] = lambda held, mended: None
