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
        "prod: up to 200 calls a day ($0.60); 600 for a diagnosis ($1.80); at 500 tokens in and 200 out",
        "pinned: up to 3,080 calls a day; 600 for a diagnosis; its price is unknown",
        "judge: up to 6,160 calls a day; 2,400 for a diagnosis; its price is unknown",
    ]


def test_without_a_budget_only_the_anchors_have_a_known_number():
    prod, pinned, _ = describe(parse_config(CONFIG % "all"))
    assert prod.startswith("prod: up to 200 calls") and pinned.startswith("pinned: calls follow the traffic")
