"""Makes one request of its nodes: what was asked, the steps, the documents, and how it ended."""

import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from driftline.traces.call import Call
from driftline.traces.requests.chores import without_chores
from driftline.traces.requests.node import WRAPPERS, Node
from driftline.traces.requests.owners import with_owners
from driftline.traces.requests.payloads import (
    answer_of,
    arguments_of,
    error_in,
    query_of,
    question_of,
    result_of,
    returned,
    stop_in,
)
from driftline.traces.requests.tree import Tree, order
from driftline.traces.requests.untraced import with_untraced
from driftline.traces.trace import Trace
from driftline.traces.turns import last_asked, last_turn
from driftline.traces.values import as_amount, as_text, as_time
from driftline_evaluators import Document, Message, Step, StepKind

_WORK = ("model", "tool", "retrieval")
_ASIDE = ("tool", "retrieval", "rerank", "check")
_LONGEST_SHARED = 2000  # characters
_SLOT = re.compile(r"\n|: |：")  # a template's text comes before it
_QUESTION_LABEL = re.compile(r"(?:question|query|user|customer|问题)[^\n:]{0,20}[:：]\s*\Z", re.I)
_CUE = re.compile(r"\n[^\n]{0,40}[:：]\Z")


def build(request: str, nodes: Iterable[Node]) -> Trace | None:
    """None when the nodes are no request: an index being filled, say. Their order doesn't matter."""
    tree = Tree(nodes)
    _open_served_tool(tree)
    calls = tree.calls()
    models = [node for node in calls if node.call]
    # A model that a tool or a guardrail asks doesn't answer the user.
    main = [
        node for node in calls if node.kind in _WORK and not any(n.kind in _ASIDE for n in tree.above(node))
    ]
    main = without_chores(tree, main)
    own = [node for node in main if node.call] or models
    outer = tree.around(main or calls) if calls else _line(tree)
    final = max(own, key=lambda node: (node.end, node.id), default=None)
    asked = _question(outer, main, own[0].call if own else None, final.call if final else None)
    output, error = _ending(tree, outer, main, final, asked[-1].text if asked else "")
    if not models:
        by_agent = any(node.kind == "agent" for node in outer)
        # With no text recorded, an agent whose search or tool raised has still failed somebody.
        if not (outer and (main or error or by_agent) if asked else by_agent and main and error):
            return None
    if output:
        final = next((node for node in own[::-1] if node.call and node.call.output == output), final)
    traced = {node.id for node in calls}
    steps = with_untraced(calls, final) if final else calls
    last = final.call if final and final.call else Call()
    timed = [node for node in (*outer, *calls) if node.start] or tree.nodes
    start, end = min(node.start for node in timed), max(node.end for node in timed)
    messages = _conversation(asked, last.messages)
    ends_it = main and main[-1] is final and not (output and last.tool_calls)
    whole = replace(
        last,
        messages=messages,
        id=request or None,
        request_id=None,
        time=as_time(start / 1e9),
        output=output,
        tool_calls=last.tool_calls if output is None and main and main[-1] is final else (),
        finish=last.finish if ends_it else None,
        error=error,
        latency_s=as_amount((end - start) / 1e9) if start else None,
        input_tokens=_total(node.call.input_tokens for node in models if node.call),
        output_tokens=last.output_tokens if ends_it else None,  # the token limit is for one call
        attributes=_attributes(outer, list(tree.above(final)) if final else [], last),
    )
    prompt = tuple(last.messages)
    listed = sorted(steps + _agents(tree, outer), key=_outer_first)
    return replace(
        with_owners(whole.trace(), tree.nodes),
        output_tokens=_total(node.call.output_tokens for node in models if node.call),
        steps=tuple(
            _step(n, start if n.id in traced or n.kind == "agent" else 0, prompt * (n is final))
            for n in listed
        ),
        documents=documents_in(calls),
        incomplete=not _is_whole(tree, outer, main, whole),
    )


def _open_served_tool(tree: Tree) -> None:
    """An application that is served as a tool, as over MCP, is the agent of its own trace."""
    model = next((node for node in tree.nodes if node.call), None)
    above = {node.id: node.kind for node in tree.above(model)} if model else {}
    if "tool" not in above.values():
        return
    around = tree.around([n for n in tree.nodes if n.kind not in WRAPPERS and n.id not in above])
    if around and (around[0].entry or not around[0].parent):
        for node in takewhile(lambda node: node.kind != "agent", around):
            node.kind = "agent" if node.kind == "tool" else node.kind


