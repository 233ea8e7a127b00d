"""One alert a benchmark, for its gravest incident."""

from dashboards.alerts.causes import ADVICE
from dashboards.alerts.rule import SITE, alert, record

_BENCHMARK = f"{SITE}, benchmark"
_STATE = "driftline:benchmark_state:seen_at"

RULES = [
    # Each benchmark's state as labels, and the time as the value. The newest is the last known state, which
    # stands while the service is away or holds its alerts back.
    record(
        _STATE,
        f"""
        time() * (
          group by ({_BENCHMARK}, severity, cause) (driftline_incident{{severity="page"}})
          or on ({_BENCHMARK}) group by ({_BENCHMARK}, severity, cause) (driftline_incident)
          or on ({_BENCHMARK}) group by ({_BENCHMARK}) (
            driftline_samples_total unless on ({SITE}, instance) driftline_catching_up == 1
          )
          or on ({_BENCHMARK}) group by ({_BENCHMARK}) (driftline_benchmark_retired)
        )
        """,
    ),
    alert(
        "Drift",
        f"""
        topk by ({_BENCHMARK}) (1, last_over_time({_STATE}[6h]))
        and last_over_time({_STATE}{{severity!=""}}[6h])
        """,
        # An empty label is dropped. The text still gets the cause, and a new cause is not a new alert.
        labels={"severity": "{{ $labels.severity }}", "cause": ""},
        summary="Scores drifted in {{ $labels.benchmark }}; cause: {{ $labels.cause }}",
        action="".join(
            f'{{{{ if eq $labels.cause "{c}" }}}}{text} {{{{ end }}}}' for c, text in ADVICE.items()
        )
        + "`driftline status` shows the evidence.",
        section="cause-{{ $labels.cause }}",
        when="a benchmark has an open incident above `none`",
        runbook="""
        Whatever its cause, start with `driftline status`: it gives the evaluator, the slice, the score before
        and after, the trace at which the fall began, every cause that holds, and the evidence. The alert
        carries only the cause that must be acted on first.

        The alert ends by itself once scores are back, which takes more samples the smaller the fall was. If
        the new level is what you want, `driftline accept INCIDENT` closes it and makes that level normal.

        An incident of the evaluator `latency` or `cost` means slower or dearer answers, and is a ticket at
        most.
        """,
    ),
]
