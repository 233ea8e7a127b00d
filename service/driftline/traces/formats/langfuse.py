"""Langfuse's downloads and API replies: a call for each generation, and a request for each trace."""

from collections.abc import Collection, Iterator
from typing import Any

from driftline.traces.bodies import read_exchange, read_usage
from driftline.traces.bodies.params import read_params, with_langchains
from driftline.traces.call import Call
from driftline.traces.jsontext import embedded, unquoted
from driftline.traces.otlp.attributes import kind_word
from driftline.traces.otlp.params import params_in
from driftline.traces.requests.node import Kind, Part
from driftline.traces.requests.runs import kind_of_run, node_of_run
from driftline.traces.runs import Run, nearest
from driftline.traces.values import as_dict, as_list, as_text, as_time, first, seconds_between

KEYS = ("observations", "trace", "data", "startTime", "start_time")

# Langfuse's copy of the span that it was sent, text included.
_SPAN_COPY = ("attributes", "resourceAttributes", "scope", "tools")
_TYPES = (
    *("generation", "span", "event", "agent", "tool", "chain", "retriever", "evaluator", "embedding"),
    "guardrail",
)
_ROOT = "the trace"


def fits(data: dict[str, Any]) -> bool:
    is_download = isinstance(data.get("trace"), dict) and isinstance(data.get("observations"), list)
    return is_download or any(map(_is_observation, _observations(data)))


def _is_observation(data: Any) -> bool:
    if not isinstance(data, dict) or not isinstance(kind := data.get("type"), str):
        return False
    if "startTime" not in data and "start_time" not in data:
        return False
    if "parentObservationId" in data or "parent_observation_id" in data or kind == "GENERATION":
        return True
    # A user's own row may well have a `trace_id`, and a `type` in lower case.
    return ("traceId" in data and _type(data) in _TYPES) or (
        kind.isupper() and ("traceId" in data or "trace_id" in data)
    )


def _type(observation: dict[str, Any]) -> str:
    return kind_word(as_text(observation.get("type")) or "")


def _is_call(observation: dict[str, Any]) -> bool:
    """One of a type that Langfuse doesn't have is judged by whether it names a model."""
    kind = _type(observation)
    return kind == "generation" or (kind not in _TYPES and bool(observation.get("model")))


def _observations(data: dict[str, Any]) -> list[Any]:
    if _is_observation(data):
        return [data]
    listed = as_list(
        data.get("observations") or data.get("data") or as_dict(data.get("trace")).get("observations")
    )
    return listed if isinstance(data.get("observations", data.get("data", [])), list) else []


def read(data: dict[str, Any]) -> list[Run]:
    parent = _parent(data)
    observations = list(map(as_dict, _observations(data)))
    others = {as_text(o.get("id")): _around(o) for o in observations if not _is_call(o)}
    runs = (Run(_call(o, parent).trace(), nearest(_around(o), others)) for o in observations if _is_call(o))
    return sorted(runs, key=lambda run: run.trace.time or 0)


def parts(data: dict[str, Any], only: Collection[Kind] = ()) -> Iterator[Part]:
    """A download's trace is the root. It holds all of its observations, so none waits for a parent."""
    trace, observations = _parent(data), list(map(as_dict, _observations(data)))
    root, ids = as_text(trace.get("id")), {as_text(each.get("id")) for each in observations}
    if root and not only:
        texts, metadata = (trace.get("input"), trace.get("output")), as_dict(_value(trace.get("metadata")))
        node = node_of_run(
            (_ROOT, None), "chain", trace.get("name"), (None, None), texts, None, _own(metadata)
        )
        yield Part(root, node)
    for each in observations:
        is_call, kind = _is_call(each), kind_of_run(each.get("type"))
        if _type(each) == "event" or (only and (is_call or kind not in only)):
            continue
        message = as_text(first(each, "statusMessage", "status_message")) or "it failed"
        node = node_of_run(
            (each.get("id"), _ROOT if root and _around(each) not in ids else _around(each)),
            _call(each, trace) if is_call else kind,
            each.get("name"),
            (first(each, "startTime", "start_time"), first(each, "endTime", "end_time")),
            (each.get("input"), each.get("output")),
            message if each.get("level") == "ERROR" else None,
            _own(as_dict(_value(each.get("metadata")))),
        )
        yield Part(root or as_text(first(each, "traceId", "trace_id")) or "", node)


def _parent(data: dict[str, Any]) -> dict[str, Any]:
    return as_dict(data.get("trace")) or (data if "observations" in data else {})


def _own(metadata: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in metadata.items() if key not in _SPAN_COPY}


def _around(observation: dict[str, Any]) -> str | None:
    return as_text(first(observation, "parentObservationId", "parent_observation_id"))


def _call(generation: dict[str, Any], parent: dict[str, Any]) -> Call:
    start = as_time(first(generation, "startTime", "start_time"))
    end = as_time(first(generation, "endTime", "end_time"))
    metadata = as_dict(_value(parent.get("metadata"))) | as_dict(_value(generation.get("metadata")))
    span, resource = (as_dict(embedded(metadata.get(key))) for key in _SPAN_COPY[:2])
    reasons = as_list(embedded(span.get("gen_ai.response.finish_reasons")))
    both = parent | {key: value for key, value in generation.items() if value}
    named = {
        "name": generation.get("name"),
        "trace_name": parent.get("name") or first(generation, "traceName", "trace_name"),
        "prompt_name": first(generation, "promptName", "prompt_name"),
        "prompt_version": first(generation, "promptVersion", "prompt_version"),
        **{key: both.get(key) for key in ("environment", "release", "version", "tags")},
        **{key: resource.get(key) for key in ("service.name", "service.version")},
    }
    call = Call(
        id=as_text(generation.get("id")) or None,
        request_id=as_text(first(generation, "traceId", "trace_id") or parent.get("id")),
        time=start,
        model=as_text(first(generation, "model", "providedModelName", "provided_model_name")),
        conversation=as_text(first(both, "sessionId", "session_id")),
        user=as_text(first(both, "userId", "user_id")),
        finish=as_text(
            metadata.get("finish_reason") or span.get("ai.response.finishReason") or next(iter(reasons), None)
        ),
        latency_s=seconds_between(start, end),
        attributes=_own(metadata) | {key: value for key, value in named.items() if value},
    )
    failed = generation.get("level") == "ERROR"
    read_exchange(
        call, _value(generation.get("input")), None if failed else unquoted(generation.get("output"))
    )
    if failed:
        call.error = as_text(first(generation, "statusMessage", "status_message")) or "the call failed"
    settings = as_dict(_value(first(generation, "modelParameters", "model_parameters")))
    settings = {
        "response_format": metadata.get("response_format")
    } | settings  # where its OpenAI client puts it
    call.params = with_langchains(params_in(span) | read_params(settings) | call.params, metadata)
    read_usage(call, embedded(first(generation, "usageDetails", "usage_details") or generation.get("usage")))
    read_usage(call, generation | {"input": None, "output": None})
    return call


def _value(value: Any) -> Any:
    """Downloads hold JSON inside strings, at times encoded twice."""
    return embedded(unquoted(value))
