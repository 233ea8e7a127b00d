"""Whether Driftline itself can see."""

from dashboards.boards.board import Board
from dashboards.boards.panels import graph, hourly, rate, tiles

_UP = {0: ("Down", "red"), 1: ("Up", "green")}


def _or_zero(query: str, label: str, present: str) -> str:
    """For a counter that appears with its first event: until then a line at 0, which is not "no data"."""
    return f"{query} or on ({label}) 0 * group by ({label}) ({present})"


BOARD = Board(
    "health",
    "Health",
    "Whether Driftline itself can see: lag, rejects, backlog, redaction, endpoints and the store.",
    {
        "Now": [
            tiles(
                "Service",
                "Down when it can't be scraped, a thread has died, or a benchmark's detection fails.",
                "none",
                {"service": "min(driftline_worker_up or 1 - driftline_detection_failing) or vector(0)"},
                states=_UP,
            ),
            tiles(
                "Kafka",
                "While a new consumer group reads its backlog, incidents are recorded and nothing alerts.",
                "none",
                {
                    "kafka": "min(driftline_kafka_up)"
                    " * (3 * max(driftline_partition_unreadable) or 1 + max(driftline_catching_up))"
                },
                states=_UP | {2: ("Catching up", "blue"), 3: ("Partition down", "red")},
            ).no_value("Not in use"),
            tiles(
                "Since the last trace",
                "The time since a readable trace came in.",
                "s",
                {"age": "time() - max(driftline_last_trace_timestamp_seconds)"},
                colours=("green", {3600: "red"}),
            ).no_value("None yet"),
            tiles(
                "Endpoints",
                "Down while a model can't be reached or keeps failing. `driftline check` names the fault.",
                "none",
                {"{{model}}": "min by (model) (driftline_model_up)"},
                states=_UP,
            ).no_value("None in use"),
        ],
        "Traces in": [
            graph(
                "Traces a second",
                "Matched traces, those that match no benchmark, and samples that were stored already.",
                "reqps",
                {
                    "{{benchmark}}": rate("driftline_traces_total", "benchmark"),
                    "(unmatched)": rate("driftline_unmatched_total"),
                    "(duplicates)": rate("driftline_duplicates_total"),
                },
            ).span(8),
            graph(
                "Consumer lag",
                "Records that are not yet read. A partition that can't be read has no lag.",
                "short",
                {"{{topic}}": "sum by (topic) (max by (topic, partition) (driftline_consumer_lag))"},
            ).span(8),
            graph(
                "Rejects an hour",
                "Unreadable records by reason, with their positions in the log. Tombstones are no fault.",
                "short",
                {
                    "{{reason}}": hourly("driftline_rejected_total", "reason") + " > 0",
                    "tombstones": hourly("driftline_tombstones_total"),
                },
            )
            .span(8)
            .no_value("None"),
            graph(
                "Incomplete traces an hour",
                "Traces recorded without text, and calls whose span and log records never met.",
                "short",
                {
                    "no text": hourly("driftline_textless_traces_total"),
                    "unjoined: {{reason}}": hourly("driftline_unjoined_total", "reason"),
                },
            ).span(8),
            graph(
                "Waiting to be joined",
                "Memory held by OpenTelemetry spans and log records that wait for each other.",
                "bytes",
                {"{{instance}}": "driftline_join_waiting_bytes"},
            ).span(8),
            graph(
                "Lost in Kafka",
                "Since each process started: records deleted unread, and topics made anew or cut short.",
                "short",
                {
                    "{{topic}}: records": "sum by (topic) (driftline_records_lost_total)",
                    "{{topic}}: {{cause}}": "sum by (topic, cause) (driftline_topic_resets_total)",
                },
            )
            .span(8)
            .no_value("None"),
            graph(
                "Requests assembled an hour",
                "Any but the whole ones go unscored. A late span came after its request was scored.",
                "short",
                {
                    "{{outcome}}": hourly("driftline_assembled_requests_total", "outcome"),
                    "late spans": hourly("driftline_late_spans_total"),
                },
            ).span(12),
            graph(
                "Requests being assembled",
                "Requests that wait for more of their spans.",
                "short",
                {"{{instance}}": "driftline_assembling_requests"},
            ).span(12),
            graph(
                "Misread traces an hour",
                "Unknown envelopes, missing or cut text, and traces that lack a slice's attribute.",
                "short",
                {
                    "{{benchmark}}: {{flaw}}": hourly("driftline_flawed_traces_total", "benchmark, flaw"),
                    "{{benchmark}}: unsliced {{attribute}}": _or_zero(
                        hourly("driftline_unsliced_traces_total", "benchmark, attribute"),
                        "benchmark",
                        "driftline_traces_total",
                    ),
                },
            )
            .span(24)
            .no_value("None"),
        ],
        "Samplers and scorers": [
            graph(
                "The samples topic, an hour",
                "What samplers sent, and what scorers made of it. Each scorer reads all of the topic.",
                "short",
                {
                    "sent": hourly("driftline_samples_sent_total"),
                    "sent without text": hourly("driftline_samples_too_large_total") + " > 0",
                    "{{outcome}}": hourly("driftline_samples_received_total", "outcome") + " > 0",
                },
            ).no_value("Roles are not split"),
            graph(
                "Mismatches",
                "What a scorer finds wrong between the roles. `driftline status` says more.",
                "short",
                {"{{kind}}": "max by (kind) (driftline_role_mismatch) > 0"},
            ).no_value("None"),
        ],
        "Redaction": [
            graph(
                "Personal values an hour",
                "Found in sampled traces, and removed from Driftline's copy.",
                "short",
                {"{{entity}}": hourly("driftline_pii_findings_total", "entity")},
            ).no_value("None"),
            graph(
                "Samples kept without text, an hour",
                "Rules still score these. Judges and controls can't.",
                "short",
                {"{{reason}}": hourly("driftline_text_dropped_total", "reason")},
            ).no_value("None"),
        ],
        "Endpoints": [
            tiles(
                "Pins",
                "Whether each control and judge is still the model that it was. `driftline pins` says more.",
                "none",
                {"{{model}}": "max by (model) (driftline_pin_broken)"},
                states={0: ("Holds", "green"), 1: ("Broken", "red")},
            )
            .span(12)
            .no_value("None"),
            tiles(
                "Since the last probe",
                "The time since each pinned model answered its probes.",
                "s",
                {"{{model}}": "time() - max by (model) (driftline_pin_checked_timestamp_seconds)"},
            )
            .span(12)
            .no_value("None"),
            graph(
                "Backlog",
                "Calls that wait for each model, and all work that is due.",
                "short",
                {"{{model}}": "sum by (model) (driftline_backlog)", "(all work)": "sum(driftline_pending)"},
            ),
            graph(
                "Calls an hour",
                "Driftline's own calls after retries, by outcome.",
                "short",
                {"{{model}}: {{outcome}}": hourly("driftline_model_calls_total", "model, outcome")},
            ),
            graph(
                "Changed calls an hour",
                "A model wouldn't take these as they were. `driftline check` says what is changed.",
                "short",
                {
                    "{{model}} {{change}}": _or_zero(
                        hourly("driftline_model_changed_calls_total", "model, change"),
                        "model",
                        "driftline_model_up",
                    )
                },
            )
            .span(24)
            .no_value("None"),
        ],
        "Notifications": [
            graph(
                "Messages an hour",
                "Attempts to tell each receiver of an incident, by outcome.",
                "short",
                {
                    "{{receiver}} {{outcome}}": hourly("driftline_notifications_total", "receiver, outcome")
                    + " or on () 0 * sum(driftline_store_bytes)"
                },
            ),
            graph(
                "Messages waiting",
                "They wait in the store until their receiver takes them. `driftline status` says why.",
                "short",
                {
                    "{{receiver}}": "sum by (receiver) (driftline_notifications_waiting)"
                    " or on () 0 * sum(driftline_store_bytes)"
                },
            ),
        ],
        "The store and the process": [
            graph(
                "Disk",
                "The store's size, and its volume's.",
                "bytes",
                {
                    "store {{instance}}": "driftline_store_bytes",
                    "free {{instance}}": "driftline_disk_free_bytes",
                    "volume {{instance}}": "driftline_disk_size_bytes",
                },
            ),
            graph(
                "Store events an hour",
                "Reads and writes that failed, samples whose text expired, and all rows that are set aside.",
                "short",
                {
                    "failures": hourly("driftline_store_failures_total"),
                    "expired": hourly("driftline_expired_total"),
                    "set aside": "sum(driftline_set_aside_rows) or 0 * sum(driftline_store_bytes)",
                },
            ),
            graph(
                "Config reloads an hour",
                "After one that is refused, the old config runs on.",
                "short",
                {"{{outcome}}": hourly("driftline_config_reloads_total", "outcome")},
            ),
            graph(
                "CPU",
                "One process uses little more than one core, however many it has.",
                "percentunit",
                {"{{instance}}": rate("process_cpu_seconds_total", "instance")},
            ),
            graph("Memory", "Resident memory.", "bytes", {"{{instance}}": "process_resident_memory_bytes"}),
        ],
    },
)
