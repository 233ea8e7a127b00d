"""Tokens and latency, of production and of Driftline's own model calls."""

from dashboards.boards.board import Board
from dashboards.boards.panels import graph, hourly, quantiles, rate

_OUTPUT = rate('driftline_trace_tokens_total{direction="output"}', "benchmark")

BOARD = Board(
    "usage",
    "Tokens, latency and cost",
    "Tokens and latency, of production and of Driftline's own model calls.",
    {
        "Production": [
            graph(
                "Tokens an hour",
                "Over all traffic. A trace counts once for each benchmark that it matches.",
                "short",
                {"{{model}}, {{direction}}": hourly("driftline_trace_tokens_total", "model, direction")},
            ),
            graph(
                "Output tokens a trace",
                "Answers that grow or shrink are often the first sign of a changed model.",
                "short",
                {"{{benchmark}}": f"{_OUTPUT} / {rate('driftline_traces_total', 'benchmark')}"},
            ),
            graph(
                "Latency by benchmark",
                "The median and the 95th percentile, as the traces report them.",
                "s",
                quantiles("driftline_trace_latency_seconds", "{{benchmark}}", "benchmark"),
            ),
            graph(
                "Latency by model",
                "The median and the 95th percentile, under the model name in each trace.",
                "s",
                quantiles("driftline_trace_latency_seconds", "{{model}}", "model"),
            ),
        ],
        "Driftline's own calls": [
            graph(
                "Own tokens an hour",
                "Replays, judgements and anchor runs, for all benchmarks.",
                "short",
                {"{{model}}, {{direction}}": hourly("driftline_model_tokens_total", "model, direction")},
            ),
            graph(
                "Own latency",
                "The median and the 95th percentile of calls that succeeded.",
                "s",
                quantiles("driftline_model_latency_seconds", "{{model}}", "model"),
            ),
            graph(
                "Cost an hour",
                "Estimated from token counts and list prices, or the `price` in the config.",
                "currencyUSD",
                {"{{model}}": hourly("driftline_model_cost_usd_total", "model")},
            )
            .span(8)
            .no_value("No price is known"),
            graph(
                "Calls without a price, an hour",
                "These are missing from the cost. Set the model's `price`.",
                "short",
                {"{{model}}": hourly("driftline_model_unpriced_calls_total", "model")},
            ).span(8),
            graph(
                "Daily budget used",
                "At the dashed line, the model's work is left unscored until 00:00 UTC.",
                "percentunit",
                {"{{model}}, {{unit}}": "max by (model, unit) (driftline_model_budget_used_ratio)"},
                limit=1,
            )
            .span(8)
            .no_value("No budget is set"),
        ],
    },
)
