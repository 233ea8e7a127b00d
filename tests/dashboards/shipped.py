"""The committed dashboards and rules, as Grafana and Prometheus get them."""

import json
from functools import cache

from ruamel.yaml import YAML

from tests.support.data import ROOT

RULES = ROOT / "dashboards/prometheus/rules.yaml"


@cache
def boards():
    return [json.loads(file.read_text()) for file in sorted(ROOT.glob("dashboards/grafana/*.json"))]


@cache
def rules():
    return [rule for group in YAML(typ="safe").load(RULES)["groups"] for rule in group["rules"]]


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def queries():
    """Each panel's, annotation's and variable's query, with where it stands."""
    for board in boards():
        for panel in panels(board):
            yield from ((f"{board['uid']}: {panel['title']}", target["expr"]) for target in panel["targets"])
        yield from (
            (f"{board['uid']}: {note['name']}", note["expr"]) for note in board["annotations"]["list"]
        )
        for variable in board["templating"]["list"]:
            if variable["type"] == "query":
                series, _, label = variable["query"].removeprefix("label_values(")[:-1].rpartition(", ")
                yield f"{board['uid']}: ${label}", series
