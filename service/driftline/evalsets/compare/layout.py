"""A comparison for people, as tables with notes and charts."""

import json
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from driftline.evalsets.compare.results import Comparison, Composite, Leaderboard, ModelResult, Pair, Report
from driftline.reports import charts, words
from driftline.reports.charts import Point
from driftline.reports.tables import Chapter, Table
from driftline.stats.intervals import Estimate

_PLOTTED_SLICES = 60


def chapters(report: Report) -> list[Chapter]:
    found = [_chapter(comparison) for comparison in report.benchmarks]
    return found + ([_composite(report.composite)] if report.composite else [])


def protocol_table(settings: Mapping[str, Any], notes: Sequence[str] = ()) -> Table:
    """Of the settings that say something."""
    idle = ("evaluators",) if settings.get("noise") else ("evaluators", "seed", "noise")
    rows = [
        [key, json.dumps(value, ensure_ascii=False)]
        for key, value in settings.items()
        if value is not None and key not in idle
    ]
    return Table("Protocol", ["setting", "value"], rows, notes=notes)


def _chapter(c: Comparison) -> Chapter:
    means = {m.model: None if m.partial else m.mean for m in c.models}
    partial = [m.model for m in c.models if m.partial]
    tables = [_scores(c), _pairs(c.pairs, partial), _running(c), _noise(c), _wording(c), _repeats(c)]
    tables += [_evaluators(c), _slices(c), _leaderboard(c.leaderboard, means)]
    tables.append(protocol_table(c.settings, _origins(c)))
    return Chapter(
        c.benchmark,
        c.verdict,
        f"set version {c.set_version} ({c.items:,} items), protocol {c.protocol}, scored by {c.evaluator}",
        [model.model for model in c.models],
        [f"Not alike: {text}" for text in c.mismatches] + [f"Regression: {text}" for text in c.regressions],
        [table for table in tables if table.rows],
    )


def _composite(composite: Composite) -> Chapter:
    rows, points = [], list[Point]()
    for n, (name, e) in enumerate(composite.models.items()):
        label = f"{name} (not ranked)" if name in composite.partial else name
        rows.append([label, words.percent(e.mean), words.percent_range(e.lower, e.upper), f"{e.n:,}"])
        points += [] if name in composite.partial else _point(name, e, n)
    means = {name: None if name in composite.partial else e.mean for name, e in composite.models.items()}
    plot = charts.intervals("weighted score, %", points)
    tables = [
        Table("Scores", ["model", "score", "95% interval", "items"], rows, range(1, 4), charts=[plot]),
        _pairs(composite.pairs, composite.partial),
        _leaderboard(composite.leaderboard, means),
    ]
    weights = ", ".join(f"{name} {weight:.3g}" for name, weight in composite.weights.items())
    return Chapter(
        "Composite",
        composite.verdict,
        f"weights: {weights}",
        list(composite.models),
        [],
        [t for t in tables if t.rows],
    )


def _point(
    label: str, e: Estimate | ModelResult | None, series: int, hollow: bool = False
) -> Iterator[Point]:
    if e and e.mean is not None and e.lower is not None and e.upper is not None:
        yield Point(label, e.mean, e.lower, e.upper, series, hollow)


def _ranked(c: Comparison) -> list[tuple[int, ModelResult]]:
    """The models that may be charted, each with the number of its colour."""
    return [(n, model) for n, model in enumerate(c.models) if not model.partial]


