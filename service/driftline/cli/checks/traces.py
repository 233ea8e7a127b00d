"""Whether a few real records can be read, and would be matched and scored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from driftline.cli.checks.finding import Finding
from driftline.config import Config
from driftline.ingest.flaws import Flaws, flaw_of
from driftline.ingest.selectors import Matcher
from driftline.rules import Rules
from driftline.traces import Feedback, Record, Rejection, Trace
from driftline_evaluators import evaluate


def check_format(records: Sequence[Record]) -> Iterator[Finding]:
    traces = [record.item for record in records if isinstance(record.item, Trace)]
    rejected: dict[str, list[str]] = defaultdict(list)
    for record in records:
        if isinstance(record.item, Rejection):
            rejected[record.item.reason].append(f"{record.position}: {record.item.detail}")
    if not records:
        fix = "check that the application's model calls are instrumented, and go to this topic"
        yield Finding("warning", "format", "the records can be read, and none is a model call", fix)
    if traces:
        yield Finding("ok", "format", f"traces read: {len(traces)}")
    if feedback := sum(isinstance(record.item, Feedback) for record in records):
        yield Finding("ok", "format", f"feedback read: {feedback}")
    for reason, faults in rejected.items():
        yield Finding(
            "failed" if len(records) > 2 * (len(traces) + feedback) else "warning",
            "format",
            f"{len(faults)} of {len(records)} can't be read ({reason}); the first is {faults[0]}",
            "write a form that docs/reference/traces.md lists; `driftline convert FILE` shows what is read",
        )


def _check_flaws(subject: str, traces: Sequence[Trace], slices: Sequence[str]) -> Iterator[Finding]:
    flaws = Flaws()
    flaws.add(map(flaw_of, traces), traces, slices)
    for what, fix in [*(told[1:] for told in flaws.common()), *flaws.missing()]:
        yield Finding("warning", subject, what, fix)


def check_matches(config: Config, records: Sequence[Record]) -> Iterator[Finding]:
    read = [(record, record.item) for record in records if isinstance(record.item, Trace)]
    if not (traces := [trace for _, trace in read]):
        return
    if not config.benchmarks:
        yield from _check_flaws("format", traces, ())
    matches = {name: b.match for name, b in config.benchmarks.items() if b.match is not None}
    matcher, rules, matched = Matcher(config), Rules(config), defaultdict(list)
    for record, trace in read:
        for name, taken in matcher.matching(record, trace):
            matched[name].append(taken)
    for name, match in matches.items():
        offered = sum(record.unit in (None, config.benchmarks[name].unit) for record, _ in read)
        subject, count = f"benchmark {name}", f"matches {len(matched[name])} of {offered} traces"
        if not matched[name]:
            fix = f"unless it is rare, compare its match ({', '.join(match)}) with a trace"
            yield Finding("warning", subject, count, fix)
            continue
        yield Finding("ok", subject, count)
        yield from _check_flaws(subject, matched[name], config.benchmarks[name].slices)
        for evaluator, rule in rules[name].items():
            scores = [evaluate(rule, trace.case(), trace.answer()) for trace in matched[name]]
            if all(score.value is None for score in scores):
                reason = Counter(score.reason for score in scores).most_common(1)[0][0]
                fix = "put what it needs in the traces, or use another evaluator"
                yield Finding("warning", subject, f"{evaluator} scores none of them ({reason})", fix)
