"""OpenAI's Chat Completions, as most servers and gateways speak it, and Azure's addresses for it."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from driftline.config import ModelConfig
from driftline.models.failures import CallError
from driftline.models.wire import Json, Reply, functions, linked, name_in, overridden, text_in
from driftline.traces.native import from_native
from driftline.traces.values import as_count, as_finish_reason, as_text
from driftline_evaluators import Answer, Message, ToolCall

_PATH = "/chat/completions"
_NEED_TOOLS = ("tool_choice", "parallel_tool_calls")


def url(config: ModelConfig) -> str:
    base = config.base_url
    if config.dialect != "azure":
        return base + _PATH
    if not base.endswith("/v1") and "/deployments/" not in base:
        route = f"deployments/{quote(config.model, safe='')}" if config.api_version else "v1"
        base = f"{base.removesuffix('/openai')}/openai/{route}"
    return base + _PATH + (f"?api-version={config.api_version}" if config.api_version else "")


def headers(config: ModelConfig, key: str | None) -> dict[str, str]:
    if not key:
        return {}
    return {"api-key": key} if config.dialect == "azure" else {"authorization": f"Bearer {key}"}


def request(
    config: ModelConfig, messages: Sequence[Message], tools: Sequence[Any], schema: Json | None, params: Json
) -> dict[str, Any]:
    """Only the parameters that were asked for are sent, since reasoning models refuse the usual ones."""
    if "max_completion_tokens" in config.params:
        params = {"max_completion_tokens" if k == "max_tokens" else k: v for k, v in params.items()}
    body = overridden(config.params, params)
    body |= {"model": config.model, "messages": [_message(m) for m in linked(messages)]}
    if declared := [{"type": "function", "function": function} for function in functions(tools)]:
        body["tools"] = declared
    if "tools" not in body:
        body = {key: value for key, value in body.items() if key not in _NEED_TOOLS}
    if schema is not None:
        shape = {"name": "reply", "schema": schema, "strict": _is_closed(schema)}
        body.setdefault("response_format", {"type": "json_schema", "json_schema": shape})
    return body


def _is_closed(schema: Any) -> bool:
    """Strict mode takes only objects that require all of their properties and allow no other."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_closed, schema.values()))


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.role == "tool":
        wire["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        wire["tool_calls"] = [_call(call) for call in message.tool_calls]
    return wire


def _call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": as_text(call.arguments) or "{}"}
    return {"id": call.id, "type": "function", "function": function}


def reply(data: Any, seconds: float) -> Reply:
    choice = data["choices"][0]
    message, ending = choice["message"], choice.get("finish_reason")
    text, refusal = text_in(message.get("content")), as_text(message.get("refusal"))
    asked = message.get("tool_calls") or message.get("function_call")
    calls = from_native({"input": "", "tool_calls": asked}).tool_calls if asked else ()
    # Gateways report a failure that came after their headers inside a 200.
    failed = data.get("error") or choice.get("error") or ending in ("error", "abort")
    if failed or not (ending or calls or refusal or message.get("content") is not None):
        raise CallError("invalid_reply")
    usage = _object(data.get("usage"))
    finish = "content_filter" if refusal else as_finish_reason(ending)
    return Reply(
        Answer(text or refusal or "", calls, finish, None, seconds),
        name_in(data.get("model")),
        as_count(usage.get("prompt_tokens")),
        as_count(usage.get("completion_tokens")),
        as_count(_object(usage.get("prompt_tokens_details")).get("cached_tokens")) or 0,
        top_logprobs=_top_logprobs(choice) if choice.get("logprobs") else None,
        fingerprint=name_in(data.get("system_fingerprint")),
    )


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _top_logprobs(choice: Any) -> dict[str, float] | None:
    try:
        top = [
            (float(t["logprob"]), str(t["token"])) for t in choice["logprobs"]["content"][0]["top_logprobs"]
        ]
    except (LookupError, TypeError, ValueError):
        return None
    # Two tokens can have one spelling; the likelier stays.
    return {token: logprob for logprob, token in sorted(top)} or None
