"""The models that Driftline calls itself."""

from dashboards.alerts.rule import SITE, alert

_BACKLOG = f"sum by ({SITE}, model) (driftline_backlog{{}})"

RULES = [
    alert(
        "ModelDown",
        f"min by ({SITE}, model) (driftline_model_up) == 0",
        after="15m",
        summary="Driftline can't use the model {{ $labels.model }}",
        action="Its replays and judgements wait. `driftline check` names the fault.",
    ),
    alert(
        "BacklogGrowing",
        f"{_BACKLOG} > 500\nand {_BACKLOG} >= {_BACKLOG.replace('{}', ' offset 30m')}",
        after="30m",
        summary="{{ $value | humanize }} calls wait for the model {{ $labels.model }}",
        action="Raise its `concurrency`, or lower `sample.per_hour`.",
    ),
    alert(
        "BudgetSpent",
        f"max by ({SITE}, model, unit) (driftline_model_budget_used_ratio) >= 1",
        after="5m",
        summary="The model {{ $labels.model }} has used its daily budget of {{ $labels.unit }}",
        action="Its work is left unscored until 00:00 UTC. Raise its `budget`, or lower `sample.per_hour`.",
    ),
    alert(
        "AnchorsOverdue",
        f"max by ({SITE}, benchmark) (driftline_anchors_overdue_seconds) > 2 * 3600",
        after="10m",
        summary="The anchors of {{ $labels.benchmark }} are {{ $value | humanizeDuration }} overdue",
        action="A change in its served model may go unseen. Look at that model's endpoint and budget.",
    ),
    alert(
        "RunStalled",
        f"max by ({SITE}, benchmark, model) (driftline_run_stalled) == 1",
        after="1h",
        summary="A run of {{ $labels.model }} on {{ $labels.benchmark }} has waited for an hour",
        action="It resumes when the model and its judges answer. Look at their endpoints and budgets.",
    ),
    alert(
        "PinBroken",
        f"max by ({SITE}, model) (max_over_time(driftline_pin_broken[5m])) == 1",
        after="10m",
        summary="The pinned model {{ $labels.model }} has changed",
        action="Its scores are no longer a fixed point. `driftline pins` says what changed.",
    ),
]
