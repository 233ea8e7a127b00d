"""From a span to a node, by the conventions of OpenTelemetry, OpenInference, OpenLLMetry and others."""

import re
from typing import Any

from driftline.traces.errors import with_codes
from driftline.traces.jsontext import embedded, unquoted
from driftline.traces.otlp.attributes import is_model_call, kept, kind_word, text, unflatten
from driftline.traces.otlp.conventions import from_span
from driftline.traces.otlp.memo import memo
from driftline.traces.otlp.printed import nanoseconds
from driftline.traces.otlp.signals import Span
from driftline.traces.requests.documents import document_of, found_by
from driftline.traces.requests.node import WRAPPERS, Kind, Node
from driftline.traces.requests.owners import owners_in
from driftline.traces.requests.payloads import decoded
from driftline.traces.values import as_dict, as_list, as_text, first
from driftline_evaluators import Document

KINDS: dict[str, Kind] = {
    **dict.fromkeys(("tool", "execute_tool", "toolcall"), "tool"),
    **dict.fromkeys(("retriever", "retrieval", "retrieve", "vector_db_retrieve"), "retrieval"),
    **dict.fromkeys(("reranker", "rerank"), "rerank"),
    **dict.fromkeys(("guardrail", "evaluator"), "check"),
    **dict.fromkeys(("embedding", "embeddings", "doembed"), "embedding"),
    **dict.fromkeys(("agent", "invoke_agent", "invoke_workflow", "workflow"), "agent"),
    "create_agent": "plain",
}
"""The conventions' words, in lower case. Any other word is a chain's."""
_KIND_KEYS = (
    *("openinference.span.kind", "langfuse.observation.type", "mlflow.spanType", "gen_ai.operation.name"),
    *("traceloop.span.kind", "llm.request.type", "ai.operationId"),
)
_INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text", "gen_ai.input.messages", "input.value"),
    *("langfuse.observation.input", "traceloop.entity.input", "mlflow.spanInputs", "reranker.query"),
    *("ai.toolCall.args", "ai.toolCall.input", "ai.prompt", "tool_arguments", "langfuse.trace.input"),
    *("gcp.vertex.agent.tool_call_args", "pydantic_ai.all_messages"),
)
_OUTPUTS = (
    *("gen_ai.tool.call.result", "gen_ai.output.messages", "output.value", "langfuse.observation.output"),
    *("traceloop.entity.output", "mlflow.spanOutputs", "ai.toolCall.result", "ai.toolCall.output"),
    *("ai.response.text", "ai.response.object", "final_result", "tool_response", "langfuse.trace.output"),
    "gcp.vertex.agent.tool_response",
)
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_IDS = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
# Copies of the text, and what tells of the span or its connection and not of the request.
_NOT_PASSED_ON = re.compile(
    r"pydantic_ai\.|final_result|all_messages|system_prompt|gen_ai\.(?!conversation|agent\.name|workflow\.name)"
    r"|llm\.|traceloop\.(entity|span)|graph\.|event_loop\.|langgraph_|tool[._]|retrieval\.|code\.|thread\."
    r"|http\.(?!route)|url\.|net\.|network\.|client\.|server\.|user_agent\.|db\.|rpc\.|messaging\.|exception\."
)
_LONGEST_ATTRIBUTE = 500
# LangGraph raises these to pause a graph or to hand over to another.
_CONTROL_FLOW = re.compile(r"\b(?:GraphInterrupt|NodeInterrupt|ParentCommand)\b")


def node_of(span: Span) -> Node:
    attributes = span.attributes
    start, end = nanoseconds(span.start), nanoseconds(span.end)
    parent = span.parent_id if span.parent_id.strip("0") and span.parent_id != span.span_id else ""
    entry = span.entry or attributes.get("langfuse.internal.is_app_root") is True
    node = Node(
        span.span_id, parent, "model", span.name, start, max(start, end), scope=span.scope, entry=entry
    )
    if is_model_call(attributes, span.name):
        node.call = from_span(span)
        return node
    node.kind, node.attributes = kind_of(span), owners_in(attributes)
    node.error = _error(span, node.kind)
    node.input, node.output = first(attributes, *_INPUTS), first(attributes, *_OUTPUTS)
    if span.events and node.kind in ("tool", "agent"):
        _read_events(node, span)
    if node.kind == "tool":
        node.name = _tool_name(span, node.output)
        node.call_id = text(attributes, *_CALL_IDS)
        if node.input is None:  # LlamaIndex's record of a tool's run has them beside the result
            node.input = as_dict(embedded(node.output)).get("tool_kwargs")
    elif node.kind in ("retrieval", "rerank"):
        node.name = text(attributes, "gen_ai.data_source.id", "traceloop.entity.name") or span.name
        node.documents, failure = _found(span, node)
        node.output, node.error = None, node.error or failure
    elif node.kind == "embedding":
        node.output = None
    elif node.kind in WRAPPERS:
        node.name = text(attributes, "gen_ai.agent.name", "agent.name", "gen_ai.workflow.name") or span.name
        node.attributes = passed_on(span.resource) | passed_on(attributes)
    return node


