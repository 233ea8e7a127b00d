"""Sudden failures, from the counters on all traffic. A sample is too slow for an outage."""

from dashboards.alerts.rule import SITE, Rule, alert, record

_NOW, _BEFORE = "[10m]", "[1d] offset 30m"
_SHARE = "{{ $value | humanizePercentage }}"
_COMMONEST = "driftline:errors:commonest10m"
_OWN = [*SITE.split(", "), "benchmark"]
# Looked up for the text alone, so that another kind is not a new alert.
_KIND = (
    f'{{{{ range printf "{_COMMONEST}{{{",".join(f"{label}=%q" for label in _OWN)}}}" '
    + " ".join(f"$labels.{label}" for label in _OWN)
    + " | query }}"
    + '{{ if ne .Labels.kind "other" }}; commonest kind: {{ .Labels.kind }}{{ end }}{{ end }}'
)


def _records(name: str, failed: str, tried: str, by: str) -> list[Rule]:
    def count(counter: str, window: str) -> str:
        return f"sum by ({SITE}, {by}) (increase({counter}{window}))"

    return [
        record(f"driftline:{name}:tried10m", count(tried, _NOW)),
        record(f"driftline:{name}:ratio10m", f"{count(failed, _NOW)}\n/ driftline:{name}:tried10m"),
        record(f"driftline:{name}:usual", f"{count(failed, _BEFORE)}\n/ ({count(tried, _BEFORE)} >= 200)"),
    ]


def _jump(name: str, only: str = "", *, usual: str | None = None) -> str:
    """10 points and five standard errors above the usual share, in 30 tries with 10 failures or more."""
    now, tried = f"driftline:{name}:ratio10m{only}", f"driftline:{name}:tried10m"
    usual = usual or f"driftline:{name}:usual"
    return f"""
        {now} > {usual} + 0.1
        and {now} > {usual} + 5 * sqrt({usual} * (1 - {usual}) / {tried})
        and {now} * {tried} >= 10
        and {tried} >= 30
        unless on ({SITE}) max_over_time(driftline_catching_up[15m]) == 1
    """


RULES = [
    *_records("errors", "driftline_trace_errors_total", "driftline_traces_total", "benchmark"),
    # Errors need no history to be wrong, and a long outage must not become the usual.
    record(
        "driftline:errors:tolerated",
        "clamp_max(driftline:errors:usual, 0.2) or 0 * (driftline:errors:tried10m > 0)",
    ),
    record(
        _COMMONEST,
        f"""
        topk by ({SITE}, benchmark) (
          1, sum by ({SITE}, benchmark, kind) (increase(driftline_trace_error_kinds_total{_NOW})) > 0
        )
        """,
    ),
    alert(
        "ErrorsJumped",
        _jump("errors", usual="driftline:errors:tolerated"),
        after="2m",
        page=True,
        summary=_SHARE + " of production calls fail in {{ $labels.benchmark }}" + _KIND,
        action="Check the provider's status, your quota and the last deployment.",
        when="failed production calls jump, for 2 minutes",
        runbook="""
        Production's calls to its model fail. The alert names the commonest kind of error, and the benchmark's
        dashboard has them all. For `rate_limited`, `quota` or `unauthorized`, look at your account and keys;
        for `too_long`, `bad_request` or `not_found`, at the last deployment and retired models; for the rest,
        at the provider's status. The alert ends within ten minutes of the errors.
        """,
    ),
    *_records(
        "rule_failures",
        'driftline_rule_checks_total{result="fail"}',
        'driftline_rule_checks_total{result!="unscored"}',
        "benchmark, evaluator",
    ),
    alert(
        "RefusalsJumped",
        _jump("rule_failures", '{evaluator="no_refusal"}'),
        after="5m",
        summary="The model refuses " + _SHARE + " of requests in {{ $labels.benchmark }}",
        action="Look for a new system prompt, a new model version or a burst of abuse.",
        when="failures of the evaluator called `no_refusal` jump, for 5 minutes",
        runbook="""
        Look for a new system prompt, model version or content filter. If the volume rose with it, a burst of
        abuse may be getting the refusals that it should.
        """,
    ),
    alert(
        "RuleFailuresJumped",
        _jump("rule_failures", '{evaluator!~"no_error|no_refusal"}'),
        after="5m",
        summary=_SHARE + " of answers fail {{ $labels.evaluator }} in {{ $labels.benchmark }}",
        action="Look for a change of prompt, output format or token limit.",
        when="failures of any other rule jump, for 5 minutes",
        runbook="""
        The alert names the rule. For `complete`, look at token limits; for a schema or a pattern, at the
        prompt and the output format. A lasting failure slowly becomes this alert's usual level, so its end is
        no proof of a mend: drift keeps watching.
        """,
    ),
]
