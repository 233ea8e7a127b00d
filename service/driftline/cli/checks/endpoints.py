"""Makes one short call to each model, and puts a stored sample to it."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from driftline.cli.checks.finding import Finding
from driftline.cli.target import Target
from driftline.config import BenchmarkConfig, Config
from driftline.errors import ConfigError, DriftlineError, NotFoundError, StoreError
from driftline.evalsets.retries import NOTHING_TO_SCORE
from driftline.library.connection import path
from driftline.models import Endpoint, Endpoints
from driftline.scoring.example import demands
from driftline.scoring.replays import replay
from driftline.store.database import FILE
from driftline.store.migrations import is_older
from driftline.traces import Trace
from driftline_evaluators import Answer, Message, ModelError, Score, evaluate

LONGEST_S = 60.0
_QUESTION = (Message("user", "Reply with the one word: ready"),)
_RIVAL = Answer("I would rather not say.")  # stands in for a control's
_SEE_SCORING = "see docs/reference/scoring.md"
_FIXES = {
    "unreachable": "check base_url, that the server runs, and that its certificate is trusted",
    "unauthorized": "name a variable in api_key_env that holds a valid key with access to this model",
    "not_found": "check the model's name, and the path of base_url, which usually ends in /v1",
    "bad_request": "check the model's name and params; the server's own log has its complaint",
    "invalid_reply": "base_url may name a web page or another kind of API; check its path, and `api`",
    "quota": "the account has no credit or quota left: see the provider's billing page",
    "rate_limited": "try again, and set requests_per_minute under the provider's limit",
    "timeout": "raise timeout, or set a lower token limit in params",
    "needs_responses_api": "set `api: responses` for this model",
    "unsupported_response_format": "use a model that takes it, or set `params: {response_format: null}`",
    "unsupported_tool_choice": "use a model that takes it, or set `params: {tool_choice: auto}`",
    "unsupported_parallel_tool_calls": "use a model that can be held to one tool call",
    "unsupported_structured_outputs": "use vLLM 0.12 or later, or set `params: {structured_outputs: null}`",
    "unsupported_prefill": "use a model that can go on from a prefilled answer",
    "not_replayable": "record the tools' declarations in the traces",
    "limit_too_low": "the token limit leaves no room for the answer: set a higher one in params",
    "prompt_cut": "give the server a longer context; on Ollama, OLLAMA_CONTEXT_LENGTH",
    "too_long": "use a model with a longer context, or give the server one",
    "content_filtered": "the provider's filter refuses such prompts: relax it, or use another model",
    "budget_spent": "raise the model's budget",
}


def check_models(target: Target, environ: Mapping[str, str]) -> Iterator[Finding]:
    config, examples = target.settings, {}
    try:
        examples = _examples(target)
    except DriftlineError as error:
        yield Finding("warning", "samples", f"no stored sample can be tried on the models: {error}")
    with ThreadPoolExecutor(8) as pool:
        for findings in pool.map(lambda name: _check(name, config, examples, environ), config.models):
            yield from findings


def _examples(target: Target) -> dict[str, tuple[str, Trace]]:
    """A benchmark and its sample, by model. A model gets only a sample that the service would send it."""
    users = {
        name: models
        for name, b in target.settings.benchmarks.items()
        if (models := [m for m in (b.served, *b.controls, *b.judge_models.values()) if m])
    }
    found: dict[str, tuple[str, Trace]] = {}
    if not users or not (target.url or (target.data_dir / FILE).exists()):
        return found
    if not target.url and is_older(target.data_dir / FILE, target.data_dir / "spill"):
        raise StoreError("the store is of an older format, and `check` leaves its upgrade to `serve`")
    with target.connect() as connection:
        for benchmark, models in users.items():
            with suppress(NotFoundError):
                trace = connection.call(Trace, "GET", path(benchmark, "example"))
                for model in models:
                    if model not in found or demands(trace) > demands(found[model][1]):
                        found[model] = benchmark, trace
    return found


def _check(
    name: str, config: Config, examples: Mapping[str, tuple[str, Trace]], environ: Mapping[str, str]
) -> list[Finding]:
    subject, model = f"model {name}", config.models[name]
    once = model.model_copy(update={"retries": 0, "timeout": min(model.timeout, LONGEST_S)})
    try:
        with closing(Endpoints({name: once}, environ)) as endpoints:
            findings = [_short_call(subject, endpoint := endpoints[name])]
            if name in examples:
                findings += _sample_calls(subject, endpoint, config, *examples[name])
            return findings + [Finding("warning", subject, change) for change in endpoint.habits.shown]
    except ConfigError as error:
        return [Finding("failed", subject, str(error), "put that right where Driftline runs")]
    except ModelError as error:
        return [Finding("failed", subject, f"{_words(error)}, at {model.base_url}", _fix(error))]


def _short_call(subject: str, endpoint: Endpoint) -> Finding:
    answer, model = endpoint.ask(_QUESTION), endpoint.config.model
    if not (answer.text or "").strip():
        fix = "a reasoning model can spend its whole limit on thinking: raise the token limit in params"
        return Finding("warning", subject, f"{model} gave an empty answer", fix)
    return Finding("ok", subject, f"{model} answered in {answer.latency_s or 0:.1f} s")


def _sample_calls(
    subject: str, endpoint: Endpoint, config: Config, name: str, trace: Trace
) -> Iterator[Finding]:
    """One for each role that the model has."""
    benchmark = config.benchmarks[name]
    if endpoint.name in (benchmark.served, *benchmark.controls):
        yield _answered(subject, endpoint, name, trace)
    own = [evaluator for evaluator, model in benchmark.judge_models.items() if model == endpoint.name]
    scores = (_judged(endpoint, benchmark, evaluator, trace) for evaluator in own)
    if score := next((score for score in scores if score.reason not in NOTHING_TO_SCORE), None):
        if score.value is None:
            message = f"left a stored sample of {name} unscored: {score.reason.replace('_', ' ')}"
            yield Finding("warning", subject, message, _FIXES.get(score.reason, _SEE_SCORING))
        else:
            yield Finding("ok", subject, f"judged a stored sample of {name}")
    elif own:
        message = f"wasn't tried as a judge: the stored sample of {name} lacks what {own[0]} needs"
        yield Finding("warning", subject, message, f"`driftline try {name} {own[0]}` tries more of them")


def _answered(subject: str, endpoint: Endpoint, name: str, trace: Trace) -> Finding:
    try:
        replay(endpoint, trace)
    except ModelError as error:
        return Finding("failed", subject, f"a stored sample of {name}: {_words(error)}", _fix(error))
    given = f", which has {', '.join(trace.params)}" if trace.params else ""
    return Finding("ok", subject, f"answered a stored sample of {name}{given}")


def _judged(endpoint: Endpoint, benchmark: BenchmarkConfig, evaluator: str, trace: Trace) -> Score:
    models, case, answer = {endpoint.name: endpoint}, trace.case(), trace.answer()
    if pairwise := benchmark.pairwise.get(evaluator):
        return pairwise.build(models).compare(case, answer, _RIVAL)
    return evaluate(benchmark.judges[evaluator].build(models), case, answer)


def _words(error: ModelError) -> str:
    return error.reason.replace("_", " ")


def _fix(error: ModelError) -> str:
    return _FIXES.get(error.reason, "the fault is the server's: try again, and look at its log or status")
