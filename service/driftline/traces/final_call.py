"""A request's final model call, which is what a replay asks again."""

from collections.abc import Sequence

from msgspec.structs import replace

from driftline.traces.turns import last_turn
from driftline.traces.values import as_text
from driftline_evaluators import Document, Message, Step


def recorded_prompt(steps: Sequence[Step], answer: str | None = None) -> tuple[Message, ...]:
    """That of the call which gave the answer, or else of the last. Empty when it wasn't recorded."""
    for step in reversed(steps if answer else ()):  # a guardrail's call, say, may follow it
        if step.messages and step.output == answer:
            return step.messages
    for step in reversed(steps):
        if step.kind == "model":
            if not step.messages and step.input and isinstance(step.input, str):
                return (Message("user", step.input),)
            return step.messages
    return ()


def with_context(
    messages: tuple[Message, ...], steps: Sequence[Step], documents: Sequence[Document]
) -> tuple[Message, ...]:
    """The conversation, with the documents and the tools' results put before the user's last message.

    What it holds already is left out. With no model step, it is the prompt as it stands.
    """
    calls = [n for n, step in enumerate(steps) if step.kind == "model"]
    asked = last_turn(messages, "user")
    if not calls or asked < 0 or not isinstance(question := messages[asked].content, str):
        return messages
    said = "\n".join(turn.text for turn in messages)
    context = [f"Document: {document.text}" for document in documents if document.text not in said]
    if not any(turn.role == "tool" for turn in messages[asked:]):
        context += [in_words(step) for step in steps[: calls[-1]] if step.kind == "tool"]
    turn = replace(messages[asked], content="\n\n".join([*context, question]))
    return (*messages[:asked], turn, *messages[asked + 1 :])


def in_words(step: Step) -> str:
    """What a tool was asked, and what came of it."""
    outcome = f"returned: {as_text(step.output) or ''}" if step.error is None else f"failed: {step.error}"
    return f"The tool {step.name}({as_text(step.input) or ''}) {outcome}"