def _scores(c: Comparison) -> Table:
    rows = [
        [
            f"{m.model} (not ranked)" if m.partial else m.model,
            words.percent(m.mean),
            words.percent_range(m.lower, m.upper),
            f"{round(m.total, 1):,.10g} of {m.scored:,}",
            f"{m.unscored:,}",
            words.percent(m.silent_failure_rate),
        ]
        for m in c.models
    ]
    notes = [f"Note: {warning}" for warning in c.warnings]
    if c.human:
        notes.insert(0, f"People score {c.human:.1%} on MaMuRAMu's test split, as its authors report.")
    if few := ", ".join(m.model for m in c.models if m.partial and c.evaluator not in m.partial_on):
        notes.append(f"Too few answers have a score to rank or chart {few}: they may be the easy ones.")
    if partial := ", ".join(m.model for m in c.models if m.partial and c.evaluator in m.partial_on):
        notes.append(
            f"Too many calls failed to rank or chart {partial}: the items left may be the easy ones. "
            "The same command makes those calls again."
        )
    notes.append("Silent failures: answers that are wrong, with no error, refusal or cut-off to show it.")
    points = [point for n, m in _ranked(c) for point in _point(m.model, m, n)]
    plot = charts.intervals(f"{c.evaluator}, %", points, (c.human, "people") if c.human else None)
    header = ["model", "score", "95% interval", "total", "unscored", "silent failures"]
    return Table("Scores", header, rows, range(1, 6), notes, [plot])


def _pairs(pairs: Sequence[Pair], partial: Container[str]) -> Table:
    rows, points, notes = [], [], []
    for pair in pairs:
        label, bounds = f"{pair.b} - {pair.a}", words.points_range(pair.lower, pair.upper)
        rows.append(
            [label, words.points(pair.difference), bounds, words.p_value(pair.p), f"{pair.n:,}", pair.verdict]
        )
        if pair.a in partial or pair.b in partial:
            continue
        if pair.difference is not None and pair.lower is not None and pair.upper is not None:
            points.append(Point(label, pair.difference, pair.lower, pair.upper, None, pair.better is None))
        if pair.items_needed and pair.to_detect:
            notes.append(
                f"{label}: about {pair.items_needed:,} items would settle "
                f"whether they are {100 * pair.to_detect:.1f} points apart."
            )
    notes.append("p: how often two equal models would differ this much by chance. Under 0.05 is detectable.")
    if len(pairs) > 1:
        notes.append(f"p is corrected for {len(pairs)} pairs (Holm). Each interval stands by itself.")
    plot = charts.intervals("paired difference, points", points, (0.0, "equal"))
    header = ["pair", "points", "95% interval", "p", "items", "verdict"]
    return Table("Differences", header, rows, range(1, 5), notes, [plot])


def _running(c: Comparison) -> Table:
    rows = [
        [
            m.model,
            words.seconds(m.latency_median_s),
            words.seconds(m.latency_p95_s),
            words.dollars(m.cost),
            words.dollars(m.cost_per_1000),
            "yes" if m.pareto else "",
        ]
        for m in c.models
    ]
    notes = ["Unbeaten: no other model is as good on score, cost and median latency, and better on one."]
    if unpriced := [m.model for m in c.models if m.cost is None and m.answers]:
        notes.append(f"No price or token count is known for {', '.join(unpriced)}; see `price` under models.")
    marks = [(m, p) for n, m in _ranked(c) for p in _point(m.model, m, n, not m.pareto)]
    by_time = [(m.latency_median_s, p) for m, p in marks if m.latency_median_s is not None]
    by_cost = [(m.cost_per_1000, p) for m, p in marks if m.cost_per_1000 is not None]
    drawn = [
        charts.scatter("median latency, s", by_time),
        charts.scatter("US dollars for 1,000 answers", by_cost),
    ]
    header = ["model", "median", "95th percentile", "cost", "per 1,000", "unbeaten"]
    return Table("Latency and cost", header, rows, range(1, 5), notes, drawn)


def _noise(c: Comparison) -> Table:
    kinds = dict.fromkeys(kind for m in c.models for kind in m.noise)
    found = [
        (kind, n, m.model, m.noise[kind]) for kind in kinds for n, m in enumerate(c.models) if kind in m.noise
    ]
    rows = [
        [
            kind,
            model,
            words.percent(r.mean),
            words.points(r.difference),
            words.points_range(r.lower, r.upper),
            words.p_value(r.p),
            f"{r.n:,}",
        ]
        for kind, _, model, r in found
    ]
    points = [Point(kind, r.difference, r.lower, r.upper, n) for kind, n, _, r in found]
    plot = charts.intervals("change from the same items without noise, points", points, (0.0, "no change"))
    header = ["noise", "model", "score", "change", "95% interval", "p", "items"]
    return Table("Noisy input", header, rows, range(2, 7), charts=[plot])