def _line(tree: Tree) -> list[Node]:
    """With no calls, the wrappers down to the first agent."""
    agent = next((node for node in tree.nodes if node.kind == "agent"), None)
    return [*tree.around([agent]), agent] if agent else tree.tops[:1]


def _question(outer: list[Node], main: list[Node], opening: Call | None, final: Call | None) -> list[Message]:
    """As the application was handed it. Failing that, as its first step was."""
    turns = opening.messages if opening else []
    last = last_turn(turns, "user")
    queries = [query_of(node.input) for node in main[:1] if node.kind == "retrieval"]
    queries = [query for query in queries if isinstance(query, str) and query.strip()]
    seen = [turn.text for turn in turns[last : last + 1]] + queries
    for node in outer:
        if node.input is not None and (asked := question_of(node.input, seen)):
            return _before_the_run(asked, opening) if opening and turns else asked
    # A query that fills a line of the prompt, or the rest of one, was put into a template.
    if queries and (last < 0 or _fills_a_line(queries[0], turns[last].text)):
        return [Message("user", queries[0])]
    if final and final is not opening and last >= 0 and (shared := _in_both(turns[last].text, final)):
        return [Message("user", shared)]
    return turns[: last + 1]


def _before_the_run(asked: list[Message], opening: Call) -> list[Message]:
    """Pydantic AI records the conversation as the run left it, with its calls for a retry as the user's."""
    exchange = opening.messages[-1].text, opening.output or "", opening.tool_calls
    for at in range(len(asked) - 1, 0, -1):
        question, reply = asked[at - 1 : at + 1]
        if question.role == "user" and (question.text, reply.text, reply.tool_calls) == exchange:
            return asked[:at]
    return asked


def _in_both(opening: str, final: Call) -> str | None:
    """A question that ends one template, as to rewrite or to screen it, and was put into the final one."""
    closing = last_asked(final.messages)
    if any(opening in turn.text for turn in final.messages):
        return None
    text = _CUE.sub("", opening[-_LONGEST_SHARED:].rstrip())
    for slot in _SLOT.finditer(text):
        if (rest := text[slot.end() :].strip()) and (at := closing.rfind(rest)) >= 0:
            # Templates share their instructions too, so it must stand alone there, or be called a question.
            fills = not closing[at + len(rest) :].partition("\n")[0].strip()
            if rest == closing.strip() or (fills and _QUESTION_LABEL.search(closing, max(0, at - 60), at)):
                return rest
    return None


def _fills_a_line(query: str, prompt: str) -> bool:
    return query != prompt and any(
        line.endswith(query) and re.search(r"(^|: *)$", line.removesuffix(query))
        for line in prompt.splitlines()
    )


def _conversation(asked: list[Message], prompt: list[Message]) -> list[Message]:
    """Where the final call was given the question as it stands, its prompt also has what went before."""
    for at in range(len(prompt) - 1, -1, -1):
        if prompt[at].role == "user" and (not asked or prompt[at].content == asked[-1].content):
            return prompt[: at + 1]
    return asked or prompt


def _ending(
    tree: Tree, outer: list[Node], main: list[Node], final: Node | None, question: str
) -> tuple[str | None, str | None]:
    """The answer, or the error. The outermost span that tells of either knows best."""
    call = final.call if final else None
    # A call that a tool or a search follows only prepared for it.
    said = call.output if call and not call.tool_calls and (not main or main[-1].kind == "model") else None
    for node in outer:
        if node.error:
            return None, node.error
        if said is None and (why := stop_in(node.output)) and not _was_passed_on(node.output, call, main):
            return None, why
        if answer := answer_of(node.output, said, question):
            return answer, None
        if said is None and (error := error_in(node.output)):
            return None, error
    if said is not None and not (call and call.error):
        return said, None
    # One agent of several may have failed, or the last call.
    failed = [node.error for node in tree.above(main[-1])][::-1] if main else []
    later = [n.error for n in tree.nodes if n.kind in ("agent", "chain") and main and n.start >= main[-1].end]
    return None, next(filter(None, [*failed, *later, call.error if call else None]), None)


def _was_passed_on(value: Any, call: Call | None, main: list[Node]) -> bool:
    """Whether a run returned what its model wrote or its last tool found, and so no word on itself."""
    made = [returned(call.output), *(each.arguments for each in call.tool_calls)] if call else []
    if main and main[-1].kind == "tool" and not main[-1].error:
        result, failure = result_of(main[-1].output)
        made += [] if failure else [returned(result)]
    return returned(value) in made


