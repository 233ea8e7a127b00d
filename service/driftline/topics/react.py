"""Reads the tool calls of a ReAct agent, which stand in its prompt as plain text."""

import re
from collections.abc import Sequence

from driftline_evaluators import Message, Step

_MARK = "Action Input:"
_CALL = re.compile(rf"^Action: *([\w.\- ]{{1,64}})\n+{_MARK}", re.M)
_RESULT = re.compile(r"^Observation:(.*?)(?=^(?:Thought|Final Answer|Answer):|\Z)", re.M | re.S)
_QUESTION = "\nQuestion:"


def is_result(turn: str) -> bool:
    return turn.startswith("Observation:")


def without_steps(turn: str) -> str:
    """Up to the agent's first thought after the question."""
    if _MARK not in turn:
        return turn
    start = f"\n{turn}".rfind(_QUESTION)  # without one, a call may be an example that precedes the task
    if start < 0 or (call := _CALL.search(turn, start)) is None:
        return turn
    thought = turn.find("\nThought:", start, call.start())
    return turn[: call.start() if thought < 0 else thought]


def steps_in(messages: Sequence[Message]) -> list[Step]:
    """Since the user's last question. Those before it are examples, or an earlier turn's."""
    asked = (at for at, turn in enumerate(messages) if turn.role == "user" and not is_result(turn.text))
    texts = [message.text for message in messages[max(asked, default=0) :] if message.role != "system"]
    if not any(_MARK in text for text in texts):
        return []
    texts[0] = texts[0][len(without_steps(texts[0])) :]
    _, *parts = _CALL.split("\n".join(texts))
    results = (_RESULT.search(rest) for rest in parts[1::2])
    return [
        Step("tool", name.strip(), None, result and result[1].strip())
        for name, result in zip(parts[::2], results, strict=True)
    ]
