"""OpenAI's Chat Completions, as most servers and gateways speak it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from driftline.config import ModelConfig
from driftline.errors import UnreadableError
from driftline.models.failures import CallError
from driftline.traces.jsontext import parse_json
from driftline.traces.native import from_native
from driftline.traces.values import as_count, as_finish_reason, as_text
from driftline_evaluators import Answer, Message

PATH = "/chat/completions"


@dataclass(frozen=True)
class Reply:
    answer: Answer
    input_tokens: int
    output_tokens: int


def request(config: ModelConfig, messages: Sequence[Message], tools: Sequence[Any]) -> dict[str, Any]:
    """Only configured parameters are sent, since reasoning models refuse the usual ones."""
    body = {**config.params, "model": config.model, "messages": [_message(m) for m in messages]}
    if tools:
        body["tools"] = [
            tool if "function" in tool else {"type": "function", "function": tool} for tool in tools
        ]
    return body


def _message(message: Message) -> dict[str, Any]:
    wire: dict[str, Any] = {"role": message.role, "content": message.text}
    if message.tool_call_id:
        wire["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        wire["tool_calls"] = [
            {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": as_text(c.arguments)}}
            for c in message.tool_calls
        ]
    return wire


def reply(body: bytes, seconds: float) -> Reply:
    try:
        data = parse_json(body)
        choice, usage = data["choices"][0], data.get("usage") or {}
        (message,) = from_native({"messages": [choice["message"]]}).messages
        refusal = as_text(choice["message"].get("refusal"))
        finish = "content_filter" if refusal else as_finish_reason(choice.get("finish_reason"))
        answer = Answer(message.text or refusal or "", message.tool_calls, finish, None, seconds)
        tokens = as_count(usage.get("prompt_tokens")), as_count(usage.get("completion_tokens"))
    except (UnreadableError, LookupError, TypeError, AttributeError):
        raise CallError("invalid_reply") from None
    return Reply(answer, tokens[0] or 0, tokens[1] or 0)
