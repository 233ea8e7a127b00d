"""Every metric that Driftline exports. A name is a promise: add to these, and never rename one."""

from driftline.metrics.metric import counter, gauge, histogram
from driftline.traces.errors import KINDS

_SERIES = ("benchmark", "evaluator", "model")

# All traffic
TRACES = counter("driftline_traces_total", "Traces that matched the benchmark.", "benchmark")
REJECTED = counter("driftline_rejected_total", "Records that could not be read.", "reason")
UNMATCHED = counter("driftline_unmatched_total", "Traces that matched no benchmark.")
DUPLICATES = counter("driftline_duplicates_total", "Sampled traces that were stored already.")
RULE_CHECKS = counter(
    "driftline_rule_checks_total",
    "Rule results on all traffic: pass, fail or unscored.",
    "benchmark",
    "evaluator",
    "result",
)
TRACE_TOKENS = counter(
    "driftline_trace_tokens_total", "Production's tokens, input or output.", "benchmark", "model", "direction"
)
TRACE_LATENCY = histogram("driftline_trace_latency_seconds", "Production's latency.", "benchmark", "model")
LAST_TRACE = gauge("driftline_last_trace_timestamp_seconds", "When the last readable trace came in.")
TRACE_ERRORS = counter("driftline_trace_errors_total", "Production calls that failed.", "benchmark")
TRACE_ERROR_KINDS = counter(
    "driftline_trace_error_kinds_total",
    f"Production calls that failed, by what their errors say: {', '.join(KINDS)} or other.",
    "benchmark",
    "kind",
)
TEXTLESS = counter(
    "driftline_textless_traces_total", "Traces whose emitter recorded no prompt and no answer."
)
FLAWED = counter(
    "driftline_flawed_traces_total",
    "A benchmark's traces that have an unknown `envelope`, `no_text` or `no_answer`, or are `truncated`.",
    "benchmark",
    "flaw",
)
UNSLICED = counter(
    "driftline_unsliced_traces_total",
    "A benchmark's traces that lack a slice's attribute.",
    "benchmark",
    "attribute",
)
JOIN_BYTES = gauge(
    "driftline_join_waiting_bytes", "Memory held by spans and log records that wait for each other."
)
UNJOINED = counter(
    "driftline_unjoined_total", "Calls that stopped waiting for their span or log records.", "reason"
)
ASSEMBLED = counter(
    "driftline_assembled_requests_total",
    "Requests put together from spans: `whole`, or why they are incomplete and unscored.",
    "outcome",
)
ASSEMBLING = gauge("driftline_assembling_requests", "Requests that wait for more of their spans.")
LATE_SPANS = counter("driftline_late_spans_total", "Spans that came after their request was handed over.")

# Privacy
PII_FINDINGS = counter("driftline_pii_findings_total", "Personal values found in sampled traces.", "entity")
TEXT_DROPPED = counter("driftline_text_dropped_total", "Samples kept without their text.", "reason")

# Kafka
KAFKA_UP = gauge("driftline_kafka_up", "1 while the broker answers.")
CONSUMER_LAG = gauge("driftline_consumer_lag", "Records not yet read.", "topic", "partition")
PARTITION_UNREADABLE = gauge(
    "driftline_partition_unreadable",
    "1 for a partition that a silent leader, a corrupt batch, a long transaction or another consumer holds "
    "back. It has no lag meanwhile.",
    "topic",
    "partition",
)
CATCHING_UP = gauge(
    "driftline_catching_up", "1 while a new consumer group reads its backlog, and nothing alerts."
)
TOMBSTONES = counter(
    "driftline_tombstones_total", "Records with a key and no value, which were passed over.", "topic"
)
RECORDS_LOST = counter(
    "driftline_records_lost_total", "Records that the broker deleted before they were read.", "topic"
)
TOPIC_RESETS = counter(
    "driftline_topic_resets_total",
    "Times that a topic was made anew, or its log was cut short.",
    "topic",
    "cause",
)

