"""From spans and events to calls: OpenTelemetry's GenAI conventions in all their generations, and others'."""

from collections.abc import Iterable
from typing import Any

import msgspec

from driftline.traces.bodies import mend
from driftline.traces.bodies.exchange import drop_answer, marked_cut, read_listed
from driftline.traces.bodies.messages import block_in, is_parts, read_messages
from driftline.traces.bodies.params import with_langchains
from driftline.traces.bodies.replies import read_answer, read_choice
from driftline.traces.bodies.requests import cut_short, mark_incomplete, offer, read_system
from driftline.traces.bodies.usage import add_cached
from driftline.traces.call import Call
from driftline.traces.errors import with_codes
from driftline.traces.jsontext import embedded, runs_out
from driftline.traces.otlp.attributes import is_model_call, kept, text
from driftline.traces.otlp.flat import read_openinference, read_openllmetry
from driftline.traces.otlp.frameworks import read_adk, read_langfuse, read_mlflow, read_vercel
from driftline.traces.otlp.params import params_in
from driftline.traces.otlp.signals import Event, Span
from driftline.traces.otlp.usual import read_usual
from driftline.traces.values import as_amount, as_count, as_dict, as_list, as_text, as_time, first

DETAILS, CHOICE = "gen_ai.client.inference.operation.details", "gen_ai.choice"
_OLDEST = ("gen_ai.content.prompt", "gen_ai.content.completion")
_JSON_PROMPTS = ("input.value", "ai.prompt.messages", "gen_ai.prompt")
_FINISH_KEYS = (
    *("gen_ai.response.finish_reasons", "llm.finish_reason", "gen_ai.response.finish_reason"),
    "anthropic.message.stop_reason",
)
_PARTS_DROPPED = "anthropic.content.truncated"  # from the start of the prompt, and at last of the answer
_HISTORY_KEYS = frozenset(
    {
        "gen_ai.request.previous_response.id",
        "gen_ai.conversation.compacted",
        "openai.api.type",
        _PARTS_DROPPED,
    }
)
_CACHE_KEYS = tuple(f"gen_ai.usage.cache_{kind}.input_tokens" for kind in ("read", "creation", "write"))
_ERROR_CODES = ("http.response.status_code", "http.status_code", "error.type")
_TEMPLATE_TOKENS = 200  # far more than a provider adds around the messages


def event_name(event: Event) -> str:
    """The name of an event that holds a part of a model call, else nothing."""
    name = event.name if event.name.startswith("gen_ai.") else text(event.attributes, "event.name") or ""
    if name == DETAILS:
        operation = first(event.attributes, "gen_ai.operation.name") or "chat"
        return name if is_model_call({"gen_ai.operation.name": operation}, "") else ""
    is_turn = name.startswith("gen_ai.") and name.endswith(".message")
    return name if is_turn or name == CHOICE or name in _OLDEST else ""


def from_span(span: Span) -> Call:
    attributes = span.attributes
    call = _from_attributes(attributes, span.dropped_attributes)
    call.attributes = kept(span.resource) | call.attributes
    call.time = as_time(span.start / 1e9 if span.start > 1e17 else span.start)
    if span.start and span.end and span.start > 1e17:
        call.latency_s = as_amount((span.end - span.start) / 1e9)
    elif call.time and (end := as_time(span.end)):  # the emitter counts in a coarser unit than it should
        call.latency_s = as_amount(end - call.time)
    events = span.events
    if "events" in attributes:  # Pydantic AI and Logfire
        events = events + [Event("", e, e) for e in map(as_dict, as_list(embedded(attributes["events"])))]
    if events:
        call.fill(from_events(events))
    if span.failure is not None or call.error:
        raised = next((event.attributes for event in events if event.name == "exception"), {})
        message = span.failure or text(raised, "exception.message", "exception.type")
        codes = (*map(attributes.get, _ERROR_CODES), call.error, raised.get("exception.type"))
        call.error = with_codes(message or call.error or "the call failed", *codes)
    return call


def from_events(events: Iterable[Event]) -> Call:
    call, answered = Call(), False
    resource: dict[str, Any] = {}
    oldest: dict[str, Any] = {}
    for event in events:
        name = event_name(event)
        if not name:
            continue
        if name in _OLDEST:
            oldest = as_dict(embedded(event.body)) | event.attributes | oldest
        elif name == DETAILS:
            call.fill(_from_attributes(as_dict(embedded(event.body)) | event.attributes, False))
        elif name != CHOICE:
            call.messages += read_messages([_turn(name, _body(event))])
        elif not answered or not _body(event).get("index"):
            read_choice(call, _body(event))
            answered = True
        resource, call.time = event.resource, call.time or as_time(event.time)
    if oldest:
        call.fill(_from_attributes(oldest, False))
    mend(call)
    call.attributes = kept(resource) | call.attributes
    if answered and call.output is None and call.has_text:
        call.output = ""  # text is on, and an empty answer is left out of the event
    return call


def _body(event: Event) -> dict[str, Any]:
    body = event.attributes.get("gen_ai.event.content") if event.body is None else event.body
    if body is None:
        parts = embedded(event.attributes.get("content"))  # a span's attributes can't nest
        return event.attributes | {"content": parts} if is_parts(parts) else event.attributes
    return parsed if isinstance(parsed := embedded(body), dict) else {"content": body}


def _turn(name: str, body: dict[str, Any]) -> dict[str, Any]:
    turn = as_dict(body.get("message")) or body
    return turn | {"role": turn.get("role") or name.removeprefix("gen_ai.").removesuffix(".message")}


