"""Each way in which Driftline can stop seeing. Silence must never look like health."""

from dashboards.alerts.rule import SITE, alert, record


def _labels(by: str) -> str:
    return ", ".join(filter(None, [SITE, by]))


def _count(counter: str, window: str, by: str = "", offset: str = "") -> str:
    return f"sum by ({_labels(by)}) (increase({counter}[{window}]{offset}))"


_MATCHED = _count("driftline_traces_total", "1h")
_UNMATCHED = _count("driftline_unmatched_total", "1h")
_REJECTED = _count("driftline_rejected_total", "15m")
_LAG = f"sum by ({SITE}, topic) (max by ({SITE}, topic, partition) (driftline_consumer_lag{{}}))"
_FREE = f"min by ({SITE}) (driftline_disk_free_bytes / driftline_disk_size_bytes)"
_SET_ASIDE = f"max by ({SITE}, kind) (driftline_set_aside_rows)"
_SET_ASIDE_BEFORE = f"max by ({SITE}, kind) (max_over_time(driftline_set_aside_rows[1d] offset 1d))"
_KNOWN = "driftline:instance:known"
_NO_ROOM_TO_COMPACT = f"count by ({SITE}) (driftline_disk_free_bytes < driftline_store_bytes)"
_OF_BENCHMARK = _count("driftline_traces_total", "1h", "benchmark")


def _rests(name: str, window: str, by: str = "") -> str:
    """Traffic that comes each day, and paused at this time on the last two, as a nightly job's does.

    The alert with this `name` goes on once it fires, or an outage would end at each dusk.
    """
    days = ["", " offset 1d", " offset 2d"]
    came = [f"{_count('driftline_traces_total', '26h', by, day)} > 0" for day in days]
    paused = [f"{_count('driftline_traces_total', window, by, day)} == 0" for day in days[1:]]
    firing = f'ALERTS{{alertname="Driftline{name}",alertstate="firing"}}'
    return f"({' and '.join([*came, *paused])} unless on ({_labels(by)}) {firing})"


def _flawed_share(flaws: str) -> str:
    flawed = _count(f'driftline_flawed_traces_total{{flaw=~"{flaws}"}}', "1h", "benchmark, flaw")
    return f"({flawed} >= 10) / on ({SITE}, benchmark) group_left () {_OF_BENCHMARK}"