# The samples topic
SENT = counter("driftline_samples_sent_total", "Samples written to the samples topic.", "benchmark")
TOO_LARGE = counter(
    "driftline_samples_too_large_total", "Samples whose text did not fit in the samples topic."
)
RECEIVED = counter(
    "driftline_samples_received_total", "Records that a scorer read from the samples topic.", "outcome"
)
ROLE_MISMATCH = gauge(
    "driftline_role_mismatch", "1 while a scorer finds that the roles don't fit together.", "kind"
)

# Scores
SAMPLES = counter("driftline_samples_total", "Samples stored, across restarts.", "benchmark")
SCORED = counter("driftline_scored_total", "Samples with a score, across restarts.", *_SERIES)
SCORE_SUM = counter(
    "driftline_score_sum_total",
    "The sum of all scores, across restarts. A changed vote can lower it.",
    *_SERIES,
)
UNSCORED = counter(
    "driftline_unscored_total", "Samples left without a score, across restarts.", *_SERIES, "reason"
)
SCORE = gauge("driftline_score", "The window's mean score.", *_SERIES)
SCORE_LOWER = gauge("driftline_score_lower", "The lower end of the mean's 95% interval.", *_SERIES)
SCORE_UPPER = gauge("driftline_score_upper", "The upper end of the mean's 95% interval.", *_SERIES)
COVERAGE = gauge("driftline_score_coverage_ratio", "The share of the window that has a score.", *_SERIES)
SILENT_FAILURES = gauge(
    "driftline_silent_failure_ratio",
    "The share of the window's answers that are wrong although nothing signalled it.",
    "benchmark",
    "model",
)
SLICE_SCORE = gauge(
    "driftline_slice_score", "The served model's window mean in a slice.", "benchmark", "evaluator", "slice"
)

# Feedback
FEEDBACK_RECEIVED = counter(
    "driftline_feedback_received_total", "Feedback taken, across restarts: a `vote` or a `reference`.", "kind"
)
FEEDBACK_MATCHED = counter(
    "driftline_feedback_matched_total", "Feedback that found its trace, across restarts.", "kind"
)
FEEDBACK_WAITING = gauge("driftline_feedback_waiting", "Feedback that has not found its trace yet.")
FEEDBACK_EXPIRED = counter(
    "driftline_feedback_expired_total", "Feedback that never found its trace, across restarts."
)
FEEDBACK_UNUSED = counter("driftline_feedback_unused_total", "Feedback whose name no evaluator takes.")
FEEDBACK_TRACES = counter(
    "driftline_feedback_traces_total",
    "Traces that were `recorded` for feedback, or were `over_budget`, across restarts.",
    "benchmark",
    "outcome",
)
FEEDBACK_SHARE = gauge(
    "driftline_feedback_ratio",
    "The share of the recorded traces that have feedback.",
    "benchmark",
    "evaluator",
)

# Drift
EVIDENCE = gauge(
    "driftline_drift_evidence_ratio",
    "Evidence of a fall, overall or in a slice: 0 is none, 1 the trigger.",
    *_SERIES,
)
TIME_TO_FIND = gauge(
    "driftline_drift_time_to_find_seconds",
    "About how soon a lasting fall of 10 points would alert; +Inf if never, or not known yet.",
    *_SERIES,
)
DETECTION_FAILING = gauge(
    "driftline_detection_failing", "1 while an error keeps drift from being detected.", "benchmark"
)
WARM_UP = gauge("driftline_warmup_ratio", "How much of its warm-up the detector has had: 1 is all.", *_SERIES)
SKIPPED = counter("driftline_detector_skipped_total", "Scores that fed no detector.", *_SERIES, "reason")
STARVED = gauge(
    "driftline_detector_starved", "1 while nearly all scores repeat a prompt or a conversation.", *_SERIES
)
AT_ZERO = gauge(
    "driftline_detector_at_zero", "1 while no answer passes, and no incident is open about it.", *_SERIES
)
DRIFT = gauge(
    "driftline_drift", "1 while an incident with that cause is open.", "benchmark", "evaluator", "cause"
)
INCIDENT = gauge(
    "driftline_incident",
    "1 for the benchmark's gravest open incident above none.",
    "benchmark",
    "severity",
    "cause",
)
RETIRED = gauge(
    "driftline_benchmark_retired",
    "1 for a day after a benchmark that had an incident has left the config, which ends its alert.",
    "benchmark",
)
_CANARY = ("benchmark", "evaluator", "field", "stable", "canary")
CANARY = gauge("driftline_canary_difference", "A canary's mean score less the stable version's.", *_CANARY)
CANARY_LOWER = gauge("driftline_canary_difference_lower", "The lower end of its 95% interval.", *_CANARY)
CANARY_UPPER = gauge("driftline_canary_difference_upper", "The upper end of its 95% interval.", *_CANARY)

