"""Folds a streamed answer into the response that the same call would have had without streaming."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

from driftline.traces.bodies.messages import is_parts, kind_of, read_content, unwrapped
from driftline.traces.jsontext import embedded
from driftline.traces.values import as_count, as_dict, as_list, as_text, first
from driftline_evaluators import Message

_Folder = Callable[[list[dict[str, Any]]], tuple[dict[str, Any], bool]]
"""From events to the response, and whether the stream came to its end."""

_CUT_OFF = {"message": "the stream ended before the answer did"}
# Not splitlines(), which also breaks at separators that JSON strings may hold unescaped.
_DATA = re.compile(r"^data:([^\r\n]*)", re.MULTILINE)
_OPENINGS = ("data:", "event:", ": ", '{"model"')


def is_stream(value: Any) -> bool:
    return isinstance(value, list) or (isinstance(value, str) and bool(_DATA.search(value)))


def holds_events(value: Any) -> bool:
    """Whether this is a provider's stream, where it could as well be an answer that is a list."""
    if isinstance(value, str):
        return value.startswith(_OPENINGS) and holds_events(list(map(embedded, _events(value)[:3])))
    if not isinstance(value, list):
        return False
    return _are_chunks(value) or any(_folder([event]) for event in value[:3] if isinstance(event, dict))


def _are_chunks(items: list[Any]) -> bool:
    """One of LangChain's chunks alone is their sum, and a whole message."""
    return len(items) > 1 and all(kind_of(unwrapped(as_dict(item))) == "AIMessageChunk" for item in items)


def _events(text: str) -> list[str]:
    """Ollama streams JSON Lines."""
    return _DATA.findall(text) or (text.split("\n") if text.startswith('{"model"') else [text])


def _folder(events: list[dict[str, Any]]) -> _Folder | None:
    if _are_chunks(events):
        return _langchain
    for event in events:
        if kind_of(event).startswith("response."):
            return _responses
        if kind_of(event) in ("message_start", "content_block_start"):
            return _anthropic
        if "messageStart" in event or "contentBlockDelta" in event:
            return _converse
        if "parts" in as_dict(_candidate(event).get("content")):
            return _gemini
        feedback = as_dict(event.get("prompt_feedback"))  # a name that an application's JSON may have too
        if "promptFeedback" in event or "block_reason" in feedback:
            return _gemini
        if event.get("object") == "text_completion":
            return _chat
        if any("delta" in as_dict(choice) for choice in as_list(event.get("choices"))):
            return _chat
        if isinstance(event.get("done"), bool) and "role" in as_dict(event.get("message")):
            return _ollama
        if is_generated(event):
            return _ollama
    return None


def is_generated(data: dict[str, Any]) -> bool:
    """Whether this is the reply of Ollama's `/api/generate`, or a piece of one."""
    return isinstance(data.get("done"), bool) and data.keys() >= {"model", "created_at", "response"}


def fold(stream: str | list[Any]) -> dict[str, Any]:
    """`stream` is the text of server-sent events, or a list of the events."""
    lines = [stream] if isinstance(stream, str) else stream
    items = [item for line in lines for item in (_events(line) if isinstance(line, str) else [line])]
    events = [event for event in map(embedded, items) if isinstance(event, dict)]
    response, ended = (_folder(events) or _chat)(events)
    failures = [e.get("error") or e for e in events if e.get("error") or kind_of(e) == "error"]
    if failures:
        response["error"] = failures[0]
    elif not ended and not any(isinstance(item, str) and item.strip() == "[DONE]" for item in items):
        response["error"] = _CUT_OFF
    return response


