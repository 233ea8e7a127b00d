"""What came back from a model: a provider's reply, or a framework's digest of it."""

import re
from typing import Any

from driftline.traces.bodies.messages import (
    CALLS,
    HIDDEN,
    is_blocks,
    is_message,
    is_parts,
    kind_of,
    plain_text,
    read_messages,
    read_tool_calls,
    read_tools,
    stitched,
    unwrapped,
)
from driftline.traces.bodies.params import read_params
from driftline.traces.bodies.requests import mark_incomplete, read_system
from driftline.traces.bodies.streams import fold, holds_events, is_generated
from driftline.traces.bodies.usage import read_billed, read_usage
from driftline.traces.call import Call
from driftline.traces.errors import read_error, with_codes
from driftline.traces.jsontext import embedded, runs_out
from driftline.traces.turns import last_asked
from driftline.traces.values import as_amount, as_dict, as_ending, as_list, as_text, as_time, first

_PLAIN_ANSWER = frozenset({"role", "content", "parts", "finish_reason"})
_ASSISTANT = ("assistant", "model", "ai")
_FINISH_KEYS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
# Google's protobuf clients write the enum's number. From 9 on, Vertex and the Gemini API differ.
_NUMBERED_ENDINGS = {"1": "stop", "2": "length", **dict.fromkeys("34678", "content_filter")}
USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata")
_OPENROUTER_ID = re.compile(r"gen-|(?:user|org)_[A-Za-z0-9]{20}")
_OPENROUTER_METADATA = frozenset({"provider_name", "raw", "flagged_input", "headers", "error_type"})
_FAILURES = ({"message", "type", "param", "code"}, {"code", "message", "status"})  # OpenAI's and Google's
_ADDRESS = re.compile(r"<[\w.]+ object (?:[\w.<>]+ )?at 0x[0-9a-fA-F]+>")  # how Python prints a stream
# The start of a reply, which tells one that an emitter cut from a model's own JSON that ran out of tokens.
_REPLY_OPENS = re.compile(
    r'"role\\?":\s*\\?"(?:assistant|model)|"(?:parts|generations|toolCallId|finish_reason|chat\.completion)\\?"'
    r'|"id\\?":\s*\\?"(?:chatcmpl-|resp_|msg_)|"choices":\s*\[\s*\{\s*"(?:index": ?0, ?")?message":\s*\{'
)


def read_reply(body: dict[str, Any]) -> Call:
    """A provider's reply by itself. It never raises for a wrong shape: what isn't found stays None."""
    read_response(call := Call(), body)
    return call


def read_output(call: Call, value: Any) -> None:
    """A reply in any shape that is known, or text. Any other shape is the answer, as JSON."""
    if isinstance(value, str) and _ADDRESS.fullmatch(value):
        return
    if not read_known(call, embedded(value)) and value is not None and value not in HIDDEN:
        call.output = as_text(value)


def read_known(call: Call, data: Any) -> bool:
    """Read a response, a stream, a conversation or the answering message. False for anything else."""
    items = as_list(data)
    if isinstance(data, dict) and is_response(data):
        read_response(call, data)
    elif isinstance(data, dict) and data.keys() == {"output"} and is_response(as_dict(data["output"])):
        read_response(call, data["output"])  # LangSmith's record of what a function returned
    elif holds_events(data):
        read_response(call, fold(data))
    elif is_generated(as_dict(data)):
        read_response(call, fold(items))
    elif isinstance(data, str):
        call.output_truncated = runs_out(data) and bool(_REPLY_OPENS.search(data, 0, 400))
        return call.output_truncated
    elif items and all(map(_is_choice, items)):
        read_response(call, (data if isinstance(data, dict) else {}) | {"choices": items})
        read_usage(call, data)  # Ollama's counts are beside the message
    elif _read_conversation(call, as_dict(data).get("messages", data)):
        read_usage(call, first(as_dict(data), *USAGE_KEYS))
    elif data and all(map(_is_answer, items)):
        read_answer(call, items)
    elif is_blocks(data):
        read_answer(call, [{"role": "assistant", "content": data}])
    else:
        return False
    return True


