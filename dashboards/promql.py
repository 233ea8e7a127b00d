"""Ties queries to the metrics that the service declares, so that a wrong name fails the generator."""

import re
from collections.abc import Callable
from functools import cache

from driftline.metrics import names
from driftline.metrics.metric import Metric

_SELECTOR = re.compile(r"\b((?:driftline[_:]|process_)[\w:]+|up\b)(?:\{([^}]*)\})?")


@cache
def declared() -> dict[str, Metric]:
    """Each series name that the service can export, with its metric."""
    return {
        metric.name + suffix: metric
        for metric in vars(names).values()
        if isinstance(metric, Metric)
        for suffix in (("_bucket", "_sum", "_count") if metric.kind == "histogram" else ("",))
    }


def series_in(query: str) -> set[str]:
    return {match[1] for match in _SELECTOR.finditer(query)}


def narrowed(query: str, matchers: Callable[[tuple[str, ...]], list[str]]) -> str:
    """Add to each selector the matchers that suit its metric's labels."""

    def narrow(match: re.Match[str]) -> str:
        name, own = match[1], match[2] or ""
        labels: tuple[str, ...] = ()
        if name.startswith("driftline_"):
            if name not in declared():
                raise ValueError(f"the service exports no {name}")
            labels = declared()[name].labels
            if unknown := set(re.findall(r'(\w+)[=!~]+"', own)) - {*labels, "le"}:
                raise ValueError(f"{name} has no label {unknown.pop()}")
        return f"{name}{{{', '.join(filter(None, [*matchers(labels), own]))}}}"

    return _SELECTOR.sub(narrow, query)
