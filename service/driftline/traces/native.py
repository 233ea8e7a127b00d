"""The native format: one JSON object a trace."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from driftline.errors import UnreadableError
from driftline.traces.jsontext import parse_json
from driftline.traces.trace import Trace
from driftline.traces.values import as_amount, as_count, as_error, as_finish_reason, as_text, as_time
from driftline_evaluators import Message, Part, ToolCall

_KNOWN = frozenset({*Trace.__struct_fields__, "input"})
_ROLES = {"developer": "system", "function": "tool", "human": "user", "ai": "assistant", "model": "assistant"}
_SERVICE_KEYS = ("service.name", "service_name", "service")


def from_native(data: Any) -> Trace:
    if not isinstance(data, dict):
        raise UnreadableError("not_an_object", "not a JSON object")
    get = data.get
    attributes = get("attributes")
    if not isinstance(attributes, dict):
        attributes = {} if attributes is None else {"attributes": attributes}
    if not _KNOWN.issuperset(data):
        attributes = {key: value for key, value in data.items() if key not in _KNOWN} | attributes
    tools, calls = get("tools"), get("tool_calls")
    return Trace(
        messages=_messages(get("messages"), get("input")),
        id=as_text(get("id")) or None,
        time=as_time(get("time")),
        task=as_text(get("task")) or _service(attributes),
        model=as_text(get("model")) or None,
        conversation=as_text(get("conversation")) or None,
        user=as_text(get("user")) or None,
        tools=tuple(tools) if isinstance(tools, list) else (),
        output=(as_text(data["output"]) or "") if "output" in data else None,
        tool_calls=_tool_calls(calls) if calls else (),
        finish_reason=as_finish_reason(get("finish_reason")),
        error=as_error(get("error")),
        reference=as_text(get("reference")) or None,
        latency_s=as_amount(get("latency_s")),
        input_tokens=as_count(get("input_tokens")),
        output_tokens=as_count(get("output_tokens")),
        attributes=attributes,
    )


def to_native(trace: Trace) -> dict[str, Any]:
    """Every field, ready to encode. `from_native` gives the same trace back."""
    data = msgspec.structs.asdict(trace)
    if trace.time is not None:
        data["time"] = datetime.fromtimestamp(trace.time, UTC).isoformat().replace("+00:00", "Z")
    if trace.output is None:
        del data["output"]  # null would read back as an empty answer
    native: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(data))
    return {key: native[key] for key in ("id", "time", "task", "model")} | native


def _service(attributes: dict[str, Any]) -> str:
    return next((name for key in _SERVICE_KEYS if (name := as_text(attributes.get(key)))), "default")


def _messages(messages: Any, short: Any) -> tuple[Message, ...]:
    if messages:
        if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
            raise UnreadableError("invalid_messages", "'messages' is not a list of objects")
        return tuple(map(_message, messages))
    if short is None:
        raise UnreadableError("no_input", "has neither 'messages' nor 'input'")
    return (Message("user", as_text(short) or ""),)


def _message(data: dict[str, Any]) -> Message:
    role, calls = (as_text(data.get("role")) or "user").lower(), data.get("tool_calls")
    return Message(
        _ROLES.get(role, role),
        _content(data.get("content")),
        _tool_calls(calls) if calls else (),
        as_text(data.get("tool_call_id")),
        as_text(data.get("name")),
    )


def _content(content: Any) -> str | tuple[Part, ...]:
    if not isinstance(content, list) or not all(isinstance(p, dict) and "type" in p for p in content):
        return as_text(content) or ""
    parts = tuple(
        Part("text", as_text(part["text"]) or "") if "text" in part else Part(str(part["type"]))
        for part in content
    )
    return parts if any(p.text is None for p in parts) else "\n".join(p.text or "" for p in parts)


def _tool_calls(calls: Any) -> tuple[ToolCall, ...]:
    return tuple(
        _tool_call(c) for c in (calls if isinstance(calls, list) else [calls]) if isinstance(c, dict)
    )


def _tool_call(data: dict[str, Any]) -> ToolCall:
    function = data["function"] if isinstance(data.get("function"), dict) else data
    arguments = function.get("arguments")
    if isinstance(arguments, str):
        try:
            arguments = parse_json(arguments.encode())
        except UnreadableError:
            arguments = function["arguments"]  # a model's broken JSON is worth scoring
    return ToolCall(as_text(function.get("name")) or "", arguments, as_text(data.get("id")))
