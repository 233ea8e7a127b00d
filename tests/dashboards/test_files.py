import json
import re
from itertools import combinations

import pytest

from dashboards.__main__ import stale
from dashboards.alerts.causes import ADVICE
from dashboards.promql import declared, narrowed, series_in
from driftline.drift import CAUSES
from tests.dashboards.shipped import boards, panels, queries, rules
from tests.support.data import ROOT

NOT_DECLARED = {
    "up",
    "process_cpu_seconds_total",
    "process_resident_memory_bytes",
    "process_start_time_seconds",
}


def named():
    texts = (text for rule in rules() for text in rule.get("annotations", {}).values())
    looked_up = {name for text in texts for name in re.findall(r'printf "([\w:]+)', text)}
    return looked_up.union(
        *map(series_in, [*(query for _, query in queries()), *(r["expr"] for r in rules())])
    )


def test_the_committed_files_are_current():
    assert stale() == [], "run `make dashboards`"


def test_every_name_is_exported_or_recorded():
    assert named() - set(declared()) == NOT_DECLARED | {
        rule["record"] for rule in rules() if "record" in rule
    }


def test_every_metric_is_on_a_panel_or_in_a_rule():
    used = {declared()[name].name for name in named() if name in declared()}
    assert {metric.name for metric in declared().values()} - used == set()


@pytest.mark.parametrize(
    "query", ["driftline_scores", 'driftline_score{slice="a"}', "driftline_score_bucket"]
)
def test_a_wrong_name_fails_the_generator(query):
    with pytest.raises(ValueError, match="no "):
        narrowed(query, lambda labels: [])


def test_every_alert_and_cause_has_its_runbook():
    assert set(ADVICE) == {*CAUSES, "diagnosing"}
    headings = re.findall(r"(?m)^### (.+)", (ROOT / "docs/runbooks.md").read_text())
    anchors = {re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings}
    links = {rule["annotations"]["runbook_url"].partition("#")[2] for rule in rules() if "alert" in rule}
    assert anchors == {link.replace("{{ $labels.cause }}", cause) for link in links for cause in ADVICE}


def test_each_dashboard_has_its_variables_links_units_and_descriptions():
    assert len(boards()) >= 4
    for board in boards():
        variables = {variable["name"] for variable in board["templating"]["list"]}
        assert variables >= {"datasource", "benchmark"}
        assert set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(board))) <= variables
        others, pages = board["links"]
        assert others["tags"] == board["tags"]
        assert pages["url"].startswith("http://localhost:8470/")
        for panel in panels(board):
            assert panel["description"].endswith(".")
            assert panel["fieldConfig"]["defaults"]["unit"]
            assert panel["datasource"]["uid"] == "${datasource}"


def test_panels_fit_the_grid():
    for board in boards():
        places = [panel["gridPos"] for panel in board["panels"]]
        assert all(place["x"] + place["w"] <= 24 for place in places)
        for a, b in combinations(places, 2):
            assert a["x"] + a["w"] <= b["x"] or a["y"] + a["h"] <= b["y"]