# Anchors and diagnosis
ANCHORS = gauge(
    "driftline_anchors_state",
    "1 for the anchors' state: off, collecting, running or ready.",
    "benchmark",
    "state",
)
ANCHOR_COUNT = gauge("driftline_anchors", "Anchors in the pool.", "benchmark")
ANCHOR_TESTS = counter(
    "driftline_anchor_tests_total",
    "Verdicts of the pool's sequential tests, one an evaluator: worse, cleared or undecided.",
    "benchmark",
    "outcome",
)
ANCHOR_PASSES = counter("driftline_anchor_passes_total", "Scheduled passes of the served model.", "benchmark")
ANCHORS_OVERDUE = gauge(
    "driftline_anchors_overdue_seconds",
    "How long the anchors have waited for a pass that is due.",
    "benchmark",
)
ANCHOR_CHANGE = gauge(
    "driftline_anchor_change", "The last pass's mean score less that of the stored answers.", *_SERIES
)
EFFECT = gauge(
    "driftline_diagnosis_effect",
    "The change in score that each test found, for the benchmark's gravest open incident.",
    "benchmark",
    "cause",
    "model",
)
BAD_INPUT = gauge(
    "driftline_bad_input_ratio",
    "The share of requests with each sign of bad documents or tool results that the gravest incident names.",
    "benchmark",
    "cause",
    "sign",
    "tool",
)
SYMPTOM = gauge(
    "driftline_symptom_ratio",
    "The share of scored samples with each symptom that the gravest incident names, such as `cut_off`.",
    "benchmark",
    "kind",
)
PART_DROP = gauge(
    "driftline_part_drop",
    "The drop in the calls that hold most of the gravest incident's fall: those to a `model`, "
    "or with `inputs_over` a length.",
    "benchmark",
    "part",
    "value",
)

# Driftline's own model calls
MODEL_UP = gauge("driftline_model_up", "0 while the endpoint can't be reached or keeps failing.", "model")
MODEL_CALLS = counter(
    "driftline_model_calls_total", "Calls after retries, by outcome: ok, or the failure.", "model", "outcome"
)
MODEL_CHANGED = counter(
    "driftline_model_changed_calls_total",
    "Answered calls that had to be changed for the model, by what was changed.",
    "model",
    "change",
)
MODEL_TOKENS = counter(
    "driftline_model_tokens_total", "Tokens of Driftline's own calls.", "model", "direction"
)
MODEL_LATENCY = histogram(
    "driftline_model_latency_seconds", "Latency of Driftline's own successful calls.", "model"
)
BACKLOG = gauge("driftline_backlog", "Replays and judgements that wait for the endpoint.", "model")
MODEL_COST = counter(
    "driftline_model_cost_usd_total",
    "Cost of Driftline's own calls; absent while no price is known.",
    "model",
)
MODEL_UNPRICED = counter(
    "driftline_model_unpriced_calls_total", "Answered calls whose price or token count is unknown.", "model"
)
MODEL_BUDGET = gauge(
    "driftline_model_budget_used_ratio",
    "The share of today's budget that is gone, in calls or usd. From 1, work is unscored.",
    "model",
    "unit",
)
PIN_BROKEN = gauge(
    "driftline_pin_broken",
    "1 while a control or judge differs from its pin; absent until one is taken.",
    "model",
)
PIN_CHECKED = gauge("driftline_pin_checked_timestamp_seconds", "When the probes were last answered.", "model")

