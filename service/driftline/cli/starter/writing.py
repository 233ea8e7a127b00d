"""Writes the config as text, since its comments matter as much as its keys."""

import json
import re
import secrets
from collections import Counter
from collections.abc import Iterator, Mapping

from driftline.cli.starter.survey import MOST_VALUES, Survey
from driftline.config import PrivacyConfig
from driftline.config.evaluators import default_evaluators
from driftline.privacy import Hasher, Redactor

MOST_BENCHMARKS = 20
_MOST_SLICES, _FEWEST_IN_A_SLICE = 3, 10
# A release is something to explain a drift with, and the rest describe the call and not its user.
_NO_SLICE = re.compile(
    r"(?i)release|version|date|time|cost|token|index|^(?:gen_ai|llm|telemetry|http|server|otel)\."
)

_TOP = """\
# Driftline's config. Every key has a default. `driftline check` tests this file.

# Take traces from Kafka. Without this section, they come over HTTP only.
# kafka:
#   bootstrap_servers: [localhost:9092]
#   topics: [llm-traces]

# Endpoints for controls and judges. A key is named here, and set in the environment.
# models:
#   prod: {{base_url: "{url}", model: {model}, api_key_env: {key}}}
#   pinned: {{base_url: "http://localhost:8000/v1", model: my-pinned-model, params: {{temperature: 0}}}}

privacy:
  action: redact  # or drop: keep no text of a trace that holds personal data
  # names: [en]  # people and places are found only with this
  # patterns: {{EMPLOYEE_ID: 'E-\\d{{6}}'}}

retention: 45d  # of samples' text
"""
_EXAMPLE = """
# With no benchmarks, each task gets one that checks for errors, refusals and cut answers.
# `driftline init FILE` writes benchmarks that fit your traces.
# benchmarks:
#   refunds:
#     match: {task: refunds}
#     slices: [plan]
#     evaluators:
#       correct: {type: match}
"""


def _provider_of(model: str) -> dict[str, str]:
    if model.startswith("claude-"):
        return {"url": "https://api.anthropic.com", "key": "ANTHROPIC_API_KEY"}
    if model.startswith("gemini-"):
        return {"url": "https://generativelanguage.googleapis.com/v1beta/openai", "key": "GEMINI_API_KEY"}
    return {"url": "https://api.openai.com/v1", "key": "OPENAI_API_KEY"}


def starting_config(tasks: Mapping[str, Survey]) -> str:
    redactor = Redactor(PrivacyConfig(), Hasher(secrets.token_bytes(32)))
    models = sum((survey.models for survey in tasks.values()), Counter[str]())
    model = redactor.label(models.most_common(1)[0][0], 200, "model") if models else "your-model"
    lines = [_TOP.format(model=_scalar(model), **_provider_of(model))]
    # A selector has to spell the task out, which it can't when that is personal data.
    named = [task for task in tasks if len(tasks) == 1 or _harmless(task, redactor)][:MOST_BENCHMARKS]
    if not named:
        return lines[0] + _EXAMPLE
    lines.append("benchmarks:")
    names: set[str] = set()
    for task in named:
        stem = re.sub(r"[^\w.-]+", "-", task if _harmless(task, redactor) else "").strip(".-")[:56] or "all"
        name = next(n for n in (stem, *(f"{stem}-{i + 2}" for i in range(len(names)))) if n not in names)
        names.add(name)
        match = "{}  # takes every trace" if len(tasks) == 1 else f"{{task: {_scalar(task)}}}"
        lines += [f"  {_scalar(name)}:  # {tasks[task].traces:,} of your traces", f"    match: {match}"]
        lines += (f"    {line}" for line in _benchmark(tasks[task], redactor))
    if left := len(tasks) - len(named):
        lines.append(
            f"  # {left} more tasks have no benchmark, and count as unmatched. See `driftline tasks`."
        )
    return "\n".join(lines) + "\n"


