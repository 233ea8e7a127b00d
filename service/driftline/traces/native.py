"""The native format: one JSON object a trace."""

import re
from typing import Any, NamedTuple

import msgspec

from driftline.clock import iso
from driftline.errors import UnreadableError
from driftline.traces.bodies.messages import is_parts, read_messages, read_tool_calls
from driftline.traces.bodies.params import read_params
from driftline.traces.bodies.requests import mark_incomplete, read_system
from driftline.traces.call import Call
from driftline.traces.envelopes import opened
from driftline.traces.errors import OTHER, kind_of_error, read_error, with_codes
from driftline.traces.jsontext import embedded
from driftline.traces.steps import (
    DOCUMENTS,
    STEPS,
    native_documents,
    native_steps,
    read_documents,
    read_steps,
)
from driftline.traces.trace import Trace
from driftline.traces.values import (
    NO_ERROR,
    NULLS,
    as_amount,
    as_count,
    as_dict,
    as_finish_reason,
    as_list,
    as_text,
    as_time,
    first,
    service_of,
)
from driftline_evaluators import Message
from driftline_evaluators.core import is_blank

ALSO_ATTRIBUTES = frozenset({"params", "steps", "documents", "incomplete", "output_truncated", "other_ids"})
"""These fields stay among the attributes too, where configs and evaluators have always found them."""
_KNOWN = frozenset({*Trace.__struct_fields__, "input"}) - ALSO_ATTRIBUTES
REQUEST_KEYS = frozenset({*STEPS, *DOCUMENTS})
SETTINGS = frozenset(
    {"system", "temperature", "top_p", "max_tokens", "max_completion_tokens", "max_output_tokens"}
    | {"stop_sequences", "response_format", "tool_choice", "parallel_tool_calls", "reasoning_effort"}
    | {"stop", "extra_body", "instructions", "previous_response_id", "reasoning"}  # OpenAI's
    | {"thinking"}  # Anthropic's
    | {"think", "options"}  # Ollama's
    | {"structured_outputs", "structural_tag", "chat_template_kwargs"}  # vLLM's, as are the next
    | {"guided_json", "guided_choice", "guided_regex", "guided_grammar"}
)
"""A request's keys that are read at the top of a trace. They stay among the attributes too."""
_SENTENCE, _HOTTEST = re.compile(r"[.!?。！？]\s*$|\S\s+\S+\s+\S|[^\0-\x7f]{12}"), 2
_UNFINISHED = re.compile(r"(?:[{\[(:,]|^```\w*|^<\w+>|^\{\s*\"[^}]*)\s*\Z")
_SEPARATORS = re.compile(r"[ ._-]")
_FEWEST_WORDS = 3
_STATUSES = ("status", "statuscode", "httpstatus", "httpstatuscode", "httpresponsestatuscode")
_CODES = ("errortype", "errorcode", "errorclass", "exceptiontype")
_FAILED = ("error", "failed", "failure", "timeout")
_TRUE = (True, "true", "True", "TRUE")


class _Failure(NamedTuple):
    """An exception or a status code `is_certain` to be the call's own."""

    error: str | None
    is_certain: bool


def read_native(data: Any) -> Trace:
    return read_further(as_recorded(data), data)


def as_recorded(data: Any) -> Trace:
    """All that the record says, each thing where it says it."""
    return _with_input(from_native(data), data)


def read_further(trace: Trace, data: dict[str, Any]) -> Trace:
    """A record from production, where the answer may be the last turn, or a provider's body."""
    trace = _with_settings(opened(trace), data)
    return with_failure(_with_last_turn_as_answer(trace, data))


def _with_input(trace: Trace, data: dict[str, Any]) -> Trace:
    """A chat application may log the history as `messages`, and the new turn as `input`."""
    turns, asked = trace.messages, data.get("input")
    if not (isinstance(asked, str) and asked.strip() and data.get("messages")):
        return trace
    if any(turn.role != "system" for turn in turns):
        if not _is_earlier_answer(turns[-1], trace):
            return trace
        # A user may say "yes" twice. A long text that stands earlier is rather the conversation's opening.
        own = tuple(turn for turn in turns if turn.role == "user")
        turns = own[-1:] if trace.output and len(asked.split()) < _FEWEST_WORDS else own
    if any(_holds(turn, asked) for turn in turns):
        return trace
    return msgspec.structs.replace(trace, messages=(*trace.messages, Message("user", asked)))


