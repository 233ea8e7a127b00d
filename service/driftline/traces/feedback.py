"""Reads feedback: the native form, OpenTelemetry's evaluation results, and Langfuse's scores."""

import math
from typing import Any

from driftline.clock import iso
from driftline.errors import UnreadableError
from driftline.traces.otlp.signals import Event, Signal, Span
from driftline.traces.trace import Feedback
from driftline.traces.values import as_dict, as_list, as_text, as_time, first

INVALID = "invalid_feedback"
MOST_IDS = 3

_SAID = frozenset({"value", "label", "reference"})
_RESULT, _RESULT_NAME = "gen_ai.evaluation.result", "gen_ai.evaluation.name"
_LANGFUSE_TYPES = ("NUMERIC", "BOOLEAN", "CATEGORICAL", "TEXT", "CORRECTION")
_UNTYPED_KEYS = frozenset(
    {"id", "name", "value", "comment", "traceId", "observationId", "sessionId"}
    | {"timestamp", "environment", "metadata", "configId", "source"}
)
_LANGFUSE_IDS = (("observationId", "observation_id"), ("traceId", "trace_id"), ("sessionId", "session_id"))


def is_feedback(data: dict[str, Any]) -> bool:
    """A trace from a table that holds both has the key too, with nothing in it.

    So has a call that wrote feedback on something, and that is no vote.
    """
    if "feedback_for" not in data:
        return False
    if not (data.get("messages") or "input" in data):
        return True
    is_call = "output" in data and data.get("id") not in (None, "", data["feedback_for"])
    return data["feedback_for"] not in (None, "") and not (is_call and _SAID.isdisjoint(data))


def read_feedback(data: dict[str, Any]) -> Feedback:
    named = as_list(data["feedback_for"])
    if not 0 < len(named) <= MOST_IDS or not all(type(id) in (str, int) and str(id).strip() for id in named):
        raise UnreadableError(INVALID, "'feedback_for' is not the id of a trace")
    value, reference = data.get("value"), as_text(data.get("reference")) or None
    if isinstance(value, str) and not value.strip():
        value = None
    if value is not None and (value := _value(value)) is None:
        raise UnreadableError(INVALID, "the feedback's 'value' is not a bool, a number or a label")
    label = as_text(data.get("label")) or None
    if value is None and label is None and reference is None:
        raise UnreadableError(INVALID, "the feedback has neither a 'value' nor a 'reference'")
    return Feedback(
        tuple(map(str, named)),
        as_text(data.get("name")) or "feedback",
        value,
        label,
        as_text(data.get("comment")) or None,
        reference,
        as_time(data.get("time")),
    )


def feedback_to_native(feedback: Feedback) -> dict[str, Any]:
    """Ready to encode. `read_feedback` gives the same feedback back."""
    ids = feedback.ids
    data = {
        "feedback_for": ids[0] if len(ids) == 1 else list(ids),
        **{name: getattr(feedback, name) for name in ("name", "value", "label", "comment", "reference")},
        "time": feedback.time and iso(feedback.time),
    }
    return {key: value for key, value in data.items() if value is not None}


def evaluation_results(signal: Signal) -> list[Feedback]:
    """The result is a log record under the span that it scores. Older emitters put it among that span's
    events, and those that have no events make it a child span."""
    if isinstance(signal, Event):
        found = [(signal.attributes, signal.span_id, signal.time)] if _is_result(signal) else []
    elif not isinstance(signal, Span):
        return []
    elif _RESULT_NAME in signal.attributes:
        found = [(signal.attributes, signal.parent_id, signal.end)]
    elif signal.events:
        found = [(e.attributes, signal.span_id, e.time or signal.end) for e in signal.events if _is_result(e)]
    else:
        return []
    results = []
    for attributes, span_id, time in found:
        trace_id = signal.trace_id if signal.trace_id.strip("0") else ""
        # A response id is said on purpose, while the span may be only that of the code which evaluates.
        ids = (
            as_text(attributes.get("gen_ai.response.id")),
            trace_id and span_id.strip("0") and f"{trace_id}-{span_id}",
            trace_id,
        )
        result = Feedback(
            tuple(filter(None, ids)),
            as_text(attributes.get(_RESULT_NAME)) or "feedback",
            _value(attributes.get("gen_ai.evaluation.score.value")),
            as_text(attributes.get("gen_ai.evaluation.score.label")) or None,
            as_text(attributes.get("gen_ai.evaluation.explanation")) or None,
            time=as_time(time),
        )
        if result.ids and result.is_vote:  # an evaluation that failed has no score
            results.append(result)
    return results


def is_langfuse_score(data: Any) -> bool:
    """As its API and its exports give one, or as its SDKs are given one."""
    return (
        isinstance(data, dict)
        and "name" in data
        and ("value" in data or "stringValue" in data or "string_value" in data)
        and not (data.get("messages") or "input" in data)
        and (first(data, "dataType", "data_type") in _LANGFUSE_TYPES or _is_untyped_score(data))
    )


def langfuse_scores(scores: Any) -> list[Feedback]:
    """Without those that are free text, or that score a run on a data set."""
    found = []
    for score in filter(is_langfuse_score, as_list(scores)):
        subject, kind = as_dict(score.get("subject")), first(score, "dataType", "data_type")
        named = [first(score, *keys) for keys in _LANGFUSE_IDS]
        if subject.get("kind") in ("trace", "observation", "session"):
            named = [subject.get("id"), subject.get("traceId")]
        ids = tuple(filter(None, map(as_text, named)))
        value, label = _value(score.get("value")), as_text(first(score, "stringValue", "string_value"))
        if kind == "CATEGORICAL" and label and not first(score, "configId", "config_id"):
            value = None  # only a config gives a category its number
        time = as_time(first(score, "updatedAt", "updated_at", "timestamp", "createdAt", "created_at"))
        name, comment = as_text(score["name"]) or "feedback", as_text(score.get("comment")) or None
        feedback = Feedback(ids, name, value, label or None, comment, time=time)
        if ids and feedback.is_vote and kind not in ("TEXT", "CORRECTION"):
            found.append(feedback)
    return found


def _is_untyped_score(data: dict[str, Any]) -> bool:
    """A user's own row may have these columns too, but then it has others."""
    return "traceId" in data and data.keys() <= _UNTYPED_KEYS


def _is_result(event: Event) -> bool:
    return _RESULT in (event.name, event.attributes.get("event.name"))


def _value(value: Any) -> bool | float | str | None:
    if isinstance(value, bool | str):
        return value
    is_number = isinstance(value, int | float) and abs(value) < 1e300 and math.isfinite(value)
    return value if is_number else None
