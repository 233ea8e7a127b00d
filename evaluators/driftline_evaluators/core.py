"""What every evaluator takes and gives."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeVar

import msgspec
from msgspec import Struct

_T = TypeVar("_T")
_FENCE = re.compile(r"```\w{0,10}")

NOT_JSON = object()

Role = Literal["correctness", "format", "other"]
"""What a failed evaluator says of an answer: that it is wrong, that its format is broken, or neither."""

StepKind = Literal["model", "tool", "retrieval", "agent", "other"]


class ToolCall(Struct, frozen=True):
    """`arguments` is the decoded JSON, or the model's own text when that isn't JSON."""

    name: str
    arguments: Any = None
    id: str | None = None


class Part(Struct, frozen=True, omit_defaults=True):
    """A piece of a message: `text`, or a marker such as `image` that stands for left-out media."""

    type: str
    text: str | None = None


class Message(Struct, frozen=True, omit_defaults=True, gc=False):
    """One turn. `content` is a string unless the turn held media."""

    role: str
    content: str | tuple[Part, ...]
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    name: str | None = None

    @property
    def is_whole(self) -> bool:
        """Whether the model saw no more than this: no media is left out, and no text was cut."""
        return isinstance(self.content, str) or all(part.text is not None for part in self.content)

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(f"[{part.type}]" if part.text is None else part.text for part in self.content)


class Document(Struct, frozen=True, omit_defaults=True):
    """A passage that was retrieved. `score` is the retriever's own, on its own scale."""

    text: str = ""
    id: str | None = None
    score: float | None = None


