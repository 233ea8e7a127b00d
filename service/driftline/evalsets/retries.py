"""Which of a finished run's calls failed, and when they are made again."""

from collections.abc import Container

from driftline.clock import Clock
from driftline.evalsets.runs import Cell, Run, Runs
from driftline_evaluators.core import OTHER_KIND_OF_ANSWER

NOTHING_TO_SCORE = OTHER_KIND_OF_ANSWER | {
    *("no_reference", "invalid_reference", "no_context", "no_tools", "invalid_tool_schema"),
    *("incomplete", "not_recorded", "replay", "language_unknown", "not_applicable"),
}


def has_failed(cell: Cell, evaluators: Container[str]) -> bool:
    """Whether another try could bring its answer, or a score of one of `evaluators`."""
    return cell.answer is None or failure_of(cell, evaluators) is not None


def failure_of(cell: Cell, evaluators: Container[str]) -> str | None:
    """Why its call failed, or else one of `evaluators`."""
    unscored = (s.reason for name, s in cell.scores.items() if name in evaluators and s.value is None)
    return cell.failure or next((reason for reason in unscored if reason not in NOTHING_TO_SCORE), None)


def mostly_failed(cells: list[Cell], evaluators: Container[str]) -> bool:
    return 2 * sum(has_failed(cell, evaluators) for cell in cells) > len(cells)


class Retries:
    """Takes up failed runs again, after a pause that doubles from `first_s` to `longest_s`."""

    def __init__(self, runs: Runs, clock: Clock, first_s: float, longest_s: float) -> None:
        self._runs, self._clock, self._first_s, self._longest_s = runs, clock, first_s, longest_s
        self._pauses: dict[int, float] = {}
        self._due: dict[int, float] = {}

    def retry_when_due(self, run: Run, *, at_once: bool = False) -> bool:
        """Call for as long as a finished run counts as failed. Return whether it was taken up."""
        now, pause = self._clock(), self._pauses.get(run.number, self._first_s)
        if now < self._due.setdefault(run.number, now + pause) and not at_once:
            return False
        self._runs.retry(run)
        del self._due[run.number]
        self._pauses[run.number] = min(self._longest_s, 2 * pause)
        return True
