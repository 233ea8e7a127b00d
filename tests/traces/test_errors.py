"""The kinds of production's errors. The messages are made up, in the shapes that providers and SDKs use."""

import pytest

from driftline.traces.errors import KINDS, OTHER, kind_of_error

FRAMES = 'Traceback (most recent call last):\n  File "app.py", line 429, in ask\n    post(timeout=500)\n'

SAID = {
    "rate_limited": [
        "429",
        "RateLimitError",
        "openai.RateLimitError: You exceeded your current quota. See https://ai.google.dev/gemini-api",
        "Error code: 429 - {'error': {'message': 'Limit 500, Used 500. Try again in 403ms.'}}",
        "Rate limit reached for gpt-4o on tokens per min (TPM): Limit 30000",
        "An error occurred (ThrottlingException) when calling the Converse operation: Too many tokens",
        "Resource has been exhausted (e.g. check quota).",
        "429 RESOURCE_EXHAUSTED. {'error': {'message': 'You exceeded your current quota'}}",
        f"{FRAMES}openai.RateLimitError: slow down\n",
    ],
    "quota": [
        "Error code: 429 - {'error': {'type': 'insufficient_quota'}}",
        "Error code: 400 - Your credit balance is too low to access the API",
        "HTTP 402",
        "429 You exceeded your current quota. Read the docs: https://platform.openai.com/docs",
    ],
    "too_long": [
        "Error code: 400 - This model's maximum context length is 8192 tokens",
        "prompt is too long: 200401 tokens > 200000 maximum",
        "litellm.ContextWindowExceededError: litellm.BadRequestError",
        "An error occurred (ValidationException): Input is too long for requested model.",
    ],
    "content_filtered": [
        "Error code: 400 - {'error': {'code': 'content_filter'}}",
        "ContentPolicyViolationError",
    ],
    "unauthorized": [
        "400 API key not valid.",
        "Incorrect API key provided",
        "AccessDeniedException",
        "status=403",
    ],
    "not_found": [
        "The model `gpt-3` does not exist or you do not have access to it.",
        "openai.NotFoundError",
        'model "llama3" not found',
        "invalid_request_error: model_not_found",
    ],
    "bad_request": [
        "Error code: 400 - Unknown parameter: timeout",
        "litellm.BadRequestError: missing 'timeout'",
        "BadRequestError",
        "ValidationException",
    ],
    "timeout": [
        "Request timed out.",
        "APITimeoutError",
        "litellm.APIConnectionError: Request timed out.",
        "context deadline exceeded",
        "500 ms timeout was reached",
        "HTTPSConnectionPool(host='llm.example', port=443): Read timed out. (read timeout=500)",
    ],
    "unreachable": [
        "Connection error.",
        "ECONNRESET",
        "TypeError: fetch failed",
        "All connection attempts failed",
        "getaddrinfo ENOTFOUND llm.example",
        "Server disconnected without sending a response.",
    ],
    "unavailable": ["Overloaded", "Server error '503 Service Unavailable' for url", "Error code: 529"],
    "server_error": [
        "InternalServerError",
        "HTTP/1.1 500",
        "The server had an error processing your request",
    ],
    "step_limit": [
        "Max turns (10) exceeded",
        "Recursion limit of 25 reached",
        "max_iterations",
        "turn_limit",
        "too_many_steps",
    ],
    "other": [
        "",
        "the call failed",
        "RuntimeError: runtime out of memory",
        "Failed to generate limited output",
        "OutputParserException('Invalid json output: that item is unavailable')",
        "TypeError: create() got an unexpected keyword argument 'request_timeout'",
        "RecursionError: maximum recursion depth exceeded",
        "order 404 has 500 items",
        "FileNotFoundError: prompt.txt",
        f"KeyError('choices'){FRAMES}KeyError: 'choices'",
        f"{FRAMES}KeyError: 'choices'",
        "Traceback (most recent call last):",
    ],
}


@pytest.mark.parametrize(
    ("kind", "error"), [(kind, error) for kind in (*KINDS, OTHER) for error in SAID[kind]]
)
def test_an_error_is_known_by_its_words(kind, error):
    assert kind_of_error(error) == kind
