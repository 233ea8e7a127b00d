"""A call's parameters, from any provider's names to those of Chat Completions."""

import re
from collections.abc import Callable
from typing import Any

from driftline.traces.jsontext import embedded
from driftline.traces.values import as_amount, as_count, as_dict, as_list, as_text, first
from driftline_evaluators.declarations import json_schema

# Objects in which providers and frameworks keep parameters. One may hold another.
_GROUPS = frozenset(
    {"config", "generationconfig", "thinkingconfig", "toolconfig"}  # Gemini
    | {"inferenceconfig", "additionalmodelrequestfields", "textgenerationconfig"}  # Bedrock
    | {"text", "reasoning", "outputconfig", "thinking"}  # Responses and Messages
    | {"options", "extrabody", "modelkwargs", "chattemplatekwargs"}
)
# What nearly every request has. Without anything else there is nothing to read.
_OTHERS = frozenset({"model", "messages", "input", "contents", "prompt", "system", "tools", "stream"})
_DEEPEST_GROUP = 3
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
_CHOICES = {"auto": "auto", "validated": "auto", "none": "none", "required": "required", "any": "required"}
_CHOICES |= {"1": "auto", "2": "required", "3": "none", "4": "auto"}  # Gemini's, as protobuf numbers them
_CHOICES |= {"true": "required"}  # LangChain's
# LangChain also takes a tool's bare name. The other words are how an emitter spells that nothing was chosen.
_TOOL_NAME = re.compile(r"(?!(?:false|null|undefined|not_?given|omit)$)[\w.-]{1,128}", re.I)
# Google's table from efforts to budgets of thinking tokens, read backwards.
_BUDGETS = ((0, "none"), (1024, "low"), (8192, "medium"))

BARE_LABEL = "bare_label"
"""The name of a schema whose string production got without JSON's quotes, by Gemini's `text/x.enum`."""


def read_params(request: dict[str, Any]) -> dict[str, Any]:
    """Those that a replay must repeat. A value of the wrong kind is left out."""
    if not (given := _flattened(request)):
        return {}
    params = {
        name: value
        for name, (spellings, read) in _PLAIN.items()
        if (found := first(given, *spellings)) is not None and (value := read(found)) is not None
    }
    worked_out = {
        "response_format": _response_format(given),
        "tool_choice": _tool_choice(given),
        "reasoning_effort": _effort(given),
        "thinking": _thinking(request),
        "structured_outputs": _constraint(given),
    }
    params |= {name: value for name, value in worked_out.items() if value}
    if as_dict(given.get("toolchoice")).get("disable_parallel_tool_use") is True:
        params["parallel_tool_calls"] = False
    return params


