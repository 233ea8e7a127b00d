"""What one run says of its model."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from driftline.evalsets.compare.prompts import variant_names
from driftline.evalsets.compare.protocol import Protocol
from driftline.evalsets.compare.results import ModelResult, Robustness
from driftline.evalsets.compare.scores import clean, estimate, is_partial, item_means, value_of
from driftline.evalsets.items import Item
from driftline.evalsets.retries import has_failed
from driftline.evalsets.runs import Cell, Run
from driftline.stats.intervals import Estimate
from driftline.stats.paired import paired_exactly
from driftline_evaluators import silent_failure

_BROKE = ("evaluator_error", "evaluator_timeout", "out_of_range", "call_failed")


@dataclass(frozen=True)
class Entry:
    """A run with all that is needed to judge it. `items` and `digests` are by position."""

    label: str
    run: Run
    protocol: Protocol
    cells: list[Cell]
    items: Mapping[int, Item]
    digests: Sequence[str]

    def by_item(self, evaluator: str) -> dict[tuple[str, int], float]:
        """By digest, which pairs items between versions, and by its occurrence."""
        means, seen, found = item_means(self.cells, evaluator), Counter[str](), {}
        for position, digest in enumerate(self.digests):
            seen[digest] += 1
            if position in means:
                found[digest, seen[digest]] = means[position]
        return found


def measure(entry: Entry, evaluator: str, slices: Sequence[str]) -> ModelResult:
    cells, plain = entry.cells, clean(entry.cells)
    means = item_means(cells, evaluator)
    overall = estimate(means.values())
    answered = [cell for cell in cells if cell.answer]
    seconds = sorted(c.answer.latency_s for c in plain if c.answer and c.answer.latency_s is not None)
    costs = [cell.cost for cell in answered if cell.cost is not None]
    by_prompt = [_mean(list(item_means(cells, evaluator, v).values())) for v in variant_names(entry.protocol)]
    known = [mean for mean in by_prompt if mean is not None]
    return ModelResult(
        model=entry.label,
        scored=overall.n,
        unscored=len(entry.items) - overall.n,
        total=math.fsum(means.values()),
        mean=overall.mean,
        lower=overall.lower,
        upper=overall.upper,
        run=entry.run.number,
        started_at=entry.run.started_at,
        names=sorted({cell.model for cell in answered if cell.model}),
        evaluators={name: estimate(item_means(cells, name).values()) for name in entry.run.evaluators},
        slices=_slices(entry, means, slices),
        answers=len(answered),
        failures=dict(Counter(_why(c, evaluator) for c in cells if value_of(c, evaluator) is None)),
        latency_median_s=median(seconds) if seconds else None,
        latency_p95_s=seconds[math.ceil(0.95 * len(seconds)) - 1] if seconds else None,
        cost=fmean(costs) * len(answered) if costs else None,
        cost_per_1000=fmean(costs) * 1000 if costs else None,
        silent_failure_rate=_silent(entry, plain),
        noise=_robustness(entry, evaluator),
        prompts=by_prompt if len(by_prompt) > 1 else [],
        prompt_range=max(known) - min(known) if len(known) > 1 else None,
        consistency=_agreement(plain, lambda cell: value_of(cell, evaluator)),
        same_answer=_agreement(plain, lambda cell: _wording(entry.run, cell)),
        partial=is_partial(cells, evaluator),
        partial_on=_partial_on(entry, plain),
    )


def _partial_on(entry: Entry, plain: Sequence[Cell]) -> dict[str, list[str]]:
    """A rule calls nothing, so a code of its own for an answer that it passes over is no failure."""
    judged, found = {grader.name for grader in entry.protocol.evaluators if "judge" in grader.settings}, {}
    for name in entry.run.evaluators:
        cells = [
            cell
            for cell in plain
            if name in judged
            or not cell.answer
            or value_of(cell, name) is not None
            or _why(cell, name) in _BROKE
        ]
        if is_partial(cells, name):
            found[name] = sorted({_why(cell, name) for cell in cells if has_failed(cell, [name])})
    return found


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _why(cell: Cell, evaluator: str) -> str:
    return score.reason if (score := cell.scores.get(evaluator)) else "not_asked"


def _slices(entry: Entry, means: dict[int, float], attributes: Sequence[str]) -> dict[str, Estimate]:
    groups: dict[str, list[float]] = {}
    for position, item in entry.items.items():
        # An item made from a sample has its slices already, with the rare values pooled.
        names, sliced = list(item.slices), {name.partition("=")[0] for name in item.slices}
        for key in dict.fromkeys([*attributes, "domain"]):
            if key not in sliced and isinstance(value := item.attributes.get(key), str | int | float):
                names.append(f"{key}={str(value).lower() if isinstance(value, bool) else value}")
        for name in names if position in means else ():
            groups.setdefault(name, []).append(means[position])
    return {name: estimate(groups[name]) for name in sorted(groups)}


def _silent(entry: Entry, cells: Sequence[Cell]) -> float | None:
    roles = {grader.name: grader.role for grader in entry.protocol.evaluators}
    found = (silent_failure(a, c.scores, roles) for c in cells if (a := entry.run.as_scored(c)))
    return _mean([silent for silent in found if silent is not None])


def _robustness(entry: Entry, evaluator: str) -> dict[str, Robustness]:
    before, found = item_means(entry.cells, evaluator, variant_names(entry.protocol)[0]), {}
    for kind in entry.protocol.noise:
        noisy = item_means(entry.cells, evaluator, kind)
        if seen := paired_exactly(before, noisy):
            mean = fmean(value for position, value in noisy.items() if position in before)
            found[kind] = Robustness(seen.n, mean, seen.effect, seen.lower, seen.upper, seen.p)
    return found


def _wording(run: Run, cell: Cell) -> Hashable:
    if (answer := run.as_scored(cell)) is None:
        return None
    return " ".join((answer.text or "").casefold().split()), str(
        [(c.name, c.arguments) for c in answer.tool_calls]
    )


def _agreement(cells: Sequence[Cell], outcome: Callable[[Cell], Hashable]) -> float | None:
    """The share of repeated questions whose repeats all have one outcome."""
    repeats: dict[tuple[int, str], list[Hashable]] = {}
    for cell in cells:
        if (found := outcome(cell)) is not None:
            repeats.setdefault((cell.position, cell.variant), []).append(found)
    return _mean([len(set(outcomes)) == 1 for outcomes in repeats.values() if len(outcomes) > 1])
