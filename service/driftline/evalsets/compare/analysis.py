"""Holds runs against each other."""

from collections.abc import Container, Iterator, Sequence
from itertools import combinations

from msgspec.structs import replace

from driftline.config import BenchmarkConfig
from driftline.evalsets.compare import mera
from driftline.evalsets.compare.measures import Entry, measure
from driftline.evalsets.compare.results import Comparison, ModelResult, Pair
from driftline.evalsets.compare.scores import LEAST_COVERAGE, clean, item_means
from driftline.evalsets.compare.verdict import gaps_of, shortfall, verdict
from driftline.evalsets.letters import NO_LETTER
from driftline.stats.paired import ALPHA, Difference, holm, items_needed, paired_exactly
from driftline_evaluators.core import EMPTY, ONLY_TOOL_CALLS

NO_DIFFERENCE = "no detectable difference"
SMALLEST_OF_INTEREST = 0.01
_JITTER_S, _JITTER_SHARE = 0.02, 0.1  # two medians this close count as equal


def analyse(
    entries: Sequence[Entry],
    evaluator: str,
    benchmark: BenchmarkConfig,
    mismatches: list[str],
    warnings: list[str],
) -> Comparison:
    last, models = entries[-1], [measure(entry, evaluator, benchmark.slices) for entry in entries]
    rivals = [(m.mean or 0.0, _reach(entry, evaluator)) for m, entry in zip(models, entries, strict=True)]
    models = [replace(m, partial=True) if _has_too_few(m, rivals) else m for m in models]
    means = {entry.label: entry.by_item(evaluator) for entry in entries}
    pairs = judged([(a, b, paired_exactly(means[a], means[b])) for a, b in combinations(means, 2)])
    unranked = {m.model: why for m in models if (why := shortfall(m))}
    ranked = [m for m in models if m.model not in unranked]
    return Comparison(
        benchmark=last.run.version.benchmark,
        set_version=last.run.version.number,
        set_hash=last.run.version.hash,
        items=len(last.items),
        protocol=last.run.protocol,
        settings=last.protocol.settings(),
        evaluator=evaluator,
        models=[replace(m, pareto=m in ranked and not any(beats(o, m) for o in ranked)) for m in models],
        pairs=[qualified(pair, unranked) for pair in pairs],
        verdict=verdict({m.model: m.mean for m in models}, pairs, unranked),
        ranking_changes=_ranking_changes(models),
        regressions=list(_regressions(entries, models, pairs, evaluator)),
        mismatches=mismatches,
        warnings=warnings + [text for both in zip(entries, models, strict=True) for text in _doubts(*both)],
        human=mera.HUMAN_ACCURACY
        if last.items and all(map(mera.has_mamuramu_shape, last.items.values()))
        else None,
    )


def _has_too_few(model: ModelResult, rivals: Sequence[tuple[float, float]]) -> bool:
    """A rival is a mean and a reach. One that it beats even with 0 for each unscored item doesn't count."""
    size = model.scored + model.unscored
    return any(
        0 < model.scored < LEAST_COVERAGE * reach * size and model.total <= mean * size
        for mean, reach in rivals
    )


def _reach(entry: Entry, evaluator: str) -> float:
    """The share of the items that it has shown can be scored. An empty answer fails whatever was asked."""
    answered = (cell for cell in entry.cells if cell.scores.get(evaluator) != EMPTY)
    return len(item_means(answered, evaluator)) / max(1, len(entry.items))


def judged(changes: Sequence[tuple[str, str, Difference | None]]) -> list[Pair]:
    ps = [seen.p for *_, seen in changes if seen]
    corrected, pairs = iter(holm(ps)), []
    for a, b, seen in changes:
        if seen is None:
            pairs.append(Pair(a, b, 0))
            continue
        p = next(corrected)
        pair = Pair(a, b, seen.n, seen.effect, seen.lower, seen.upper, p, seen.p)
        if p < ALPHA:
            better = b if seen.effect > 0 else a
            pairs.append(replace(pair, better=better, verdict=f"{better} is better"))
        else:
            effect = max(abs(seen.effect), SMALLEST_OF_INTEREST)
            needed = items_needed(seen, effect, len(ps))
            pairs.append(replace(pair, verdict=NO_DIFFERENCE, items_needed=needed, to_detect=effect))
    return pairs


def qualified(pair: Pair, unranked: Container[str]) -> Pair:
    if pair.n and (pair.a in unranked or pair.b in unranked):
        return replace(pair, verdict=f"{pair.verdict}, but only where both have a score")
    return pair