def kind_of(span: Span) -> Kind:
    """Of a span that is no model call."""
    attributes = span.attributes
    words = [_word(said) for key in _KIND_KEYS if isinstance(said := attributes.get(key), str)]
    for word in words:
        if word in KINDS:
            return KINDS[word]
    if "gen_ai.tool.name" in attributes or "tool.name" in attributes:
        return "tool"
    if "retrieval.documents.0.document.content" in attributes or "gen_ai.retrieval.documents" in attributes:
        return "retrieval"
    if any(event.name in ("db.query.result", "db.search.result") for event in span.events):
        return "retrieval"
    if "task" in words and isinstance(output := attributes.get("traceloop.entity.output"), str):
        return _task_kind(output, as_text(attributes.get("traceloop.entity.input")) or "")
    if "agent_name" in attributes and "logfire.msg" in attributes:  # Pydantic AI, before it named operations
        return "agent"
    return "chain" if words or first(attributes, *_INPUTS) is not None else "plain"


@memo
def _word(said: str) -> str:
    return kind_word(said.rpartition(".")[2] if said.startswith("ai.") else said)


def _task_kind(output: str, given: str) -> Kind:
    """OpenLLMetry calls all that LlamaIndex does a task, so only what it takes and returns tells which."""
    if output.startswith(('{"blocks"', '{"tool_name"')) and '"raw_input"' in output:
        return "tool"
    if "node" in output[:12] and output.startswith("["):
        return "rerank" if '"nodes"' in given else "retrieval"
    return "retrieval" if output == "[]" and given.startswith('{"str_or_query_bundle"') else "chain"


def passed_on(attributes: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a span around the steps that the request takes for its own."""
    return {
        key: value
        for key, value in kept(attributes).items()
        if _is_passed_on(key) and len(as_text(value) or "") <= _LONGEST_ATTRIBUTE
    }


@memo
def _is_passed_on(key: str) -> bool:
    return not _NOT_PASSED_ON.match(key)


def _error(span: Span, kind: Kind) -> str | None:
    attributes = span.attributes
    failed = (
        span.failure is not None
        or "error.type" in attributes
        or attributes.get("gen_ai.tool.status") == "error"
        or attributes.get("langfuse.observation.level") == "ERROR"
    )
    if not failed:
        return None
    raised = next((event.attributes for event in span.events if event.name == "exception"), {})
    code = text(raised, "exception.type") or text(attributes, "error.type")
    status = text(attributes, "langfuse.observation.status_message")
    error = error_of(span.failure, status, text(raised, "exception.message"), code)
    # A wrapper's error may be the request's. A tool's is shown to models, and stays as it was.
    return with_codes(error, code) if error and kind in WRAPPERS else error


def error_of(*said: str | None) -> str | None:
    """The first account of a failure, unless it was no failure."""
    if any(_CONTROL_FLOW.search(words[:200]) for words in said if words):
        return None
    return next(filter(None, said), "it failed")


def _read_events(node: Node, span: Span) -> None:
    """Strands puts the input and output of its agents and tools in events."""
    for event in span.events:
        get = event.attributes.get
        if event.name == "gen_ai.tool.message" and node.kind == "tool" and node.input is None:
            node.input = get("content")
        elif event.name == "gen_ai.user.message" and node.kind == "agent":
            node.input = [{"role": "user", "content": embedded(get("content"))}]
        elif event.name == "gen_ai.choice" and node.output is None:
            node.output = get("message")
        elif node.kind == "agent":
            node.input = node.input or get("gen_ai.input.messages")
            node.output = node.output or get("gen_ai.output.messages")


def _tool_name(span: Span, output: Any) -> str:
    name = text(span.attributes, *_TOOL_NAMES) or span.name.removeprefix("execute_tool ")
    if name.endswith(".task"):
        return as_text(as_dict(embedded(output)).get("tool_name")) or name
    return as_text(unquoted(name)) or ""


def _found(span: Span, node: Node) -> tuple[list[Document] | None, str | None]:
    attributes = span.attributes
    prefix = "reranker.output_documents." if node.kind == "rerank" else "retrieval.documents."
    rows = [
        {key.removeprefix("document."): value for key, value in flat.items()}
        for flat in unflatten(attributes, prefix).values()
    ]
    rows = rows or [
        {key.rpartition(".")[2]: value for key, value in event.attributes.items()}
        for event in span.events
        if event.name in ("db.query.result", "db.search.result")
    ]
    listed = [found for row in rows or as_list(attributes.get(prefix[:-1])) if (found := document_of(row))]
    # An SDK keeps 128 attributes by default, which many documents pass.
    if listed and not span.dropped_attributes:
        return listed, None
    recorded = first(attributes, "gen_ai.retrieval.documents") or node.output
    if recorded is None:  # with the query recorded, an emitter writes nothing for no documents
        given = decoded(node.input) is not None
        if node.kind == "rerank":  # one that records no documents may still have kept them all
            given = not span.dropped_attributes and bool(unflatten(attributes, "reranker.input_documents."))
        return listed or ([] if given and not node.error else None), None
    whole, failure = found_by(recorded)
    return (listed, None) if len(listed) > len(whole or ()) else (whole, failure)
