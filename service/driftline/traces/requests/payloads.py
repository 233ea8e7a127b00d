"""Takes questions, answers, arguments and results out of the envelopes that frameworks add."""

import re
from collections.abc import Sequence
from typing import Any

from driftline.traces.bodies.messages import (
    HIDDEN,
    is_message,
    is_parts,
    read_content,
    read_messages,
    unwrapped,
)
from driftline.traces.errors import RAN_OUT
from driftline.traces.jsontext import embedded, literal, runs_out, unquoted
from driftline.traces.turns import last_turn
from driftline.traces.values import as_dict, as_error, as_list, as_text, first
from driftline_evaluators import Message, Step
from driftline_evaluators.rules.chain import has_failed

_QUESTIONS = (
    *("question", "user_input", "user_message", "user_msg", "user_query", "user_prompt", "input", "query"),
    *("query_str", "str_or_query_bundle", "query_bundle", "message", "prompt", "messages", "task", "text"),
)
_ANSWERS = (
    *("answer", "final_answer", "final_output", "output", "response", "result", "generation", "reply"),
    *("output_text", "messages", "text"),
)
_ENDINGS = ("stop_reason", "finish_reason", "exit_reason", "termination_reason", "status", "state", "outcome")
_OF_THE_RUN = {*_ENDINGS, "reason", "iterations", "steps", "turns", "done", "success", "ok"}
_STOPPED = re.compile(r"timed?.?out|aborted|cancell?ed|stopped|incomplete|failed|failure|error", re.I)
# How Python prints an object that the emitter couldn't serialize.
_PRINTED = re.compile(r"<[\w.]+[ (>]|[A-Z]\w+\((?:\w+=|\)$)")
_PRINTED_FIELDS = re.compile(r"""\w+=(?:['"\[{]|None\b)|\(['"].*, .*\)$""", re.S)
_NULLS = ("null", "None", "undefined")
_LABEL = re.compile(r"[\w.:/-]+", re.A)
_DEEPEST = 5

NOTHING = re.compile(
    r"\W*(?:(?:none|null|not found|nothing (?:was )?found)\W*"
    r"|(?:no|0) (?:\w+ ){0,3}?(?:found|results?|matches)\b.{0,160})?",
    re.I,
)
"""A whole text that says that nothing was found."""


def decoded(value: Any) -> Any:
    """None for what was hidden, and for how an emitter spells that there was no value."""
    if value in _NULLS:
        return None
    value = literal(unquoted(value))
    return None if isinstance(value, str) and value in HIDDEN else value


def _given(value: Any) -> Any:
    """What a function was called with, out of a decorator's or a callback's record of the call."""
    value = decoded(value)
    if not isinstance(value, dict):
        return value
    if value.keys() >= {"tags", "kwargs"}:
        return decoded(first(value, "inputs", "input_str", "query"))
    if value and value.keys() <= {"args", "kwargs"}:
        listed, named = as_list(value.get("args")), as_dict(value.get("kwargs"))
        if not listed:
            return named
        if not named:
            return listed[0] if len(listed) == 1 else listed
    return value


def returned(value: Any) -> Any:
    value = decoded(value)
    if isinstance(value, dict) and value.keys() - {"kwargs"} in ({"output"}, {"outputs"}):
        return first(value, "output", "outputs")
    return value


def arguments_of(value: Any) -> Any:
    given = _given(value)
    if as_dict(given).keys() == {"input"} and str(given["input"]).startswith("{'"):
        return literal(given["input"])  # as LangChain's tracer prints them
    return given.get("args") if as_dict(given).get("type") == "tool_call" else given


def result_of(value: Any) -> tuple[Any, str | None]:
    """What a tool gave back, and what went wrong if the result says that it failed."""
    if value is None or value in HIDDEN:
        return None, None
    result, flagged = unquoted(value), False
    data = returned(value)
    message = unwrapped(as_dict(data.get("tool_output")) or data) if isinstance(data, dict) else {}
    if "tool_call_id" in message and "content" in message:  # LangChain's
        result, flagged = message["content"], message.get("status") == "error"
    elif "raw_output" in message and "tool_name" in message:  # LlamaIndex's
        result = message.get("content") or _text_of(message.get("blocks")) or message["raw_output"]
        flagged = message.get("is_error") is True
    elif isinstance(message.get("content"), list) and is_parts(message["content"]):  # MCP's and Converse's
        result = message["content"]
        flagged = first(message, "isError", "is_error") is True or message.get("status") == "error"
    elif data != decoded(value):
        result = data
    if _is_text_blocks(blocks := embedded(result)):
        result = read_content(blocks)[0]
    return result, (as_text(result) or "the tool failed") if flagged else failure_in(result)


def _text_of(blocks: Any) -> str:
    return "\n".join(filter(None, (as_text(as_dict(block).get("text")) for block in as_list(blocks))))


def _is_text_blocks(value: Any) -> bool:
    return is_parts(value) and all(
        as_dict(block).keys() - {"type", "annotations"} == {"text"} for block in value
    )


