"""Metrics of all traffic, and of redaction."""

from collections.abc import Sequence

from driftline.ingest import Ingestor
from driftline.ingest.flaws import FLAWS
from driftline.ingest.traffic import LATENCY_BUCKETS
from driftline.metrics import names
from driftline.metrics.metric import Families
from driftline.traces import Joiner
from driftline.traces.decode import REASONS
from driftline.traces.errors import KINDS, OTHER
from driftline.traces.requests.assembler import CUTS


def ingest_metrics(ingestor: Ingestor) -> Families:
    traffic = ingestor.traffic
    # Copies, because ingest adds keys from another thread.
    benchmarks = dict(traffic.benchmarks)
    usage = [(name, model, used) for name, b in benchmarks.items() for model, used in dict(b.usage).items()]
    yield names.TRACES.of((name, b.traces) for name, b in benchmarks.items())
    yield names.TRACE_ERRORS.of((name, b.errors) for name, b in benchmarks.items())
    yield names.TRACE_ERROR_KINDS.of(
        (name, kind, b.error_kinds[kind]) for name, b in benchmarks.items() for kind in (*KINDS, OTHER)
    )
    yield names.TEXTLESS.at(traffic.textless)
    yield names.FLAWED.of(
        (name, flaw, b.flaws.found[flaw]) for name, b in benchmarks.items() for flaw in FLAWS
    )
    yield names.UNSLICED.of(
        (name, *lacked) for name, b in benchmarks.items() for lacked in dict(b.flaws.unsliced).items()
    )
    # Known reasons start at 0, or rate() would miss each one's first burst.
    yield names.REJECTED.of((dict.fromkeys(REASONS, 0) | dict(traffic.rejected)).items())
    yield names.UNMATCHED.at(traffic.unmatched)
    yield names.DUPLICATES.at(traffic.duplicates)
    yield names.RULE_CHECKS.of(
        (name, rule, result, count)
        for name, b in benchmarks.items()
        for rule, checks in b.checks.items()
        for result, count in (("pass", checks.passed), ("fail", checks.failed), ("unscored", checks.unscored))
    )
    yield names.TRACE_TOKENS.of(
        (name, model, direction, count)
        for name, model, used in usage
        for direction, count in (("input", used.input_tokens), ("output", used.output_tokens))
    )
    yield names.TRACE_LATENCY.histogram(LATENCY_BUCKETS, ((n, m, u.buckets, u.seconds) for n, m, u in usage))
    yield names.LAST_TRACE.at(traffic.last_trace_at)
    yield names.PII_FINDINGS.of(traffic.findings.items())
    yield names.TEXT_DROPPED.of(traffic.dropped.items())


def join_metrics(joiners: Sequence[Joiner]) -> Families:
    yield names.JOIN_BYTES.at(sum(joiner.held_bytes for joiner in joiners))
    yield names.UNJOINED.of(
        (why, sum(joiner.unjoined[why] for joiner in joiners)) for why in ("timeout", "memory")
    )
    requests = [joiner.requests for joiner in joiners]
    cut = [(why, sum(one.cut[why] for one in requests)) for why in CUTS]
    yield names.ASSEMBLED.of([("whole", sum(one.whole for one in requests)), *cut])
    yield names.ASSEMBLING.at(sum(one.waiting for one in requests))
    yield names.LATE_SPANS.at(sum(one.late for one in requests))