def _is_earlier_answer(last: Message, trace: Trace) -> bool:
    """Otherwise the last turn is this call's question, its answer, or the beginning of that."""
    if last.role != "assistant" or is_prefill(last):
        return False
    if not trace.output:  # a status in words may be that of the whole conversation
        return bool(trace.tool_calls or trace.error or _failure(trace).is_certain)
    is_parsed_from_it = last.text.lstrip().startswith(("{", "[", "```")) and trace.output in last.text
    return not (is_parsed_from_it or _holds(last, trace.output))


def _holds(turn: Message, text: str) -> bool:
    """Whether the turn is the text, or has it inside if it has a few words. Spacing may differ."""
    words = text.split()
    if len(words) < _FEWEST_WORDS:
        return turn.text.split(maxsplit=_FEWEST_WORDS) == words
    return text in turn.text or (
        all(word in turn.text for word in words[:20]) and " ".join(words) in " ".join(turn.text.split())
    )


def with_failure(trace: Trace) -> Trace:
    """A status explains a missing answer. Beside an answer, it may be that of anything else."""
    if trace.error:
        return msgspec.structs.replace(trace, error=_coded(trace.error, trace))
    if trace.output or trace.tool_calls or not (error := _failure(trace).error):
        return trace
    return msgspec.structs.replace(trace, output=None, error=_coded(error, trace))


def _coded(error: str, trace: Trace) -> str:
    """An application answers with a 5xx of its own whatever went wrong, so that counts last."""
    statuses = [status for value in _named(trace, _STATUSES) if (status := as_count(value))]
    error = with_codes(error, *(status for status in statuses if status < 500), *_named(trace, _CODES))
    return with_codes(error, *statuses) if statuses and kind_of_error(error) == OTHER else error


def _named(trace: Trace, names: tuple[str, ...]) -> list[Any]:
    return [value for key, value in trace.attributes.items() if _SEPARATORS.sub("", key).lower() in names]


def _failure(trace: Trace) -> _Failure:
    """An exception says most, and a status in words least."""
    raised = [value for value in _named(trace, ("exception",)) if not _is_nothing(value)]
    statuses = _named(trace, _STATUSES)
    said = [read_error(value) for value in raised if value is not True]
    said += [f"HTTP {code}" for status in statuses if 400 <= (code := as_count(status) or 0) < 600]
    if said:
        return _Failure(said[0], is_certain=True)
    if worded := [status for status in statuses if str(status).lower() in _FAILED]:
        return _Failure(worded[0], is_certain=False)
    return _Failure("exception" if raised else None, is_certain=bool(raised))


def _is_nothing(value: Any) -> bool:
    text = (as_text(value) or "").strip()
    return is_blank(value) or text in NULLS or text.lower() in NO_ERROR


def _with_last_turn_as_answer(trace: Trace, data: dict[str, Any]) -> Trace:
    last = trace.messages[-1]
    if last.role != "assistant" or len(trace.messages) == 1:
        return trace
    if data.get("output") is not None or trace.tool_calls or trace.error or trace.output_truncated:
        return trace  # the last turn was there for the model to go on from
    if "output" in data and is_prefill(last):
        return trace
    finish = trace.finish_reason or ("tool_calls" if last.tool_calls else None)
    output = last.text or None if last.tool_calls else last.text
    asked = Call(list(trace.messages[:-1]))
    read_system(asked, trace.attributes.get("system"))  # Anthropic's and Bedrock's data sets keep it apart
    return msgspec.structs.replace(
        trace, messages=tuple(asked.messages), output=output, tool_calls=last.tool_calls, finish_reason=finish
    )


def is_prefill(turn: Message) -> bool:
    """Whether an assistant's turn is plainly the start of an answer, for the model to go on from."""
    return not turn.tool_calls and len(turn.text) < 200 and bool(_UNFINISHED.search(turn.text))


def _with_settings(trace: Trace, data: dict[str, Any]) -> Trace:
    """An application may log its request as it stands, with the answer added."""
    if SETTINGS.isdisjoint(data):
        return trace
    asked, system = Call(list(trace.messages)), first(data, "system", "instructions")
    # A word or two are rather the name of a system, and a high temperature is the weather's.
    instructs = _SENTENCE.search(system[:200]) if isinstance(system, str) else is_parts(system)
    # `instructions` may be a copy of what is in the prompt already.
    is_copy = (
        data.get("system") is None and isinstance(system, str) and system.strip() in asked.messages[0].text
    )
    if asked.messages[0].role != "system" and instructs and not is_copy:
        read_system(asked, system)
    if not _is_nothing(data.get("previous_response_id")):
        mark_incomplete(asked)
    given = {key: value for key, value in data.items() if key in SETTINGS}
    if not isinstance(embedded(given.get("stop")), list):  # one text is as likely a time, or a reason
        given.pop("stop", None)
    params = read_params(given)
    if params.get("temperature", 0) > _HOTTEST:
        del params["temperature"]
    return msgspec.structs.replace(trace, messages=tuple(asked.messages), params=params | trace.params)