def with_langchains(params: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """Adds those that only LangChain's metadata has."""
    if "ls_model_type" not in metadata:
        return params
    names = ("temperature", "stop") + ("max_tokens",) * ("max_completion_tokens" not in params)
    return read_params({name: metadata.get(f"ls_{name}") for name in names}) | params


def _flattened(data: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """Every setting under a name that `top_p` and `topP` share. An outer one wins."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        name = key.replace("_", "").lower()
        if name in _GROUPS:
            if depth < _DEEPEST_GROUP and isinstance(group := embedded(value), dict):
                inner = _flattened(group, depth + 1)
                if name == "reasoning" and "maxtokens" in inner:  # OpenRouter's, which limits no answer
                    inner["budgettokens"] = inner.pop("maxtokens")
                flat = inner | flat
        elif value is not None and name not in _OTHERS:
            # Langfuse and spans keep objects as JSON, which a class of characters can look like.
            flat[name] = value if name == "guidedregex" else embedded(value)
    return flat


def _limit(value: Any) -> int | None:
    return as_count(value) or None


def _flag(value: Any) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower())


def _stop(value: Any) -> list[str] | None:
    return [stop for stop in as_list(value) if stop and isinstance(stop, str)] or None


_LIMITS = ("maxtokens", "maxoutputtokens", "maxnewtokens", "maxtokencount", "maxgenlen", "numpredict")
_PLAIN: dict[str, tuple[tuple[str, ...], Callable[[Any], Any]]] = {
    "temperature": (("temperature",), as_amount),
    "top_p": (("topp",), as_amount),
    "stop": (("stop", "stopsequences"), _stop),
    "max_tokens": ((*_LIMITS, "maxtokenstosample"), _limit),
    "max_completion_tokens": (("maxcompletiontokens",), _limit),
    "parallel_tool_calls": (("paralleltoolcalls",), _flag),
}


def _response_format(given: dict[str, Any]) -> dict[str, Any] | None:
    stated = first(given, "responseformat", "format", "textformat", "outputformat")
    shape = {"type": stated} if isinstance(stated, str) else as_dict(stated)
    spec: dict[str, Any] = (
        as_dict(shape.get("json_schema") or as_dict(shape.get("structure")).get("jsonSchema")) or shape
    )
    guided = as_dict(given.get("structuredoutputs"))
    schema = embedded(spec.get("schema") or guided.get("json"))
    schema = schema or first(given, "responsejsonschema", "guidedjson")
    if isinstance(schema, dict) and "schema" in schema and "type" not in schema:  # OpenLLMetry's, with a name
        spec, schema = schema, schema["schema"]
    if not schema and "properties" in spec:  # a bare schema: Ollama's, or a class that an SDK was given
        schema, spec = spec, {"name": spec.get("title")}
    schema = schema or json_schema(given.get("responseschema"))
    if given.get("responsemimetype") == "text/x.enum":
        spec = {"name": BARE_LABEL}
    if isinstance(schema, dict):
        kept = {key: spec[key] for key in ("name", "description", "strict") if spec.get(key) is not None}
        return {"type": "json_schema", "json_schema": {"name": "response", **kept, "schema": schema}}
    asks_for_json = shape.get("type") in ("json", "json_object", "json_schema") or guided.get("json_object")
    if asks_for_json or given.get("responsemimetype") == "application/json":
        return {"type": "json_object"}
    return None


def _constraint(given: dict[str, Any]) -> dict[str, Any]:
    """vLLM's guided decoding, where it is no JSON. Before 0.12 it also took each kind as `guided_KIND`."""
    stated = as_dict(given.get("structuredoutputs"))
    if choices := as_list(stated.get("choice") or given.get("guidedchoice") or []):
        return {"choice": list(map(str, choices))}
    texts = {kind: stated.get(kind) or given.get(f"guided{kind}") for kind in ("regex", "grammar")}
    texts["structural_tag"] = stated.get("structural_tag") or given.get("structuraltag")
    return {kind: as_text(text) for kind, text in texts.items() if text}


def _word(value: Any) -> str:
    """An enum may be printed with its type's name, as `Mode.ANY` or `<Mode.ANY: 2>`."""
    return str(value).partition(":")[0].rpartition(".")[2].lower()


def _named(tool: Any) -> dict[str, Any] | None:
    """One tool, as Chat Completions names a function. A provider's own tool is known by its type."""
    spec = as_dict(first(as_dict(tool), "function", "tool", "custom")) or as_dict(tool)
    name = first(spec, "name", "toolName", "type") if spec else tool
    return {"type": "function", "function": {"name": name}} if isinstance(name, str) else None


def _tool_choice(given: dict[str, Any]) -> str | dict[str, Any] | None:
    choice = first(given, "toolchoice", "functioncall", "functioncallingconfig")
    if not isinstance(choice, dict):
        if mode := isinstance(choice, str | bool) and _CHOICES.get(_word(choice)):
            return mode
        return _named(choice) if isinstance(choice, str) and _TOOL_NAME.fullmatch(choice) else None
    spec = as_dict(choice.get("allowed_tools")) or choice
    stated = first(spec, "mode", "type")
    # Converse names it by its key.
    if not (mode := _CHOICES.get(_word(next(iter(spec), "") if stated is None else stated))):
        return _named(spec)
    listed = as_list(first(spec, "tools", "allowedFunctionNames", "allowed_function_names"))
    if mode == "none" or not (allowed := list(filter(None, map(_named, listed)))):
        return mode
    if mode == "required" and len(allowed) == 1:
        return allowed[0]
    return {"type": "allowed_tools", "allowed_tools": {"mode": mode, "tools": allowed}}


def _effort(given: dict[str, Any]) -> str | None:
    # Switched on, thinking has no level, and is what a model that can think does anyway.
    if _flag(first(given, "think", "enablethinking")) is False:
        return "none"
    if (
        effort := _word(first(given, "reasoningeffort", "effort", "thinkinglevel", "think") or "")
    ) in _EFFORTS:
        return effort
    if (budget := as_count(first(given, "budgettokens", "thinkingbudget"))) is None:
        return None
    return next((name for most, name in _BUDGETS if budget <= most), "high")


def _thinking(request: dict[str, Any]) -> dict[str, Any] | None:
    """Anthropic's switch, which Chat Completions has no name for. An effort alone doesn't turn it on."""
    extras = as_dict(embedded(first(request, "additionalModelRequestFields", "extra_body")))
    stated = as_dict(embedded(request.get("thinking") or extras.get("thinking")))
    if budget := as_count(stated.get("budget_tokens")):
        return {"type": "enabled", "budget_tokens": budget}
    return (
        {"type": kind} if (kind := stated.get("type")) in ("adaptive", "between_tools", "disabled") else None
    )