def _is_whole(tree: Tree, outer: list[Node], main: list[Node], request: Call) -> bool:
    """Whether what the request lacks, such as an answer or documents, was lacking in the application too."""
    ended = request.output is not None or bool(request.error)
    if not main:
        return bool(request.error) and len(tree.tops) == 1 and not tree.tops[0].parent
    if all(top.entry or not top.parent for top in tree.tops):
        return ended or not _lost_its_end(tree, outer, main)
    # A parent never came. That does no harm where it only held a whole agent, or a search and its answer.
    if len(tree.tops) == 1 and tree.tops[0].kind == "agent":
        return ended
    return ended and main[-1].kind == "model" and any(node.kind != "model" for node in main)


def _lost_its_end(tree: Tree, outer: list[Node], main: list[Node]) -> bool:
    last = main[-1]
    if last.call and not last.call.tool_calls:
        # Its answer wasn't recorded. Where no reply is, evaluators can tell that by themselves.
        replied = (node.call and (node.call.output is not None or node.call.tool_calls) for node in main)
        return last.call.has_text and any(replied)
    if last.call:
        return not outer  # with nothing around it, the call's tools run in another trace
    asking = next((node.call for node in main[::-1] if node.call), None)
    if asking and asking.output and not asking.tool_calls:
        return True  # that text was either the answer, or a query for a call that is missing
    # A later round, of the kind that held a model call before, has none.
    rounds = {around.name for node in main if node.call for around in tree.above(node)}
    return any(node.start >= last.end and node.name in rounds and node not in outer for node in tree.nodes)


def _agents(tree: Tree, outer: list[Node]) -> list[Node]:
    """Those that did a part of the work. One that holds all of it is the request itself."""

    def is_layer(node: Node) -> bool:
        parent = next(tree.above(node), None)
        return parent is not None and (parent.kind, parent.name) == (node.kind, node.name)

    whole = {node.id for node in outer}
    return [
        node for node in tree.nodes if node.kind == "agent" and node.id not in whole and not is_layer(node)
    ]


def _outer_first(node: Node) -> tuple[int, bool, tuple[int, int, str]]:
    return node.start, node.kind != "agent", order(node)


def _step(node: Node, origin: int, prompt: tuple[Message, ...]) -> Step:
    """`origin` is when the request began, or 0 for a step that has no times of its own."""
    timed = bool(origin and node.start)
    latency = as_amount((node.end - node.start) / 1e9) if timed else None
    start = as_amount((node.start - origin) / 1e9) if timed else None
    if call := node.call:
        name = call.model or call.requested_model or ""
        step = Step("model", name, None, call.output or None, call.error, latency, prompt, call.tool_calls)
        return replace(step, start_s=start, input_tokens=call.input_tokens, output_tokens=call.output_tokens)
    if node.kind == "tool":
        result, failure = result_of(node.output)
        given = arguments_of(node.input)
        return Step("tool", node.name, given, result, node.error or failure, latency, start_s=start)
    if node.kind == "retrieval":
        # A piece of the text would do for an id, but redaction would miss a value that it cuts in half.
        names = [each.id or f"{len(each.text)} characters" for each in node.documents or ()]
        found = None if node.documents is None else names
        return Step("retrieval", node.name, query_of(node.input), found, node.error, latency, start_s=start)
    kind: StepKind = "agent" if node.kind == "agent" else "other"
    return Step(kind, node.name, error=node.error, latency_s=latency, start_s=start)


def documents_in(calls: Iterable[Node]) -> tuple[Document, ...]:
    """What the searches found, each once. A reranker's choice stands in for what was found before it."""
    found: dict[tuple[str | None, str], Document] = {}
    chosen: dict[tuple[str | None, str], Document] = {}
    for node in calls:
        documents = {(each.id, each.text): each for each in node.documents or ()}
        if node.kind != "rerank":
            found |= {key: each for key, each in documents.items() if key not in found}
        elif node.documents is not None and (found or documents):
            found, chosen = {}, (chosen if found else {}) | documents
    return tuple((chosen | {key: each for key, each in found.items() if key not in chosen}).values())


def _total(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _attributes(outer: list[Node], above: list[Node], final: Call) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for node in (*outer, *above[::-1]):
        if node.kind in WRAPPERS:
            attributes |= node.attributes
    if name := next((node.name for node in outer if node.kind != "plain" and node.name), None):
        attributes["request.name"] = as_text(name)
    return attributes | final.attributes