def _wording(c: Comparison) -> Table:
    count = max(len(m.prompts) for m in c.models)
    rows = [
        [
            m.model,
            *map(words.percent, (m.prompts + [None] * count)[:count]),
            words.points(m.prompt_range).lstrip("+"),
        ]
        for m in c.models
        if m.prompts
    ]
    ranking = "changes with the prompt" if c.ranking_changes else "holds under every prompt"
    notes = [] if c.ranking_changes is None else [f"The ranking {ranking}."]
    header = ["model", *(f"prompt {n + 1}" for n in range(count)), "range"]
    return Table("Wording", header, rows, range(1, count + 2), notes)


def _repeats(c: Comparison) -> Table:
    rows = [
        [m.model, words.percent(m.consistency), words.percent(m.same_answer)]
        for m in c.models
        if m.same_answer is not None
    ]
    return Table("Consistency over repeats", ["model", "same score", "same answer"], rows, range(1, 3))


def _evaluators(c: Comparison) -> Table:
    names = list(dict.fromkeys(name for m in c.models for name in m.evaluators))
    rows = [[name, *(words.estimate(m.evaluators.get(name)) for m in c.models)] for name in names]
    header = ["evaluator", *(m.model for m in c.models)]
    return Table("Evaluators", header, rows if len(names) > 1 else [], range(1, len(header)))


def _slices(c: Comparison) -> Table:
    names = sorted({name for m in c.models for name in m.slices})
    sizes = {name: max(m.slices[name].n for m in c.models if name in m.slices) for name in names}
    rows = [
        [name, f"{sizes[name]:,}", *(words.estimate(m.slices.get(name)) for m in c.models)] for name in names
    ]
    largest = sorted(sorted(names, key=lambda name: -sizes[name])[:_PLOTTED_SLICES])
    points = [p for name in largest for n, m in _ranked(c) for p in _point(name, m.slices.get(name), n)]
    header = ["slice", "items", *(m.model for m in c.models)]
    return Table(
        "Slices", header, rows, range(1, len(header)), charts=[charts.intervals(f"{c.evaluator}, %", points)]
    )


def _leaderboard(board: Leaderboard | None, ours: dict[str, float | None]) -> Table:
    if board is None:
        return Table("", [], [])
    theirs, rows = board.scores, []
    for model, mean in ours.items():
        public = own = words.NOTHING
        if model in theirs:
            public = str(1 + sum(score > theirs[model] for score in theirs.values()))
        if model in theirs and mean is not None:
            own = str(1 + sum((ours[other] or 0) > mean for other in theirs))
        given = f"{theirs[model]:g}" if model in theirs else words.NOTHING
        rows.append([model, given, public, words.percent(mean), own])
    notes = [
        f"The leaderboard puts {r.theirs} above {r.ours}; here {r.ours} "
        + ("is better." if r.detectable else "is ahead, but with no detectable difference.")
        for r in board.reversals
    ]
    if not notes and len(theirs) > 1:
        notes.append("No pair stands in the opposite order.")
    if board.missing:
        notes.append(f"Not in the file: {', '.join(board.missing)}.")
    header = ["model", "public score", "public rank", "score here", "rank here"]
    return Table("Against the leaderboard", header, rows, range(1, 5), notes)


def _origins(c: Comparison) -> list[str]:
    return [
        f"{m.model}: run {m.run}, begun {words.moment(m.started_at)}, {m.answers:,} answers"
        + (f" from {', '.join(m.names[:5])}." if m.names else ".")
        for m in c.models
    ]
