"""What was sent to a model: a provider's request, or a framework's digest of it."""

from typing import Any

from driftline.traces.bodies.messages import (
    HIDDEN,
    TRUNCATED,
    is_message,
    is_parts,
    kind_of,
    read_content,
    read_messages,
    read_tools,
)
from driftline.traces.bodies.params import read_params
from driftline.traces.call import Call
from driftline.traces.jsontext import embedded, runs_out
from driftline.traces.values import as_dict, as_list, as_text, first
from driftline_evaluators import Message, Part

PROMPT_KEYS = ("messages", "input", "contents", "prompt")
_SETTINGS = frozenset({"model", "system", "instructions", "tools", "temperature", "max_tokens", "stream"})
_SYSTEM_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")
# Each refers to turns, or to a whole prompt, that the provider holds.
_HELD_KEYS = ("previous_response_id", "conversation", "cachedContent", "cached_content", "promptVariables")
_HELD_ITEMS = ("item_reference", "compaction")


def read_input(call: Call, value: Any) -> None:
    """A request, a list of messages, or text. Any other shape becomes one user message."""
    data = embedded(value)
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], list):
        data = data[0]  # LangChain's batch of one
    if isinstance(data, dict) and data.keys() == {"args", "kwargs"} and is_request(data["kwargs"]):
        data = data["kwargs"]  # a decorator's record of a function's arguments
    if is_request(data):
        read_request(call, data)
    elif any(map(is_message, as_list(data))):
        # Langfuse's LangChain handler lists the tools' definitions among the messages.
        items = as_list(data)
        call.tools = read_tools([item["content"] for item in items if _is_definition(item)]) or call.tools
        _read_turns(call, [item for item in items if not _is_definition(item)])
    elif runs_out(data):
        call.messages = [cut_short(data)]
    elif value is not None and value not in HIDDEN:
        call.messages = read_messages([{"role": "user", "content": data if is_parts(data) else value}])


def cut_short(text: str) -> Message:
    return Message("user", (Part("text", text), Part("truncated")))


def is_request(data: Any) -> bool:
    if not isinstance(data, dict):
        return False
    prompt = first(data, *PROMPT_KEYS)
    if isinstance(prompt, str):
        return "model" in data or len(data.keys() - _SETTINGS) == 1
    if "model" in data and "contents" in data:  # Google's SDK also takes bare texts and parts
        return isinstance(prompt, list | dict)
    return any(is_message(item) for listed in as_list(prompt) for item in as_list(listed))


def _is_definition(item: Any) -> bool:
    if not isinstance(item, dict) or item.get("role") != "tool" or "tool_call_id" in item:
        return False
    content = as_dict(item.get("content"))
    return "function" in content or (
        "name" in content and not {"input_schema", "parameters"}.isdisjoint(content)
    )


def read_request(call: Call, request: dict[str, Any]) -> None:
    prompt = as_list(first(request, *PROMPT_KEYS))
    if len(prompt) == 1 and isinstance(prompt[0], list):
        prompt = prompt[0]
    if "contents" in request and is_parts(prompt) and not any(map(is_message, prompt)):
        prompt = [{"role": "user", "content": prompt}]  # Google's SDK makes one turn of bare parts
    _read_turns(call, prompt)
    read_settings(call, request)


def _read_turns(call: Call, items: list[Any]) -> None:
    call.messages = read_messages(items)
    if any(isinstance(item, dict) and kind_of(item) in _HELD_ITEMS for item in items):
        mark_incomplete(call)


def read_settings(call: Call, request: dict[str, Any]) -> None:
    """All of a request but its messages, which must have been read."""
    both = as_dict(request.get("config")) | {key: v for key, v in request.items() if v is not None}
    if refers_to_held(both):
        mark_incomplete(call)
    read_system(call, first(both, *_SYSTEM_KEYS))
    if not call.tools:
        offer(call, first(both, "tools", "functions") or as_dict(both.get("toolConfig")).get("tools"))
    call.params = read_params(request) | call.params
    call.requested_model = call.requested_model or as_text(first(request, "model", "modelId"))
    call.user = call.user or as_text(first(request, "user", "safety_identifier"))
    conversation = request.get("conversation")
    call.conversation = call.conversation or as_text(as_dict(conversation).get("id") or conversation)
    call.attributes = as_dict(first(request, "metadata", "requestMetadata")) | call.attributes


def refers_to_held(request: dict[str, Any]) -> bool:
    return any(request.get(key) for key in _HELD_KEYS) or "id" in as_dict(request.get("prompt"))


def offer(call: Call, tools: Any) -> None:
    """Take the declarations of the call's tools. Without all of them it can't be replayed."""
    if not tools:
        return
    listed = [embedded(tool) for tool in as_list(embedded(tools))]
    call.tools = read_tools(listed)
    if any(map(runs_out, listed)):
        mark_incomplete(call)


def mark_incomplete(call: Call) -> None:
    """The model saw something that the record lacks, such as earlier turns that the provider kept."""
    if call.messages and TRUNCATED not in call.messages:
        call.messages.insert(sum(m.role == "system" for m in call.messages[:1]), TRUNCATED)


def read_system(call: Call, system: Any) -> None:
    if system and system not in HIDDEN:
        parts = as_dict(system).get("parts", system)
        if isinstance(parts, list):  # Google's SDK also takes bare texts
            parts = [{"text": part} if isinstance(part, str) else part for part in parts]
        elif is_parts([parts]):
            parts = [parts]
        call.instruct(Message("system", read_content(parts)[0]).text)