# Eval sets
SET_ITEMS = gauge("driftline_eval_set_items", "Items in the latest version of the eval set.", "benchmark")
SET_VERSION = gauge("driftline_eval_set_version", "The number of the latest version.", "benchmark")
SET_AGE = gauge("driftline_eval_set_age_seconds", "Time since the latest version was made.", "benchmark")
REVIEW_QUEUE = gauge(
    "driftline_review_queue_items",
    "Candidates that are waiting for review, or verified and in no version yet.",
    "benchmark",
    "state",
)
REFRESH_WANTED = gauge(
    "driftline_refresh_wanted_items", "Verified items that a full refresh takes.", "benchmark"
)
REFRESH_SHORTFALL = gauge(
    "driftline_refresh_shortfall_items",
    "Verified items that the monthly refresh lacked, less those verified since.",
    "benchmark",
)
REFRESH_DUE = gauge(
    "driftline_refresh_due_timestamp_seconds", "When the next monthly refresh is, or was, due.", "benchmark"
)
CORE_CHANGE = gauge(
    "driftline_eval_set_core_change",
    "The paired change in score on the frozen core, at the latest refresh.",
    "benchmark",
    "evaluator",
    "model",
)
FRESH_GAP = gauge(
    "driftline_eval_set_fresh_gap",
    "The score on fresh items less that on old ones, at the latest refresh.",
    "benchmark",
    "evaluator",
    "model",
)

# Runs
_RUN = ("benchmark", "model", "purpose")

RUN_LEFT = gauge("driftline_run_answers_left", "Answers that unfinished runs still need.", *_RUN)
RUN_STALLED = gauge("driftline_run_stalled", "1 while an unfinished run waits for an endpoint.", *_RUN)
EVAL_SCORE = gauge("driftline_eval_score", "The mean in the model's newest finished eval set run.", *_SERIES)
EVAL_LOWER = gauge(
    "driftline_eval_score_lower", "The lower end of the eval set score's 95% interval.", *_SERIES
)
EVAL_UPPER = gauge(
    "driftline_eval_score_upper", "The upper end of the eval set score's 95% interval.", *_SERIES
)
EVAL_VERSION = gauge(
    "driftline_eval_run_set_version",
    "The set version of the model's newest finished run.",
    "benchmark",
    "model",
)
EVAL_TIME = gauge(
    "driftline_eval_run_timestamp_seconds", "When the model's newest run finished.", "benchmark", "model"
)

# Notifications
NOTIFICATIONS = counter(
    "driftline_notifications_total",
    "Attempts that `delivered` a message or `failed`, and messages `dropped` after a week.",
    "receiver",
    "outcome",
)
NOTIFICATIONS_WAITING = gauge("driftline_notifications_waiting", "Messages not yet delivered.", "receiver")
RECEIVER_UP = gauge("driftline_receiver_up", "0 while a message to it keeps failing.", "receiver")

# The service
PENDING = gauge("driftline_pending", "All work that is due and not finished.")
WORKER_UP = gauge("driftline_worker_up", "0 once a background thread has died.", "worker")
RELOADS = counter("driftline_config_reloads_total", "Reloads of the config: applied, or refused.", "outcome")
CONFIG_REFUSED = gauge(
    "driftline_config_refused", "1 while the last reload was refused, and the old config runs."
)
STORE_BYTES = gauge("driftline_store_bytes", "The store's size on disk.")
STORE_FAILURES = counter("driftline_store_failures_total", "Reads and writes of the store that failed.")
SET_ASIDE = gauge(
    "driftline_set_aside_rows", "Stored rows that could not be read, until they expire.", "kind"
)
DISK_FREE = gauge("driftline_disk_free_bytes", "Free space on the data folder's volume.")
DISK_SIZE = gauge("driftline_disk_size_bytes", "The size of the data folder's volume.")
EXPIRED = counter("driftline_expired_total", "Samples whose text was deleted by retention.")
