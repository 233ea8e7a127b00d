"""Frameworks that put a call in attributes of their own: Vercel's AI SDK, Langfuse, Google ADK and MLflow."""

import re
from typing import Any

from driftline.traces.bodies import read_exchange, read_input, read_settings, read_usage
from driftline.traces.bodies.exchange import drop_answer
from driftline.traces.bodies.messages import read_tool_calls
from driftline.traces.bodies.params import read_params
from driftline.traces.bodies.requests import offer
from driftline.traces.bodies.usage import add_cached
from driftline.traces.call import Call
from driftline.traces.jsontext import embedded, runs_out, unquoted
from driftline.traces.values import as_count, as_dict, as_text, first

_CONTEXT = re.compile(r"ai\.settings\.context\.(?!user|session|conversation|thread)")


def read_vercel(call: Call, attributes: dict[str, Any]) -> None:
    read_input(call, attributes.get("ai.prompt.messages"))
    offer(call, attributes.get("ai.prompt.tools"))
    # The context is kept under its own names. Configs may name the long ones too.
    call.attributes |= {key: value for key, value in attributes.items() if _CONTEXT.match(key)}
    call.finish = call.finish or as_text(attributes.get("ai.response.finishReason"))
    call.output = as_text(first(attributes, "ai.response.text", "ai.response.object", "ai.result.text"))
    call.tool_calls = read_tool_calls(
        calls := first(attributes, "ai.response.toolCalls", "ai.result.toolCalls")
    )
    if not call.tool_calls and runs_out(calls):
        drop_answer(call)


def read_langfuse(call: Call, attributes: dict[str, Any]) -> None:
    def get(name: str) -> Any:
        return attributes.get(f"langfuse.observation.{name}")

    call.model = as_text(get("model.name") or get("model")) or call.model
    call.finish = call.finish or as_text(call.attributes.pop("finish_reason", None))
    settings = {"response_format": call.attributes.get("response_format")}  # its OpenAI client's metadata
    settings |= as_dict(embedded(get("model.parameters")))
    if not call.has_text:
        read_exchange(call, get("input"), get("output"))
        read_settings(call, settings)
    call.params = read_params(settings) | call.params
    read_usage(call, embedded(get("usage_details")))
    if get("level") == "ERROR":
        call.error = as_text(get("status_message")) or "the call failed"


def read_adk(call: Call, attributes: dict[str, Any]) -> None:
    bodies = (attributes.get(f"gcp.vertex.agent.llm_{side}") for side in ("request", "response"))
    asked, answered = (None if body in ("{}", "<not serializable>") else body for body in bodies)
    read_exchange(call, asked, answered)


def read_mlflow(call: Call, attributes: dict[str, Any]) -> None:
    """Every value is JSON. The call's arguments are attributes too, under their own names."""

    def get(name: str) -> Any:
        return None if (value := attributes.get(name)) == "null" else unquoted(value)

    asked = get("mlflow.spanInputs")
    read_exchange(call, asked, get("mlflow.spanOutputs"))
    settings = as_dict(embedded(get("invocation_params")))
    read_settings(call, {"tools": get("mlflow.chat.tools")} | settings)
    usage = as_dict(embedded(get("mlflow.chat.tokenUsage")))  # its input mostly includes the cached tokens
    read_usage(call, {key: count for key, count in usage.items() if not key.startswith("cache_")})
    add_cached(
        call, sum(as_count(usage.get(f"cache_{how}_input_tokens")) or 0 for how in ("read", "creation"))
    )
    call.requested_model = call.requested_model or as_text(get("mlflow.llm.model"))
    copies = {*as_dict(embedded(asked)), "invocation_params", "options"}
    call.attributes = {key: unquoted(value) for key, value in call.attributes.items() if key not in copies}