def is_response(data: dict[str, Any]) -> bool:
    """A model's structured answer may have such keys too, so one key isn't enough."""
    for choice in map(as_dict, as_list(first(data, "choices", "candidates"))):
        body = as_dict(first(choice, "message", "content"))
        if not {"role", "content", "parts", "tool_calls"}.isdisjoint(body) or _has(choice, _FINISH_KEYS):
            return True
    generations = (listed for listed in as_list(data.get("generations")) if isinstance(listed, list))
    feedback = as_dict(first(data, "promptFeedback", "prompt_feedback"))
    content = as_dict(data.get("content"))
    return (
        data.get("object") in ("response", "chat.completion", "text_completion")
        or ("stop_reason" in data and (kind_of(data) == "message" or data.get("role") == "assistant"))
        or _is_turn(as_dict(data.get("output")).get("message"))
        or any(_has(as_dict(item), ("text", "message")) for listed in generations for item in listed)
        or _has(feedback, ("blockReason", "block_reason"))
        or ("parts" in content and (content.get("role") == "model" or is_parts(content["parts"])))
        or ("stopReason" in data and "inputTokens" in as_dict(data.get("usage")))
        or "prompt_token_count" in as_dict(data.get("usage_metadata"))
        or "promptTokenCount" in as_dict(data.get("usageMetadata"))
        or ("error_code" in data and _has(data, _FINISH_KEYS))
        or _is_failure(data)
    )


def _is_failure(data: dict[str, Any]) -> bool:
    """Only with all of a provider's keys, since a model may be asked to write errors of its own."""
    keys = as_dict(data.get("error")).keys()
    if kind_of(data) == "error":  # Anthropic's
        return keys == {"type", "message"} and data.keys() <= {"type", "error", "request_id"}
    if data.get("object") == "error":  # vLLM's and Mistral's
        return data.keys() - {"object"} == _FAILURES[0]
    if keys - {"metadata"} == {"code", "message"}:  # OpenRouter's, which may come with the status 200
        given = {key for key, value in data.items() if value is not None}
        ids = (str(data.get(key)) for key in ("id", "user_id"))
        marked = "choices" in data or any(map(_OPENROUTER_ID.match, ids))
        marked |= not _OPENROUTER_METADATA.isdisjoint(as_dict(data["error"].get("metadata")))
        is_status = data["error"]["code"] in range(400, 600)
        return is_status and given <= {"error", "id", "user_id"} and marked
    return len(data) == 1 and (keys >= _FAILURES[0] or keys - {"details"} == _FAILURES[1])


def _has(data: dict[str, Any], keys: tuple[str, ...]) -> bool:
    return not data.keys().isdisjoint(keys)


def _is_turn(item: Any) -> bool:
    """Whether this is a message that says that it is the assistant's."""
    return isinstance(item, dict) and item.get("role") in _ASSISTANT and (is_message(item) or len(item) == 1)


def _is_choice(item: Any) -> bool:
    return isinstance(item, dict) and (
        _is_turn(item.get("message")) or item.get("event.name") == "gen_ai.choice"
    )


def _is_answer(item: Any) -> bool:
    if not isinstance(item, dict):
        return False
    if "role" in (item := unwrapped(item)):
        return _is_turn(item) or _is_koogs_call(item)
    if item.keys() == {"content", "usage_metadata"}:  # LangSmith's sum of a stream of Gemini's
        return True
    return is_message(item) or (bool(item.get("tool_calls")) and item.keys() <= {"content", "tool_calls"})


def _is_koogs_call(item: dict[str, Any]) -> bool:
    """Koog gives the turn that calls a tool the tool's role."""
    if item.get("role") != "tool" or "tool_call_id" in item:
        return False
    return item.get("finish_reason") == "tool_calls" or '"function"' in (as_text(item.get("content")) or "")


