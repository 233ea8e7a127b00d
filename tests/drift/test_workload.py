from driftline.config import parse_config
from driftline.drift.workload import describe

CONFIG = """
models:
  prod: {base_url: "http://localhost/v1", model: a, price: {input: 2, output: 10}}
  pinned: {base_url: "http://localhost/v1", model: b}
  judge: {base_url: "http://localhost/v1", model: c}
  unused: {base_url: "http://localhost/v1", model: d}
benchmarks:
  b:
    match: {}
    sample: {per_hour: %s}
    served: prod
    controls: [pinned]
    evaluators: {kind: {type: judge, model: judge, rubric: Kind.}}
"""


def test_calls_and_cost_of_a_day_and_of_a_diagnosis():
    assert describe(parse_config(CONFIG % 120)) == [
        "prod: about 840 calls a day ($2.52), or 2,120 while scores stay low ($6.36); 1,300 for a diagnosis"
        " ($3.90); 2,800 once, for the pool ($8.40); at 500 tokens in and 200 out",
        "pinned: up to 3,080 calls a day; 600 for a diagnosis; its price is unknown",
        "judge: about 7,440 calls a day, or 10,000 while scores stay low; 3,800 for a diagnosis;"
        " its price is unknown",
    ]


def test_a_judge_of_steps_alone_costs_no_anchors():
    config = parse_config(
        (CONFIG % 120).replace("judge, model: judge, rubric: Kind.", "context_relevance, model: judge")
    )
    assert describe(config) == [
        f"{name}: up to 2,880 calls a day; its price is unknown" for name in ("pinned", "judge")
    ]


def test_a_given_size_is_the_whole_pool():
    prod, *_ = describe(parse_config(CONFIG % 120 + "    anchors: {size: 100, repeats: 1}"))
    assert prod.startswith(
        "prod: about 300 calls a day ($0.90), or 700 while scores stay low ($2.10); 100 for"
    )
    assert "once" not in prod


def test_without_a_budget_only_the_anchors_have_a_known_number():
    prod, pinned, _ = describe(parse_config(CONFIG % "all"))
    assert prod.startswith("prod: about 840 calls") and pinned.startswith("pinned: calls follow the traffic")
