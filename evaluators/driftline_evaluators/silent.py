"""Silent failures: answers that are wrong although nothing signalled it."""

from collections.abc import Mapping

from driftline_evaluators.core import EMPTY, UNREADABLE, Answer, Role, Score, without_content
from driftline_evaluators.rules.refusal import is_refusal

_STOPS = {"length": "cut_off", "content_filter": "content_filtered"}


def signalled(answer: Answer) -> bool:
    """Whether the answer itself shows trouble: an error, a refusal, or that it is cut off or empty."""
    return signal_of(answer) is not None


def signal_of(answer: Answer) -> str | None:
    """How it shows: `error`, `cut_off`, `content_filtered`, `empty` or `refused`."""
    if answer.error is not None:
        return "error"
    if stopped := _STOPS.get(answer.finish_reason or ""):
        return stopped
    if without_content(answer) is EMPTY:
        return "empty"
    return "refused" if is_refusal(answer.text or "") else None


def silent_failure(answer: Answer, scores: Mapping[str, Score], roles: Mapping[str, Role]) -> bool | None:
    """Whether the answer is wrong with no sign of it. `scores` and `roles` are by evaluator.

    None when no correctness evaluator scored it: such an answer belongs in neither part of the share.
    """
    return fails_silently(signalled(answer), scores, roles)


def fails_silently(signal: bool, scores: Mapping[str, Score], roles: Mapping[str, Role]) -> bool | None:
    """As `silent_failure`, when only the result of `signalled` is left of the answer."""
    known = wrong = False
    for name, score in scores.items():
        role = roles.get(name, "other")
        if score.value is None or role == "other":
            continue
        known |= role == "correctness"
        if score.value < 0.5:
            wrong |= role == "correctness"
            signal |= role == "format" or score == UNREADABLE
    return wrong and not signal if known else None
