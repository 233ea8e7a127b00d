"""What kind of error a call ended in, from the words of a provider, its SDK or an agent framework.

A kind is a code from a fixed set, so it may be a metric's label and may outlive the text.
"""

import re

OTHER = "other"
KINDS = {
    "rate_limited": "rate limits",
    "quota": "billing limits",
    "too_long": "prompts that are too long",
    "content_filtered": "content filters",
    "unauthorized": "refused credentials",
    "not_found": "not-found errors",
    "bad_request": "rejected requests",
    "timeout": "timeouts",
    "unreachable": "failed connections",
    "unavailable": "an unavailable server",
    "server_error": "server errors",
    "step_limit": "agents out of steps",
    OTHER: "errors of no known kind",
}
"""Each in words."""

BILLING = re.compile(
    r"insufficient_quota|billing_(error|hard_limit|not_active)|credit balance is too low|budget_exceeded"
    r"|reached your specified (workspace )?API usage limits"
)
BAD_KEY = re.compile(r"API_KEY_INVALID|API key (not valid|expired)")  # Gemini says so with a 400
TOO_LONG = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|exceed context limit|input token count.{0,20}exceeds|Input is too long"
)
_ROUNDS = r"(?:iteration|iter|step|turn|round|recursion)s?(?-i:(?![a-z]))"
_WORD_START = r"(?-i:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
RAN_OUT = re.compile(rf"(?:max|maximum|too.many).?{_ROUNDS}|{_WORD_START}{_ROUNDS}.?limit", re.I)

_BY_STATUS = {
    **dict.fromkeys((502, 503, 504, 529), "unavailable"),
    **dict.fromkeys((401, 403), "unauthorized"),
    402: "quota",
    404: "not_found",
    408: "timeout",
    409: "server_error",
    413: "too_long",
    429: "rate_limited",
}
_STATUS = re.compile(
    r"(?:^|(?:error|exception|status|code|http(?:/[\d.]+)?)\W{1,4})([45]\d\d)"
    r"(?![\w%]|[.,]\d| (?:tokens|ms)\b)",
    re.I,
)
_SAY_MORE_THAN_A_STATUS = {
    "quota": BILLING,
    "unauthorized": BAD_KEY,
    "too_long": re.compile(rf"{TOO_LONG.pattern}|context.?window.?exceeded|exceeds the context window", re.I),
    "content_filtered": re.compile(r"content.?(?:filter|policy|management policy)", re.I),
}
_WORDS = {
    "rate_limited": r"rate.?limit|throttl|too.?many.?requests|resource.?(?:has been )?exhausted"
    r"|quota.?exceeded|exceeded your current quota",
    "timeout": r"time.?out|timed.?out|deadline.?exceeded",
    "unauthorized": r"authentication|unauthori[sz]ed|unauthenticated|(?:permission|access).?denied"
    r"|(?:invalid|incorrect).?(?:x.)?api.?key|expiredtoken",
    "not_found": r"(?<!file)(?<!module)not_?found_?(?:error|exception)"
    r"|model.{0,60}(?:not.?found|does not exist)",
    "unavailable": r"overloaded|unavailable|bad.?gateway|modelnotready",
    "server_error": r"internal.?(?:server|error)|server.?error|server had an error",
    "unreachable": r"connect(?:ion)?.?(?:error|refused|reset|aborted)|(?:could not|cannot|failed to) connect"
    r"|disconnected|econn|remoteprotocolerror|stream ended before",
    "step_limit": RAN_OUT.pattern,
    "bad_request": r"bad.?request|invalid.?(?:request|argument)|validationexception|unprocessable",
}
_NAMED = {kind: re.compile(words, re.I) for kind, words in _WORDS.items()}
_READ = 600  # characters


def kind_of_status(status: int) -> str:
    return _BY_STATUS.get(status, "server_error" if status >= 500 else "bad_request")


def kind_of_error(error: str) -> str:
    said = _without_frames(error)
    if kind := _first(_SAY_MORE_THAN_A_STATUS, said):
        return kind
    if status := _STATUS.search(said):
        return kind_of_status(int(status[1]))
    return _first(_NAMED, said) or OTHER


def _without_frames(error: str) -> str:
    """A traceback's lines of code have numbers and words like `timeout`, whatever went wrong."""
    opening, is_traceback, _ = error[:_READ].partition("Traceback (most recent call last)")
    if opening.strip() or not is_traceback:
        return opening.strip()
    raised = error[-10 * _READ :].rpartition("\n  File ")[2].splitlines()[1:]
    return next((line for line in raised if line[:1].strip()), "")[:_READ]


def _first(patterns: dict[str, re.Pattern[str]], said: str) -> str | None:
    return next((kind for kind, pattern in patterns.items() if pattern.search(said)), None)
