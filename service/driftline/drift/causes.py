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

_Z_10, _Z_05, _Z_01, _Z_001 = 1.645, 1.960, 2.576, 3.291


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
    """What the anchors say.

    `answers` is each model's fresh answers against its stored ones, both judged today. `offsets` is the
    same with the stored ones as they were first judged. `waiting` is true while a result is due soon.
    """

    answers: dict[str, Difference] = {}
    offsets: dict[str, Difference] = {}
    judge: Difference | None = None
    enough: bool = False
    waiting: bool = False


class Look(Struct, frozen=True):
    """Each witness's production mean since the change point, against its mean before."""

    stage: Stage
    witnesses: dict[str, Difference]


class Conclusion(Struct, frozen=True):
    """`fallback` is the cause to name when no release explains the incident either."""

    findings: tuple[Finding, ...] = ()
    fallback: str | None = None


def conclude(
    model: str,
    rose: bool,
    tests: Tests,
    looks: list[Look],
    reached: Stage,
    broken_pins: list[Finding],
    unaccounted: bool,
) -> Conclusion:
    """For an incident of `model`. `reached` is the last stage that was looked at, or given up.

    `unaccounted` says that the served series has a confirmed drop, and no release to put it down to.
    """
    sign = 1 if rose else -1
    findings = list(_anchor_findings(tests))
    findings += [pin for pin in broken_pins if not _settles(findings, pin)]
    if tests.waiting:  # a harsher judge or a worse control would pass for harder traffic
        return Conclusion(tuple(findings))
    if traffic := _traffic(sign, tests, looks, [f for f in findings if f.holds]):
        findings.append(traffic)
    held = [f for f in findings if f.holds]
    # A change in another model, or in the other direction, is worth naming and still explains nothing.
    explained = any(
        f.cause == "traffic" or (_concerns(f, model) and sign * (f.effect or sign) > 0) for f in held
    )
    if explained or reached < (Stage.LAST if held else Stage.FIRST if tests.enough else Stage.EARLY):
        return Conclusion(tuple(findings))
    if not tests.enough:
        return Conclusion(tuple(findings), "unverified")
    # A different model at temperature 0 flips many answers both ways, which hides a real loss from the
    # strict test. With every other cause ruled out, a loss of five points on the anchors needs less.
    if unaccounted and tests.answers[SERVED].effect <= -0.05 and tests.answers[SERVED].z < -_Z_10:
        return Conclusion(tuple(replace(f, holds=True) if f.cause == "served" else f for f in findings))
    return Conclusion(tuple(findings), "unexplained")


def _settles(findings: list[Finding], pin: Finding) -> bool:
    """A judge's test on the anchors says more than its pin. A control's only does when it holds."""
    return any(
        f.cause == pin.cause and (f.cause == "judge" or (f.holds and f.model == pin.model)) for f in findings
    )


def blames_served(tests: Tests) -> bool:
    return SERVED in tests.answers and tests.answers[SERVED].z < -_Z_01


def _concerns(finding: Finding, model: str) -> bool:
    return finding.cause == "judge" or finding.model == model


def _anchor_findings(tests: Tests) -> Iterator[Finding]:
    for model, change in tests.answers.items():
        if model == SERVED:
            yield _finding("served", model, change, blames_served(tests))
        else:
            yield _finding("control", model, change, abs(change.z) > _Z_01)
    if tests.judge:
        yield _finding("judge", None, tests.judge, abs(tests.judge.z) > _Z_01)


def _traffic(sign: int, tests: Tests, looks: list[Look], held: list[Finding]) -> Finding | None:
    """The newest look at which traffic holds, or else the newest."""
    finding = None
    for look in looks:
        # A witness that has moved itself is the last choice.
        for witness in sorted(look.witnesses, key=lambda name: any(f.model == name for f in held))[:1]:
            change, bar = look.witnesses[witness], _Z_01 if held else _Z_05
            if any(_concerns(f, witness) for f in held):
                if witness not in tests.offsets:
                    continue
                change, bar = change.less(tests.offsets[witness]), _Z_001
            holds = sign * change.z > (_Z_001 if look.stage == Stage.EARLY else bar)
            if holds or not (finding and finding.holds):
                finding = _finding("traffic", witness, change, holds)
    return finding


def _finding(cause: str, model: str | None, change: Difference, holds: bool) -> Finding:
    return Finding(cause, model, holds, change.effect, change.lower, change.upper, change.n, change.z)


def next_look(done: int, at_trigger: int) -> tuple[Stage, int] | None:
    """The look after one at `done` samples, when `at_trigger` had come since the change point by then."""
    first = max(200, at_trigger)
    plan = [(Stage.EARLY, n) for n in (50, 100) if 2 * n > at_trigger]
    plan += [(Stage.FIRST, first), (Stage.LAST, max(600, first + 200))]
    return next(((stage, n) for stage, n in plan if n > done), None)
