"""Each benchmark's state, score and open incident, at a glance."""

from grafana_foundation_sdk.builders.dashboard import DashboardLink

from dashboards.boards.board import Board
from dashboards.boards.panels import graph, properties, rate, table, tiles, timeline

STATES = {
    0: ("Steady", "green"),
    1: ("Warming up", "blue"),
    2: ("Low coverage", "purple"),
    3: ("No traffic", "purple"),
    4: ("Suspected", "yellow"),
    5: ("Ticket", "orange"),
    6: ("Page", "red"),
    7: ("Not reporting", "purple"),
}
_LIVE = "last_over_time(driftline_traces_total[1d])"  # which an offline benchmark lacks
# The first that holds for a benchmark is its state.
_WHEN = {
    6: 'driftline_incident{severity="page"}',
    5: 'driftline_incident{severity="ticket"}',
    4: "driftline_drift == 1",
    3: "sum by (benchmark) (increase(driftline_traces_total[1h])) == 0",
    2: "driftline_score_coverage_ratio < 0.8",
    1: 'driftline_warmup_ratio{model="served"} < 1 and on (benchmark) ' + _LIVE,
    0: 'driftline_score{model="served"}',
    7: _LIVE,
}
STATE = {"{{benchmark}}": "\nor ".join(f"{n} * group by (benchmark) ({when})" for n, when in _WHEN.items())}
ABOUT_STATE = (
    "Page and Ticket are open incidents. Suspected is one that is too small or too new to tell anyone of. "
    "In the blue and purple states a fall could go unseen."
)


def _details(benchmark: str) -> str:
    return f"/d/driftline-benchmark?var-benchmark=${{{benchmark}}}&${{job:queryparam}}" + (
        "&${datasource:queryparam}&${__url_time_range}"
    )


def _served(metric: str) -> str:
    return f'avg by (benchmark, evaluator) ({metric}{{model="served"}}) and on (benchmark) {_LIVE}'


_TILE_LINK = DashboardLink("Details").url(_details("__field.labels.benchmark"))
_ROW_LINK = properties(links=[{"title": "Details", "url": _details("__value.raw")}])

BOARD = Board(
    "overview",
    "Overview",
    "Each benchmark's state, score and open incident.",
    {
        "Now": [
            tiles("State", ABOUT_STATE, "none", STATE, states=STATES).span(24).data_links([_TILE_LINK]),
            table(
                "Open incidents",
                "Each benchmark's gravest incident, as in its alert. `driftline status` has the evidence.",
                "none",
                {"": "group by (benchmark, severity, cause) (driftline_incident)"},
            )
            .height(5)
            .no_value("None")
            .override_by_name("benchmark", _ROW_LINK),
            table(
                "Scores",
                "The served model's mean over the window, with its 95% interval. Evidence triggers at 100%.",
                "percentunit",
                {
                    "Score": _served("driftline_score"),
                    "Lower": _served("driftline_score_lower"),
                    "Upper": _served("driftline_score_upper"),
                    "Evidence": _served("driftline_drift_evidence_ratio"),
                    "Coverage": _served("driftline_score_coverage_ratio"),
                },
            )
            .decimals(1)
            .override_by_name("benchmark", _ROW_LINK),
        ],
        "Over time": [
            timeline("States", ABOUT_STATE, STATE, STATES),
            graph(
                "Served scores",
                "The mean over each benchmark's window. It wanders by chance: go by the state.",
                "percentunit",
                {"{{benchmark}}: {{evaluator}}": _served("driftline_score")},
            ),
            graph(
                "Traffic",
                "Traces a second that match each benchmark, sampled or not.",
                "reqps",
                {"{{benchmark}}": rate("driftline_traces_total", "benchmark")},
            ),
        ],
    },
)
