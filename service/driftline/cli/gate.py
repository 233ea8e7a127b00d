"""Whether a scan that found no drift may pass."""

from collections import Counter

from driftline.config import SERVED, Config
from driftline.drift.condition import LEAST_COVERAGE
from driftline.drift.status import Status
from driftline.drift.views import ScoreView
from driftline.errors import ServiceError
from driftline.models import failures
from driftline_evaluators.judges.verdict import WITHOUT_VERDICT

_FAILURES = {*failures.OUTAGES, *failures.LASTING, *failures.OF_THE_REQUEST, *WITHOUT_VERDICT}
_FAILURES |= {failures.BUDGET_SPENT, "bad_request", "evaluator_error", "evaluator_timeout"}


def require_judges(status: Status, config: Config) -> None:
    """Raise if one's failures have left too many samples unscored, of all or of the newest."""
    for name, view in status.benchmarks.items():
        judges = config.benchmark(name).judge_models
        for score in view.scores:
            if score.model == SERVED and score.evaluator in judges and (reason := _failure(score)):
                why = f"the calls for {score.evaluator} failed ({reason.replace('_', ' ')})"
                raise ServiceError(f"drift can't be ruled out in {name}: {why}")


def _failure(score: ScoreView) -> str | None:
    """Samples that give a judge nothing to score, as without a reference, are no failure of it."""
    failed = Counter({why: n for why, n in score.unscored_reasons.items() if why in _FAILURES})
    of_all = score.scored < LEAST_COVERAGE * (score.scored + failed.total())
    of_late = (score.coverage or 0) < LEAST_COVERAGE and 2 * failed.total() > score.unscored
    return failed.most_common(1)[0][0] if of_all or of_late else None
