"""The page that lists every metric."""

from dashboards.promql import declared

_INTRODUCTION = """# Metrics

`make dashboards` writes this page from the service's own declarations. `/metrics` also has the usual
`process_` metrics.

A value that is unknown is absent, not 0. `model` is `served` or a name under `models`, except on
`driftline_trace_` metrics, where it is the name in the traces. Counters start again with the process,
unless they say otherwise.

| name | type | labels | |
|---|---|---|---|
"""


def listing() -> str:
    metrics = sorted(set(declared().values()), key=lambda metric: metric.name)
    rows = (f"| `{m.name}` | {m.kind} | {', '.join(m.labels)} | {m.help} |\n" for m in metrics)
    return _INTRODUCTION + "".join(rows)
