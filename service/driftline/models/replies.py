"""Reads a reply of any API with the reader of production's traces, so that both answers are read alike."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from driftline.models.failures import CallError
from driftline.traces.bodies import read_reply, read_usage
from driftline.traces.bodies.replies import USAGE_KEYS
from driftline.traces.bodies.usage import add_cached
from driftline.traces.call import Call
from driftline.traces.values import as_count, as_dict, as_ending, first
from driftline_evaluators import Answer

_LONGEST_NAME = 200
_UNFINISHED = ("failed", "cancelled", "queued", "in_progress")


class Reply(Struct, frozen=True):
    """What the endpoint didn't say is None.

    `input_tokens` includes those read from a cache and those written to one, and `written_tokens` includes
    those written for an hour. `output_tokens` includes the model's thinking. `cost` is in US dollars.
    `top_logprobs` holds the likeliest first tokens, when `params` asked for them. `cut_by_fallback` is set
    when the answer ran into a token limit that was sent only because the API demands one.
    """

    answer: Answer
    model: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cached_tokens: int = 0
    cost: float | None = None
    top_logprobs: dict[str, float] | None = None
    fingerprint: str | None = None
    written_tokens: int = 0
    written_for_an_hour: int = 0
    cut_by_fallback: bool = False
    total_tokens: int = 0


UNKNOWN = Reply(Answer())


class InvalidReplyError(CallError):
    def __init__(self, billed: Reply) -> None:
        super().__init__("invalid_reply")
        self.billed = billed


def billed(data: Any) -> Reply:
    """Without its answer: what a reply says it used, even one that failed or has the wrong shape."""
    call, usage = Call(), as_dict(first(data, *USAGE_KEYS))
    read_usage(call, usage)
    for details in ("prompt_tokens_details", "input_tokens_details", "cache_creation"):
        usage = usage | as_dict(usage.get(details))
    cached = _count(usage, "cached_tokens", "cache_read_input_tokens", "prompt_cache_hit_tokens")
    add_cached(call, cached)
    # A server that doesn't count says 0, which must not make its calls free.
    asked, written, total = call.input_tokens or None, call.output_tokens, _count(usage, "total_tokens")
    if asked and total > asked + (written or 0):  # thinking may show only in the total
        written = total - asked
    return Reply(
        Answer(),
        _name(data.get("model")),
        asked,
        written if asked else written or None,
        cached,
        fingerprint=_name(data.get("system_fingerprint")),
        written_tokens=_count(usage, "cache_write_tokens", "cache_creation_input_tokens"),
        written_for_an_hour=_count(usage, "ephemeral_1h_input_tokens"),
        total_tokens=total,
    )


def read(data: Any, seconds: float, used: Reply = UNKNOWN) -> Reply:
    """What was `used`, with the answer. May raise any error when the shape is wrong.

    A trace is read leniently, but this becomes a score.
    """
    choice = data["choices"][0] if "choices" in data else {}
    content = choice["message"].get("content") if choice else first(data, "content", "output")
    is_blocks = isinstance(content, list) and all(isinstance(block, dict) for block in content)
    call = read_reply(data)
    finish = as_ending(call.finish)
    # Gateways report a failure that came after their headers inside a 200.
    failed = call.error or choice.get("error") or finish == "error" or call.finish in _UNFINISHED
    if failed or not (is_blocks or (choice and isinstance(content, str | None))):
        raise CallError("invalid_reply")
    if not (call.finish or call.tool_calls or content is not None):
        raise CallError("invalid_reply")
    if "output" in data and finish == "stop" and call.tool_calls:  # the Responses API has no word for it
        finish = "tool_calls"
    answer = Answer(call.output or "", call.tool_calls, finish, None, seconds)
    return replace(used, answer=answer, top_logprobs=_top_logprobs(choice, content))


def _count(usage: dict[str, Any], *names: str) -> int:
    return max(as_count(usage.get(name)) or 0 for name in names)


def _name(value: Any) -> str | None:
    """A name that an endpoint reported, made fit for a log line."""
    if not isinstance(value, str):
        return None
    return "".join(filter(str.isprintable, value[:_LONGEST_NAME])) or None


def _top_logprobs(choice: Any, output: Any) -> dict[str, float] | None:
    try:
        if choice:
            tokens = choice["logprobs"]["content"]
        else:
            tokens = next(item for item in output if item["type"] == "message")["content"][0]["logprobs"]
        top = [(float(t["logprob"]), str(t["token"])) for t in tokens[0]["top_logprobs"]]
    except (LookupError, TypeError, ValueError, StopIteration):
        return None
    # Two tokens can have one spelling; the likelier stays.
    return {token: logprob for logprob, token in sorted(top)} or None
