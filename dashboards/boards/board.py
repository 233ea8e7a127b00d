"""What every dashboard has: variables, links to the others and to the pages, and incidents as annotations."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from dashboards.alerts.rule import PAGES
from dashboards.boards.panels import SOURCE, Panel
from dashboards.promql import narrowed

TAG = "driftline"
WIDTH = 24


@dataclass(frozen=True)
class Board:
    """`rows` maps each heading to its panels. A `single` board shows one benchmark, by evaluator."""

    name: str
    title: str
    about: str
    rows: Mapping[str, Sequence[Panel]]
    single: bool = False
    benchmarks_of: str = "driftline_samples_total"

    @property
    def uid(self) -> str:
        return f"driftline-{self.name}"

    def json(self) -> str:
        links = dashboard.DashboardLink("Driftline").type(model.DashboardLinkType.DASHBOARDS).tags([TAG])
        board = dashboard.Dashboard(f"Driftline: {self.title}").uid(self.uid).description(self.about)
        board.tags([TAG]).time("now-24h", "now").refresh("1m").tooltip(model.DashboardCursorSync.CROSSHAIR)
        board.link(links.include_vars(True).keep_time(True)).variables(self._variables())
        board.link(self._pages())
        for heading, panels in self.rows.items():
            board.with_row(dashboard.Row(heading))
            for panel in panels:
                board.with_panel(panel)
        tree = json.loads(JSONEncoder().encode(board.build()))
        tree["annotations"] = {"list": [self._incidents()]}
        for variable in tree["templating"]["list"]:
            del variable["id"]  # the SDK gives them all the same one
            variable.setdefault("current", {})
        _lay_out(tree["panels"])
        for panel in tree["panels"]:
            for target in panel.get("targets", ()):
                target["expr"] = narrowed(target["expr"], self._matchers)
        return json.dumps(tree, indent=1, sort_keys=True) + "\n"

    def _pages(self) -> dashboard.DashboardLink:
        path = "/benchmarks/?name=${benchmark:percentencode}" if self.single else "/"
        link = dashboard.DashboardLink("Evidence and samples").type(model.DashboardLinkType.LINK)
        return link.url(PAGES + path).icon("external link").target_blank(True)

    def _matchers(self, labels: tuple[str, ...]) -> list[str]:
        # Grafana escapes a value for a regex only when its variable can hold several.
        matchers = {"benchmark": 'benchmark=~"$benchmark"'}
        if self.single:
            matchers = {"benchmark": 'benchmark="$benchmark"', "evaluator": 'evaluator=~"$evaluator"'}
        return ['job="$job"', *(matchers[label] for label in labels if label in matchers)]

    def _variables(self) -> list[Any]:
        variables = [
            dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"),
            _variable("job", "Installation", "driftline_worker_up", several=False),
            _variable("benchmark", "Benchmark", self.benchmarks_of + '{job="$job"}', several=not self.single),
        ]
        if self.single:
            scored = 'driftline_scored_total{job="$job", benchmark="$benchmark"}'
            variables.append(_variable("evaluator", "Evaluator", scored, several=True))
        return variables

    def _incidents(self) -> dict[str, Any]:
        """By hand, since the SDK's annotation has none of the Prometheus data source's own fields."""
        return {
            "name": "Incidents",
            "datasource": SOURCE.to_json(),
            "enable": True,
            "iconColor": "red",
            "expr": narrowed("max by (benchmark, evaluator, cause) (driftline_drift) == 1", self._matchers),
            "step": "60s",
            "titleFormat": "{{benchmark}}: {{evaluator}}",
            "textFormat": "Cause: {{cause}}",
            "tagKeys": "cause",
        }


def _variable(label: str, title: str, series: str, *, several: bool) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(title).datasource(SOURCE)
    variable.query(f"label_values({series}, {label})").sort(model.VariableSort.ALPHABETICAL_ASC)
    variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).multi(several).include_all(several)
    if several:
        variable.all_value(".*").current(model.VariableOption(True, "All", "$__all"))
    return variable


def _lay_out(panels: list[dict[str, Any]]) -> None:
    """Left to right, wrapping before a panel that doesn't fit, which the SDK lets hang over the edge."""
    x = top = bottom = 0
    for number, panel in enumerate(panels, 1):
        place = panel["gridPos"]
        if x + place["w"] > WIDTH:
            x, top = 0, bottom
        panel["id"], place["x"], place["y"] = number, x, top
        x, bottom = x + place["w"], max(bottom, top + place["h"])
