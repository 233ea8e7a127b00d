"""The model calls and cost that a config implies, with every benchmark at its full budget."""

from collections import Counter
from typing import NamedTuple

from driftline.clock import DAY
from driftline.config import BenchmarkConfig, Config
from driftline.drift.anchors.screen import MOST_TESTS_A_DAY
from driftline.models import prices

INPUT_TOKENS, OUTPUT_TOKENS = 500, 200
"""What a call is taken to use, since a config doesn't say."""
_USUAL_TESTS, _USUAL_LENGTH, _THOROUGH_LENGTH = 2, 320, 700
"""The screen's tests in a day, and the anchors that one takes of a healthy model, as in the study."""


class Workload(NamedTuple):
    """`daily` is None when it follows the traffic. `diagnosis` is for one in each benchmark.

    `tests` is the part of `daily` that the sequential tests usually take, and `busy_tests` what they take
    while the screen fires as often as it may. `once` is for growing the pools.
    """

    model: str
    daily: float | None
    diagnosis: int
    cost_a_call: float | None
    tests: float = 0.0
    busy_tests: float = 0.0
    once: int = 0


def workloads(config: Config) -> list[Workload]:
    daily: dict[str, float | None] = {}
    diagnosis, tests, busy_tests, once = (Counter[str]() for _ in range(4))
    for benchmark in config.benchmarks.values():
        if benchmark.match is None:
            continue
        per_hour, anchors = benchmark.sample.per_hour, benchmark.anchors
        on_sample, on_anchor = _on_sample(benchmark), _on_anchor(benchmark, judged=1)
        for model in on_sample.keys() | on_anchor.keys():
            calls = daily.get(model, 0.0)
            if calls is None or (per_hour == "all" and on_sample[model]):
                daily[model] = None
                continue
            samples = 0 if per_hour == "all" else 24 * per_hour
            daily[model] = (
                calls + samples * on_sample[model] + anchors.size * DAY / anchors.every * on_anchor[model]
            )
        for model, count in _on_anchor(benchmark, judged=2).items():
            diagnosis[model] += count * anchors.size * anchors.repeats
        grows = anchors.most > anchors.size
        scheduled, length = grows * DAY / anchors.every, min(anchors.most, _USUAL_LENGTH)
        for model, count in _on_test(benchmark).items():
            tests[model] += round(count * length * max(scheduled, _USUAL_TESTS))
            busy_tests[model] += round(count * length * max(scheduled, MOST_TESTS_A_DAY))
            diagnosis[model] += count * grows * min(anchors.most, _THOROUGH_LENGTH)
        if benchmark.anchored:
            once[benchmark.anchored] += anchors.most - anchors.size
    return [
        Workload(
            name,
            None if (routine := daily[name]) is None else routine + tests[name],
            diagnosis[name],
            prices.cost(model, INPUT_TOKENS, OUTPUT_TOKENS),
            tests[name],
            busy_tests[name],
            once[name],
        )
        for name, model in config.models.items()
        if name in daily
    ]


def describe(config: Config) -> list[str]:
    """A line for each model that is called."""
    lines = []
    for model, daily, diagnosis, price, tests, busy_tests, once in workloads(config):
        if daily is None:
            line = f"{model}: calls follow the traffic, since per_hour is all"
        elif tests:
            busy = daily - tests + busy_tests
            line = f"{model}: about {daily:,.0f} calls a day{_costing(daily, price)}"
            line += f", or {busy:,.0f} while scores stay low{_costing(busy, price)}"
        else:
            line = f"{model}: up to {daily:,.0f} calls a day{_costing(daily, price)}"
        if diagnosis:
            line += f"; {diagnosis:,} for a diagnosis{_costing(diagnosis, price)}"
        if once:
            line += f"; {once:,} once, for the pool{_costing(once, price)}"
        basis = f"at {INPUT_TOKENS} tokens in and {OUTPUT_TOKENS} out"
        lines.append(f"{line}; {'its price is unknown' if price is None else basis}")
    return lines


def _costing(calls: float, price: float | None) -> str:
    return "" if price is None else f" (${calls * price:,.2f})"


def _on_sample(benchmark: BenchmarkConfig) -> Counter[str]:
    calls = Counter(benchmark.controls)
    for name, judge in benchmark.judges.items():
        calls[judge.model] += 1 + len(benchmark.controls) * benchmark.scores_controls(name)
    for pairwise in benchmark.pairwise.values():
        calls[pairwise.model] += 2  # both orders
    return calls


def _on_test(benchmark: BenchmarkConfig) -> Counter[str]:
    """A test judges the stored answer beside each fresh one."""
    if benchmark.anchored is None:
        return Counter()
    return Counter([benchmark.anchored, *(2 * [judge.model for judge in benchmark.run_judges.values()])])


def _on_anchor(benchmark: BenchmarkConfig, judged: int) -> Counter[str]:
    """A diagnosis judges the stored answers as well as the fresh ones."""
    if benchmark.anchored is None:
        return Counter()
    calls = Counter([benchmark.anchored, *benchmark.controls])
    for judge in benchmark.run_judges.values():
        calls[judge.model] += judged * (1 + len(benchmark.controls))
    return calls