RULES = [
    # A target that goes on failing stays known. One that is taken away is forgotten after a day.
    record(
        _KNOWN,
        f"""
        group by ({SITE}, instance) (driftline_worker_up)
        or (group by ({SITE}, instance) (up == 0) and last_over_time({_KNOWN}[1d]))
        """,
    ),
    alert(
        "Down",
        f"""
        (group by ({SITE}) (last_over_time({_KNOWN}[1d])) unless on ({SITE}) driftline_worker_up)
        or on () absent(driftline_worker_up)
        """,
        after="10m",
        page=True,
        summary="Driftline is down, or Prometheus can't scrape it",
        action="Nothing watches quality. Look at the process's log, and at Prometheus's targets.",
        when="no process has been scraped for 10 minutes",
        runbook="""
        1. `kubectl describe pod driftline-0` shows a wrong config, a missing Secret, a volume that won't
           attach, or `OOMKilled`.
        2. If the pod runs, look at Prometheus's targets: the ServiceMonitor's labels, or a network policy.

        Traces wait in Kafka for as long as the topic keeps them. Those sent over HTTP are lost unless the
        sender retries. An open drift alert stays open for six hours.
        """,
    ),
    alert(
        "InstanceDown",
        f"""
        up == 0
        and on ({SITE}, instance) last_over_time({_KNOWN}[1d])
        and on ({SITE}) driftline_worker_up
        """,
        after="15m",
        summary="Driftline's process at {{ $labels.instance }} is down",
        action="Others of this installation still run. Look at this one's log.",
        when="one process of several has failed its scrapes for 15 minutes",
        runbook="One process of several can't be scraped. Follow `DriftlineDown` for that pod.",
    ),
    alert(
        "WorkerDied",
        f"min by ({SITE}, worker) (min_over_time(driftline_worker_up[5m])) == 0",
        after="10m",
        page=True,
        summary="Driftline's {{ $labels.worker }} thread has died",
        action="Restart the process, and report the stack that its log holds.",
        when="a thread has been dead for 10 minutes",
        runbook="""
        A background thread met a fault in Driftline. `/healthz` fails, so Kubernetes restarts the pod;
        elsewhere, restart it yourself. If it comes back, report the stack in the log, which holds no trace
        text.
        """,
    ),
    alert(
        "DetectionFailing",
        f"max by ({SITE}, benchmark) (driftline_detection_failing) == 1",
        after="10m",
        page=True,
        summary="Driftline detects no drift in {{ $labels.benchmark }}",
        action="Its samples are kept, and other benchmarks go on. Report the stack that the log holds.",
        when="an error has kept one benchmark from being watched for 10 minutes",
        runbook="""
        Detection met a fault in Driftline in this benchmark, and rebuilding its state from the samples didn't
        help. Its scores and incidents are shown as they last were. Its samples are still stored and scored,
        and are read once it works: it is tried again every five minutes. Report the stack in the log.
        """,
    ),
    alert(
        "KafkaDown",
        f"min by ({SITE}) (driftline_kafka_up) == 0",
        after="15m",
        page=True,
        summary="Driftline can't read from Kafka",
        action="`driftline check` names the fault. Reading resumes where it stopped.",
        when="the broker has been unusable for 15 minutes",
        runbook="""
        `driftline check` tells a broker that is away from a wrong password, certificate or ACL. Driftline
        keeps trying, and goes on from its last offset. A changed Secret needs a restart.
        """,
    ),
    alert(
        "PartitionUnreadable",
        f"max by ({SITE}, topic, partition) (driftline_partition_unreadable) == 1",
        after="15m",
        page=True,
        summary="Driftline can't read partition {{ $labels.partition }} of {{ $labels.topic }}",
        action="Its traffic is unwatched. `driftline status` says why; reading resumes where it stopped.",
        when="a partition has been unreadable for 15 minutes",
        runbook="""
        For a corrupt batch, an open transaction or another consumer in the group, the status says what to do.
        If no leader answers, `kafka-topics.sh --describe --unavailable-partitions` lists it, or else its
        leader's `advertised.listeners` can't be reached from Driftline. The other partitions are read
        meanwhile, but a new consumer group holds its drift alerts back until it has read this one too.
        """,
    ),
    alert(
        "NoTraffic",
        f"""
        group by ({SITE}) (driftline_unmatched_total)
        unless {_MATCHED} > 0
        unless {_UNMATCHED} > 0
        unless {_rests("NoTraffic", "1h")}
        """,
        after="30m",
        summary="No readable trace has reached Driftline for over an hour, or since it started",
        action="Check that the application still sends traces, and run `driftline check`.",
        when="no trace came for 90 minutes, or in the first 30",
        runbook="""
        `driftline check` gives the age of each topic's newest record. If it is old, the application has
        stopped sending. If it is new, look at rejects, and for another program that uses the same
        `kafka.group`. Over HTTP, look for 401 in the sender's log.

        A pause that comes at the same time each day, as between nightly jobs, alerts on its first two days
        in a row, and then only once it has lasted 26 hours.
        """,
    ),
    alert(
        "NothingMatches",
        f"{_UNMATCHED} > 0\nunless {_MATCHED} > 0",
        after="30m",
        summary="Traces arrive, and none matches a benchmark",
        action="Compare each `match` with the traces. `driftline check` counts the matches.",
        when="traces came in that time, and none matched",
        runbook="""
        Traces are read, and no benchmark's `match` takes any. `driftline check` counts the matches among the
        newest records.
        """,
    ),
    alert(
        "BenchmarkSilent",
        f"{_count('driftline_traces_total', '6h', 'benchmark')} == 0\n"
        f"and on ({SITE}) {_count('driftline_traces_total', '6h')} > 0\n"
        f"unless {_rests('BenchmarkSilent', '6h', 'benchmark')}",
        after="6h",
        summary="{{ $labels.benchmark }} gets no traces, while other benchmarks do",
        action="Its scores are old. Look for a renamed task or attribute.",
        when="one benchmark got no trace for 12 hours, or in the first 6, while others did",
        runbook="""
        A task or an attribute was probably renamed, and the dashboards show this benchmark's last scores.
        Correct its `match`, or remove it if the feature is gone. A daily pause is allowed for as in
        `DriftlineNoTraffic`.
        """,
    ),
    alert(
        "BenchmarkUnwatched",
        f"group by ({SITE}, benchmark) (driftline_traces_total > 0)\n"
        f"unless on ({SITE}, benchmark) driftline_samples_total > 0",
        after="30m",
        summary="{{ $labels.benchmark }} gets traces, and no process holds samples of it",
        action="Look at the log of the process that stores this benchmark.",
        when="a benchmark has had traces and no sample for 30 minutes",
        runbook="""
        Its traces are counted, and no process reports a sample of it. Look for store errors in the log, and
        at `sample.per_hour`. With split roles, its scorer is down, or it has none.
        """,
    ),
    alert(
        "Lagging",
        f"{_LAG} > 1000\nand {_LAG} >= {_LAG.replace('{}', ' offset 15m')}",
        after="15m",
        summary="Driftline is {{ $value | humanize }} records behind on {{ $labels.topic }}, and not gaining",
        action="Incidents will be found late. Look at its CPU limit and at the store.",
        when="a topic's lag is over 1,000 and has not shrunk for 15 minutes",
        runbook="""
        Look at CPU on the Health dashboard. Below one core, raise the pod's CPU or give it a faster volume.
        At one core, lower `sample.per_hour`, since redaction is the costly step, or [scale
        out](guides/deploy.md#scale-out). If it is idle, a producer's open transaction may hold a partition
        back: `kafka-transactions.sh find-hanging`.
        """,
    ),
    alert(
        "StillCatchingUp",
        f"max by ({SITE}) (driftline_catching_up) == 1",
        after="2h",
        summary="Driftline has read a topic's backlog for two hours, and holds its drift alerts back",
        action="Give it more CPU, or move the group's offsets forward.",
        when="a new group has read its backlog for 2 hours",
        runbook="""
        A new consumer group reads from the earliest offset, and drift alerts wait until it is done. To skip
        the history, stop Driftline and run `kafka-consumer-groups.sh --group GROUP --reset-offsets
        --to-latest --all-topics --execute`.
        """,
    ),
    alert(
        "Rejecting",
        f"""
        ({_REJECTED} >= 10)
        / ({_REJECTED}
          + {_count("driftline_unmatched_total", "15m")}
          + ({_count("driftline_traces_total", "15m")} or 0 * {_REJECTED}))
        > 0.05
        """,
        after="15m",
        summary="Driftline can't read {{ $value | humanizePercentage }} of the records",
        action="Its log gives each record's position and fault. Look for a changed producer.",
        when="over 5% of records, and 10 or more, are unreadable for 15 minutes",
        runbook="""
        The log and `driftline check` give the position and the fault of rejected records. Look for a new
        producer on the topic, or a changed format. Rejected records are not read again.
        """,
    ),
    alert(
        "TracesWithoutText",
        f"""
        ({_count("driftline_textless_traces_total", "1h")} >= 10)
        / ({_MATCHED} + {_UNMATCHED})
        > 0.5
        """,
        after="30m",
        summary="{{ $value | humanizePercentage }} of traces have no prompt and no answer",
        action="Only errors and latency can be watched. Switch on the instrumentation's capture of content.",
        when="over half of an hour's traces have no prompt and no answer",
        runbook="""
        OpenTelemetry's instrumentations record no text unless told to, and some put it in log records. Switch
        the capture on, and send the logs as well as the spans, to the same process: see
        [traces](guides/send-traces.md).
        """,
    ),
    alert(
        "TracesMisread",
        f"{_flawed_share('envelope')} > 0.05 or {_flawed_share('no_text|truncated')} > 0.5",
        after="30m",
        summary="{{ $value | humanizePercentage }} of {{ $labels.benchmark }}'s traces have the flaw "
        "{{ $labels.flaw }}",
        action="Its scores may be wrong or missing. `driftline status` says what to change.",
        when="over 5% of an hour's traces of a benchmark hold an unknown envelope, or over half have no text "
        "or are cut",
        runbook="""
        The label `flaw` says [what is wrong](reference/traces.md#warnings). Save a few records and run
        `driftline convert` on them.

        - `envelope`: the prompt or the answer is a whole record of a call, and is scored as text. Send the
          text, or one of the [known formats](reference/traces.md#what-is-read). A fall that began with it is
          the emitter's, not the model's.
        - `no_text`: switch on [the capture of content](reference/traces.md#capturing-text) in this
          benchmark's application.
        - `truncated`: raise the emitter's limit, such as `OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT` or LiteLLM's
          `MAX_STRING_LENGTH_PROMPT_IN_DB`. Where the provider holds the history, controls can't replay the
          calls.
        """,
    ),
    alert(
        "RequestsIncomplete",
        f"""
        (({_count('driftline_assembled_requests_total{outcome!="whole"}', "1h")}
          + {_count("driftline_late_spans_total", "1h")}) >= 10)
        / {_count("driftline_assembled_requests_total", "1h")}
        > 0.05
        """,
        after="30m",
        summary="Requests lack some of their spans",
        action="Those requests go unscored, or are scored without their late spans. See Health for why.",
        when="an hour's incomplete requests and late spans are 10 or more, and over 5% of its requests",
        runbook="""
        Health's "Requests assembled an hour" says [why](reference/requests.md#incomplete-requests).

        - `missing_spans`: send every span of a trace to one process, also those of HTTP. If a step can
          outlast `request_wait`, raise it.
        - `memory`: add a sampler, or lower `request_wait`. `too_long`: start a trace for each request, not
          for each session or job.
        - `stalled`: a partition can't be read, and `driftline status` says why.
        - Late spans: an exporter is over 15 seconds behind the others, or several requests share a trace id.
        """,
    ),
    alert(
        "SliceMissing",
        f"""
        ({_count("driftline_unsliced_traces_total", "1h", "benchmark, attribute")} >= 10)
        / on ({SITE}, benchmark) group_left () {_OF_BENCHMARK}
        > 0.999
        """,
        after="2h",
        summary="{{ $labels.benchmark }}'s traces have lacked {{ $labels.attribute }} for hours",
        action="A fall in one of its slices can't be seen. Send the attribute, or correct `slices`.",
        when="a benchmark's traces have lacked a slice's attribute for over two hours",
        runbook="""
        The attribute is misspelled under `slices`, or the application stopped sending it. `driftline convert`
        shows a record's attributes.
        """,
    ),
    alert(
        "LowCoverage",
        f"min by ({SITE}, benchmark, evaluator, model) (driftline_score_coverage_ratio) < 0.8",
        after="1h",
        summary="Only {{ $value | humanizePercentage }} of {{ $labels.benchmark }} has a score from "
        "{{ $labels.evaluator }} for {{ $labels.model }}",
        action="Failures can hide among unscored samples. The Benchmark dashboard gives the reasons.",
        when="under 80% of a window has had a score for an hour",
        runbook="""
        "Unscored samples" on the Benchmark dashboard gives the reason: a judge that fails, a spent budget,
        shed work, text that was dropped, traces with no reference, or [a replay that can't be
        fair](reference/models.md#unfair-replays). If only some traces can ever be scored, narrow the
        benchmark's `match` to those.
        """,
    ),
    alert(
        "DetectorStarved",
        f"max by ({SITE}, benchmark) (driftline_detector_starved) == 1",
        after="1h",
        summary="Nearly all of {{ $labels.benchmark }}'s samples repeat a prompt or a conversation",
        action="No fall would be found. Look at its newest samples for what they share.",
        when="for four hours and 300 scores, hardly any has fed a detector",
        runbook="""
        A detector takes a prompt once an hour, and a conversation once a day. "Scores that fed no detector"
        on the Benchmark dashboard gives the reason. Hardly any is under ten an hour and one in twenty, and
        also a tenth of the usual share or one in a hundred.

        - `conversation`: the id is a constant, or a user's or a process's. Send each conversation's own, or
          none.
        - `repeat`: a template isn't filled in, which users see too, or the recorded prompt lacks what
          varies. If it is a health probe, leave it out with `match`.
        """,
    ),
    alert(
        "NothingPasses",
        f"max by ({SITE}, benchmark, evaluator) (driftline_detector_at_zero) == 1",
        after="1h",
        summary="No answer of {{ $labels.benchmark }} passes {{ $labels.evaluator }}",
        action="A score of 0 can't fall. `driftline try` shows why each answer fails.",
        when="for an hour, a window of at least 50 scores has been all 0, with no incident",
        runbook="""
        The series began at 0, or was accepted there. If the answers are good, the evaluator doesn't fit them:
        check its `extract`, its schema and the references. For feedback, send the good votes too.
        """,
    ),
    alert(
        "DiskFilling",
        f"{_FREE} < 0.15 or {_FREE} and {_NO_ROOM_TO_COMPACT}",
        after="30m",
        summary="{{ $value | humanizePercentage }} of Driftline's volume is free",
        action="Grow the volume, or shorten `retention`.",
        when="under 15% of the volume is free, or less than the store's size",
        runbook="""
        Grow the volume, or shorten `retention`. In Kubernetes, edit the claim `driftline-data-driftline-0`,
        and leave `persistence.size` as it is. With less free than the store's size it can't be compacted, so
        expired text stays in the file.
        """,
    ),
    alert(
        "DiskFull",
        f"{_FREE} < 0.02",
        after="5m",
        page=True,
        summary="Driftline's volume is full",
        action="It stops reading traces once it can't store them. Grow the volume.",
        when="under 2% is free",
        runbook="""
        Grow the volume now. While writes fail, Driftline commits no offset and answers senders with 503.
        Delete no file in the data folder.
        """,
    ),
    alert(
        "StoreFailing",
        f"{_count('driftline_store_failures_total', '5m')} > 0",
        after="10m",
        page=True,
        summary="Driftline's store keeps failing",
        action="No sample is stored until it works. The log has the error; look at the volume first.",
        when="the store has kept failing for 10 minutes",
        runbook="The log has the error. Look for a full or read-only volume, then restart.",
    ),
    alert(
        "RowsSetAside",
        f"{_SET_ASIDE}\nunless {_SET_ASIDE} <= {_SET_ASIDE_BEFORE}",
        summary="Driftline set aside stored rows that it can't read: {{ $labels.kind }}",
        action="It goes on without them, and rebuilds what it can from the samples. The log names each.",
        when="stored rows were found unreadable in the last day",
        runbook="""
        The service goes on without them. [Unreadable rows](reference/operations.md#unreadable-rows) says what
        each `kind` costs. If it is part of an eval set, restore a backup. Otherwise check the volume, and
        report the log's lines as a bug.
        """,
    ),
    alert(
        "ConfigRefused",
        f"max by ({SITE}) (driftline_config_refused) == 1",
        after="10m",
        summary="Driftline refused its changed config, and runs on the old one",
        action="`driftline status` gives the reason. With a broken file, the next restart will fail.",
        when="for 10 minutes, the config file is not the one in force",
        runbook="""
        A [reload](guides/operate.md#change-the-config) was refused, and the old config runs on. `driftline
        status` gives the line and the reason. Mend the file before the next restart, which would fail on it.
        If it names a key that needs a restart, restart.
        """,
    ),
]
