"""A request's nodes as a tree, and the real calls among them."""

from collections.abc import Iterable, Iterator

from driftline.traces.call import Call
from driftline.traces.requests.node import WRAPPERS, Node
from driftline.traces.requests.payloads import arguments_of, query_of

_DEEPEST = 200  # ids may form a circle


class Tree:
    """`nodes` are in order of their start. `tops` are those whose parent isn't here."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes = sorted(nodes, key=order)
        self._by_id = {node.id: node for node in self.nodes}
        self.tops = [node for node in self.nodes if node.parent not in self._by_id]

    def above(self, node: Node) -> Iterator[Node]:
        """The nodes around this one, the nearest first."""
        for _ in range(min(_DEEPEST, len(self.nodes) - 1)):
            if (parent := self._by_id.get(node.parent)) is None:
                return
            yield (node := parent)

    def around(self, nodes: list[Node]) -> list[Node]:
        """Those that hold all of `nodes`, the outermost first."""
        common = list(self.above(nodes[0]))
        for node in {node.parent: node for node in nodes[1:]}.values():
            ids = {outer.id for outer in self.above(node)}
            common = [outer for outer in common if outer.id in ids]
        return common[::-1]

    def calls(self) -> list[Node]:
        """The model calls, tools and the like, each once however many spans tell of it."""
        calls = [node for node in self.nodes if node.kind not in WRAPPERS]
        inside: dict[str, list[Node]] = {}
        for node in calls:
            outer = next((n for n in self.above(node) if n.kind not in ("chain", "plain")), None)
            if outer and outer.kind == node.kind and _is_layer(outer, node):
                inside.setdefault(outer.id, []).append(node)
        doubles: set[str] = set()
        for node in sorted(calls, key=lambda node: len(list(self.above(node)))) if inside else ():
            if (inner := inside.get(node.id)) and node.kind == "model":
                # The inner one is the nearest to what the model saw. Several are the tries of one wrapper.
                doubles.add(node.id)
                if len(inner) == 1:
                    _fill(inner[0], node)
        for node in reversed(calls) if inside else ():
            if (inner := inside.get(node.id)) and node.kind != "model":
                # What the outer one returned is what the application used.
                doubles.update(each.id for each in inner)
                _fill(node, inner[-1])
        return _without_twins([node for node in calls if node.id not in doubles])


def order(node: Node) -> tuple[int, int, str]:
    return node.start, node.end, node.id


def _is_layer(outer: Node, inner: Node) -> bool:
    """A tool may call another tool."""
    return outer.kind != "tool" or outer.name == inner.name or (outer.call_id or 0) == inner.call_id


def _without_twins(calls: list[Node]) -> list[Node]:
    """Instrumentations that don't see each other write no link, but one's span lies within the other's."""
    if len({node.scope for node in calls}) < 2:
        return calls
    kept: list[Node] = []
    running: list[tuple[Node, set[str]]] = []
    for node in calls:
        # A wrapper's span may end as soon as it has a stream, which the client's span then reads.
        running = [(n, scopes) for n, scopes in running if n.end >= node.start or n is kept[-1]]
        for other, scopes in running:
            if node.scope not in scopes and _are_twins(other, node):
                scopes.add(node.scope)
                if node.call and other.call:
                    node.call, other.call = other.call, node.call
                _fill(other, node)
                break
        else:
            kept.append(node)
            running.append((node, {node.scope}))
    return kept


def _are_twins(one: Node, other: Node) -> bool:
    if one.kind != other.kind:
        return False
    # Callbacks may stamp their times a little late, so it is enough that the two mostly overlap.
    if 2 * (min(one.end, other.end) - other.start) < min(one.end - one.start, other.end - other.start):
        return bool(one.call and other.call and _same_prompt(one.call, other.call))
    if one.call and other.call:
        return _same_call(one.call, other.call)
    if one.kind == "tool":
        if one.call_id and other.call_id:
            return one.call_id == other.call_id
        given = arguments_of(one.input), arguments_of(other.input)
        return one.name == other.name and (None in given or given[0] == given[1])
    return None in (one.input, other.input) or query_of(one.input) == query_of(other.input)


def _same_prompt(one: Call, other: Call) -> bool:
    texts = [[turn.text for turn in call.messages] for call in (one, other)]
    return any(texts[0]) and texts[0] == texts[1] and not one.error and _same_call(one, other)


def _same_call(one: Call, other: Call) -> bool:
    if one.response_id and one.response_id == other.response_id:
        return True
    if one.tool_calls and other.tool_calls:
        return [(c.name, c.id) for c in one.tool_calls] == [(c.name, c.id) for c in other.tool_calls]
    if one.output and other.output and one.output != other.output:
        return False
    asked = [call.messages[-1].text for call in (one, other) if call.messages and call.messages[-1].content]
    return len(set(asked)) < 2


def _fill(node: Node, other: Node) -> None:
    if node.call and other.call:
        if node.call.output or node.call.tool_calls:  # the wrapper may have failed after the call
            other.call.error = None
        node.call.fill(other.call)
        return
    for name in ("input", "output", "call_id", "documents"):
        if getattr(node, name) is None:
            setattr(node, name, getattr(other, name))
    if node.kind == "tool":
        node.error = node.error or other.error
