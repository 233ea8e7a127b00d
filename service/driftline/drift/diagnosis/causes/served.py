"""Does the served model answer the same anchors worse?"""

from collections.abc import Iterator, Sequence

from driftline.config import SERVED
from driftline.drift.anchors.state import Verdict
from driftline.drift.diagnosis.facts import Cause, Facts, Finding, Tests
from driftline.stats.intervals import Z_01
from driftline.stats.paired import Difference


def is_blamed(tests: Tests) -> bool:
    """By the first anchors alone."""
    return SERVED in tests.answers and tests.answers[SERVED].z < -Z_01


def _test(facts: Facts, held: Sequence[Finding]) -> Iterator[Finding]:
    """The sequential test decides. A pool that is too small for it is also held to a test of fixed size."""
    verdict, first = facts.verdict, facts.tests.answers.get(SERVED)
    decisive = verdict is not None and verdict.decisive
    if first and not decisive and is_blamed(facts.tests) and _agrees(verdict, first):
        yield Finding.of("served", SERVED, first, True)
    elif (
        verdict and verdict.change.n and (decisive or verdict.outcome == "worse" or _has_more(verdict, first))
    ):
        yield Finding.of("served", SERVED, verdict.change, verdict.outcome == "worse")
    elif first and not decisive and not is_blamed(facts.tests):
        yield Finding.of("served", SERVED, first, False)


def _agrees(verdict: Verdict | None, first: Difference) -> bool:
    """The first anchors may be unlucky for an equally good model, so any others must bear them out."""
    if verdict is None:
        return True
    return verdict.outcome != "open" and (verdict.change.z < -Z_01 or not _has_more(verdict, first))


def _has_more(verdict: Verdict, first: Difference | None) -> bool:
    return first is None or verdict.change.n > first.n


def _qualified(held: Sequence[Finding], mended: bool) -> str | None:
    return _MENDED if mended else None


_MENDED = (
    "The served model answered the same anchors worse, and has since recovered: "
    "if the scores stay low, look for another cause."
)
_SENTENCE = "The served model now answers the same anchors worse."
CAUSE = Cause("served", 10, _SENTENCE, _test, of_a_model=True, severity="page", qualified=_qualified)
