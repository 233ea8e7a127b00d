"""The geometry of the charts, in hundredths of their width and height, so that they fit any screen."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from driftline.config import SERVED, Plan
from driftline.drift.views import IncidentView
from driftline.stats.intervals import Estimate, wilson
from driftline.store.browsing import Run, Sums

_FLOORS = (0.8, 0.6, 0.0)  # few scales, and none so narrow that noise looks like drift
_TICKS = 5


class Dot(NamedTuple):
    x: float
    y: float
    time: float
    estimate: Estimate


class Line(NamedTuple):
    """`path` and `band` are SVG paths, broken where a run has no score."""

    model: str
    colour: int
    path: str
    band: str
    dots: list[Dot]


class Chart(NamedTuple):
    """`levels`, `times` and `marks` each pair a place with what stands there."""

    evaluator: str
    lines: list[Line]
    levels: list[tuple[float, float]]
    times: list[tuple[float, float]]
    marks: list[tuple[float, IncidentView]]


def score_charts(plan: Plan, runs: Sequence[Run], incidents: Sequence[IncidentView]) -> list[Chart]:
    """One for each evaluator that has a score."""
    places = [round(100 * (n + 0.5) / len(runs), 2) for n in range(len(runs))]
    models = list(dict.fromkeys([SERVED, *(series.model for series in plan.series)]))
    ticks = sorted({len(runs) * (2 * n + 1) // (2 * _TICKS) for n in range(_TICKS)})
    charts = []
    for evaluator in dict.fromkeys(series.evaluator for series in plan.series):
        estimates = {
            series.model: [_estimate(run.sums.get(series.key)) for run in runs]
            for series in plan.series
            if series.evaluator == evaluator
        }
        if not (lows := [e.lower for each in estimates.values() for e in each if e.lower is not None]):
            continue
        floor = next(floor for floor in _FLOORS if floor <= min(lows))
        lines = [
            _line(model, models.index(model), floor, list(zip(places, runs, each, strict=True)))
            for model, each in estimates.items()
        ]
        marks: dict[float, IncidentView] = {}
        for incident in incidents:
            held = [x for x, run in zip(places, runs, strict=True) if incident.began_at in run.holds]
            if held and (incident.evaluator, incident.measure) == (evaluator, "score"):
                marks.setdefault(held[-1], incident)
        levels = [(25.0 * n, 1 - (1 - floor) * n / 4) for n in range(5)]
        times = [(places[n], runs[n].time) for n in ticks]
        charts.append(Chart(evaluator, lines, levels, times, list(marks.items())))
    return charts


def sparkline(values: Sequence[float]) -> str:
    """An SVG path, on a fixed scale from 0 to 1."""
    last = max(1, len(values) - 1)
    return _path([(100 * n / last, 100 * (1 - value)) for n, value in enumerate(values)])


def reach(ends: Sequence[float | None]) -> float:
    """How far from zero an axis of differences must go to hold these."""
    return 1.1 * max([0.05, *(abs(end) for end in ends if end is not None)])


def _estimate(sums: Sums | None) -> Estimate:
    if sums is None:
        return Estimate()
    mean = min(1.0, sums.weighted / sums.weight)
    return Estimate(sums.n, mean, *wilson(mean, sums.weight**2 / sums.squared_weight))


def _line(model: str, colour: int, floor: float, points: list[tuple[float, Run, Estimate]]) -> Line:
    def y(value: float | None) -> float:
        return round(100 * (1 - (value or 0)) / (1 - floor), 2)

    dots = [Dot(x, y(estimate.mean), run.time, estimate) for x, run, estimate in points]
    pieces = [list(piece) for scored, piece in groupby(dots, lambda dot: dot.estimate.n > 0) if scored]
    path = "".join(_path([(dot.x, dot.y) for dot in piece]) for piece in pieces)
    band = "".join(
        _path([(d.x, y(d.estimate.upper)) for d in piece] + [(d.x, y(d.estimate.lower)) for d in piece[::-1]])
        for piece in pieces
    )
    return Line(model, colour, path, band, [dot for piece in pieces for dot in piece])


def _path(points: Sequence[tuple[float, float]]) -> str:
    return "M" * bool(points) + " ".join(f"{x:.4g},{y:.4g}" for x, y in points)
