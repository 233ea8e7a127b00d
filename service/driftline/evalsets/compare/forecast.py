"""What a run will cost, before any of it is spent."""

from collections.abc import Sequence
from statistics import fmean

import msgspec

from driftline.config import Config
from driftline.evalsets.compare.launcher import Setup
from driftline.evalsets.compare.results import Forecast
from driftline.evalsets.runs import Cell
from driftline.models import prices

_ANSWER_TOKENS = 300
_JUDGE_PROMPT_TOKENS, _VERDICT_TOKENS = 250, 80


def forecast(config: Config, setup: Setup, model: str, cells: Sequence[Cell], note: str | None) -> Forecast:
    """An answer is taken to be as long as the run's earlier ones, else as the limit or 300 tokens."""
    settings, judges = config.models[model], config.benchmark(setup.version.benchmark).run_judges
    params = settings.params | setup.protocol.params
    limit = params.get("max_tokens") or params.get("max_completion_tokens")
    lengths = [cell.output_tokens for cell in cells if cell.output_tokens is not None]
    guess = min(limit, _ANSWER_TOKENS) if isinstance(limit, int) else _ANSWER_TOKENS
    written = round(fmean(lengths)) if lengths else guess

    asked = [_tokens(setup, cell) for cell in cells if cell.answer is None]
    costs = [_cost(config, model, asked, written)]
    judge_calls = 0
    for name, judge in judges.items():
        due = [cell for cell in cells if not (score := cell.scores.get(name)) or score.value is None]
        read = [_tokens(setup, cell) + written + _JUDGE_PROMPT_TOKENS for cell in due]
        costs.append(_cost(config, judge.model, read, _VERDICT_TOKENS))
        judge_calls += len(due)
    cost = None if None in costs else sum(filter(None, costs), 0.0)
    answered = len(cells) - len(asked)
    return Forecast(model, answered, len(asked), judge_calls, sum(asked), written * len(asked), cost, note)


def _tokens(setup: Setup, cell: Cell) -> int:
    case = cell.case or setup.items[cell.position].case()
    return len(msgspec.json.encode([[m.text for m in case.messages], case.tools])) // prices.BYTES_A_TOKEN + 1


def _cost(config: Config, model: str, inputs: Sequence[int], output: int) -> float | None:
    if not inputs:
        return 0.0
    each = prices.cost(config.models[model], round(fmean(inputs)), output)
    return None if each is None else each * len(inputs)