def _read_conversation(call: Call, items: Any) -> bool:
    """Turns that end with the answer: all of them, or only the new ones.

    An answer that is a dialogue of the model's own making has questions, but not the one that was asked.
    """
    if not isinstance(items, list) or not items or not all(map(is_message, items)):
        return False
    turns = read_messages(items)
    asked = last_asked(call.messages)
    questions = [message.text for message in turns if message.role == "user"]
    repeats = asked and any(asked in question for question in questions)
    if not turns or turns.pop().role != "assistant" or (questions and not repeats):
        return False
    if questions:
        has_system = turns[0].role == "system"
        call.messages = [m for m in call.messages if m.role == "system" and not has_system] + turns
    elif any(message.role == "tool" for message in turns) and len(items) > 1:
        call.messages = call.messages + turns
    else:
        read_answer(call, items)
        return True
    read_answer(call, items[-1:])
    return True


def read_response(call: Call, response: dict[str, Any]) -> None:
    choices = as_list(first(response, "choices", "candidates", "generations"))
    if choices:
        read_choice(call, as_dict(next(iter(as_list(choices[0])), None)))
        if "candidates" in response:
            call.finish = _NUMBERED_ENDINGS.get(call.finish or "", call.finish)
    elif _is_blocked(response):
        call.output, call.finish = "", "content_filter"
    elif "output" in response:
        _read_items(call, response)
    elif isinstance(response.get("content"), dict) or "error_code" in response:
        _read_adk(call, response)
    elif "content" in response:
        read_answer(call, [{**response, "role": "assistant"}])
    elif _has(response, _FINISH_KEYS):
        read_choice(call, response)
    totals = as_dict(first(response, "llm_output", "llmOutput"))  # LangChain's
    named = first(response, "model", "modelVersion", "model_version") or totals.get("model_name")
    call.model = as_text(named) or call.model
    call.response_id = call.response_id or as_text(response.get("id"))
    call.time = call.time or as_time(first(response, "created", "created_at"))
    if failure := response if response.get("object") == "error" else response.get("error"):
        call.error = call.error or read_error(failure)
    read_billed(call, first(response, *USAGE_KEYS))
    read_usage(call, first(totals, "token_usage", "tokenUsage", "usage"))
    if milliseconds := as_amount(as_dict(response.get("metrics")).get("latencyMs")):
        call.latency_s = call.latency_s or milliseconds / 1000
    if fingerprint := response.get("system_fingerprint"):
        call.attributes["system_fingerprint"] = fingerprint


def _is_blocked(response: dict[str, Any]) -> bool:
    feedback = as_dict(first(response, "promptFeedback", "prompt_feedback"))
    reason = first(feedback, "blockReason", "block_reason")
    return bool(reason) and not str(reason).endswith("UNSPECIFIED")


def read_choice(call: Call, choice: dict[str, Any]) -> None:
    given = first(choice, "message", "content", "text")
    if given == {} and "message" not in choice:  # an empty `message` is one whose text was not recorded
        given = None
    message = embedded(given)
    if not isinstance(message, dict) or not ("message" in choice or _has(message, ("parts", "role"))):
        message = {"content": message if is_parts(message) else given}
    elif message.get("role") == "model" and not message.get("parts"):
        message = {"content": ""}  # Gemini thought until its tokens ran out
    details = as_dict(first(choice, "generation_info", "generationInfo")) | choice  # LangChain's
    call.finish = as_text(first(details, *_FINISH_KEYS)) or call.finish
    read_answer(call, [{**unwrapped(message), "role": "assistant"}])
    call.tool_calls = call.tool_calls or read_tool_calls(choice.get("tool_calls"))
    if failure := choice.get("error"):  # OpenRouter's
        call.error = call.error or read_error(failure, answered=True)


