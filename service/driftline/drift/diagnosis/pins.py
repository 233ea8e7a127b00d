"""Which broken pins have a bearing on a fall."""

from collections.abc import Mapping

from driftline.config import BenchmarkConfig
from driftline.drift.detection.series import WatchedSeries
from driftline.drift.diagnosis.facts import Finding
from driftline.drift.diagnosis.state import Diagnosis

_OUTLIVED_AFTER = 200  # samples


def broken_pins(
    config: BenchmarkConfig,
    evaluator: str,
    diagnosis: Diagnosis,
    series: WatchedSeries | None,
    changed_at: Mapping[str, float],
) -> tuple[Finding, ...]:
    """Those that are known, and any others, unless the scores had stayed level for long since they broke."""
    roles = [("control", name) for name in config.controls]
    roles += [("judge", judge)] if (judge := config.judge_models.get(evaluator)) else []
    pins = [Finding(cause, name, True, pin_broke=True) for cause, name in roles if name in changed_at]
    new = [pin for pin in pins if pin not in diagnosis.broken_pins]
    if new and series:
        before = series.scores(0, diagnosis.since.position - 1, _OUTLIVED_AFTER)
        if len(before) == _OUTLIVED_AFTER:
            new = [pin for pin in new if changed_at[pin.model or ""] >= before[0].stored_at]
    return *diagnosis.broken_pins, *new
