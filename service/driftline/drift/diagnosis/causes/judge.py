"""Does the judge score the same stored answers differently?"""

from collections.abc import Sequence

from driftline.drift.diagnosis.facts import Cause, Facts, Finding
from driftline.stats.persistence import GRAVE


def _test(facts: Facts, held: Sequence[Finding]) -> list[Finding]:
    """Its test on the anchors says more than its pin."""
    if change := facts.tests.judge:
        return [Finding.of("judge", None, change, facts.move.finds_the_judge(facts.tests))]
    return [pin for pin in facts.pins if pin.cause == "judge"]


def is_outgrown(facts: Facts) -> bool:
    """Whether a grave fall is left, once the judge has all that its interval allows."""
    move, change = facts.move, facts.tests.judged.get(facts.move.model)
    if not (change and move.finds_the_judge(facts.tests)):
        return False
    return move.at_least + min(0, change.lower - move.judged_before) >= GRAVE


def _qualified(held: Sequence[Finding], mended: bool) -> str | None:
    by_its_pin = held and all(finding.pin_broke for finding in held)
    return "The judge is no longer the model that was pinned." if by_its_pin else None


_SENTENCE = "The judge now scores the same stored answers differently."
CAUSE = Cause("judge", 30, _SENTENCE, _test, severity="ticket", falls_short=is_outgrown, qualified=_qualified)
