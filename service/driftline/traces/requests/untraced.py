"""Tools and model calls that only the prompts tell of, since nothing traced them or their spans were lost."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import groupby

from msgspec.structs import replace

from driftline.traces.call import Call
from driftline.traces.requests.node import Node
from driftline.traces.requests.payloads import arguments_of
from driftline.traces.requests.tree import order
from driftline.traces.turns import last_turn
from driftline_evaluators import Message, ToolCall


def whole_turns(turns: Sequence[Message]) -> list[Message]:
    """Emitters list the calls of one turn of the Responses API as a turn each."""
    whole: list[Message] = []
    for (role, calls), group in groupby(turns, lambda turn: (turn.role, bool(turn.tool_calls))):
        listed = list(group)
        if role == "assistant" and calls and not any(turn.content for turn in listed[1:]):
            listed = [replace(listed[0], tool_calls=tuple(call for t in listed for call in t.tool_calls))]
        whole += listed
    return whole


def results_after(turns: Sequence[Message], at: int) -> list[Message | None]:
    """For each call of the turn `at`, its result: by the call's id, or else by its place."""
    results = []
    for index in range(at + 1, len(turns)):
        if turns[index].role != "tool":
            break
        results.append(turns[index])
    calls = turns[at].tool_calls
    by_id = {result.tool_call_id: result for result in results if result.tool_call_id}
    if len(by_id) < len(results):
        by_id = {}
    named = {call.id for call in calls}
    others = iter([result for result in results if result.tool_call_id not in named or not by_id])
    return [by_id.get(call.id or "") or next(others, None) for call in calls]


def with_untraced(calls: list[Node], final: Node) -> list[Node]:
    """The calls, with those added that the final prompt shows. A tool's span gains what the model asked."""
    assert final.call
    turns = whole_turns(final.call.messages)
    asked = last_turn(turns, "user")
    rounds = [i for i in range(asked + 1, len(turns)) if turns[i].tool_calls]
    models = [node for node in calls if node.call]
    models = sorted(models + _untraced_models([turns[i] for i in rounds], models, calls[0]), key=order)
    tools = [node for node in calls if node.kind == "tool"]
    free = {node.id: node for node in tools}
    wanted = [(model, call) for model in models if model.call for call in model.call.tool_calls]
    for fits in (_by_id, _by_name):
        wanted = [(model, call) for model, call in wanted if not _claim(free, model, call, fits)]
    silent = {node.call_id: node for node in tools if node.output is None and node.call_id}
    for turn in turns if silent else ():
        if turn.role == "tool" and turn.tool_call_id in silent:
            silent[turn.tool_call_id].output = turn.text or None
    following = dict(zip((model.id for model in models), models[1:], strict=False))
    for number, (model, call) in enumerate(wanted):
        after = following.get(model.id)
        # A hand-over, or a server's prefix, gives the span another name than the model used.
        meanwhile = {k: n for k, n in free.items() if not n.call_id and (not after or n.start <= after.start)}
        if span := _claim(meanwhile, model, call, lambda *_: True):
            del free[span.id]
        elif result := _result(call, [after, final] if after else []):
            at, name = model.end, f"{model.id} {number:06}"
            tools.append(
                Node(name, model.parent, "tool", call.name, at, at, call.arguments, result.text or None)
            )
    others = [node for node in calls if node.kind not in ("model", "tool")]
    return sorted(models + tools + others, key=order)


def _untraced_models(turns: list[Message], models: list[Node], earliest: Node) -> list[Node]:
    missing = len(turns) - (len(models) - 1)
    if missing <= 0:
        return []
    traced = Counter(_key(model.call.tool_calls) for model in models if model.call)
    ends = {_key(model.call.tool_calls): model.end for model in models if model.call}
    added: list[Node] = []
    at = earliest.start - len(turns) - 1
    for turn in turns:
        if traced[key := _key(turn.tool_calls)]:
            traced[key] -= 1
            at = ends[key]
        elif len(added) < missing:
            at += 1
            call = Call(output=turn.text or None, tool_calls=turn.tool_calls)
            added.append(Node(f"untraced {len(added)}", earliest.parent, "model", "", at, at, call=call))
    return added


def _key(calls: Sequence[ToolCall]) -> tuple[tuple[str | None, str], ...]:
    return tuple((call.id, call.name) for call in calls)


def _by_id(node: Node, call: ToolCall) -> bool:
    return bool(call.id) and node.call_id == call.id


def _by_name(node: Node, call: ToolCall) -> bool:
    return node.name == call.name


def _claim(
    free: dict[str, Node], model: Node, call: ToolCall, fits: Callable[[Node, ToolCall], bool]
) -> Node | None:
    """Take from `free` the span that ran this call."""
    fitting = [node for node in free.values() if node.start >= model.start and fits(node, call)]
    if not fitting:
        return None
    # Calls of one turn may start in any order.
    same = (node for node in fitting[: len(model.call.tool_calls) if model.call else 1])
    node = next((node for node in same if arguments_of(node.input) == call.arguments), fitting[0])
    del free[node.id]
    node.name, node.call_id = call.name or node.name, call.id or node.call_id
    if not isinstance(arguments_of(node.input), dict) and call.arguments is not None:
        node.input = call.arguments
    return node


def _result(call: ToolCall, later: list[Node]) -> Message | None:
    """From the first of these prompts that has it."""
    for model in later:
        turns = whole_turns(model.call.messages) if model.call else []
        for at in range(len(turns) - 1, -1, -1):
            for number, other in enumerate(turns[at].tool_calls):
                if (other.id, other.name) == (call.id, call.name):
                    return results_after(turns, at)[number]
    return None
