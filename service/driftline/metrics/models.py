"""Metrics of Driftline's own model calls."""

from driftline.metrics import names
from driftline.metrics.metric import Families, counter, gauge
from driftline.models import Endpoints
from driftline.models.activity import LATENCY_BUCKETS
from driftline.scoring import Ledger
from driftline.scoring.pins import Pins

MODEL_COST = counter(
    "driftline_model_cost_usd_total",
    "Cost of Driftline's own calls; absent while no price is known.",
    "model",
)
MODEL_UNPRICED = counter(
    "driftline_model_unpriced_calls_total", "Answered calls whose price or token count is unknown.", "model"
)
MODEL_BUDGET = gauge(
    "driftline_model_budget_used_ratio",
    "The share of today's budget that is gone, in calls or usd. From 1, work is unscored.",
    "model",
    "unit",
)
PIN_BROKEN = gauge(
    "driftline_pin_broken",
    "1 while a control or judge differs from its pin; absent until one is taken.",
    "model",
)
PIN_CHECKED = gauge("driftline_pin_checked_timestamp_seconds", "When the probes were last answered.", "model")


def model_metrics(endpoints: Endpoints, ledger: Ledger) -> Families:
    activity = {name: endpoint.activity for name, endpoint in endpoints.items()}
    backlog = ledger.position.backlog
    yield names.MODEL_UP.of((name, endpoint.up) for name, endpoint in endpoints.items())
    yield names.MODEL_CALLS.of((name, *row) for name, a in activity.items() for row in dict(a.calls).items())
    yield names.MODEL_TOKENS.of(
        (name, direction, count)
        for name, a in activity.items()
        for direction, count in (("input", a.input_tokens), ("output", a.output_tokens))
    )
    yield names.MODEL_LATENCY.histogram(
        LATENCY_BUCKETS, ((n, a.buckets, a.seconds) for n, a in activity.items())
    )
    yield names.BACKLOG.of((name, backlog[name]) for name in endpoints)
    yield MODEL_COST.of((name, a.usd) for name, a in activity.items())
    yield MODEL_UNPRICED.of((name, a.unpriced) for name, a in activity.items())
    yield MODEL_BUDGET.of((name, *row) for name, e in endpoints.items() for row in e.budget.used.items())


def pin_metrics(pins: Pins) -> Families:
    taken = {name: pin for name, pin in pins.pins.items() if pin.taken_at is not None}
    yield PIN_BROKEN.of((name, pin.reason is not None) for name, pin in taken.items())
    yield PIN_CHECKED.of((name, pin.checked_at) for name, pin in taken.items())
