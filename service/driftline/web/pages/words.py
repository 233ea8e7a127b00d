"""Figures, times and states, as the pages write them."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from difflib import SequenceMatcher
from typing import Any

from driftline.config import SERVED
from driftline.drift.causes import Finding
from driftline.drift.views import BenchmarkView, IncidentView, ScoreView
from driftline.drift.watch import WARM_AT
from driftline.traces.values import as_text

NOTHING = "–"
_LONGEST_COMPARED = 400  # words and spaces; comparing is quadratic
_TESTS = {
    "served": "The served model",
    "judge": "The judge",
    "control": "The control {}",
    "traffic": "The traffic, through {}",
}


def number(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.0f}"


def score(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.2f}" if value <= 0.99 or value == 1 else f"{value:.3f}"


def percent(share: float | None) -> str:
    return NOTHING if share is None else f"{share:.0%}" if share == 0 or share >= 0.1 else f"{share:.1%}"


def points(difference: float | None) -> str:
    if difference is None:
        return NOTHING
    return f"{100 * difference:+z.1f}".replace("-", "−").replace("+0.0", "0.0")


def when(time: float | str | None, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    if time is None:
        return NOTHING
    try:
        moment = datetime.fromisoformat(time) if isinstance(time, str) else datetime.fromtimestamp(time, UTC)
    except (ValueError, OverflowError, OSError):
        return NOTHING
    return moment.strftime(form)


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?", "…")))


def brief(text: str | None, length: int = 140) -> str:
    line = " ".join((text or "")[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def level(incident: IncidentView, value: float) -> str:
    return {"score": score(value), "latency": f"{value:.3g} s", "cost": f"${value:.2g}"}[incident.measure]


def title(incident: IncidentView) -> str:
    whose = "" if incident.model == SERVED else f" of {incident.model}"
    where = f" in {incident.slice}" if incident.slice else ""
    moved = "fell" if incident.direction == "down" else "rose"
    levels = f"from {level(incident, incident.before)} to {level(incident, incident.after)}"
    return f"{incident.evaluator}{whose} {moved} {levels}{where}"


def explanation(incident: IncidentView) -> str:
    return incident.summary.removeprefix(incident.headline).strip()


def outcome(finding: Finding) -> str:
    on = f" on {finding.n:,} {'samples' if finding.cause == 'traffic' else 'anchors'}" if finding.n else ""
    return f"{'Changed' if finding.holds else 'No change found'}{on}"


def test(finding: Finding) -> str:
    return _TESTS.get(finding.cause, finding.cause).format(finding.model)


def severity(incident: IncidentView) -> tuple[str, str]:
    """A badge: its tone and its text."""
    if incident.state == "closed":
        return "quiet", (incident.closed_by or "closed").capitalize()
    badges = {"page": ("bad", "Page"), "ticket": ("warn", "Ticket"), "none": ("quiet", "Watching")}
    return badges[incident.severity]


def series_state(series: ScoreView, view: BenchmarkView) -> tuple[str, str]:
    own = [
        incident
        for incident in view.open_incidents()
        if (incident.evaluator, incident.model, incident.measure) == (series.evaluator, series.model, "score")
    ]
    if own:
        return min(map(severity, own), key=lambda badge: ("bad", "warn", "quiet").index(badge[0]))
    if series.window.mean is None:
        return "quiet", "No scores"
    return (
        ("quiet", f"Warming up {series.history / WARM_AT:.0%}") if series.warming_up else ("good", "Steady")
    )


def benchmark_state(view: BenchmarkView) -> tuple[str, str]:
    if incident := view.gravest():
        return severity(incident)
    if view.open_incidents():
        return "quiet", "Watching"
    if not (scored := [series for series in view.scores if series.window.mean is not None]):
        return "quiet", "No scores"
    return ("quiet", "Warming up") if all(series.warming_up for series in scored) else ("good", "Steady")


def differences(text: str, other: str) -> list[tuple[str, bool]]:
    """`text` in pieces, each with whether `other` lacks it. Texts with little in common aren't marked."""
    own, theirs = (re.split(r"(\s+)", each, maxsplit=_LONGEST_COMPARED) for each in (text, other))
    if len(own) + len(theirs) > 2 * _LONGEST_COMPARED:
        return [(text, False)]
    changes = SequenceMatcher(str.isspace, own, theirs, autojunk=False).get_opcodes()
    pieces = [("".join(own[start:end]), kind != "equal") for kind, start, end, _, _ in changes if end > start]
    return pieces if sum(len(piece) for piece, new in pieces if new) < 0.6 * len(text) else [(text, False)]


FILTERS: dict[str, Callable[..., Any]] = {
    each.__name__: each for each in (number, score, percent, points, when, sentence, brief, as_text)
}
