"""Runs the cases through `promtool test rules`, side by side as installations in one Prometheus."""

import json
from collections import Counter
from itertools import accumulate

import pytest

from dashboards.alerts import GROUPS
from dashboards.alerts.causes import ADVICE
from tests.dashboards.cases import CASES, ERRORS, HEALTHY, LONG_MINUTES, MINUTES, Case, rising
from tests.dashboards.shipped import RULES
from tools.servers.prometheus import promtool


def series(job, name, values):
    name, _, labels = name.rstrip("}").partition("{")
    labels = [f'job="{job}"', labels, "" if "instance=" in labels else 'instance="a"']
    prefix = "" if name.startswith(("up", "process_")) else "driftline_"
    return {"series": f"{prefix}{name}{{{','.join(filter(None, labels))}}}", "values": values}


def expect(expression, minute, samples):
    rows = [{"labels": labels, "value": value} for labels, value in samples]
    return {"expr": expression, "eval_time": f"{minute}m", "exp_samples": rows}


def expectations(job, case, end):
    firing = f'ALERTS{{alertstate="firing",job="{job}"}}[1d]'
    raised = [(f'{{alertname="Driftline{name}"}}', n) for name, n in Counter(case.raises).items()]
    yield expect(f"count by (alertname) (max_over_time({firing}))", end, raised)
    if case.for_minutes:
        yield expect(f"sum(count_over_time({firing}))", end, [("{}", case.for_minutes)])


def drift_alert(job, severity, cause):
    return {
        "exp_labels": {"job": job, "benchmark": "b", "severity": severity},
        "exp_annotations": {
            "summary": f"Scores drifted in b; cause: {cause}",
            "description": f"{ADVICE[cause]} `driftline status` shows the evidence.",
            "runbook_url": f"docs/runbooks.md#cause-{cause}",
            "dashboard_url": "http://localhost:8470/benchmarks/?name=b",
        },
    }


def inputs(cases):
    return [
        series(job, name, values)
        for job, case in cases.items()
        for name, values in (HEALTHY | case.changes).items()
        if values is not None
    ]


def run(folder, *tests, every="1m"):
    file = folder / "rules.test.yaml"
    timed = [{"interval": "1m"} | test for test in tests]
    file.write_text(json.dumps({"rule_files": [str(RULES)], "evaluation_interval": every, "tests": timed}))
    done = promtool("test", "rules", file)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("long", "end"), [(False, MINUTES), (True, LONG_MINUTES)])
def test_each_case_raises_its_alerts_and_no_other(tmp_path, long, end):
    cases = {job: case for job, case in CASES.items() if case.long == long}
    tests = [test for job, case in cases.items() for test in expectations(job, case, end)]
    run(tmp_path, {"input_series": inputs(cases), "promql_expr_test": tests})


def test_the_drift_alert_names_its_present_cause(tmp_path):
    def said(job, case):
        for minute, alert in case.says.items():
            yield {
                "alertname": "DriftlineDrift",
                "eval_time": f"{minute}m",
                "exp_alerts": [drift_alert(job, **alert)],
            }

    cases = {job: case for job, case in CASES.items() if case.says}
    run(
        tmp_path,
        *({"input_series": inputs({j: c}), "alert_rule_test": list(said(j, c))} for j, c in cases.items()),
    )


def test_a_driftline_that_was_never_scraped_pages(tmp_path):
    page = [('{alertname="DriftlineDown",severity="page"}', 1)]
    firing = 'group by (alertname, severity) (ALERTS{alertstate="firing"})'
    run(tmp_path, {"promql_expr_test": [expect(firing, 9, []), expect(firing, 10, page)]})


def test_a_process_that_stays_down_for_days_goes_on_alerting_unless_it_is_taken_away(tmp_path):
    def process(job, instance, up):
        yield {"series": f'up{{job="{job}",instance="{instance}"}}', "values": up}
        worker = up.replace("0x600", "stale")
        yield {"series": f'driftline_worker_up{{job="{job}",instance="{instance}"}}', "values": worker}

    processes = [("one", "a", "1x5 0x600"), ("two", "a", "1x606"), ("two", "b", "1x5 0x600")]
    processes += [("uninstalled", "a", "1x5 stale")]
    firing = 'group by (alertname, job) (ALERTS{alertstate="firing",alertname=~".*Down"})'
    both = [
        ('{alertname="DriftlineDown",job="one"}', 1),
        ('{alertname="DriftlineInstanceDown",job="two"}', 1),
    ]
    given = [one for each in processes for one in process(*each)]
    run(
        tmp_path,
        {"interval": "4m", "input_series": given, "promql_expr_test": [expect(firing, 1600, both)]},
        every="4m",
    )


