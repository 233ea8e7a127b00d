"""The conventions that spread messages over numbered attributes: OpenInference, and older OpenLLMetry."""

from typing import Any

from driftline.traces.bodies import read_input, read_output, read_settings
from driftline.traces.bodies.messages import HIDDEN, TRUNCATED, is_parts, read_messages, read_tools
from driftline.traces.bodies.params import read_params
from driftline.traces.bodies.replies import read_answer
from driftline.traces.bodies.requests import is_request, mark_incomplete, offer, refers_to_held
from driftline.traces.call import Call
from driftline.traces.jsontext import embedded
from driftline.traces.otlp.attributes import unflatten
from driftline.traces.values import as_dict, as_list, first


def read_openinference(call: Call, attributes: dict[str, Any], dropped: bool) -> None:
    asked = [_openinference(m) for m in unflatten(attributes, "llm.input_messages.").values()]
    # An SDK keeps 128 attributes by default, which a long conversation passes.
    given = attributes.get("input.value")
    is_signature = "llm.prompts" in attributes and str(given).startswith('{"args"')  # LlamaIndex's `complete`
    if (dropped or not asked) and given not in (None, *HIDDEN) and not is_signature:
        read_input(call, attributes["input.value"])
    elif asked:
        call.messages = [TRUNCATED] * dropped + read_messages(m for m in asked if not _is_thought(m))
    elif prompt := first(attributes, "llm.prompts.0.prompt.text", "llm.prompts"):
        call.messages = read_messages(as_list(prompt))
    if not call.tools:
        offer(call, [tool.get("tool.json_schema") for tool in unflatten(attributes, "llm.tools.").values()])
    if isinstance(request := embedded(attributes.get("input.value")), dict) and is_request(request):
        call.params = read_params(request)
        if refers_to_held(request):
            mark_incomplete(call)
    read_settings(call, as_dict(embedded(attributes.get("llm.invocation_parameters"))))
    answered = [_openinference(m) for m in unflatten(attributes, "llm.output_messages.").values()]
    # The whole response also tells of a refusal, a cut-off answer and the response's id.
    read_output(call, first(attributes, "output.value", "llm.choices.0.completion.text"))
    if answered and not call.response_id:
        if call.output and call.finish != "content_filter":  # a refusal is only in the whole response
            call.output = None
        read_answer(call, [{**item, "role": "assistant"} for item in answered])


def _is_thought(turn: dict[str, Any]) -> bool:
    parts = turn.get("content")
    only_thinks = isinstance(parts, list) and all(as_dict(part).get("type") == "reasoning" for part in parts)
    return only_thinks and not turn["tool_calls"]


def _openinference(flat: dict[str, Any]) -> dict[str, Any]:
    message = {key: flat.get(f"message.{key}") for key in ("role", "name", "tool_call_id")}
    parts = [
        {"type": part.get("message_content.type", "text"), "text": part.get("message_content.text")}
        for part in unflatten(flat, "message.contents.").values()
        if part.get("message_content.text") not in HIDDEN and part.get("message_content.type") != "tool_use"
    ]
    if parts:
        message["content"] = parts
    elif flat.get("message.content") not in (None, *HIDDEN):
        message["content"] = flat["message.content"]
    calls = [
        (
            call.get("tool_call.id"),
            call.get("tool_call.function.name"),
            call.get("tool_call.function.arguments"),
        )
        for call in unflatten(flat, "message.tool_calls.").values()
    ]
    if name := flat.get("message.function_call_name"):
        calls = calls or [(None, name, flat.get("message.function_call_arguments_json"))]
    return message | {"tool_calls": [{"id": i, "name": name, "arguments": a} for i, name, a in calls]}


def read_openllmetry(call: Call, attributes: dict[str, Any], dropped: bool) -> None:
    converse = str(first(attributes, "gen_ai.system", "gen_ai.provider.name")).lower().startswith("aws")
    if asked := unflatten(attributes, "gen_ai.prompt."):
        lost = dropped and ("role" not in asked.get(0, {}) or len(asked) <= max(asked))
        call.messages = [TRUNCATED] * lost + read_messages(
            _openllmetry(item, converse) for item in asked.values()
        )
    if answered := unflatten(attributes, "gen_ai.completion."):
        items = [_openllmetry(item, converse) for item in answered.values() if item.get("role") != "thinking"]
        read_answer(call, [item | {"role": "assistant"} for item in items])
        if call.output is None and call.has_text and not call.tool_calls:
            call.output = ""  # it writes no attribute for an empty string
    call.tools = call.tools or read_tools(list(unflatten(attributes, "llm.request.functions.").values()))


def _openllmetry(flat: dict[str, Any], converse: bool) -> dict[str, Any]:
    message = flat | {"tool_calls": [*unflatten(flat, "tool_calls.").values()]}
    if "function_call.name" in flat:
        message["tool_calls"] = [{key: flat.get(f"function_call.{key}") for key in ("name", "arguments")}]
    if "user" in flat:  # the prompt of a plain completion
        message["content"] = flat["user"]
    elif is_parts(parts := embedded(flat.get("content"))) and (
        converse or all("type" in as_dict(part) for part in parts)  # Converse's blocks have no type
    ):
        message["content"] = parts
    return message
