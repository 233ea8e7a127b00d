"""How the models do on each benchmark's private eval set."""

from dashboards.boards.board import Board
from dashboards.boards.panels import graph, properties, table


def _each(metric: str) -> str:
    return f"max by (benchmark) ({metric})"


def _score(metric: str) -> str:
    return f"avg by (benchmark, evaluator, model) ({metric})"


_RUN = "{{benchmark}}: {{model}}, {{purpose}}"

BOARD = Board(
    "evalsets",
    "Eval sets",
    "How the models do on each benchmark's private eval set.",
    {
        "Sets": [
            table(
                "Latest versions",
                "Shortfall is how many more verified items the monthly refresh needs.",
                "none",
                {
                    "Version": _each("driftline_eval_set_version"),
                    "Items": _each("driftline_eval_set_items"),
                    "Age": _each("driftline_eval_set_age_seconds"),
                    "Refresh in": _each("driftline_refresh_due_timestamp_seconds") + " - time()",
                    "Shortfall": _each("driftline_refresh_shortfall_items"),
                },
            ).override_by_regexp("Age|Refresh in", properties(unit="s")),
            graph(
                "Review queue",
                "Candidates that wait, and those that are verified. A full refresh takes `wanted` of these.",
                "short",
                {
                    "{{benchmark}}: {{state}}": "max by (benchmark, state) (driftline_review_queue_items)",
                    "{{benchmark}}: wanted": _each("driftline_refresh_wanted_items"),
                },
            ),
            table(
                "The latest refresh",
                "The core never rotates, so its change is the model's. A model that does worse on fresh "
                "items than on old ones may have been fitted to the old.",
                "percentunit",
                {
                    "Change on the core": _score("driftline_eval_set_core_change"),
                    "Fresh less old": _score("driftline_eval_set_fresh_gap"),
                },
            )
            .span(12)
            .decimals(1),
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