def _chat(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    response: dict[str, Any] = {}
    texts: dict[str, list[str]] = {"content": [], "refusal": []}
    calls = _Calls()
    finish = None
    for event in events:
        response |= {key: value for key, value in event.items() if value}
        for choice in map(as_dict, as_list(event.get("choices"))):
            if choice.get("index"):
                continue
            delta = as_dict(choice.get("delta")) or {"content": choice.get("text")}
            finish = choice.get("finish_reason") or finish
            for key, pieces in texts.items():
                pieces.append(_text_of(delta.get(key)))
            for piece in map(as_dict, as_list(delta.get("tool_calls") or delta.get("function_call"))):
                calls.extend(piece)
    message = {
        **{key: "".join(pieces) or None for key, pieces in texts.items()},
        "tool_calls": calls.whole(),
    }
    return response | {"choices": [{"message": message, "finish_reason": finish}]}, finish is not None


def _text_of(piece: Any) -> str:
    """Mistral streams its thoughts as blocks."""
    return Message("assistant", read_content(piece)[0]).text if is_parts(piece) else as_text(piece) or ""


def _ollama(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    pieces = [as_dict(event.get("message")) or {"content": event.get("response")} for event in events]
    message = {
        "content": "".join(as_text(piece.get("content")) or "" for piece in pieces),
        "tool_calls": [call for piece in pieces for call in as_list(piece.get("tool_calls"))],
    }
    last = events[-1]
    choice = {"message": message, "finish_reason": last.get("done_reason")}
    return last | {"choices": [choice], "usage": last}, last.get("done") is True


def _langchain(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    texts: list[str] = []
    calls, usage = _Calls(), Counter[str]()
    details: dict[str, Any] = {}
    for chunk in map(unwrapped, events):
        for part in as_list(chunk.get("content")):
            text = part.get("text") if kind_of(as_dict(part)) == "text" else part
            texts.append(text if isinstance(text, str) else "")
        for piece in map(as_dict, as_list(chunk.get("tool_call_chunks"))):
            calls.extend(piece | {"arguments": piece.get("args")})
        counts = as_dict(chunk.get("usage_metadata"))
        usage.update({key: count for key, count in counts.items() if isinstance(count, int)})
        details |= {key: value for key, value in as_dict(chunk.get("response_metadata")).items() if value}
    message = {"content": "".join(texts), "tool_calls": calls.whole(), "response_metadata": details}
    return {"choices": [{"message": message}], "model": details.get("model_name"), "usage": usage}, True


class _Calls:
    """Tool calls that come in pieces."""

    def __init__(self) -> None:
        self._all: list[dict[str, Any]] = []
        self._latest: dict[int | None, dict[str, Any]] = {}

    def extend(self, piece: dict[str, Any]) -> None:
        index, id = as_count(piece.get("index")), piece.get("id")
        function = as_dict(piece.get("function")) or piece
        call = self._latest.get(index) or (self._all[-1] if index is None and self._all else None)
        # Some servers number nothing, or every call 0, and start each call with its id.
        if call is None or (
            id and (index is None or (function.get("name") and call["id"] not in (None, id)))
        ):
            call = self._latest[index] = {"id": None, "name": None, "arguments": []}
            self._all.append(call)
        call["id"], call["name"] = call["id"] or id, call["name"] or function.get("name")
        call["arguments"].append(as_text(function.get("arguments")) or "")

    def whole(self) -> list[dict[str, Any]]:
        return [call | {"arguments": "".join(call["arguments"])} for call in self._all]


def _anthropic(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    response: dict[str, Any] = {}
    usage: dict[str, Any] = {}
    blocks: dict[int | None, tuple[dict[str, Any], list[str]]] = {}
    for event in events:
        kind, index, delta = kind_of(event), as_count(event.get("index")), as_dict(event.get("delta"))
        if kind == "message_start":
            response = dict(as_dict(event.get("message")))
            usage = dict(as_dict(response.get("usage")))
        elif kind == "content_block_start":
            blocks[index] = (as_dict(event.get("content_block")), [])
        elif kind == "content_block_delta" and index in blocks:
            blocks[index][1].append(as_text(delta.get("text") or delta.get("partial_json")) or "")
        elif kind == "message_delta":
            response["stop_reason"] = delta.get("stop_reason")
            usage |= {key: count for key, count in as_dict(event.get("usage")).items() if count}
    content = [
        block | ({"text" if kind_of(block) == "text" else "input": text} if (text := "".join(pieces)) else {})
        for block, pieces in blocks.values()
    ]
    return response | {"content": content, "usage": usage}, bool(response.get("stop_reason"))


def _responses(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    response: dict[str, Any] = {}
    for event in events:
        response = as_dict(event.get("response")) or response
    output = response.get("output") or [
        e.get("item") for e in events if kind_of(e) == "response.output_item.done"
    ]
    if not output:
        deltas = (as_text(e.get("delta")) or "" for e in events if kind_of(e) == "response.output_text.delta")
        output = [{"role": "assistant", "content": "".join(deltas)}]
    ends = ("response.completed", "response.incomplete", "response.failed")
    return response | {"output": output}, any(kind_of(event) in ends for event in events)


def _candidate(event: dict[str, Any]) -> dict[str, Any]:
    return as_dict(next(iter(as_list(event.get("candidates"))), None))


def _gemini(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    response = {key: value for event in events for key, value in event.items() if value}
    candidates = [candidate for event in events if (candidate := _candidate(event))]
    if not candidates:
        return response, True  # the prompt was blocked
    parts = [as_dict(part) for c in candidates for part in as_list(as_dict(c.get("content")).get("parts"))]
    text = "".join(as_text(part.get("text")) or "" for part in parts if not part.get("thought"))
    content = {"role": "model", "parts": [{"text": text}, *(p for p in parts if p.get("text") is None)]}
    finish = next(filter(None, (first(c, "finishReason", "finish_reason") for c in candidates)), None)
    return response | {"candidates": [{"content": content, "finishReason": finish}]}, finish is not None


def _converse(events: list[dict[str, Any]]) -> tuple[dict[str, Any], bool]:
    response: dict[str, Any] = {}
    texts: list[str] = []
    calls = _Calls()
    for event in events:
        response |= as_dict(first(event, "messageStop", "metadata"))
        block = as_dict(first(event, "contentBlockStart", "contentBlockDelta"))
        piece = as_dict(first(block, "start", "delta"))
        texts.append(as_text(piece.get("text")) or "")
        if use := as_dict(piece.get("toolUse")):
            renamed = {"id": use.get("toolUseId"), "name": use.get("name"), "arguments": use.get("input")}
            calls.extend(renamed | {"index": block.get("contentBlockIndex")})
    message = {"role": "assistant", "content": "".join(texts), "tool_calls": calls.whole()}
    return response | {"output": {"message": message}}, "stopReason" in response
