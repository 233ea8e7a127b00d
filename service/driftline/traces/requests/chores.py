"""Calls that a chat application makes for itself once it has answered: a title, a summary, suggestions."""

import re

from driftline.traces.call import Call
from driftline.traces.requests.node import Node
from driftline.traces.requests.payloads import answer_of
from driftline.traces.requests.tree import Tree

_INSTRUCTION_CHARS = 300
_CHAT = r"(?:conversation|chat|thread|dialogue)s?\b"
_ASIDE = r"(?:\([^()\n]*\) )?"
_WHICH = r"(?:(?:an?|the|this|our|following|above|given|current|new|user's) ){0,3}"
_CHORE = re.compile(
    rf"\b(?:generat|creat|writ|suggest|giv|provid|produc)\w+ [^.\n]{{0,60}}?"
    rf"(?:\btitles? {_ASIDE}(?:for|of) {_WHICH}{_CHAT}"
    rf"|\btitle {_ASIDE}(?:based|with|that|from|summar)[^.\n]{{0,60}}?\b{_CHAT}|{_CHAT} title)"
    r"|(?P<sums_up>\bsummar(?:i[sz]e|y)\b[^.\n]{0,40}?"
    rf"\b(?:{_CHAT}|messages above)|\b(?:suggest|generate) [^.\n]{{0,40}}?follow-up questions)"
)
_ALSO_ANSWERS = re.compile(r"\bfinal answer|(?<!not )(?<!n't )(?<!never )\banswer the (?:user|question)")
_CUES = ("title", "summar", "follow-up")
_SPEAKER = r"(?i)\b(?:assistant|ai|bot)\W{1,6}\Z"


def without_chores(tree: Tree, main: list[Node]) -> list[Node]:
    """The work that was for the user, as is any call whose text the application returned."""
    while len(models := [node for node in main if node.call]) > 1:
        last = max(models, key=lambda node: (node.end, node.id))
        assert last.call
        if not _is_chore(last.call, [node.call for node in models if node.call and node is not last]):
            break
        said = last.call.output
        if said and any(answer_of(node.output, said, "") == said for node in tree.around(main)):
            break
        main = [node for node in main if node is not last]
    return main


def _is_chore(call: Call, others: list[Call]) -> bool:
    """Its instruction says so, and is its own: the user's, or an agent's, is in another prompt too.

    A summary may be what the user came for, so it must be of a conversation that holds the answer.
    """
    if any(turn.role == "tool" for turn in call.messages[-1:]):
        return False
    for turn in (*call.messages[:1], *call.messages[1:][-1:]):
        text = turn.text[:_INSTRUCTION_CHARS].lower()
        if not any(map(text.__contains__, _CUES)) or not (found := _CHORE.search(text)):
            continue
        if _ALSO_ANSWERS.search(text.partition("\n")[0]):
            return False
        if not any(found[0] in said.text.lower() for other in others for said in other.messages):
            return not found["sums_up"] or any(_quotes(call, other.output or "") for other in others)
    return False


def _quotes(call: Call, answer: str) -> bool:
    """Whether the prompt has the answer as the assistant's whole turn: a router's one word may be in any."""
    for turn in call.messages if answer.strip() else ():
        before, found, after = turn.text.rpartition(answer.strip())
        opens = (turn.role == "assistant" and not before.strip()) or re.search(_SPEAKER, before[-20:])
        if found and opens and not re.match(r"[ ,]*\w", after):
            return True
    return False
