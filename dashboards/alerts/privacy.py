"""What redaction found, and what it could not do."""

from dashboards.alerts.rule import alert, grew

RULES = [
    alert(
        "PersonalData",
        # A day, so that a trickle is one ticket.
        grew("driftline_pii_findings_total", "1d", "entity"),
        summary="Traces hold personal data: {{ $labels.entity }}",
        action="Driftline removed it from its own samples. It is still in the traces at their source.",
    ),
]
