"""The geometry of the plots, in pixels. The template only draws it."""

import math
from collections.abc import Sequence

from msgspec import Struct

WIDTH = 860
_LEFT, _RIGHT, _ROW, _AXIS = 240, 30, 20, 40
_SCATTER_HEIGHT, _SCATTER_LEFT, _SCATTER_RIGHT = 190, 60, 170
_LONGEST_LABEL = 34


class Point(Struct, frozen=True):
    """A value with its interval. `series` picks the colour, and a `hollow` mark is the weaker kind."""

    label: str
    value: float
    lower: float
    upper: float
    series: int
    hollow: bool = False


class Mark(Struct, frozen=True):
    x: float
    y: float
    bar: tuple[float, float, float, float]
    point: Point


class Label(Struct, frozen=True):
    x: float
    y: float
    text: str
    anchor: str = "middle"


class Plot(Struct, frozen=True):
    """Each of `grid` and `rules` is a line's two ends."""

    title: str
    height: float
    marks: list[Mark]
    labels: list[Label]
    grid: list[tuple[float, float, float, float]]
    rules: list[tuple[float, float, float, float]]


class _Scale:
    def __init__(self, values: Sequence[float], start: float, end: float, least: float) -> None:
        low, high = min(values), max(values)
        rough = max(high - low, least) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * n for n in (1, 2, 5, 10) if power * n >= rough)
        first = math.floor(low / step + 1e-9)
        self.ticks = [n * step for n in range(first, max(first + 1, math.ceil(high / step - 1e-9)) + 1)]
        self._start, self._length = start, end - start

    def __call__(self, value: float) -> float:
        return round(
            self._start + self._length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1
        )


def intervals(title: str, points: Sequence[Point], rule: tuple[float, str] | None = None) -> Plot | None:
    """One row a point, in hundredths. Points that follow each other with one label share it."""
    if not points:
        return None
    ends = [end for point in points for end in (point.lower, point.upper)]
    x = _Scale(ends + ([rule[0]] if rule else []), _LEFT, WIDTH - _RIGHT, 0.05)
    marks, labels, y = list[Mark](), list[Label](), 8.0
    for point in points:
        first = not marks or marks[-1].point.label != point.label
        y += _ROW if first else _ROW / 2
        marks.append(Mark(x(point.value), y, (x(point.lower), y, x(point.upper), y), point))
        if first:
            labels.append(Label(_LEFT - 14, y + 4, _short(point.label), "end"))
    bottom = y + _ROW / 2 + 2
    labels += [Label(x(tick), bottom + 14, f"{100 * tick:.4g}") for tick in x.ticks]
    labels.append(Label((_LEFT + WIDTH - _RIGHT) / 2, bottom + 32, title))
    labels += [Label(x(rule[0]), 11, rule[1])] if rule else []
    grid = [(x(tick), 16.0, x(tick), bottom) for tick in x.ticks]
    rules = [(x(rule[0]), 16.0, x(rule[0]), bottom)] if rule else []
    return Plot(title, bottom + _AXIS, marks, labels, grid, rules)


def scatter(title: str, points: Sequence[tuple[float, Point]]) -> Plot | None:
    """Scores against something that is better when lower."""
    if len(points) < 2 or not (most := max(at for at, _ in points)):
        return None
    bottom, right = float(_SCATTER_HEIGHT - _AXIS), float(WIDTH - _SCATTER_RIGHT)
    x = _Scale([0, most], _SCATTER_LEFT, right, most)
    y = _Scale([end for _, point in points for end in (point.lower, point.upper)], bottom, 10, 0.05)
    marks = [Mark(x(at), y(p.value), (x(at), y(p.lower), x(at), y(p.upper)), p) for at, p in points]
    labels = [Label(mark.x + 9, mark.y + 4, _short(mark.point.label), "start") for mark in marks]
    labels += [Label(x(tick), bottom + 14, f"{tick:.4g}") for tick in x.ticks]
    labels += [Label(_SCATTER_LEFT - 8, y(tick) + 4, f"{100 * tick:.4g}%", "end") for tick in y.ticks]
    labels.append(Label((_SCATTER_LEFT + right) / 2, bottom + 32, title))
    grid = [(float(_SCATTER_LEFT), y(tick), right, y(tick)) for tick in y.ticks]
    return Plot(title, _SCATTER_HEIGHT, marks, labels, grid, [])


def _short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
