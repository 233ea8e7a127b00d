"""A metric's declaration, and how rows become its samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric as Family
from prometheus_client.registry import Collector

Families = Iterator[Family]


@dataclass(frozen=True)
class Metric:
    kind: Literal["counter", "gauge", "histogram"]
    name: str
    help: str
    labels: tuple[str, ...] = ()

    def of(self, rows: Iterable[Sequence[Any]]) -> Family:
        """Each row is the label values and then the value. A value of None is left out: absent, not 0."""
        kind = CounterMetricFamily if self.kind == "counter" else GaugeMetricFamily
        family = kind(self.name, self.help, labels=self.labels)
        for *labels, value in rows:
            if value is not None:
                family.add_metric([str(label) for label in labels], float(value))
        return family

    def at(self, value: float | None) -> Family:
        return self.of([(value,)])

    def histogram(self, bounds: Sequence[float], rows: Iterable[Sequence[Any]]) -> Family:
        """Each row is the label values, a count for each bound and one past them, and the sum."""
        family = HistogramMetricFamily(self.name, self.help, labels=self.labels)
        for *labels, counts, total in rows:
            family.add_metric(
                labels, list(zip([*map(str, bounds), "+Inf"], accumulate(counts), strict=True)), total
            )
        return family


def counter(name: str, help: str, *labels: str) -> Metric:
    return Metric("counter", name, help, labels)


def gauge(name: str, help: str, *labels: str) -> Metric:
    return Metric("gauge", name, help, labels)


def histogram(name: str, help: str, *labels: str) -> Metric:
    return Metric("histogram", name, help, labels)


class Collect(Collector):
    """Makes a collector of a function."""

    def __init__(self, families: Callable[[], Families]) -> None:
        self._families = families

    def collect(self) -> Families:
        return self._families()
