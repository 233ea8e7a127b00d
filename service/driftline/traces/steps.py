"""A request's steps and documents in the native format. A value of another shape is only an attribute."""

from typing import Any, get_args

import msgspec

from driftline.traces.bodies.messages import is_message, read_messages, read_tool_calls
from driftline.traces.jsontext import literal
from driftline.traces.otlp.attributes import kind_word
from driftline.traces.values import as_amount, as_count, as_error, as_list, as_score, as_text, first
from driftline_evaluators import Document, Step, StepKind

_KINDS: dict[str, StepKind] = {
    **{kind: kind for kind in get_args(StepKind)},
    "llm": "model",
    "retriever": "retrieval",
}
STEPS, DOCUMENTS = ((name, name.title(), name.upper()) for name in ("steps", "documents"))
"""How a record's key or a table's header spells them."""
_TEXT_KEYS = ("text", "content", "page_content")


def read_steps(value: Any) -> tuple[Step, ...]:
    """None, unless it is a list of objects of which one has a known `kind`."""
    rows = literal(value)
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        return ()
    return tuple(map(_step, rows)) if any(map(_kind, rows)) else ()


def read_documents(value: Any) -> tuple[Document, ...]:
    """None, unless it is a list of texts, or of objects that have a text or an id."""
    rows = literal(value, ("[{'", "['", '["'))
    documents = [_document(row) for row in rows] if isinstance(rows, list) else []
    return tuple(filter(None, documents))


def native_steps(steps: tuple[Step, ...]) -> list[dict[str, Any]]:
    """A step always shows its name, input, output and error, so that a script can index them."""
    blank = {"kind": None, "name": "", "input": None, "output": None, "error": None}
    return [blank | msgspec.to_builtins(step) for step in steps]


def native_documents(documents: tuple[Document, ...]) -> list[dict[str, Any]]:
    return [{"id": each.id, "text": each.text, "score": each.score} for each in documents]


def _kind(row: dict[str, Any]) -> StepKind | None:
    kind = row.get("kind")
    return _KINDS.get(kind_word(kind)) if isinstance(kind, str) else None


def _step(row: dict[str, Any]) -> Step:
    kind, turns = _kind(row) or "other", as_list(row.get("messages"))
    given = row.get("input")
    is_prompt = kind == "model" and not turns and isinstance(given, list) and all(map(is_message, given))
    turns = as_list(given) if is_prompt else turns
    calls = row.get("tool_calls")
    return Step(
        kind,
        as_text(row.get("name")) or "",
        None if is_prompt else given,
        row.get("output"),
        as_error(row.get("error"), answered=bool(row.get("output"))),
        as_amount(row.get("latency_s")),
        tuple(read_messages([turn for turn in turns if isinstance(turn, dict)])),
        read_tool_calls(calls) if calls else (),
        as_amount(row.get("start_s")),
        as_count(row.get("input_tokens")),
        as_count(row.get("output_tokens")),
    )


def _document(row: Any) -> Document | None:
    if isinstance(row, str):
        return Document(row) if row.strip() else None
    if not isinstance(row, dict):
        return None
    text, name, score = as_text(first(row, *_TEXT_KEYS)), as_text(row.get("id")), first(row, "score")
    if text is None and name is None:
        return None
    return Document(text or "", name, as_score(score))