def beats(one: ModelResult, other: ModelResult) -> bool:
    """No worse on score, cost and latency, and better on one. A cost that only one has decides nothing."""
    if one.mean is None or other.mean is None:
        return False
    costs, times = (one.cost_per_1000, other.cost_per_1000), (one.latency_median_s, other.latency_median_s)
    if costs.count(None) == 1:
        return False
    saved, sooner = ((theirs or 0.0) - (mine or 0.0) for mine, theirs in (costs, times))
    jitter = max(_JITTER_S, _JITTER_SHARE * max(time or 0.0 for time in times))
    gains = [one.mean - other.mean, saved, sooner if abs(sooner) > jitter else 0.0]
    return min(gains) > -1e-12 and max(gains) > 1e-12


def _ranking_changes(models: Sequence[ModelResult]) -> bool | None:
    varied = [model.prompts for model in models if model.prompts]
    for one, other in combinations(varied, 2):
        gaps = [a - b for a, b in zip(one, other, strict=False) if a is not None and b is not None]
        if gaps and min(gaps) < -1e-9 and max(gaps) > 1e-9:
            return True
    return False if len(varied) > 1 else None


def _regressions(
    entries: Sequence[Entry], models: Sequence[ModelResult], pairs: Sequence[Pair], evaluator: str
) -> Iterator[str]:
    first, base = entries[0], models[0]
    found = [(evaluator, pair) for pair in pairs if pair.a == first.label]
    others = [(name, e) for name in first.run.evaluators if name != evaluator for e in entries[1:]]
    changes = [
        (first.label, e.label, paired_exactly(first.by_item(name), e.by_item(name))) for name, e in others
    ]
    found += [(name, pair) for (name, _), pair in zip(others, judged(changes), strict=True)]
    for name, pair in found:
        if pair.better == pair.a and pair.difference is not None:
            drop = -100 * pair.difference
            yield f"{pair.b} is {drop:.1f} points below {pair.a} on {name} (p = {pair.p:.2g})"
    # A model that fails on the hard items must not pass for being unscored there.
    for model, pair in zip(models[1:], pairs, strict=False):
        size = model.scored + model.unscored
        if model.scored * (base.scored + base.unscored) < LEAST_COVERAGE * base.scored * size:
            yield f"{model.model} has a score on only {model.scored} of {size} items"
        elif not pair.n:
            yield f"{model.model} and {base.model} have no scored item in common"
    for entry, model in zip(entries[1:], models[1:], strict=True):
        for name in (name for name in first.run.evaluators if name != evaluator):
            if _escapes(first, entry, name, evaluator):
                yield f"{model.model} has only tool calls for {name} to score, where {base.model} has answers"


def _escapes(baseline: Entry, entry: Entry, evaluator: str, main: str) -> bool:
    """Whether it detectably more often gives a rule on text no text, where `main` finds that no better."""
    old, new = (
        {
            each.digests[cell.position]: float(cell.scores.get(evaluator) != ONLY_TOOL_CALLS)
            for cell in clean(each.cells)
            if cell.answer
        }
        for each in (baseline, entry)
    )
    before, after = baseline.by_item(main), entry.by_item(main)
    better = {key[0] for key, score in after.items() if score > before.get(key, 0.0)}
    seen = paired_exactly({digest: x for digest, x in old.items() if digest not in better}, new)
    return bool(seen and seen.p < ALPHA and seen.effect < LEAST_COVERAGE - 1)


def _doubts(entry: Entry, model: ModelResult) -> Iterator[str]:
    name, answers = model.model, [cell.answer for cell in entry.cells if cell.answer]
    if model.failures:
        reasons = ", ".join(f"{reason} {count}" for reason, count in sorted(model.failures.items()))
        failed = sum(model.failures.values())
        yield f"{name}: {failed} of {len(entry.cells)} answers have no score ({reasons})"
    if not model.partial:
        yield from gaps_of(model)
    if len(model.names) > 1:
        yield f"{name}: the endpoint answered under several names: {', '.join(model.names[:5])}"
    seen = [answer for cell in clean(entry.cells) if (answer := entry.run.as_scored(cell))]
    if cut := sum(answer.finish_reason == "length" for answer in seen):
        yield f"{name}: {cut} of {len(seen)} answers were cut off at the token limit"
    if entry.run.letters and (unread := sum(answer.text == NO_LETTER for answer in seen)):
        yield (
            f"{name}: {unread} of {len(seen)} answers have no option letter in their first line, and "
            "count as wrong; `protocol.output: text` reads the whole answer"
        )
    if entry.protocol.output == "logprobs" and (
        without := sum(cell.likeliest is None for cell in entry.cells if cell.answer)
    ):
        yield (
            f"{name}: {without} of {len(answers)} answers came with no log-probability for any letter, "
            "and were read by the generated one"
        )
