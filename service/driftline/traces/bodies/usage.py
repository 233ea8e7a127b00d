"""Counts of tokens: input with the cached ones, and output with the thinking ones."""

from typing import Any

from driftline.traces.call import Call
from driftline.traces.values import as_count, as_dict, first

# Anthropic, Bedrock and Gemini leave these out of their main counts.
_MORE_INPUT = (
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
    *("cacheReadInputTokens", "cacheWriteInputTokens"),
)
_THOUGHTS = ("thoughtsTokenCount", "thoughts_token_count")


def read_usage(call: Call, usage: Any) -> None:
    """Fills the counts that the call lacks."""
    if isinstance(usage, dict):
        call.input_tokens = _input(usage) if call.input_tokens is None else call.input_tokens
        call.output_tokens = _output(usage) if call.output_tokens is None else call.output_tokens


def read_billed(call: Call, usage: Any) -> None:
    """The provider's own counts. An emitter's copy of them may lack cached or thinking tokens."""
    if isinstance(usage, dict):
        call.input_tokens = _larger(call.input_tokens, _input(usage))
        call.output_tokens = _larger(call.output_tokens, _output(usage))


def add_cached(call: Call, cached: int) -> None:
    """The input should include them. Where it is less, a gateway or an emitter has counted them apart."""
    if call.input_tokens and cached > call.input_tokens:
        call.input_tokens += cached


def _larger(*counts: int | None) -> int | None:
    return max((count for count in counts if count is not None), default=None)


def _count(usage: dict[str, Any], *keys: str) -> int | None:
    return as_count(first(usage, *keys))


def _input(usage: dict[str, Any]) -> int | None:
    keys = ("prompt_tokens", "promptTokens", "promptTokenCount", "prompt_token_count", "prompt_eval_count")
    if (whole := _count(usage, *keys)) is not None:
        return whole
    if (fresh := _count(usage, "input_tokens", "inputTokens", "input")) is None:
        return None
    return fresh + _counted_apart(usage, "input", _MORE_INPUT)


def _output(usage: dict[str, Any]) -> int | None:
    if (written := _count(usage, "completion_tokens")) is not None:
        # Behind a compatible API, Gemini's thinking shows only in the total.
        asked, total = _count(usage, "prompt_tokens"), _count(usage, "total_tokens")
        return max(written, total - asked) if asked and total else written
    keys = ("completionTokens", "output_tokens", "outputTokens", "eval_count", "generation_token_count")
    if (written := _count(usage, *keys)) is not None:
        # LangSmith's client for Gemini leaves it out too. Cached input may also be what the total has more.
        whole = written + (_count(as_dict(usage.get("output_token_details")), "reasoning") or 0)
        return whole if (_input(usage) or 0) + whole == _count(usage, "total_tokens") else written
    visible = _count(usage, "output", "candidatesTokenCount", "candidates_token_count")
    more = _counted_apart(usage, "output", _THOUGHTS)
    return more or None if visible is None else visible + more


def _counted_apart(usage: dict[str, Any], side: str, keys: tuple[str, ...]) -> int:
    """Langfuse splits `input` into `input_...` kinds, and `output` likewise."""
    kinds = [key for key in usage if key.startswith(f"{side}_") and key != f"{side}_tokens"]
    return sum(as_count(usage.get(key)) or 0 for key in (*keys, *(kinds if side in usage else ())))
