"""Cases for `promtool test rules`. Each is a healthy installation with a few series changed.

Values are in promtool's notation, one a minute. `raises` is every alert that ever fires, so each case also
shows that all the others stay quiet.
"""

from dataclasses import dataclass, field

MINUTES = 100
LONG_MINUTES = 750


@dataclass(frozen=True)
class Case:
    """A series' name leaves out `driftline_`. None removes it. `for_minutes` is how long its alerts fire."""

    changes: dict[str, str | None]
    raises: tuple[str, ...] = ()
    for_minutes: int | None = None
    says: dict[int, dict[str, str]] = field(default_factory=dict)
    long: bool = False


def steady(value, minutes=LONG_MINUTES):
    return f"{value}+0x{minutes}"


def rising(step, then=None, at=60):
    """A counter that gains `step` a minute, and `then` a minute from the minute `at`."""
    if then is None:
        return f"0+{step}x{LONG_MINUTES}"
    return f"0+{step}x{at - 1} {step * at}+{then}x{LONG_MINUTES}"


def during(start, end):
    """A series of 1 from the minute `start`, and gone from `end`."""
    return "_ " * start + "1 " * (end - start) + "stale"


def switch(before, after, start, end=LONG_MINUTES):
    return f"{before} " * start + f"{after} " * (end - start) + steady(before)


def checks(evaluator, failed, then, total=100):
    name = f'rule_checks_total{{benchmark="b",evaluator="{evaluator}",result='
    return {name + '"fail"}': rising(failed, then), name + '"pass"}': rising(total - failed, total - then)}


def votes(received, matched, recorded, over=0):
    traces = 'feedback_traces_total{benchmark="b",outcome='
    return {
        'feedback_received_total{kind="vote"}': rising(received),
        'feedback_matched_total{kind="vote"}': rising(matched),
        traces + '"recorded"}': rising(recorded),
        traces + '"over_budget"}': rising(over),
    }


def incident(severity, cause, instance="a"):
    return f'incident{{benchmark="b",severity="{severity}",cause="{cause}",instance="{instance}"}}'


TRACES, ERRORS, SAMPLES = (f'{n}_total{{benchmark="b"}}' for n in ("traces", "trace_errors", "samples"))
WORKER, LAG = 'worker_up{worker="monitor"}', 'consumer_lag{topic="t",partition="0"}'
UNREADABLE = 'partition_unreadable{topic="t",partition="1"}'
COVERAGE = 'score_coverage_ratio{benchmark="b",evaluator="e",model="served"}'
STARVED = 'detector_starved{benchmark="b",evaluator="e",model="served"}'
AT_ZERO = STARVED.replace("starved", "at_zero")
REJECTED, PII = 'rejected_total{reason="invalid_json"}', 'pii_findings_total{entity="EMAIL_ADDRESS"}'
MODEL_UP, BACKLOG, PIN = (f'{name}{{model="m"}}' for name in ("model_up", "backlog", "pin_broken"))
BUDGET = 'model_budget_used_ratio{model="m",unit="usd"}'
ENVELOPES, CUT = (f'flawed_traces_total{{benchmark="b",flaw="{f}"}}' for f in ("envelope", "truncated"))
WHOLE, PARTIAL = (f'assembled_requests_total{{outcome="{o}"}}' for o in ("whole", "missing_spans"))
LATE = "late_spans_total"
UNSLICED = 'unsliced_traces_total{benchmark="b",attribute="plan"}'
OVERDUE = 'anchors_overdue_seconds{benchmark="b"}'
STALLED = 'run_stalled{benchmark="b",model="m",purpose="compare"}'
SHORTFALL = 'refresh_shortfall_items{benchmark="b"}'

HEALTHY = {
    "up": steady(1),
    WORKER: steady(1),
    "kafka_up": steady(1),
    "catching_up": steady(0),
    TRACES: rising(100),
    ERRORS: rising(1),
    SAMPLES: rising(2),
    REJECTED: rising(1),
    "unmatched_total": rising(0),
    LAG: steady(40),
    COVERAGE: steady(0.98),
    MODEL_UP: steady(1),
    BACKLOG: steady(3),
    BUDGET: steady(0.9),
    PIN: steady(0),
    "disk_free_bytes": steady(50),
    "disk_size_bytes": steady(100),
    "store_failures_total": rising(0),
}