def _read_adk(call: Call, response: dict[str, Any]) -> None:
    """Google ADK keeps the first candidate alone, and reports one without content as an error."""
    if response.get("content") and not _has(as_dict(response["content"]), ("parts", "role")):
        read_answer(call, [{**response, "role": "assistant"}])
        return
    code = response.get("error_code")
    read_choice(call, {"finishReason": code} | response)
    if code and not as_ending(code):
        call.error = with_codes(as_text(response.get("error_message") or code) or "", code)


def _read_items(call: Call, response: dict[str, Any]) -> None:
    """The `output` of the Responses API, or of Bedrock's Converse."""
    status = as_text(response.get("status"))
    why = as_dict(response.get("incomplete_details")).get("reason") or first(response, *_FINISH_KEYS)
    call.finish = as_text(why) or status
    output = as_dict(response["output"]).get("message", response["output"])
    read_answer(call, [item for item in as_list(output) if isinstance(item, dict)])
    call.output = call.output or (output if isinstance(output, str) else "")
    if status == "failed":
        call.error = read_error(response.get("error")) or "the response failed"
    elif status in ("queued", "in_progress", "cancelled") and not call.output:
        call.output = None  # one that runs in the background is fetched later
    # The response repeats what some frameworks leave out of their record of the request.
    if call.messages:
        if response.get("previous_response_id") or response.get("conversation") or response.get("prompt"):
            mark_incomplete(call)
        if isinstance(response.get("instructions"), str):
            read_system(call, response["instructions"])
    call.tools = call.tools or read_tools(response.get("tools"))
    if "response_format" in (echoed := read_params({"text": response.get("text")})):
        call.params = echoed | call.params  # its other parameters are repeated with their defaults


def read_answer(call: Call, items: list[dict[str, Any]]) -> None:
    """The items of one answer. Where each has a finish reason they are alternatives, and the first counts."""
    if (
        len(items) == 1
        and items[0].keys() <= _PLAIN_ANSWER
        and (plain := plain_text(items[0]))
        and plain not in HIDDEN
    ):
        call.output, call.tool_calls = plain, ()
        call.finish = as_text(items[0].get("finish_reason")) or call.finish
        return
    if len(items) > 1 and all(item.get("finish_reason") for item in items):
        items = items[:1] if not any(item["finish_reason"] in CALLS for item in items[1:]) else items
    if any(item.get("phase") == "final_answer" for item in items):
        items = [item for item in items if item.get("phase") != "commentary"]
    items = [_read_details(call, unwrapped(item)) for item in items]
    messages = [message for message in read_messages(items) if message.role != "tool"]
    call.tool_calls = tuple(tool_call for message in messages for tool_call in message.tool_calls)
    text = "\n".join(filter(None, (message.text for message in messages)))
    for item in items:
        if isinstance(item.get("audio"), dict):
            text = text or as_text(item["audio"].get("transcript")) or "[audio]"
    if (text or any("content" in item or item.get("parts") for item in items)) and text not in HIDDEN:
        call.output = text


def _read_details(call: Call, item: dict[str, Any]) -> dict[str, Any]:
    """Take what a message says of the whole call, and return it ready to be read as a turn."""
    details = as_dict(item.get("response_metadata"))  # LangChain's
    why = as_dict(details.get("incomplete_details")).get("reason") or first(details, *_FINISH_KEYS)
    call.finish = as_text(first(item, *_FINISH_KEYS) or why) or call.finish
    if not call.finish and item.get("status") == "incomplete":
        call.finish = "length"
    if details and _is_blocked(details):
        call.finish = "content_filter"
    call.model = call.model or as_text(first(details, "model_name", "model"))
    read_usage(call, first(item, *USAGE_KEYS))
    refusal = item.get("refusal") or as_dict(item.get("additional_kwargs")).get("refusal")
    parts = as_list(first(item, "content", "parts"))
    if refusal or any(kind_of(as_dict(part)) == "refusal" for part in parts):
        call.finish = "content_filter"
    ready = item | {key: stitched(item[key]) for key in ("content", "parts") if key in item}
    if refusal and not item.get("content"):
        ready["content"] = refusal
    if _is_koogs_call(item):
        ready["role"] = "assistant"
    return ready