def test_a_nightly_job_is_quiet_from_its_third_day_until_it_misses_a_night(tmp_path):
    nights = " ".join(f"{1000 * night}x287" for night in (1, 2, 3, 4, 4, 4))
    given = [
        {"series": 'driftline_traces_total{job="alone",benchmark="b"}', "values": nights},
        {"series": 'driftline_unmatched_total{job="alone"}', "values": "0x1800"},
        {"series": 'driftline_traces_total{job="beside",benchmark="b"}', "values": nights},
        {"series": 'driftline_traces_total{job="beside",benchmark="chat"}', "values": "0+5x1800"},
    ]
    firing = 'group by (alertname) (ALERTS{alertstate="firing",alertname=~".*(NoTraffic|Silent)"})'
    both = [(f'{{alertname="Driftline{name}"}}', 1) for name in ("NoTraffic", "BenchmarkSilent")]
    checks = [expect(firing, 60 * hour, alerts) for hour, alerts in ((44, both), (92, []), (106, both))]
    run(tmp_path, {"interval": "5m", "input_series": given, "promql_expr_test": checks}, every="5m")


@pytest.mark.parametrize("weekend", [(), (1, 2)], ids=["every day", "on a Monday"])
def test_an_outage_in_office_hours_alerts_and_goes_on_through_the_night(tmp_path, weekend):
    dies = 3 * 24 + 10
    busy = [8 <= hour % 24 < 18 and hour // 24 not in weekend and hour < dies for hour in range(dies + 30)]
    counts = " ".join(f"{total}x11" for total in accumulate(map(int, busy)))
    given = [
        {"series": 'driftline_traces_total{job="a",benchmark="b"}', "values": counts},
        {"series": 'driftline_unmatched_total{job="a"}', "values": "0x1400"},
    ]
    firing = 'count(ALERTS{alertstate="firing",alertname="DriftlineNoTraffic"})'
    checks = [expect(firing, 60 * (dies + hours), [("{}", 1)]) for hours in range(2, 28, 3)]
    run(tmp_path, {"interval": "5m", "input_series": given, "promql_expr_test": checks}, every="5m")


def test_every_alert_has_a_case_in_which_it_fires():
    alerts = {rule["alert"] for rules in GROUPS.values() for rule in rules if "alert" in rule}
    assert alerts == {f"Driftline{name}" for case in CASES.values() for name in case.raises}


def test_the_error_alert_names_its_own_commonest_kind(tmp_path):
    def outage(commonest):
        kinds = {
            kind: f'trace_error_kinds_total{{benchmark="b",kind="{kind}"}}' for kind in ("quota", "other")
        }
        rates = {name: rising(0, 50 if kind == commonest else 10) for kind, name in kinds.items()}
        return Case({ERRORS: rising(0, 60)} | (rates if commonest else {}))

    cases = {"one": outage("quota"), "two": outage("other"), "older": outage(None)}
    endings = {"one": "; commonest kind: quota", "two": "", "older": ""}
    (rule,) = (rule for rules in GROUPS.values() for rule in rules if "ErrorsJumped" in rule.get("alert", ""))
    link = "http://localhost:8470/benchmarks/?name=b&alert=ErrorsJumped"
    alerts = [
        {
            "exp_labels": {"job": job, "benchmark": "b", "severity": "page"},
            "exp_annotations": rule["annotations"]
            | {"summary": f"60% of production calls fail in b{ending}", "dashboard_url": link},
        }
        for job, ending in endings.items()
    ]
    test = {"alertname": rule["alert"], "eval_time": "80m", "exp_alerts": alerts}
    run(tmp_path, {"input_series": inputs(cases), "alert_rule_test": [test]})