class Step(Struct, frozen=True, omit_defaults=True):
    """One thing that an application did for a request. `input` and `output` are JSON values.

    Only a model's step has `tool_calls`, which it asked for, and `messages`, which are its prompt.
    Of a request's model steps, only the last needs its prompt. `start_s` counts from the request's start.
    """

    kind: StepKind
    name: str = ""
    input: Any = None
    output: Any = None
    error: str | None = None
    latency_s: float | None = None
    messages: tuple[Message, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    start_s: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None


class Case(Struct, frozen=True, gc=False):
    """What the model was asked, the `documents` that it was given, and the right answer if one is known.

    For a whole `request`, `messages` are the user's own conversation, and `prompt` is what the final model
    call was sent, where that is recorded.
    """

    messages: tuple[Message, ...] = ()
    tools: tuple[Any, ...] = ()
    reference: str | None = None
    attributes: dict[str, Any] = {}
    documents: tuple[Document, ...] = ()
    request: bool = False
    prompt: tuple[Message, ...] = ()


class Answer(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the model gave back. `text` is None when it wasn't recorded, and "" when it was empty.

    A request's answer has the `steps` that led to it. No evaluator scores an `incomplete` one: a part
    of its record is lost, or it is a replay that asks for a tool.
    """

    text: str | None = None
    tool_calls: tuple[ToolCall, ...] = ()
    finish_reason: str | None = None
    error: str | None = None
    latency_s: float | None = None
    steps: tuple[Step, ...] = ()
    incomplete: bool = False


class Score(Struct, frozen=True, array_like=True, gc=False):
    """A value in [0, 1], higher is better; or None, which is *unscored* and never counts as 0 or 1.

    An unscored reason is a short code from a fixed set, fit for a metric label.
    """

    value: float | None
    reason: str = ""

    @classmethod
    def unscored(cls, reason: str) -> "Score":
        return cls(None, reason)


PASS = Score(1.0)
EMPTY = Score(0.0, "the answer is empty")
CALL_FAILED = Score.unscored("call_failed")
NOT_RECORDED = Score.unscored("not_recorded")
INCOMPLETE = Score.unscored("incomplete")
REPLAY = Score.unscored("replay")
NO_REFERENCE = Score.unscored("no_reference")
INVALID_REFERENCE = Score.unscored("invalid_reference")
NO_TOOL_CALLS = Score.unscored("no_tool_calls")
ONLY_TOOL_CALLS = Score.unscored("only_tool_calls")
OTHER_KIND_OF_ANSWER = frozenset({NO_TOOL_CALLS.reason, ONLY_TOOL_CALLS.reason})
"""Why a rule on calls says nothing of a text, and a rule on text nothing of a call."""
DIFFERS = Score(0.0, "the answer differs from the reference")
UNREADABLE = Score(0.0, "no answer in the expected form was found")


class Evaluator(Protocol):
    def score(self, case: Case, answer: Answer) -> Score:
        """Score one answer. May be called from several threads at once."""


class ModelError(Exception):
    """A model call gave no answer. `reason` is a short code, and never holds the request or the reply."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class ChatModel(Protocol):
    def ask(self, messages: Sequence[Message], *, schema: dict[str, Any] | None = None) -> Answer:
        """Return the model's answer, or raise ModelError.

        `schema` is the JSON Schema of the reply that is wanted. A model without structured output ignores it.
        """


def evaluate(evaluator: Evaluator, case: Case, answer: Answer) -> Score:
    """Run an evaluator, so that its own failure comes back as unscored."""
    return guarded(evaluator.score, case, answer)


def evaluate_each(evaluator: Evaluator, cases: Iterable[Case], answers: Iterable[Answer]) -> list[Score]:
    """As `evaluate` for each answer, but quicker."""
    scores, method = [], evaluator.score
    for case, answer in zip(cases, answers, strict=True):
        try:
            score = INCOMPLETE if answer.incomplete else method(case, answer)
            scores.append(score if score is PASS else _in_range(score))
        except Exception as error:
            scores.append(_failure(error))
    return scores


def guarded(method: Callable[[Case, _T], Score], case: Case, given: _T) -> Score:
    if isinstance(given, Answer) and given.incomplete:
        return INCOMPLETE
    try:
        return _in_range(method(case, given))
    except Exception as error:
        return _failure(error)


def _in_range(score: Score) -> Score:
    return score if score.value is None or 0.0 <= score.value <= 1.0 else Score.unscored("out_of_range")


def _failure(error: Exception) -> Score:
    """The error's message may quote the answer, so none of it is kept."""
    if isinstance(error, ModelError):
        return Score.unscored(error.reason)
    return Score.unscored("evaluator_timeout" if isinstance(error, TimeoutError) else "evaluator_error")


def without_text(answer: Answer) -> Score | None:
    """As `without_content`, for a rule about text, which says nothing of a bare tool call."""
    if answer.tool_calls and answer.error is None and not (answer.text or "").strip():
        return ONLY_TOOL_CALLS
    return without_content(answer)


def without_content(answer: Answer) -> Score | None:
    """The score of an answer that has nothing to read, or None when there is something."""
    if answer.error is not None:
        return CALL_FAILED
    if answer.tool_calls:
        return None
    if answer.text is None:
        return NOT_RECORDED
    return EMPTY if not answer.text or answer.text.isspace() else None


def is_replay(case: Case, answer: Answer) -> bool:
    """Whether the answer is to a request's final call alone, and so has no steps of its own."""
    return case.request and not answer.steps


def is_blank(field: object) -> bool:
    """Whether a field for an error reads as if there was none."""
    if isinstance(field, str):
        return field.lower() in ("", "none", "null", "undefined", "false")
    return not (any(field.values()) if isinstance(field, dict) else field)


def is_textless(case: Case, answer: Answer) -> bool:
    """Whether the emitter named the tools that were called, and left out the prompt and the arguments."""
    named_only = bool(answer.tool_calls) and all(call.arguments is None for call in answer.tool_calls)
    return named_only and bool(case.messages) and not any(message.content for message in case.messages)


def without_reference(case: Case, answer: Answer) -> Score | None:
    """As `without_content`, for an evaluator that also needs a reference."""
    if case.reference is None and answer.error is None:
        return NO_REFERENCE
    return without_content(answer)


def parse(text: str) -> Any:
    """The JSON value, or NOT_JSON."""
    try:
        return msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return NOT_JSON


def unfenced(text: str) -> str:
    """Without a code fence around it."""
    fence = _FENCE.match(text := text.strip())
    return text[fence.end() :].removesuffix("```") if fence else text