def from_native(data: Any) -> Trace:
    if not isinstance(data, dict):
        raise UnreadableError("not_an_object", "not a JSON object")
    get = data.get
    attributes = get("attributes")
    if not isinstance(attributes, dict):
        attributes = {} if attributes is None else {"attributes": attributes}
    if not _KNOWN.issuperset(data):
        attributes = {key: value for key, value in data.items() if key not in _KNOWN} | attributes
    tools, calls, error = get("tools"), get("tool_calls"), get("error")
    trace = Trace(
        messages=_messages(get("messages"), get("input")),
        id=as_text(get("id")) or None,
        time=as_time(get("time")),
        task=as_text(get("task")) or service_of(attributes),
        model=as_text(get("model")) or None,
        conversation=as_text(get("conversation")) or None,
        user=as_text(get("user")) or None,
        tools=tuple(tools) if isinstance(tools, list) else (),
        output=as_text(get("output")),
        tool_calls=read_tool_calls(calls) if calls else (),
        finish_reason=as_finish_reason(get("finish_reason")),
        error=read_error(error, answered=bool(get("output") or calls)) if error else None,
        reference=as_text(get("reference")) or None,
        latency_s=as_amount(get("latency_s")),
        input_tokens=as_count(get("input_tokens")),
        output_tokens=as_count(get("output_tokens")),
        attributes=attributes,
        params=_params(get("params") or attributes["params"]) if "params" in attributes else {},
        output_truncated=get("output_truncated") in _TRUE,
        other_ids=_ids(data["other_ids"]) if "other_ids" in data else (),
    )
    if attributes and not REQUEST_KEYS.isdisjoint(attributes):
        trace = _with_request(trace, attributes | data)
    if trace.output is None and "output" in data and _null_is_empty(trace):
        return msgspec.structs.replace(trace, output="")
    return trace


def _with_request(trace: Trace, data: dict[str, Any]) -> Trace:
    steps = read_steps(first(data, *STEPS))
    # Beside no steps, `incomplete` is the application's own word.
    incomplete = data.get("incomplete") in _TRUE and (bool(steps) or data.get("steps") == [])
    documents = read_documents(first(data, *DOCUMENTS))
    return msgspec.structs.replace(trace, steps=steps, documents=documents, incomplete=incomplete)


def without_copied_steps(trace: Trace) -> Trace:
    """A request without the attribute that its steps were read from, which is as large as they are."""
    if not trace.steps or "steps" not in trace.attributes:
        return trace
    attributes = {key: value for key, value in trace.attributes.items() if key != "steps"}
    return msgspec.structs.replace(trace, attributes=attributes)


def _null_is_empty(trace: Trace) -> bool:
    """A null answer is an empty one, unless something else explains it."""
    if trace.steps or trace.incomplete:
        return False
    return not (trace.tool_calls or trace.error or trace.output_truncated or trace.textless)


def to_native(trace: Trace) -> dict[str, Any]:
    """Every field, ready to encode. `from_native` gives the same trace back."""
    data = msgspec.structs.asdict(trace)
    if trace.time is not None:
        data["time"] = iso(trace.time)
    if trace.output is None and _null_is_empty(trace):
        del data["output"]  # null would read back as an empty answer
    data |= {"steps": native_steps(trace.steps), "documents": native_documents(trace.documents)}
    request = bool(trace.steps) or trace.incomplete
    for name in ALSO_ATTRIBUTES:
        if not data[name] and not (request and name in ("steps", "documents")):
            del data[name]
    native: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(data))
    for name in ALSO_ATTRIBUTES.intersection(native, trace.attributes):
        if native["attributes"][name] == native[name]:
            del native["attributes"][name]
    return {key: native[key] for key in ("id", "time", "task", "model")} | native


def _params(value: Any) -> dict[str, Any]:
    return read_params(as_dict(embedded(value)))


def _ids(value: Any) -> tuple[str, ...]:
    return tuple(id for id in as_list(embedded(value)) if id and isinstance(id, str))


def _messages(messages: Any, short: Any) -> tuple[Message, ...]:
    if messages:
        if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
            raise UnreadableError("invalid_messages", "'messages' is not a list of objects")
        return tuple(read_messages(messages)) or (Message("user", ""),)
    if short is None:
        raise UnreadableError("no_input", "has neither 'messages' nor 'input'")
    return (Message("user", as_text(short) or ""),)