def away(start, end):
    """The process can't be scraped from `start`, and is back at `end` under another address."""
    gone = {"up": "1 " * start + "0 " * (end - start) + "stale"}
    gone |= {name: during(0, start) for name in (WORKER, SAMPLES, "unmatched_total")}
    gone[TRACES] = f"0+100x{start - 1} stale"
    gone[ERRORS] = f"0+1x{start - 1} stale"
    back = (
        'worker_up{worker="monitor",instance="new"}',
        'samples_total{benchmark="b",instance="new"}',
        'up{instance="new"}',
    )
    return gone | dict.fromkeys(back, during(end, LONG_MINUTES))


CASES = {
    "healthy": Case({}),
    "healthy for long": Case({}, long=True),
    # Drift
    "an incident fires while it is open": Case({incident("page", "served"): during(10, 30)}, ("Drift",), 20),
    "a new cause is the same alert": Case(
        {incident("page", "diagnosing"): during(10, 20), incident("page", "release"): during(20, 30)},
        ("Drift",),
        20,
        says={15: {"severity": "page", "cause": "diagnosing"}, 20: {"severity": "page", "cause": "release"}},
    ),
    "a ticket gives way to a page": Case(
        {incident("ticket", "traffic"): during(10, 20), incident("page", "served"): during(20, 30)},
        ("Drift", "Drift"),
        20,
        says={19: {"severity": "ticket", "cause": "traffic"}, 20: {"severity": "page", "cause": "served"}},
    ),
    "a broken index pages, and then a tool": Case(
        {incident("page", "retrieval"): during(10, 20), incident("page", "tool"): during(20, 30)},
        ("Drift",),
        20,
        says={19: {"severity": "page", "cause": "retrieval"}, 20: {"severity": "page", "cause": "tool"}},
    ),
    "a restart resolves nothing": Case(
        away(20, 25)
        | {incident("page", "served"): during(10, 20), incident("page", "served", "new"): during(25, 40)},
        ("Drift",),
        30,
        says={23: {"severity": "page", "cause": "served"}},
    ),
    "nor does an hour's outage": Case(
        away(20, 80)
        | {incident("page", "served"): during(10, 20), incident("page", "served", "new"): during(80, 90)},
        ("Drift", "Down"),
        80 + 50,
    ),
    "nor does reading a backlog": Case(
        {incident("page", "served"): during(10, 20), "catching_up": switch(0, 1, 20, 40)}, ("Drift",), 30
    ),
    "a benchmark that leaves the config takes its alert along": Case(
        {
            incident("page", "served"): during(10, 20),
            SAMPLES: "0+2x19 stale",
            TRACES: "0+100x19 stale",
            ERRORS: "0+1x19 stale",
            'traces_total{benchmark="renamed"}': rising(100),
            'samples_total{benchmark="renamed"}': rising(2),
            'benchmark_retired{benchmark="b"}': during(20, 60),
        },
        ("Drift",),
        10,
    ),
    "two processes with one benchmark raise its gravest": Case(
        {incident("ticket", "judge"): during(10, 30), incident("page", "served", "b"): during(10, 30)},
        ("Drift",),
        20,
        says={15: {"severity": "page", "cause": "served"}},
    ),
    # Jumps
    "an outage": Case({ERRORS: rising(1, 60)}, ("ErrorsJumped",)),
    "an outage with no history": Case({ERRORS: rising(0, 100, at=2)}, ("ErrorsJumped",)),
    "an outage never becomes usual": Case(
        {ERRORS: rising(100)}, ("ErrorsJumped",), LONG_MINUTES - 2, long=True
    ),
    "a few more errors": Case({ERRORS: rising(1, 8)}),
    "errors under the floor": Case({TRACES: rising(2), ERRORS: rising(0, 2), REJECTED: rising(0)}),
    "errors in a backlog": Case({ERRORS: rising(1, 60), "catching_up": switch(0, 1, 55)}),
    "errors that reach the floor only over two samplers": Case(
        {TRACES: rising(2), ERRORS: rising(0, 2), REJECTED: rising(0)}
        | {TRACES[:-1] + ',instance="b"}': rising(2), ERRORS[:-1] + ',instance="b"}': rising(0, 2)},
        ("ErrorsJumped",),
    ),
    "counters that start again": Case({TRACES: "0+100x59 0+100x60", ERRORS: "0+1x59 0+1x60"}),
    "refusals": Case(checks("no_refusal", 2, 30), ("RefusalsJumped",)),
    "a broken format": Case(checks("valid", 2, 30), ("RuleFailuresJumped",)),
    "a rule that often fails": Case(checks("correct", 40, 45)),
    "a jump that chance explains": Case(checks("correct", 4, 6, total=10)),
    "errors are not also rule failures": Case(
        checks("no_error", 1, 60) | {ERRORS: rising(1, 60)}, ("ErrorsJumped",)
    ),
    # Blindness
    "a quick restart": Case(away(20, 25)),
    "down": Case(away(20, 60), ("Down",), 30),
    "one of several is down": Case(
        {'up{instance="b"}': switch(1, 0, 10), 'worker_up{worker="kafka",instance="b"}': during(0, 10)},
        ("InstanceDown",),
    ),
    "one of several is scaled away": Case(
        {'up{instance="b"}': during(0, 10), 'worker_up{worker="kafka",instance="b"}': during(0, 10)}
    ),
    "another program is down": Case({'up{instance="other"}': steady(0)}),
    "a dead thread": Case({WORKER: switch(1, 0, 10)}, ("WorkerDied",)),
    "a dead thread that a restart mends": Case({WORKER: switch(1, 0, 10, 12)}),
    "a benchmark fails": Case({'detection_failing{benchmark="b"}': switch(0, 1, 10)}, ("DetectionFailing",)),
    "no broker": Case({"kafka_up": switch(1, 0, 10)}, ("KafkaDown",)),
    "no leader": Case({UNREADABLE: during(10, 60)}, ("PartitionUnreadable",), 35),
    "a leader's restart": Case({UNREADABLE: during(10, 15)}),
    "records expire unread": Case({'records_lost_total{topic="t"}': switch(0, 9, 20)}, ("RecordsLost",)),
    "records expired before the start": Case(
        {'records_lost_total{topic="t"}': steady(9), "process_start_time_seconds": steady(0)},
        ("RecordsLost",),
    ),
    "a topic is made anew": Case(
        {'topic_resets_total{topic="t",cause="recreated"}': switch(0, 1, 20)}, ("TopicReset",)
    ),
    "another hash key": Case({'role_mismatch{kind="hash_key"}': switch(0, 1, 10)}, ("RolesMismatch",)),
    "a rolling change of config": Case({'role_mismatch{kind="config"}': switch(0, 1, 10, 25)}),
    "no sampler": Case({'role_mismatch{kind="no_sampler"}': switch(0, 1, 10)}, ("NoSampler",)),
    "a broker's restart": Case({"kafka_up": switch(1, 0, 10, 15)}),
    "traffic stops": Case(
        {name: rising(1, 0, at=5) for name in (TRACES, REJECTED)} | {ERRORS: None}, ("NoTraffic",)
    ),
    "traffic never starts": Case(dict.fromkeys((TRACES, ERRORS, SAMPLES, REJECTED)), ("NoTraffic",)),
    "nothing matches": Case(
        {TRACES: rising(0), ERRORS: None, "unmatched_total": rising(100)}, ("NothingMatches",)
    ),
    "most traces are of no interest": Case({"unmatched_total": rising(10_000)}),
    "one benchmark falls silent": Case(
        {'traces_total{benchmark="c"}': rising(0)}, ("BenchmarkSilent",), long=True
    ),
    "one benchmark rests for a night": Case(
        {
            'traces_total{benchmark="c"}': "0+1x10 10+0x600 10+1x200",
            'samples_total{benchmark="c"}': steady(5),
        },
        long=True,
    ),
    "a benchmark that nothing stores": Case(
        {'traces_total{benchmark="c"}': rising(5)}, ("BenchmarkUnwatched",)
    ),
    "lag grows": Case({LAG: rising(100)}, ("Lagging",)),
    "lag shrinks": Case({LAG: "900000-5000x150"}),
    "a backlog without end": Case({"catching_up": steady(1)}, ("StillCatchingUp",), long=True),
    "rejects": Case({REJECTED: rising(1, 20)}, ("Rejecting",)),
    "only rejects": Case(dict.fromkeys((TRACES, ERRORS, SAMPLES)), ("Rejecting", "NoTraffic")),
    "no text is recorded": Case({"textless_traces_total": rising(100)}, ("TracesWithoutText",)),
    "some traces have no text": Case({"textless_traces_total": rising(20)}),
    "envelopes": Case({ENVELOPES: rising(10)}, ("TracesMisread",)),
    "a few envelopes": Case({ENVELOPES: rising(1)}),
    "most prompts are cut": Case({CUT: rising(80)}, ("TracesMisread",)),
    "some prompts are cut": Case({CUT: rising(10)}),
    "requests lose their spans": Case(
        {WHOLE: rising(90), PARTIAL: rising(10), LATE: rising(0)}, ("RequestsIncomplete",)
    ),
    "spans come late": Case(
        {WHOLE: rising(100), PARTIAL: rising(0), LATE: rising(10)}, ("RequestsIncomplete",)
    ),
    "a few requests lose spans": Case({WHOLE: rising(100), PARTIAL: rising(2), LATE: rising(1)}),
    "a slice's attribute never comes": Case({UNSLICED: rising(100)}, ("SliceMissing",), long=True),
    "a slice's attribute is rare": Case({UNSLICED: rising(99)}, long=True),
    "votes find no trace": Case(votes(10, 1, recorded=100), ("FeedbackUnmatched",)),
    "no trace has an id for its votes": Case(votes(10, 0, recorded=0), ("FeedbackUnmatched",)),
    "most votes find their trace": Case(votes(10, 7, recorded=100)),
    "votes miss only the traces over the budget": Case(votes(10, 1, recorded=10, over=90)),
    "a few votes find no trace": Case(votes(0.1, 0, recorded=100)),
    "low coverage": Case({COVERAGE: switch(1, 0.5, 10)}, ("LowCoverage",)),
    "an evaluator that nothing passes": Case({AT_ZERO: switch(0, 1, 10)}, ("NothingPasses",)),
    "a starved detector": Case({STARVED: switch(0, 1, 10)}, ("DetectorStarved",)),
    "a detector that is soon fed again": Case({STARVED: switch(0, 1, 10, 50)}),
    "a dip in coverage": Case({COVERAGE: switch(1, 0.5, 10, 50)}),
    "the disk fills": Case({"disk_free_bytes": steady(10)}, ("DiskFilling",)),
    "the store outgrows the free space": Case({"store_bytes": steady(51)}, ("DiskFilling",)),
    "the disk is full": Case({"disk_free_bytes": switch(50, 1, 80)}, ("DiskFull",)),
    "the store fails": Case({"store_failures_total": rising(0, 30)}, ("StoreFailing",)),
    "a row is set aside": Case({'set_aside_rows{kind="series"}': "_x30 1+0x120"}, ("RowsSetAside",)),
    "a refused config": Case({"config_refused": switch(0, 1, 10)}, ("ConfigRefused",)),
    "a config that is mended at once": Case({"config_refused": "0+0x20 1+0x3 0+0x100"}),
    "the store fails once": Case({"store_failures_total": "0+0x20 1+0x100"}),
    # Models
    "a dead endpoint": Case({MODEL_UP: switch(1, 0, 10)}, ("ModelDown",)),
    "an endpoint's hiccup": Case({MODEL_UP: switch(1, 0, 10, 20)}),
    "a backlog at its limit": Case({BACKLOG: steady(10_000)}, ("BacklogGrowing",)),
    "a backlog that drains": Case({BACKLOG: "9000-50x150"}),
    "a spent budget": Case({BUDGET: switch(0.9, 1, 10)}, ("BudgetSpent",)),
    "anchors that never run": Case({OVERDUE: "3600+60x100"}, ("AnchorsOverdue",)),
    "a slow pass over the anchors": Case({OVERDUE: "0+60x60 0+0x60"}),
    "a stalled run": Case({STALLED: steady(1)}, ("RunStalled",)),
    "a run that goes on": Case({STALLED: switch(0, 1, 10, 40)}),
    "a broken pin": Case({PIN: switch(0, 1, 10)}, ("PinBroken",)),
    # Eval sets
    "too little is verified": Case({SHORTFALL: steady(12)}, ("RefreshShort",)),
    "reviewers catch up": Case({SHORTFALL: switch(0, 12, 10, 50)}),
    # Notifications
    "a receiver fails": Case({'receiver_up{receiver="r"}': switch(1, 0, 10)}, ("ReceiverFailing",)),
    "a receiver's hiccup": Case({'receiver_up{receiver="r"}': switch(1, 0, 10, 15)}),
    # Privacy
    "the first personal value": Case({PII: "_x10 1+0x20 stale"}, ("PersonalData",), MINUTES - 9),
    "none found": Case({PII: steady(0)}),
}
