"""The private eval sets."""

from dashboards.alerts.rule import SITE, alert

RULES = [
    alert(
        "RefreshShort",
        f"max by ({SITE}, benchmark) (driftline_refresh_shortfall_items) > 0",
        after="1h",
        summary="The monthly refresh of {{ $labels.benchmark }} needs {{ $value }} more verified items",
        action="Its eval set is going stale. Review that many candidates.",
    ),
]
