"""Providers' bodies where a native trace or a table's cell should have text."""

import re

from msgspec.structs import replace

from driftline.traces.bodies import mend, read_input
from driftline.traces.bodies.messages import is_message
from driftline.traces.bodies.replies import read_known
from driftline.traces.bodies.requests import PROMPT_KEYS, is_request
from driftline.traces.call import Call
from driftline.traces.jsontext import literal
from driftline.traces.trace import Trace
from driftline.traces.values import as_dict, as_ending, as_list

_OPENINGS = ("{", "[", "data: {", "data:{", "event:", ": ")
FIRST_CHARS = frozenset(opening[0] for opening in _OPENINGS)
# How Python prints the replies of the usual SDKs.
_PRINTED = (
    *("ChatCompletion(", "ChatCompletionMessage(", "ModelResponse(", "Response(id=", "Message(id="),
    *("[TextBlock(", "[ThinkingBlock(", "[ToolUseBlock("),
    *("AIMessage(", "content='", 'content="', "GenerateContentResponse(", "sdk_http_response="),
)
_ANY_OPENING = _OPENINGS + _PRINTED
_ANY_FIRST = frozenset(opening[0] for opening in _ANY_OPENING)
# Each pattern starts with a plain quote, which lets the search skip ahead.
_IS = r'\\?"\s*:\s*'
_QUOTE = r'\\?"'
_NEXT = rf"{_QUOTE}\s*,\s*{_QUOTE}"
_TYPE = rf'"type{_IS}{_QUOTE}'
# Most of an application's own JSON has none of these keys, and is spared the parsing.
_WORTH_PARSING = re.compile(
    r'"(?:role|parts|choices|candidates|generations|promptFeedback|prompt_feedback|model|lc|from|object'
    rf"|finish_reason|stop_reason|stopReason|response_metadata|usage_metadata){_IS}"
    rf'|"error{_IS}\{{|"id{_IS}{_QUOTE}toolu_|"signature{_IS}'
    rf"|{_TYPE}(?:thinking{_NEXT}thinking|tool_use{_NEXT}id){_IS}"
)
_REPLY_SIGNS = re.compile(
    rf'"(?=[A-Za-z])(?i:role{_IS}{_QUOTE}(?:assistant|model){_QUOTE}'
    rf"|(?:finish|stop|done|completion)_?reason{_IS}{_QUOTE}(?P<ending>[\w.-]+)"
    rf"|(?:prompt|completion|input|output|total|candidates)_?token(?:s|_?count){_IS}\d"
    rf"|(?<=\[\{{.)type{_IS}{_QUOTE}(?:output_)?text{_NEXT}text{_IS}"
    rf"|(?:choices|candidates){_IS}\[\s*\{{\s*{_QUOTE}(?:message|delta){_IS}\{{)"
)
_REQUEST_SIGNS = re.compile(
    rf'"(?i:role{_IS}{_QUOTE}(?:user|system|human){_QUOTE}'
    rf"|max_?(?:new_?|output_?|completion_?)?tokens{_IS}\d)"
)
_PRINTED_SIGNS = re.compile(r"\b(?:role|finish_reason|stop_reason|additional_kwargs|usage|candidates|type)=")
# A text as Avro's JSON, DynamoDB, Firestore and Go's database/sql write it.
_TYPED = re.compile(r'\{\s*"(?:string|S|stringValue|String)"\s*:\s*"(?:[^"\\]++|\\.)*+"\s*(?:\}|,\s*"Valid")')
_END_CHARS = 2000
_FILLED = (
    *("time", "model", "conversation", "user", "tools", "tool_calls", "finish_reason", "error"),
    *("latency_s", "input_tokens", "output_tokens"),
)


def opened(trace: Trace) -> Trace:
    """The trace with a request or a reply read out of its text. What the trace says itself stands."""
    asked, answered = _sole_text(trace), trace.output
    if not (_may_be_body(asked) or _may_be_body(answered)):
        return trace
    call = Call(list(trace.messages), tools=trace.tools)
    request = literal(asked) if _may_be_body(asked) else None
    has_request = _is_prompt(request)
    if has_request:
        read_input(call, request)
    has_reply = _may_be_body(answered) and read_known(call, literal(answered))
    if not has_request and not has_reply:
        return trace
    mend(call)
    read = call.trace()
    gaps = {name: getattr(read, name) for name in _FILLED if getattr(trace, name) in (None, ())}
    if has_reply:
        gaps |= {"output": read.output, "output_truncated": read.output_truncated}
    return replace(
        trace,
        messages=read.messages,
        attributes=read.attributes | trace.attributes,
        params=read.params | trace.params,
        **gaps,
    )


def unknown_envelope(trace: Trace) -> bool:
    """Whether the prompt or the answer still looks like a record of a call, and not like its text."""
    answer = trace.output or " "
    if answer[0] in _ANY_FIRST and answer.startswith(_ANY_OPENING) and "response_format" not in trace.params:
        if answer.startswith(_PRINTED):
            return bool(_PRINTED_SIGNS.search(_ends(answer)))
        if _TYPED.match(answer):
            return True
        for sign in _REPLY_SIGNS.finditer(_ends(answer)):
            if sign["ending"] is None or as_ending(sign["ending"]):
                return True
    prompt = _sole_text(trace)
    return prompt is not None and prompt.startswith(_OPENINGS) and bool(_REQUEST_SIGNS.search(_ends(prompt)))


def _sole_text(trace: Trace) -> str | None:
    """The prompt, where it is one text. With instructions beside it, JSON is the application's own input."""
    content = trace.messages[0].content if len(trace.messages) == 1 else None
    return content if isinstance(content, str) else None


def _may_be_body(text: str | None) -> bool:
    return text is not None and text.startswith(_OPENINGS) and bool(_WORTH_PARSING.search(_ends(text)))


def _ends(text: str) -> str:
    """Where an envelope's keys are, with JSON's quotes for Python's."""
    ends = text if len(text) <= 2 * _END_CHARS else text[:_END_CHARS] + text[-_END_CHARS:]
    return ends.replace("'", '"')


def _is_prompt(data: object) -> bool:
    """Stricter than in other carriers: here `{"input": "..."}` is more likely what the model was sent."""
    if isinstance(data, list):
        turns = [turn for item in data for turn in as_list(item)]
        return bool(turns) and all(map(is_message, turns))
    request = as_dict(data)
    return is_request(request) and (
        "model" in request or not any(isinstance(request.get(k), str) for k in PROMPT_KEYS)
    )