def failure_in(result: Any) -> str | None:
    """Tools hand most of their errors to the model as a result, which their spans call a success."""
    if not has_failed(Step("tool", output=result)):
        return None
    return as_error(as_dict(embedded(result)).get("error") or result)


def query_of(value: Any) -> Any:
    given = _given(value)
    asked = _asked(given, _DEEPEST)
    return asked[-1].text if asked else given


def question_of(value: Any, seen: Sequence[str]) -> list[Message]:
    """The conversation up to the user's last turn, or nothing. `seen` are texts that the steps were given."""
    given = _given(value)
    asked = _asked(given, _DEEPEST)
    if len(asked) == 1 and asked[0].text not in seen and isinstance(state := embedded(asked[0].text), dict):
        return question_of(state, seen) or asked  # a graph's state, which the emitter made a message of
    if asked and not _is_label(asked, seen):
        return asked
    # Under names of the application's own, it is the longest text that was passed on.
    values = given.values() if isinstance(given, dict) else as_list(given)
    texts = [v for v in values if isinstance(v, str) and v.strip() and any(v in text for text in seen)]
    return [Message("user", max(texts, key=len))] if texts else []


def _is_label(asked: list[Message], seen: Sequence[str]) -> bool:
    """One word that no step was given: a ticket's id, say, or the name of a task."""
    word = asked[-1].text
    unseen = any(seen) and not any(word in text for text in seen)
    return len(asked) == 1 and unseen and bool(_LABEL.fullmatch(word))


def _asked(value: Any, depth: int) -> list[Message]:
    if isinstance(value, str):
        return [Message("user", value)] if _is_said(value) else []
    if turns := _turns(value):
        last = last_turn(turns, "user")
        return turns[: last + 1] if last >= 0 and turns[last].content else []
    if isinstance(value, dict) and depth:
        for key in _QUESTIONS:
            if key in value and (asked := _asked(value[key], depth - 1)):
                return asked
    return []


def _turns(value: Any) -> list[Message]:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list) and not _is_pair(value[0]):
        value = value[0]
    items = [{"role": item[0], "content": item[1]} if _is_pair(item) else item for item in as_list(value)]
    return read_messages(items) if items and all(map(is_message, items)) else []


def _is_pair(item: Any) -> bool:
    """LangChain also takes a message as its role and its text."""
    return (
        isinstance(item, list)
        and len(item) == 2
        and item[0] in ("user", "human", "system", "assistant", "ai")
    )


def is_prose(text: str) -> bool:
    return bool(text.strip()) and text not in HIDDEN and not _PRINTED.match(text) and not runs_out(text)


def _is_said(text: str) -> bool:
    """And not a Pydantic model or a tuple as Python prints it."""
    return is_prose(text) and not _PRINTED_FIELDS.match(text)


def error_in(value: Any) -> str | None:
    """The error that an agent or a chain returned, where it might have raised it."""
    return as_error(as_dict(returned(value)).get("error"))


def stop_in(value: Any) -> str | None:
    """Why a run stopped, where it returned that in place of an answer."""
    fields = as_dict(returned(value))
    why = first(fields, *_ENDINGS)
    if not isinstance(why, str) or any(fields.get(key) for key in _ANSWERS if key != "messages"):
        return None
    # Beside other fields or a success, such a word is the status of what was worked on: an order, say.
    of_the_run = fields.keys() <= _OF_THE_RUN and first(fields, "success", "ok") is not True
    stopped = RAN_OUT.search(why) or (_STOPPED.fullmatch(why) and of_the_run)
    return error_in(fields) or why if stopped else None


def answer_of(value: Any, said: str | None, question: str) -> str | None:
    """The answer in what an agent or a chain returned. `said` is the text of the last model call."""
    if value is None or (said and value == said):
        return said if value else None
    data = returned(value)
    if said and data == embedded(said):
        return said
    # A graph returns its whole state, with the question in it.
    made = {key: each for key, each in as_dict(data).items() if not question or each != question}
    answer = _answered(made if isinstance(data, dict) else data, _DEEPEST)
    if answer and said and said.strip().startswith(answer.strip()):
        return said  # the same, but for a line break or a limit on its length
    if answer is None and not said and _is_structured_answer(made):
        return as_text(data)
    return answer


def _is_structured_answer(fields: dict[str, Any]) -> bool:
    """And not the state in which a run stopped, whose place for an answer is still blank."""
    filled = {key for key, value in fields.items() if value not in (None, "", [], {})}
    places = fields.keys() & _ANSWERS
    if "messages" in fields or error_in(fields):
        return False
    return bool(filled & places if places else filled)


def _answered(value: Any, depth: int) -> str | None:
    if isinstance(value, str):
        return value if _is_said(value) else None
    if turns := _turns(value):
        last = turns[-1]
        # A tool may be set to end the run with its result.
        is_answer = last.role == "assistant" or (last.role == "tool" and not failure_in(last.text))
        return last.text or None if is_answer and not last.tool_calls else None
    if isinstance(value, dict) and depth:
        if value.get("structured_response") is not None:
            return as_text(value["structured_response"])
        for key in _ANSWERS:
            if key in value and (answer := _answered(value[key], depth - 1)):
                return answer
    return None
