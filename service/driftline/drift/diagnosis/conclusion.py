"""From the facts to the causes that hold. Pure, so the study runs exactly this."""

from msgspec import Struct

from driftline.drift.diagnosis.causes import BY_NAME
from driftline.drift.diagnosis.facts import Facts, Finding, Stage


class Conclusion(Struct, frozen=True):
    """`fallback` is the cause to name when no release explains the incident either."""

    findings: tuple[Finding, ...] = ()
    fallback: str | None = None


def conclude(facts: Facts, reached: Stage, *, give_up: bool = False) -> Conclusion:
    """`reached` is the last stage that was looked at. With `give_up`, a further look is not waited for."""
    move, enough, findings = facts.move, facts.enough, tuple[Finding, ...]()
    for cause in BY_NAME.values():
        findings += tuple(cause.test(facts, [f for f in findings if f.holds]))
    held = [f for f in findings if f.holds]
    if facts.waiting or any(_explains(f, facts) for f in held):
        return Conclusion(findings)
    # A look that leans towards the traffic is no ground for a page: the last one decides.
    leans = any(f.cause == "traffic" and move.along(f.effect or 0) >= abs(move.size) / 4 for f in findings)
    if reached < (Stage.LAST if held or leans else Stage.FIRST if enough else Stage.EARLY):
        return Conclusion(findings, "unverified" if give_up else None)
    # A control that fell too shows that the input changed, and no anchors could say more.
    tested = enough or any(f.input_changed for f in findings)
    return Conclusion(findings, "unexplained" if tested else "unverified")


def _explains(finding: Finding, facts: Facts) -> bool:
    """A change in another model, or in the other direction, is worth naming and still explains nothing."""
    move, cause = facts.move, BY_NAME[finding.cause]
    concerns = (finding.model == move.model or not cause.of_a_model) and not cause.falls_short(facts)
    return concerns and (finding.effect is None or move.along(finding.effect) > 0)
