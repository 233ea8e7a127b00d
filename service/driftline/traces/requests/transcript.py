"""A request from one record: a conversation with its tool calls, or a lone call."""

from msgspec.structs import replace

from driftline.traces.requests.payloads import result_of
from driftline.traces.requests.untraced import results_after, whole_turns
from driftline.traces.trace import Trace
from driftline.traces.turns import last_turn
from driftline_evaluators import Message, Step


def as_request(trace: Trace) -> Trace:
    """Each turn of the assistant is a model's step, and each result a tool's. Given steps are kept."""
    if trace.steps or trace.incomplete or "steps" in trace.attributes:
        return trace
    turns, name = whole_turns(trace.messages), trace.model or ""
    answered = trace.output is not None or trace.tool_calls or trace.error or trace.output_truncated
    if not answered:
        # The user's closing words asked for nothing that the record could show.
        last = last_turn(turns, "assistant", "tool")
        if last < 0:
            return replace(trace, incomplete=trace.finish_reason is None)
        del turns[last + 1 :]
    elif trace.documents and len(turns) == 1:
        return trace  # a request as the application itself sums it up
    else:
        turns.append(Message("assistant", trace.output or "", trace.tool_calls))
    final = last_turn(turns, "assistant")
    asked = max((i for i in range(final) if turns[i].role == "user"), default=max(final, 1) - 1) + 1
    steps: list[Step] = []
    for at, turn in enumerate(turns):
        if turn.role != "assistant":
            continue
        prompt = tuple(turns[:at]) if at == final and (steps or trace.documents) else ()
        error = trace.error if at == final else None
        steps.append(Step("model", name, None, turn.text or None, error, None, prompt, turn.tool_calls))
        for call, result in zip(turn.tool_calls, results_after(turns, at), strict=True):
            if result:
                steps.append(Step("tool", call.name, call.arguments, *result_of(result.text)))
    ended = turns[-1].role == "assistant" and not turns[-1].tool_calls
    return replace(
        trace,
        messages=tuple(turns[:asked]),
        output=turns[-1].text if ended and not answered else trace.output,
        steps=tuple(steps),
        # A call that asks for tools is the middle of a request, whose end is in another record.
        incomplete=bool(turns[-1].tool_calls) and not trace.error,
    )
