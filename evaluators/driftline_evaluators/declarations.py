"""Tool declarations, however a provider spells them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import msgspec

_GROUP_KEYS = ("function_declarations", "functionDeclarations")
_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
_RUN_BY_THE_APPLICATION = ("shell", "local_shell", "apply_patch", "computer", "computer_use_preview")
_DATA_KEYS = ("enum", "const")
_PYTHON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "list": "array", "int": "integer"}
_PYTHON_TYPES |= {"str": "string", "bool": "boolean"}


def declarations(tools: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """One object for each tool, still in its provider's spelling. Some come in groups."""
    for tool in map(_parsed, tools):
        if isinstance(tool, dict) and "cachePoint" not in tool:
            keys = ("tools",) if tool.get("type") == "namespace" else _GROUP_KEYS
            group = next((tool[key] for key in keys if isinstance(tool.get(key), list)), None)
            yield from declarations(group) if group else [tool]


def function_of(tool: dict[str, Any]) -> dict[str, Any] | None:
    """The tool as Chat Completions declares a function. None for one that is its provider's own."""
    spec = next((tool[key] for key in ("function", "toolSpec") if isinstance(tool.get(key), dict)), tool)
    if not isinstance(spec.get("name"), str) or (tool.get("type") or "custom") not in ("function", "custom"):
        return None
    if takes_text(tool):
        return None
    schema = _parsed(next((spec[key] for key in _SCHEMA_KEYS if spec.get(key) is not None), None))
    if isinstance(schema, dict) and schema.keys() == {"json"}:  # Bedrock's
        schema = _parsed(schema["json"])
    function = {
        "name": spec["name"],
        "description": spec.get("description"),
        "parameters": schema,
        "strict": spec.get("strict"),
    }
    return {key: value for key, value in function.items() if value is not None}


def takes_text(tool: dict[str, Any]) -> bool:
    """OpenAI's `custom` tools are given free text. Anthropic's have a schema."""
    return tool.get("type") == "custom" and tool.keys().isdisjoint(_SCHEMA_KEYS)


def functions(tools: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """The tools that any provider can be offered."""
    return filter(None, map(function_of, declarations(tools)))


def schemas_of(tools: Iterable[Any]) -> dict[str, list[Any]]:
    """By name, which functions in two namespaces may share. None is for a tool whose calls have no schema to
    fit. One of the provider's own may be known by its type alone."""
    schemas: dict[str, list[Any]] = {}
    for tool in declarations(tools):
        spec = function_of(tool) or tool
        if takes_text(tool):
            spec = tool["custom"] if isinstance(tool.get("custom"), dict) else tool
        if isinstance(name := spec.get("name"), str):
            schemas.setdefault(name, []).append(None if takes_text(tool) else spec.get("parameters") or {})
        elif (kind := tool.get("type")) in _RUN_BY_THE_APPLICATION:
            schemas[kind.removesuffix("_use_preview")] = [None]
    return schemas


def json_schema(node: Any) -> Any:
    """The schema with JSON's names for types. Python's and upper-case ones are common in tool lists."""
    if isinstance(node, list):
        return [json_schema(inner) for inner in node]
    if not isinstance(node, dict):
        return node
    schema = {
        key: inner if key in _DATA_KEYS else json_schema(inner)
        for key, inner in node.items()
        if inner is not None or key == "const"  # Google's SDK writes every keyword, set or not
    }
    if isinstance(schema.get("type"), str) and (kind := schema.pop("type").lower()) != "any":
        kind = _PYTHON_TYPES.get(kind, kind)
        schema["type"] = [kind, "null"] if schema.get("nullable") is True and kind != "null" else kind
    return schema


def _parsed(value: Any) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value
