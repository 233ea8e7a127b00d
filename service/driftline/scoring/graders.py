"""Each benchmark's evaluators, built once and bound to their judges."""

from collections.abc import Mapping

from driftline.config import Config
from driftline_evaluators import ChatModel, Evaluator


class Graders:
    """`rules` and `judges` are by benchmark, then by evaluator."""

    def __init__(self, config: Config, models: Mapping[str, ChatModel]) -> None:
        self.rules: dict[str, dict[str, Evaluator]] = {}
        self.judges: dict[str, dict[str, Evaluator]] = {}
        for name, benchmark in config.benchmarks.items():
            self.rules[name] = {key: spec.build() for key, spec in benchmark.rules.items()}
            self.judges[name] = {key: spec.build(models) for key, spec in benchmark.judges.items()}
