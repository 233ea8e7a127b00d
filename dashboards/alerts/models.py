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
        when="an endpoint has been down for 15 minutes",
        runbook="""
        `driftline check` calls the model and says what to mend. Rules still score the served answers. This
        model's work waits, up to its `backlog`, and a diagnosis that needs it ends as `unverified`.
        """,
    ),
    alert(
        "BacklogGrowing",
        f"{_BACKLOG} > 500\nand {_BACKLOG} >= {_BACKLOG.replace('{}', ' offset 30m')}",
        after="30m",
        summary="{{ $value | humanize }} calls wait for the model {{ $labels.model }}",
        action="Raise its `concurrency`, or lower `sample.per_hour`.",
        when="over 500 calls wait for a model, and have not shrunk for 30 minutes",
        runbook="""
        Work comes faster than the model does it; past its `backlog`, the oldest is left unscored. Raise its
        `concurrency` or its rate limits, or lower `sample.per_hour`.
        """,
    ),
    alert(
        "BudgetSpent",
        f"max by ({SITE}, model, unit) (driftline_model_budget_used_ratio) >= 1",
        after="5m",
        summary="The model {{ $labels.model }} has used its daily budget of {{ $labels.unit }}",
        action="Its work is left unscored until 00:00 UTC. Raise its `budget`, or lower `sample.per_hour`.",
        when="a model's daily budget is used",
        runbook="""
        The model's work is left unscored until 00:00 UTC. Raise its `budget`, or lower `sample.per_hour` so
        that it lasts the day.
        """,
    ),
    alert(
        "AnchorsOverdue",
        f"max by ({SITE}, benchmark) (driftline_anchors_overdue_seconds) > 2 * 3600",
        after="10m",
        summary="The anchors of {{ $labels.benchmark }} are {{ $value | humanizeDuration }} overdue",
        action="A change in its served model may go unseen. Look at that model's endpoint and budget.",
        when="a pass over the anchors is 2 hours late",
        runbook="""
        The scheduled pass over the anchors hasn't finished, or over a fifth of them got no answer or score.
        So a quiet benchmark is unwatched, and a diagnosis would stall too. Run `driftline check`, and look
        at the budgets of the served model, the controls and the judges.
        """,
    ),
    alert(
        "RunStalled",
        f"max by ({SITE}, benchmark, model) (driftline_run_stalled) == 1",
        after="1h",
        summary="A run of {{ $labels.model }} on {{ $labels.benchmark }} has waited for an hour",
        action="It resumes when the model and its judges answer. Look at their endpoints and budgets.",
        when="a run has waited an hour for an endpoint",
        runbook="""
        A run on an eval set or on the anchors waits for its model or for a judge. It keeps its answers, and
        goes on by itself once that endpoint works and has budget.
        """,
    ),
    alert(
        "PinBroken",
        f"max by ({SITE}, model) (max_over_time(driftline_pin_broken[5m])) == 1",
        after="10m",
        summary="The pinned model {{ $labels.model }} has changed",
        action="Its scores are no longer a fixed point. `driftline pins` says what changed.",
        when="a control or a judge has changed",
        runbook="""
        A control or a judge is no longer the model that it was. `driftline pins` says why. Put the earlier
        model back, or take the new one with `driftline pins --reset MODEL`.
        """,
    ),
]
