"""Choices of models that work, and make the results worth less."""

import re
from collections.abc import Iterator
from functools import lru_cache

from driftline.config import Config, ModelConfig
from driftline.models.context import OLLAMA_PORT

_LATEST = re.compile(r"(?i)(^|[-:@/_])(latest|auto)$")
_MOVES = re.compile(r"(?i)(.*/)?(chatgpt-|deepseek-(chat|reasoner)$)")
_SNAPSHOT = re.compile(r"\d{4}-\d\d-\d\d|\d{8}|[-@]\d{3,4}(?!\w)|-\d\d-\d\d(?!\w)")
_HAS_SNAPSHOTS = re.compile(
    r"(?i)(.*/)?(?!.*codex)(gpt-(3|4|5(\.[1245])?(-|$))|o\d(-|$)|gemini-(1|2\.0)"
    r"|claude-(3|(opus|sonnet|haiku)-4([-.][015])?$))"
)
"""Families whose undated names point at dated ones. Elsewhere an undated name may be the only one."""


def warnings(config: Config) -> list[str]:
    found = [
        f"models.{name}: '{model.model}' looks like an alias that its provider can point at another model; "
        f"as a control or judge, name {_instead(model.model)}"
        for name in fixed_points(config)
        if _floats(model := config.models[name])
    ]
    return [*found, *_own_judges(config), *_of_served_models(config)]


def fixed_points(config: Config) -> list[str]:
    """The models that must not change: controls and judges."""
    used = {
        name
        for benchmark in config.benchmarks.values()
        for name in (*benchmark.controls, *benchmark.judge_models.values())
    }
    return [name for name in config.models if name in used]


def _floats(model: ModelConfig) -> bool:
    name = model.model
    untagged_on_ollama = f":{OLLAMA_PORT}" in model.base_url and ":" not in name
    return bool(_LATEST.search(name) or _MOVES.match(name) or untagged_on_ollama or _is_undated(name))


def _is_undated(name: str) -> bool:
    return bool(_HAS_SNAPSHOTS.match(name) and not _SNAPSHOT.search(name))


def _instead(name: str) -> str:
    return "a dated snapshot" if _is_undated(name) and not _LATEST.search(name) else "a fixed version or tag"


def _own_judges(config: Config) -> Iterator[str]:
    for name, benchmark in config.benchmarks.items():
        served = [config.models[benchmark.served].model] if benchmark.served else []
        served += [str(value) for value in (benchmark.match or {}).get("model", [])]
        for evaluator, judge in benchmark.judge_models.items():
            if family(config.models[judge].model) in map(family, served):
                yield (
                    f"benchmarks.{name}.evaluators.{evaluator}: the judge '{judge}' is also the served "
                    "model, so it may favour its own answers, and change when they do"
                )


def _of_served_models(config: Config) -> Iterator[str]:
    places = {name: (model.base_url, model.model) for name, model in config.models.items()}
    for name, benchmark in config.benchmarks.items():
        if benchmark.served is None:
            continue
        if benchmark.anchored is None:
            yield f"benchmarks.{name}.served: no evaluator can score its answers to anchors, so none are kept"
        for control in benchmark.controls:
            if places[control] == places[benchmark.served]:
                yield (
                    f"benchmarks.{name}.controls: '{control}' is the served model, so it falls with it, "
                    "and can't tell a worse model from harder traffic"
                )


@lru_cache(maxsize=256)
def family(name: str) -> str:
    return _SNAPSHOT.sub("", _LATEST.sub("", name.rpartition("/")[2])).rstrip("-@").lower()
