"""Reads single values leniently: an odd one becomes None or text, and never costs the trace."""

from datetime import UTC, datetime
from typing import Any

import msgspec

from driftline_evaluators.core import is_blank

_LAST_SECOND = 1e11  # the year 5138: a larger number is in a finer unit

NULLS = frozenset({"null", "NULL", "(null)", "None", "undefined", "NaN", "<NA>", "#N/A"})
"""How programs print that there is no value."""
NOTHING = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "\\n"})
"""In lower case, where the value is no free text."""
NO_ERROR = NOTHING | {"false", "f", "no", "0", "{}", "[]"}
_SERVICE_KEYS = ("service.name", "service_name", "service")
_ENDINGS = {
    "stop": "stop end_turn stop_sequence completed complete eos eos_token finish finished",
    "length": "length max_tokens max_output_tokens model_length model_context_window_exceeded pause_turn",
    "tool_calls": "tool_calls tool_call tool_use function_call",
    "content_filter": (
        "content_filter content_filtered refusal safety guardrail_intervened recitation prohibited_content "
        "blocklist spii language image_safety image_prohibited_content image_recitation model_armor jailbreak"
    ),
    "error": (
        "error abort schema_enforcement_failed malformed_function_call malformed_response "
        "malformed_model_output malformed_tool_use unexpected_tool_call missing_thought_signature "
        "too_many_tool_calls insufficient_system_resource timeout"
    ),
}
_FINISH_REASONS = {
    spelling: reason
    for reason, words in _ENDINGS.items()
    for word in words.split()
    for spelling in (word, word.replace("_", "-"), word.replace("_", ""))
}
NESTED = frozenset({dict, list})


def as_text(value: Any) -> str | None:
    """A string as it is; any other value as JSON."""
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.encode(value).decode()


def as_amount(value: Any, least: float = 0) -> float | None:
    """A number that is neither negative nor absurd, unless `least` lets it be negative."""
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if least <= number < 1e9 else None


def as_score(value: Any) -> float | None:
    """A retriever's. Distances and logits are scores too, so one may be negative."""
    return as_amount(value, -1e9)


def as_count(value: Any) -> int | None:
    number = as_amount(value)
    return None if number is None else int(number)


def as_time(value: Any) -> float | None:
    """ISO 8601 (UTC unless it says otherwise), or seconds to nanoseconds since the epoch."""
    if type(value) is float and 0 < value < _LAST_SECOND:
        return value
    if value is None or isinstance(value, bool):
        return None
    try:
        try:
            moment = datetime.fromisoformat(value)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        except (TypeError, ValueError):
            seconds = float(value)
            for _ in range(3):
                seconds = seconds / 1000 if seconds >= _LAST_SECOND else seconds
    except (TypeError, ValueError, OverflowError):
        return None
    return seconds if 0 < seconds < _LAST_SECOND else None


def as_ending(value: Any) -> str | None:
    """A finish reason in Chat Completions' words, or `error`. An enum may come with its type's name."""
    if not isinstance(value, str):
        return None
    return _FINISH_REASONS.get(value) or _FINISH_REASONS.get(value.rpartition(".")[2].lower())


def as_finish_reason(value: Any) -> str | None:
    return None if (ending := as_ending(value)) == "error" else ending


def seconds_between(start: float | None, end: float | None) -> float | None:
    return as_amount(round(end - start, 6)) if start and end else None


def as_error(value: Any, *, answered: bool = False) -> str | None:
    """Beside an answer, "None" or an object of empty fields is how a program wrote that there was none."""
    if not value or (answered and is_blank(value)):
        return None
    if isinstance(value, dict) and isinstance(value.get("message"), str) and value["message"]:
        return str(value["message"])
    return as_text(value)


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    """A lone value is a list of one."""
    return value if isinstance(value, list) else [] if value is None else [value]


def first(data: dict[str, Any], *keys: str) -> Any:
    """The value under the first of `keys` that has one."""
    for key in keys:
        if (value := data.get(key)) is not None:
            return value
    return None


def service_of(attributes: dict[str, Any]) -> str:
    for key in _SERVICE_KEYS:
        if name := as_text(attributes.get(key)):
            return name
    return "default"
