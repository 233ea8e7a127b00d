"""Reads single values leniently: an odd one becomes None or text, and never costs the trace."""

from datetime import UTC, datetime
from typing import Any

import msgspec

_LAST_SECOND = 1e11  # the year 5138: a larger number is in a finer unit

_FINISH_REASONS = {
    **dict.fromkeys(
        ("stop", "end_turn", "stop_sequence", "completed", "complete", "eos", "eos_token"), "stop"
    ),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    "model_context_window_exceeded": "length",
    **dict.fromkeys(("guardrail_intervened", "recitation", "prohibited_content"), "content_filter"),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), "tool_calls"),
    **dict.fromkeys(("content_filter", "content_filtered", "refusal", "safety"), "content_filter"),
}


def as_text(value: Any) -> str | None:
    """A string as it is; any other value as JSON."""
    if value is None or isinstance(value, str):
        return value
    return msgspec.json.encode(value).decode()


def as_amount(value: Any) -> float | None:
    """A number that is neither negative nor absurd."""
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number < 1e9 else None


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


def as_finish_reason(value: Any) -> str | None:
    return _FINISH_REASONS.get(value.lower().replace("-", "_")) if isinstance(value, str) else None


def as_error(value: Any) -> str | None:
    if not value:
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
