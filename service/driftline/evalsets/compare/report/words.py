"""How figures are written."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from driftline.stats.intervals import Estimate

NONE = "–"


def share(value: float | None) -> str:
    return NONE if value is None else f"{value:.1%}"


def points(value: float | None) -> str:
    return NONE if value is None else f"{round(100 * value, 1) + 0.0:+.1f}"


def interval(lower: float | None, upper: float | None) -> str:
    return NONE if lower is None or upper is None else f"{100 * lower:.1f} to {100 * upper:.1f}"


def estimate(value: Estimate | None) -> str:
    return f"{share(value.mean)} ({interval(value.lower, value.upper)})" if value and value.n else NONE


def chance(p: float | None) -> str:
    return NONE if p is None else "<1e-300" if p < 1e-300 else f"{p:.2g}"


def seconds(value: float | None) -> str:
    if value is None:
        return NONE
    return f"{1000 * value:.0f} ms" if value < 1 else f"{value:.2f} s"


def dollars(value: float | None) -> str:
    if value is None:
        return NONE
    return f"${value:,.2f}" if value >= 0.1 or not value else f"${max(value, 0.0001):.4f}"


def moment(time: float) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M} UTC"


def settings(protocol: Mapping[str, Any]) -> list[list[str]]:
    """Those that say something."""
    idle = ("evaluators",) if protocol.get("noise") else ("evaluators", "seed", "noise")
    return [
        [key, json.dumps(value, ensure_ascii=False)]
        for key, value in protocol.items()
        if value is not None and key not in idle
    ]


def printable(text: str) -> str:
    """Slices and model names are other people's text, and must not steer a terminal or break a row."""
    return "".join(c if c.isprintable() else " " for c in text)
