"""Gets a diagnosis its verdict from the pool's sequential test."""

from driftline.config import SERVED
from driftline.drift.anchors.pool import Pool
from driftline.drift.anchors.state import SequentialTest, Verdict
from driftline.drift.diagnosis.state import JOINS_WITHIN, Diagnosis, Subject, Worse


def follow_test(pool: Pool, subject: Subject, diagnosis: Diagnosis, sampled: int, last_seq: int) -> bool:
    """Start a test if one is needed, and take what it says. Return whether more is to be expected soon."""
    earlier, name = diagnosis.verdict, subject.evaluator
    if name not in pool.evaluators:
        diagnosis.verdict = None
        return False
    if earlier.outcome != "open" if earlier else diagnosis.phase == "tested":
        return False
    whole, test = pool.test_of(None), pool.test_of(subject.slice)
    if whole and _has_just_blamed(whole, name, diagnosis, sampled):
        test = whole
    elif not (earlier and test and test.judged == earlier.run):
        test = pool.test_now(subject.slice, abs(subject.move.size), sampled, last_seq)
    if earlier and test is None and pool.awaits_baseline:
        return True  # an edit of the config ended its test, and another is to follow
    diagnosis.verdict = verdict = test.verdicts.get(name) if test else None
    return bool(test and verdict and verdict.outcome == "open" and not pool.is_held_up(test))


def concerns(diagnosis: Diagnosis, in_slice: str | None) -> bool:
    """Whether the whole pool's verdict of `worse` is news for it. A slice's own anchors know better."""
    outcome = diagnosis.verdict and diagnosis.verdict.outcome
    return outcome != "worse" and (in_slice is None or outcome != "cleared")


def with_worst(worse: list[Worse], verdict: Verdict | None) -> list[Worse]:
    """With the served model's examples from the test that blames it."""
    if verdict is None or verdict.outcome != "worse":
        return worse
    others = [entry for entry in worse if entry.model != SERVED]
    return [Worse(SERVED, verdict.run, verdict.run, list(verdict.worst)), *others]


def _has_just_blamed(test: SequentialTest, evaluator: str, diagnosis: Diagnosis, sampled: int) -> bool:
    """Answers that were taken before a change say nothing of it."""
    verdict = test.verdicts.get(evaluator)
    recent = diagnosis.since.position <= test.last_seq and sampled - test.sampled <= JOINS_WITHIN
    return recent and verdict is not None and verdict.outcome == "worse"