def _benchmark(survey: Survey, redactor: Redactor) -> Iterator[str]:
    if survey.unit == "request":
        yield "unit: request  # scores each whole request with its steps; `call` scores each model call"
    if slices := _slices(survey, redactor):
        yield f"slices: [{', '.join(map(_scalar, slices))}]  # each value is also watched on its own"
    yield "sample: {per_hour: 120, window: 200}  # judges and controls see only the sample"
    yield "# served: prod  # how to call the production model, to find the cause of a drift"
    yield "# controls: [pinned]  # answer the same samples, as a fixed point"
    yield "evaluators:"
    if survey.seen["reference"]:
        yield f"  correct: {_against_reference(survey, redactor)}"
    if survey.most("json_output", of="output"):
        yield "  valid: {type: json_schema, schema: {type: [object, array]}}  # put your own schema here"
    if survey.seen["tools"]:
        yield "  tool_valid: {type: tool_valid}  # each call fits its tool's schema"
    yield from (f"  {name}: {{type: {name}}}" for name in default_evaluators(survey.unit))
    if survey.seen["documents"]:
        yield "  retrieved: {type: retrieved}  # there is at least one document"
        yield "  # relevant: {type: context_relevance, model: pinned}"
        yield "  # grounded: {type: grounded, model: pinned}"
    if survey.seen["tool_steps"]:
        yield "  # done: {type: task_done, model: pinned}  # no rule can tell a wrong tool or an early stop"
    yield "  # helpful: {type: judge, model: pinned, rubric: The answer does what the user asked.}"


def _against_reference(survey: Survey, redactor: Redactor) -> str:
    # Where no tools are recorded, a wrong call's name isn't the reference's.
    if 2 * survey.seen["call_reference"] > survey.seen["reference"]:
        return "{type: tool_match}  # the references are tool calls"
    for kind, evaluator, why in (
        ("letter", "choice", "option letters"),
        ("number", "number", "numbers"),
        ("json_reference", "json_match", "JSON"),
    ):
        if survey.most(kind, of="reference"):
            return f"{{type: {evaluator}}}  # the references are {why}"
    if not survey.most("short", of="reference"):
        return "{type: token_f1}  # the references are prose; reference_judge grades that better"
    if survey.most("bare", of="reference"):
        return "{type: match}  # the answer equals the reference"
    labels = sorted(survey.references, key=lambda label: (-len(label), label))
    recurring = 2 <= len(labels) <= min(MOST_VALUES, survey.seen["reference"] / _FEWEST_IN_A_SLICE)
    if recurring and all(
        re.fullmatch(r"\w+(?:[ -]\w+)*", label) and _harmless(label, redactor) for label in labels
    ):
        words = "|".join(labels)
        extract = rf"['(?i)[\[*]({words})[\]*]', '(?i)\b({words})\b']"
        return f"{{type: match, extract: {extract}}}  # a marked label, else the first one named"
    return "{type: contains}  # the answer holds the reference"


def _slices(survey: Survey, redactor: Redactor) -> list[str]:
    """Attributes that most traces have, with a few values that each recur."""
    fitting = [
        name
        for name, values in survey.attributes.items()
        if 2 <= len(values) <= min(MOST_VALUES, values.total() / _FEWEST_IN_A_SLICE)
        and 2 * values.total() >= survey.traces
        and re.fullmatch(r"\w[\w .:+@-]{0,63}", name)
        and not _NO_SLICE.search(name)
        and _harmless(name, redactor)
        and all(redactor.label(value, key=name) == value for value in values)
        and not any(re.fullmatch(r"-?\d*\.\d+", value) for value in values)
    ]
    return sorted(fitting, key=lambda name: len(survey.attributes[name]))[:_MOST_SLICES]


def _harmless(text: str, redactor: Redactor) -> bool:
    return redactor.label(text, 200) == text


def _scalar(text: str) -> str:
    bare = re.fullmatch(r"[A-Za-z][\w./-]*", text) and text.lower() not in ("true", "false", "null")
    return text if bare else json.dumps(text, ensure_ascii=False)
