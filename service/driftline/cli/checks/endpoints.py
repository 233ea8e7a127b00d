"""Makes one short call to each model."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from driftline.cli.checks.finding import Finding
from driftline.config import ModelConfig
from driftline.errors import ConfigError
from driftline.models import Endpoints
from driftline_evaluators import Message, ModelError

LONGEST_S = 60.0
_QUESTION = (Message("user", "Reply with the one word: ready"),)
_FIXES = {
    "unreachable": "check base_url, that the server runs, and that its certificate is trusted",
    "unauthorized": "name a variable in api_key_env that holds a valid key with access to this model",
    "not_found": "check the model's name, and the path of base_url, which usually ends in /v1",
    "bad_request": "check the model's name and params: reasoning models refuse temperature and max_tokens",
    "invalid_reply": "base_url may name a web page or another kind of API; check its path, and `api`",
    "quota": "the account has no credit or quota left: see the provider's billing page",
    "rate_limited": "try again, and set requests_per_minute under the provider's limit",
    "timeout": "raise timeout, or set a lower token limit in params",
    "budget_spent": "raise the model's budget",
}


def check_models(models: Mapping[str, ModelConfig], environ: Mapping[str, str]) -> Iterator[Finding]:
    with ThreadPoolExecutor(8) as pool:
        yield from pool.map(lambda name: _check(name, models[name], environ), models)


def _check(name: str, config: ModelConfig, environ: Mapping[str, str]) -> Finding:
    subject = f"model {name}"
    once = config.model_copy(update={"retries": 0, "timeout": min(config.timeout, LONGEST_S)})
    try:
        with closing(Endpoints({name: once}, environ)) as endpoints:
            answer = endpoints[name].ask(_QUESTION)
    except ConfigError as error:
        return Finding("failed", subject, str(error), "put that right where Driftline runs")
    except ModelError as error:
        fix = _FIXES.get(error.reason, "the fault is the server's: try again, and look at its log or status")
        return Finding("failed", subject, f"{error.reason.replace('_', ' ')}, at {config.base_url}", fix)
    if not (answer.text or "").strip():
        fix = "a reasoning model can spend its whole limit on thinking: raise the token limit in params"
        return Finding("warning", subject, f"{config.model} gave an empty answer", fix)
    return Finding("ok", subject, f"{config.model} answered in {answer.latency_s or 0:.1f} s")
