"""How the models do on each benchmark's private eval set."""

from dashboards.boards.board import Board
from dashboards.boards.panels import graph, properties, table, tiles


def _score(metric: str) -> str:
    return f"avg by (benchmark, evaluator, model) ({metric})"


_RUN = "{{benchmark}}: {{model}}, {{purpose}}"

BOARD = Board(
    "evalsets",
    "Eval sets",
    "How the models do on each benchmark's private eval set.",
    {
        "Sets": [
            tiles(
                "Items",
                "In each set's latest version.",
                "short",
                {"{{benchmark}}": "max by (benchmark) (driftline_eval_set_items)"},
            ).span(24),
        ],
        "Runs": [
            table(
                "Newest scores",
                "Each model's newest run, with its 95% interval. `driftline compare` tests a difference.",
                "percentunit",
                {
                    "Score": _score("driftline_eval_score"),
                    "Lower": _score("driftline_eval_score_lower"),
                    "Upper": _score("driftline_eval_score_upper"),
                },
            )
            .span(14)
            .decimals(1),
            table(
                "Newest runs",
                "Scores from different versions of a set can't be compared.",
                "none",
                {
                    "Set version": "max by (benchmark, model) (driftline_eval_run_set_version)",
                    "Age": "time() - max by (benchmark, model) (driftline_eval_run_timestamp_seconds)",
                },
            )
            .span(10)
            .override_by_name("Age", properties(unit="s")),
            graph(
                "Answers left",
                "What unfinished runs still need, those on anchors included.",
                "short",
                {_RUN: "sum by (benchmark, model, purpose) (driftline_run_answers_left)"},
            )
            .span(24)
            .no_value("Nothing is running"),
        ],
    },
    benchmarks_of="driftline_eval_set_items",
)
