"""From the tests' results to the causes that hold. Pure, so the study runs exactly this."""

from collections.abc import Iterator
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from driftline.config import SERVED
from driftline.stats.paired import Difference

CAUSES = ("served", "release", "judge", "control", "traffic", "unexplained", "unverified")
"""In order of who must act first: an alert carries the first that holds."""

UNKNOWN = frozenset({"unexplained", "unverified"})
FEWEST_ANCHORS = 50

_Z_10, _Z_02, _Z_01, _Z_001 = 1.645, 2.326, 2.576, 3.291


class Stage(IntEnum):
    """Of the looks at the traffic. An early one can only name a large shift."""

    NONE = 0
    EARLY = 1
    FIRST = 2
    LAST = 3


class Finding(Struct, frozen=True):
    """One test. `effect` is new less old, with its 95% interval, over `n` anchors or samples."""

    cause: str
    model: str | None
    holds: bool
    effect: float | None = None
    lower: float | None = None
    upper: float | None = None
    n: int = 0
    z: float | None = None
    pin_broke: bool = False


class Tests(Struct):
    """What the anchors say, by model.

    `answers` is the fresh answers against the stored ones, both judged today. `judged` is the stored ones
    today against their first scores, and `judge` the same over all models. `offsets` is both changes
    together. `waiting` is true while a result is due soon.
    """

    answers: dict[str, Difference] = {}
    judged: dict[str, Difference] = {}
    offsets: dict[str, Difference] = {}
    judge: Difference | None = None
    enough: bool = False
    waiting: bool = False


class Move(Struct, frozen=True):
    """What is to be explained. `size` is new less old. `released` says that a release goes with it."""

    model: str
    size: float
    confirmed: bool
    released: bool = False

    def along(self, value: float) -> float:
        """`value`, counted in the direction of the move."""
        return value if self.size > 0 else -value


class Look(Struct, frozen=True):
    """Each witness's production mean since the change point, against its mean before."""

    stage: Stage
    witnesses: dict[str, Difference]


class Conclusion(Struct, frozen=True):
    """`fallback` is the cause to name when no release explains the incident either."""

    findings: tuple[Finding, ...] = ()
    fallback: str | None = None


def conclude(
    move: Move, tests: Tests, looks: list[Look], reached: Stage, pins: list[Finding], *, give_up: bool = False
) -> Conclusion:
    """`reached` is the last stage that was looked at, and `pins` are the broken ones.

    With `give_up`, a look that is still needed is not waited for.
    """
    findings = list(_anchor_findings(move, tests))
    findings += [pin for pin in pins if not _settles(findings, pin)]
    if tests.waiting:  # a harsher judge or a worse control would pass for harder traffic
        return Conclusion(tuple(findings))
    if traffic := _traffic(move, tests, looks, [f for f in findings if f.holds]):
        findings.append(traffic)
    held = [f for f in findings if f.holds]
    if any(_explains(f, move) for f in held):
        return Conclusion(tuple(findings))
    # A look that leans towards the traffic is no ground for a page: the last one decides.
    unsure = bool(held) or bool(traffic and move.along(traffic.effect or 0) >= abs(move.size) / 4)
    if reached < (Stage.LAST if unsure else Stage.FIRST if tests.enough else Stage.EARLY):
        return Conclusion(tuple(findings), "unverified" if give_up else None)
    if not tests.enough:
        return Conclusion(tuple(findings), "unverified")
    if move.confirmed and not move.released and _suspect(move, tests):
        own = [replace(f, holds=True) if f.model == move.model and f is not traffic else f for f in findings]
        return Conclusion(tuple(own))
    return Conclusion(tuple(findings), "unexplained")


def blames_served(tests: Tests) -> bool:
    return SERVED in tests.answers and tests.answers[SERVED].z < -_Z_01


def _suspect(move: Move, tests: Tests) -> bool:
    """Another model at temperature 0 flips many answers both ways, which hides a real loss from the strict
    test. Once every other cause is ruled out, five points on the anchors need less."""
    change = tests.answers.get(move.model, Difference())
    return move.along(change.effect) >= 0.05 and move.along(change.z) > _Z_10


def _explains(finding: Finding, move: Move) -> bool:
    """A change in another model, or in the other direction, is worth naming and still explains nothing."""
    concerns = finding.cause in ("judge", "traffic") or finding.model == move.model
    return concerns and (finding.effect is None or move.along(finding.effect) > 0)


def _settles(findings: list[Finding], pin: Finding) -> bool:
    """A judge's test on the anchors says more than its pin. A control's only does when it holds."""
    return any(
        f.cause == pin.cause and (f.cause == "judge" or (f.holds and f.model == pin.model)) for f in findings
    )


def _anchor_findings(move: Move, tests: Tests) -> Iterator[Finding]:
    def moved(change: Difference) -> bool:
        # Several tests run each time, so a change far smaller than the move needs more to be named.
        return abs(change.z) > (_Z_01 if abs(change.effect) >= abs(move.size) / 2 else _Z_001)

    for model, change in tests.answers.items():
        if model == SERVED:
            yield _finding("served", model, change, blames_served(tests))
        else:
            yield _finding("control", model, change, moved(change))
    if tests.judge:
        yield _finding("judge", None, tests.judge, moved(tests.judge))


def _traffic(move: Move, tests: Tests, looks: list[Look], held: list[Finding]) -> Finding | None:
    """The newest look at which traffic holds, or else the newest."""
    changed, judge_changed = (
        {f.model for f in held if f.cause != "judge"},
        any(f.cause == "judge" for f in held),
    )
    # A control is a witness of its own move only when the anchors vouch for it.
    vouched = move.model in tests.answers and not _suspect(move, tests)
    finding = None
    for look in looks:
        able = [name for name in look.witnesses if name != move.model or vouched]
        if not able:
            continue
        witness = min(able, key=lambda name: (name in changed, name == SERVED))
        change, bar = look.witnesses[witness], _Z_01 if held or move.released else _Z_02
        if witness in changed or judge_changed:
            offset = (tests.offsets if witness in changed else tests.judged).get(witness)
            if offset is None:
                continue
            change = change.less(offset)
            if witness == move.model:  # its own trigger picked these samples for being extreme
                bar = _Z_001
        holds = move.along(change.z) > (_Z_001 if look.stage == Stage.EARLY else bar)
        if holds or not (finding and finding.holds):
            finding = _finding("traffic", witness, change, holds)
    return finding


def _finding(cause: str, model: str | None, change: Difference, holds: bool) -> Finding:
    return Finding(cause, model, holds, change.effect, change.lower, change.upper, change.n, change.z)


def next_look(done: int, at_trigger: int) -> tuple[Stage, int] | None:
    """The look after one at `done` samples, when `at_trigger` had come since the change point by then."""
    first = max(200, at_trigger)
    plan = [(Stage.EARLY, n) for n in (50, 100) if 2 * n > at_trigger]
    plan += [(Stage.FIRST, first), (Stage.LAST, max(600, 2 * first))]
    return next(((stage, n) for stage, n in plan if n > done), None)
