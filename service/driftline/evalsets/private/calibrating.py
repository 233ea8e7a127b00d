"""A judge's scores against people's labels: the reviewers' on the random share, or users' feedback."""

from msgspec import Struct

from driftline.config import SERVED
from driftline.config.base import nearest
from driftline.errors import ConflictError, NotFoundError
from driftline.evalsets.private import candidates
from driftline.evalsets.private.complaints import complained_of
from driftline.evalsets.private.parts import Parts
from driftline.stats.calibration import Confusion, corrected
from driftline.stats.intervals import Estimate, weighted_estimate
from driftline.store import review
from driftline.store.feedback import values_of_samples

_ENOUGH = 30
_SELF_CHOSEN = "users choose which answers to rate, so the corrected score is no estimate for all traffic"


class Calibration(Struct, frozen=True):
    """`judge` is its own mean over the stored samples, and `corrected` what people would have given.

    Of the labels that were left out, `not_random` were picked for a reason, and `unscored` have no score.
    `against` is the feedback evaluator that gave the labels, if one did.
    """

    benchmark: str
    evaluator: str
    labels: int
    agreement: float
    kappa: float | None
    confusion: Confusion
    judge: Estimate
    corrected: Estimate
    not_random: int
    unscored: int
    warnings: list[str]
    against: str | None = None


def calibrate(parts: Parts, benchmark: str, evaluator: str, against: str | None = None) -> Calibration:
    """Without `against`, a benchmark's first feedback evaluator stands in while no reviewer has labelled."""
    plan = parts.ledger.position.plans.get(benchmark) or parts.config.plan(benchmark)
    series = {s.evaluator: s for s in plan.series if s.model == SERVED}
    feedback = {s.evaluator: s.key for s in plan.feedback}
    if evaluator in feedback:
        raise ConflictError(f"{evaluator} is feedback; to hold a judge against it, give it as --against")
    if against is not None and against not in feedback:
        raise NotFoundError(
            f"{benchmark} has no feedback evaluator '{against}'; {nearest(against, feedback)}"
        )
    if evaluator not in series:
        raise NotFoundError(f"{benchmark} has no evaluator '{evaluator}'; {nearest(evaluator, series)}")
    if series[evaluator].against:
        raise ConflictError(f"{evaluator} prefers one of two answers, and people's labels are of one")
    drawn, labelled = _reviewed(parts, benchmark)
    if against := against or (None if labelled else next(iter(feedback), None)):
        votes = values_of_samples(parts.store, [feedback[against]], benchmark)
        drawn, labelled = {seq: value for seq, _, value, _ in votes}, len(votes)
    key = series[evaluator].key
    rows = review.values_of(parts.store, list(drawn), [key])
    if len(rows) < 2 and against:
        raise ConflictError(f"too few samples have a score from both {against} and {evaluator} ({len(rows)})")
    if len(rows) < 2 <= len(drawn) - len(rows):
        raise ConflictError(
            f"{len(drawn)} answers are marked, and {evaluator} has a score for {len(rows)} of them; "
            "`driftline status` says why its samples are unscored"
        )
    if len(rows) < 2:
        raise ConflictError(
            f"too few randomly picked answers have both a label and a score from {evaluator} ({len(rows)}); "
            f"mark {_ENOUGH} or more pass or fail in the review"
        )
    labels, scores = [drawn[seq] for seq, _, _ in rows], [value for _, _, value in rows]
    confusion = Confusion.of(labels, scores)
    warnings = [f"with under {_ENOUGH} labels, these figures are rough"] * (len(rows) < _ENOUGH)
    warnings += [_SELF_CHOSEN] * bool(against)
    return Calibration(
        benchmark,
        evaluator,
        len(rows),
        confusion.agreement,
        confusion.kappa,
        confusion,
        weighted_estimate(review.weighted_scores(parts.store, key, [])),
        corrected(labels, scores, review.weighted_scores(parts.store, key, list(drawn))),
        labelled - len(drawn),
        len(drawn) - len(rows),
        warnings,
        against,
    )


def _reviewed(parts: Parts, benchmark: str) -> tuple[dict[int, float], int]:
    """The random share's labels by sample, and how many labels there are in all.

    One that a complaint moved up the queue counts only once the others have reached its own place.
    """
    labelled = [
        (c.seq, c.place, c.label, c.random) for c in candidates.each(parts.store, benchmark) if c.label
    ]
    moved = complained_of(parts, benchmark)
    reached = max((place for seq, place, _, _ in labelled if seq not in moved), default=-1)
    fair = (row for row in sorted(labelled) if row[0] not in moved or row[1] <= reached)
    return {seq: float(label == "pass") for seq, _, label, random in fair if random}, len(labelled)
