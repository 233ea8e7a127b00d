"""Decides whether a series' history still serves its detector, once an upgrade has corrected its rule."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec.structs import replace

from driftline.batches import batched
from driftline.config import SERVED, Config, Plan, Series
from driftline.config.evaluators import NoModel, Spec
from driftline.privacy import Finder
from driftline.rules import Rules
from driftline.store import Store
from driftline.store.documents import to_json
from driftline.store.picks import samples_with_text
from driftline.store.review import values_of
from driftline.store.samples import answers_of, latest_scores
from driftline.traces import Trace
from driftline_evaluators import Score, evaluate

log = logging.getLogger(__name__)

_CHECKED = 500  # of the newest samples
_PAGE = 10
_MOST_FORMER = 200


def carried_over(
    store: Store, config: Config, stored: Plan | None, plan: Plan, next_scored: Mapping[str, int]
) -> Plan:
    """`plan`, with where each series' scores become comparable. `next_scored` is by series' key.

    Most corrections change no score of a given benchmark, and its detectors then carry on.
    """
    before = {series.key: series for series in stored.series} if stored else {}
    corrected = [s for s in plan.series if s.key in before and s.version != before[s.key].version]
    moves: dict[str, dict[str | None, list[float]]] = {s.key: defaultdict(list) for s in corrected}
    for key, in_slice, move in _moves(store, config, corrected) if corrected else ():
        moves[key][in_slice].append(move)
    since = {key: series.comparable_from for key, series in before.items()}
    for series in corrected:
        if found := moves[series.key].values():
            matters = max(map(fmean, found)) > plan.margin / 2
        else:  # with no text to check, any history may be misleading
            matters = bool(latest_scores(store, series.key, next_scored[series.key], 1))
        if matters:
            since[series.key] = next_scored[series.key]
            name = f"{series.benchmark}/{series.evaluator}/{series.model}"
            log.warning("the detector of %s starts anew, since its rule was corrected; its scores stay", name)
    old = stored or plan
    return replace(
        plan,
        series=tuple(replace(s, comparable_from=since.get(s.key, 0)) for s in plan.series),
        former=_former((*old.former, *old.series), plan.series),
        former_feedback=_former((*old.former_feedback, *old.feedback), plan.feedback),
    )


def _former(earlier: Sequence[Series], current: Sequence[Series]) -> tuple[Series, ...]:
    keys = {series.key for series in current}
    return tuple(series for series in earlier if series.key not in keys)[-_MOST_FORMER:]


def _moves(store: Store, config: Config, corrected: list[Series]) -> Iterator[tuple[str, str | None, float]]:
    """How far each stored score is from today's, by series and slice. Being scored on one side only is 1.

    No judge is called: where it would still be asked, its verdict stands. So does a rule's score of what
    redaction has changed since.
    """
    benchmark, keys = corrected[0].benchmark, [series.key for series in corrected]
    judges = config.benchmark(benchmark).judges
    rules = Rules(config)[benchmark] | {name: j.build({j.model: NoModel()}) for name, j in judges.items()}
    samples = samples_with_text(store, benchmark, _CHECKED, newest_first=True)
    finder = Finder(config.privacy.model_copy(update={"names": []}))
    specs = config.benchmark(benchmark).evaluators
    sensitive = {name for name in specs.keys() - judges if _may_see_redaction(specs[name], finder)}
    for page in batched(samples, _PAGE):
        seqs = [seq for seq, _, _ in page]
        values = {(seq, key): value for seq, key, value in values_of(store, seqs, keys)}
        answers = answers_of(store, seqs) | {(seq, SERVED): trace.answer() for seq, _, trace in page}
        for seq, facts, trace in page:
            for series in (series for series in corrected if (seq, series.model) in answers):
                old = values.get((seq, series.key))
                score = evaluate(rules[series.evaluator], trace.case(), answers[seq, series.model])
                new = old if score == Score.unscored("no_model") else score.value
                move = float(old != new) if old is None or new is None else abs(new - old)
                saw_raw_text = series.model == SERVED and series.evaluator in sensitive
                if move and saw_raw_text and _was_redacted(trace, finder):
                    move = 0.0
                yield from ((series.key, in_slice, move) for in_slice in (None, *facts.slices))


def _may_see_redaction(rule: Spec, finder: Finder) -> bool:
    """A stand-in keeps its value's shape, and is the same in the answer and the reference."""
    settings = to_json(rule.identity()).replace("\\", "")
    return rule.entry.sees_redaction or "@" in settings or bool(finder.entities_in(settings))


def _was_redacted(trace: Trace, finder: Finder) -> bool:
    """In what rules read most: a system prompt may give every trace a stand-in."""
    texts = trace.output, trace.reference, to_json(trace.tool_calls)
    try:
        return any(map(finder.has_stand_in, filter(None, texts)))
    except TimeoutError:
        return True
