"""Rules on an answer's tool calls."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import jsonschema_rs
import msgspec

from driftline_evaluators.core import (
    INVALID_REFERENCE,
    NO_TOOL_CALLS,
    NOT_JSON,
    NOT_RECORDED,
    PASS,
    REPLAY,
    UNREADABLE,
    Answer,
    Case,
    Score,
    ToolCall,
    is_replay,
    is_textless,
    parse,
    without_content,
    without_reference,
)
from driftline_evaluators.declarations import json_schema, schemas_of
from driftline_evaluators.registry import register
from driftline_evaluators.rules.structure import same, validator_for

_NO_TOOLS = Score.unscored("no_tools")
_INVALID_SCHEMA = Score.unscored("invalid_tool_schema")
UNDECLARED = Score(0.0, "a call names a tool that was not declared")
NOT_AN_OBJECT = Score(0.0, "a call's arguments are not a JSON object")
UNFIT = Score(0.0, "a call's arguments do not fit the tool's schema")
_WRONG_COUNT = Score(0.0, "the number of calls differs from the reference")
_WRONG_CALLS = Score(0.0, "the calls differ from the reference")

_MOST_CALLS = 200
_ARGUMENTS = (
    "arguments",
    "args",
    "input",
    "parameters",
    "params",
    "kwargs",
    "input_parameters",
    "tool_input",
)

_Expectation = Callable[[ToolCall], bool]


def arguments_of(call: ToolCall) -> Any:
    """Emitters write a call without arguments as null, "" or {}."""
    if call.arguments is None or call.arguments == "":
        return {}
    return parse(call.arguments) if isinstance(call.arguments, str) else call.arguments


def _with_calls(answer: Answer) -> Answer:
    """A request's answer with all the calls of its steps, and those that were asked for and never made."""
    if not answer.steps:
        return answer
    made = tuple(ToolCall(step.name, step.input) for step in answer.steps if step.kind == "tool")
    return msgspec.structs.replace(answer, tool_calls=made + answer.tool_calls)


@register("tool_valid", role="format", version=3, replays="of_calls")
class ToolValid:
    """Passes when each call names a declared tool, with arguments that fit its schema.

    It reads OpenAI's, Anthropic's, Gemini's and MCP's declarations.
    """

    def score(self, case: Case, answer: Answer) -> Score:
        if is_replay(case, answer):
            return REPLAY
        if (settled := without_content(answer := _with_calls(answer))) is not None:
            return settled
        if not answer.tool_calls:
            return NO_TOOL_CALLS
        if is_textless(case, answer):
            return NOT_RECORDED
        if not (schemas := schemas_of(case.tools)):
            return _NO_TOOLS  # many emitters don't record them
        result = PASS
        for call in answer.tool_calls:
            if call.name not in schemas:
                if answer.steps:  # only the final call's tools are recorded, and another agent has its own
                    result = _NO_TOOLS
                    continue
                return UNDECLARED
            fits = [_fit(call, schema) for schema in schemas[call.name]]  # a call doesn't keep its namespace
            if (fit := max(fits, key=lambda fit: (fit is PASS, fit.value is None))).value == 0:
                return fit
            result = fit if fit.value is None else result
        return result


def _fit(call: ToolCall, schema: Any) -> Score:
    if schema is None:
        return PASS
    if not isinstance(arguments := arguments_of(call), dict):
        return NOT_AN_OBJECT
    if (validator := _validator(msgspec.json.encode(schema))) is None:
        return _INVALID_SCHEMA
    return PASS if validator.is_valid(arguments) else UNFIT


@lru_cache(maxsize=256)
def _validator(encoded: bytes) -> jsonschema_rs.Validator | None:
    schema = msgspec.json.decode(encoded)
    try:
        return validator_for(json_schema(schema)) if isinstance(schema, dict) else None
    except ValueError:
        return None


@register("tool_match", version=2, replays="of_calls")
class ToolMatch:
    """Passes when the calls are those of the reference, in any order unless `ordered`.

    The reference is a JSON list. A call in it is `{"name": ..., "arguments": {...}}`, or BFCL's
    `{name: {argument: [accepted values]}}`, where "" among the values makes the argument optional.
    """

    def __init__(self, ordered: bool = False) -> None:
        self._ordered = ordered

    def score(self, case: Case, answer: Answer) -> Score:
        if is_replay(case, answer):
            return REPLAY
        if (settled := without_reference(case, answer := _with_calls(answer))) is not None:
            return settled
        if is_textless(case, answer):
            return NOT_RECORDED
        reference = parse(case.reference or "")
        entries = reference if isinstance(reference, list) else [reference]
        expected = [accepts for entry in entries if (accepts := _expectation(entry))]
        if len(expected) < len(entries) or len(expected) > _MOST_CALLS:
            return INVALID_REFERENCE
        if len(answer.tool_calls) != len(expected):
            return _WRONG_COUNT
        calls = [ToolCall(call.name, arguments_of(call)) for call in answer.tool_calls]
        if any(call.arguments is NOT_JSON for call in calls):
            return UNREADABLE
        if self._ordered:
            matched = all(accepts(call) for accepts, call in zip(expected, calls, strict=True))
        else:
            matched = _pairs_off(
                [[i for i, call in enumerate(calls) if accepts(call)] for accepts in expected]
            )
        return PASS if matched else _WRONG_CALLS


def _expectation(entry: Any) -> _Expectation | None:
    if not isinstance(entry, dict):
        return None
    function = entry["function"] if isinstance(entry.get("function"), dict) else entry
    if isinstance(name := function.get("name"), str):
        given = next((function[key] for key in _ARGUMENTS if function.get(key, []) != []), None)
        others = (value for key, value in function.items() if key not in (*_ARGUMENTS, "caller"))
        if given is None and any(isinstance(value, dict) for value in others):
            return None  # its arguments may be under a key that isn't known
        exact = arguments_of(ToolCall(name, given))
        if not isinstance(exact, dict):
            return None
        return lambda call: call.name == name and same(call.arguments, exact)
    if len(entry) == 1 and _lists_values(accepted := next(iter(entry.values()))):
        return lambda call: call.name in entry and _accepted(call.arguments, accepted)
    return None


def _lists_values(node: Any) -> bool:
    return isinstance(node, dict) and all(isinstance(values, list) for values in node.values())


def _accepted(value: Any, accepted: Any) -> bool:
    if _lists_values(accepted):
        return (
            isinstance(value, dict)
            and value.keys() <= accepted.keys()
            and all(
                any(_accepted(value[key], one) for one in values) if key in value else "" in values
                for key, values in accepted.items()
            )
        )
    if isinstance(accepted, list) and isinstance(value, list):
        return len(value) == len(accepted) and all(map(_accepted, value, accepted))
    return same(value, accepted)


def _pairs_off(fits: Sequence[Sequence[int]]) -> bool:
    """Whether each expectation can have a call of its own. Taking the first that fits can miss a way."""
    owners: dict[int, int] = {}

    def place(expectation: int, tried: set[int]) -> bool:
        for call in fits[expectation]:
            if call not in tried:
                tried.add(call)
                if call not in owners or place(owners[call], tried):
                    owners[call] = expectation
                    return True
        return False

    return all(place(expectation, set()) for expectation in range(len(fits)))
