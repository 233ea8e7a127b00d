"""One round of probes: takes a model's answers for its pin, or checks them against it."""

from msgspec import Struct

from driftline.models import Endpoint, probes
from driftline.models.probes import QUESTIONS, REPEATS
from driftline_evaluators import ModelError

_BUDGET_SHARE = 0.25  # of the calls left today: the most that a round may need


class Recorded(Struct, frozen=True):
    """`answers` is by question. `steady` is how they were asked for."""

    answers: list[list[str]]
    steady: bool


def record(endpoint: Endpoint) -> Recorded:
    """Raises ModelError."""
    _afford(endpoint)
    try:
        return Recorded(_ask_all(endpoint, REPEATS, steady=True), steady=True)
    except ModelError as error:
        # A reasoning model refuses a temperature, or spends a short answer on thinking.
        if error.reason not in ("bad_request", "empty"):
            raise
    return Recorded(_ask_all(endpoint, REPEATS, steady=False), steady=False)


def check(endpoint: Endpoint, pinned: Recorded, *, broken: int) -> int:
    """How many questions are answered otherwise than they were, or 0. Raises ModelError.

    `broken` is the last result. It stands until the answers are plainly the old ones, so that a model
    whose change is hard to see doesn't break and mend its pin by turns.
    """
    _afford(endpoint)
    first = _ask_all(endpoint, 1, steady=pinned.steady)
    if not broken and not probes.surprising(pinned.answers, first):
        return 0
    rest = _ask_all(endpoint, REPEATS - 1, steady=pinned.steady)
    fresh = [a + b for a, b in zip(first, rest, strict=True)]
    if broken and not probes.alike(pinned.answers, fresh):
        return broken
    return probes.changed(pinned.answers, fresh)


def _afford(endpoint: Endpoint) -> None:
    limit, spent = endpoint.budget.limits.calls_per_day, endpoint.budget.today.calls
    if limit and len(QUESTIONS) * REPEATS > _BUDGET_SHARE * (limit - spent):
        raise ModelError("budget_low")


def _ask_all(endpoint: Endpoint, repeats: int, *, steady: bool) -> list[list[str]]:
    # A question's repeats are apart, so that they meet the server in different states.
    rounds = [[probes.ask(endpoint, q, steady=steady) for q in QUESTIONS] for _ in range(repeats)]
    return [list(answers) for answers in zip(*rounds, strict=True)]