def _from_attributes(attributes: dict[str, Any], dropped: bool) -> Call:
    get = attributes.get
    call = read_usual(attributes) or read_general(attributes, dropped)
    if "langfuse.observation.type" in attributes:
        read_langfuse(call, attributes)
    if system := embedded(get("gen_ai.system_instructions")):
        read_system(call, system)
        if _is_cut(system):
            mark_incomplete(call)
    if tools := get("gen_ai.tool.definitions"):
        offer(call, tools)
    if params := params_in(attributes):
        call.params = params | call.params
    call.params = with_langchains(call.params, call.attributes)
    if not attributes.keys().isdisjoint(_CACHE_KEYS):
        add_cached(call, _cached(attributes))
    if not _HISTORY_KEYS.isdisjoint(attributes) and _lacks_history(call, attributes):
        if get(_PARTS_DROPPED) and not any(message.content for message in call.messages):
            drop_answer(call)
        mark_incomplete(call)
    call.response_id = text(attributes, "gen_ai.response.id") or call.response_id
    return call


def _cached(attributes: dict[str, Any]) -> int:
    """An emitter may give what was written to the cache under both of its names."""
    read, *written = (as_count(attributes.get(key)) or 0 for key in _CACHE_KEYS)
    return read + max(written)


def read_general(attributes: dict[str, Any], dropped: bool) -> Call:
    finish = first(attributes, *_FINISH_KEYS)
    call = Call(
        model=text(attributes, "gen_ai.response.model", "llm.response.model_name", "llm.model_name"),
        requested_model=text(attributes, "gen_ai.request.model", "llm.request.model_name", "ai.model.id"),
        finish=as_text(next(iter(as_list(embedded(finish))), None)),
        error=text(attributes, "error.type"),
        input_tokens=as_count(
            first(
                attributes,
                "gen_ai.usage.input_tokens",
                "gen_ai.usage.prompt_tokens",
                "llm.token_count.prompt",
            )
        ),
        output_tokens=as_count(
            first(
                attributes,
                "gen_ai.usage.output_tokens",
                "gen_ai.usage.completion_tokens",
                "llm.token_count.completion",
            )
        ),
        attributes=kept(attributes),
    )
    if "gen_ai.input.messages" in attributes or "gen_ai.output.messages" in attributes:
        _read_messages(call, attributes)
    elif "openinference.span.kind" in attributes or "llm.input_messages.0.message.role" in attributes:
        read_openinference(call, attributes, dropped)
    elif "ai.operationId" in attributes:
        read_vercel(call, attributes)
    elif "mlflow.spanType" in attributes:
        read_mlflow(call, attributes)
    else:
        asked = first(attributes, "gen_ai.prompt", "gen_ai.content.prompt", "request_data")
        read_listed(call, asked, first(attributes, "gen_ai.completion", "gen_ai.content.completion"))
        if "message" in (data := as_dict(embedded(attributes.get("response_data")))):
            read_choice(call, data)
        read_openllmetry(call, attributes, dropped)
    if "gcp.vertex.agent.llm_request" in attributes and not call.has_text:
        read_adk(call, attributes)
    mend(call)
    _mark_limit(call, attributes)
    return call


def _read_messages(call: Call, attributes: dict[str, Any]) -> None:
    """A length limit on attributes leaves JSON that can't be read. Such an answer counts as not recorded."""
    asked = embedded(attributes.get("gen_ai.input.messages"))
    answered = embedded(attributes.get("gen_ai.output.messages"))
    if _is_cut(asked):
        call.messages = [cut_short(asked)]
    else:
        call.messages = read_messages(_restored(embedded(item)) for item in as_list(asked))
    items = [_restored(embedded(item)) for item in as_list(answered)]
    if items and all(isinstance(item, dict) for item in items):
        read_answer(call, items)
        if not call.output:  # with its text off, Pydantic AI still lists the parts
            call.output = "" if any(message.content for message in call.messages) else None
    elif _is_cut(answered):
        drop_answer(call)
    elif items:
        call.output = as_text(items[0])


def _restored(turn: Any) -> Any:
    """OpenLLMetry writes unknown blocks as texts of JSON, and may repeat a call without its id."""
    parts = as_dict(turn).get("parts")
    if not isinstance(parts, list) or len(parts) < 2:
        return turn
    named = [part | {"id": ""} for part in map(as_dict, parts) if part.get("id")][-1:]
    return turn | {"parts": [block_in(part) for part in parts if part not in named]}


def _is_cut(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(("[{", "[ {", "[\n"))


def _mark_limit(call: Call, attributes: dict[str, Any]) -> None:
    """JSON that was cut shows the limit on an attribute's length. A plain text of that length was cut too."""
    for key in _JSON_PROMPTS:
        if (
            isinstance(value := attributes.get(key), str)
            and not value.endswith(("]", "}"))
            and runs_out(value)
        ):
            call.messages = [marked_cut(m) if len(m.text) == len(value) else m for m in call.messages]
            if len(call.output or "") == len(value):
                drop_answer(call)


def _lacks_history(call: Call, attributes: dict[str, Any]) -> bool:
    """Whether the emitter dropped turns, or the provider added some. That is recorded only in part."""
    get = attributes.get
    if get(_PARTS_DROPPED) in (True, "true"):
        return True
    if get("gen_ai.request.previous_response.id") or get("gen_ai.conversation.compacted") is True:
        return True
    if get("openai.api.type") != "responses":
        return False
    roles = [message.role for message in call.messages]
    if "assistant" not in roles and ("tool" in roles or "gen_ai.conversation.id" in attributes):
        return True
    # A token is at least a byte, so a higher count means text that isn't here.
    recorded = len(msgspec.json.encode([call.messages, call.tools, call.params]))
    return (call.input_tokens or 0) > recorded + _TEMPLATE_TOKENS
