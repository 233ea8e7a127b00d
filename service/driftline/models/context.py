"""Notices from a reply's token count that the server cut the prompt, as Ollama does without a word."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from driftline.config import ModelConfig
from driftline.models.replies import Reply
from driftline_evaluators import Message

OLLAMA_PORT = 11434
_NEVER_CUT = ("api.openai.com", "api.anthropic.com", ".openai.azure.com")  # they refuse the call instead
_SMALLEST_CUT = 1024
"""Half of the smallest context that a server has by default. A lower count is a gateway's own invention."""

# No tokenizer in use makes one token of two of these.
_PIECE = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{1,3}|\d{1,3}|[^\W\d_]{1,16}|[^\w\s]{2,}")


def was_cut(config: ModelConfig, messages: Sequence[Message], reply: Reply) -> bool:
    """Tools are not counted, since a model's template may leave them out."""
    counted = reply.input_tokens
    if (urlsplit(config.base_url).hostname or "").endswith(_NEVER_CUT):
        return False
    is_ollama = reply.fingerprint == "fp_ollama" or urlsplit(config.base_url).port == OLLAMA_PORT
    # Some gateways count only the tokens that weren't cached.
    if not counted or (not is_ollama and (counted < _SMALLEST_CUT or reply.cached_tokens)):
        return False
    text = "\n".join(message.text for message in messages)
    bytes_a_token = len(text.encode()) / counted
    if _fills_a_context(counted) and bytes_a_token > (3 if is_ollama else 4.25):
        return True
    return bytes_a_token > 4 and counted < 0.85 * _PIECE.subn("", text)[1]


def _fills_a_context(tokens: int) -> bool:
    """A prompt is cut to about the context or half of it, and contexts are powers of 2."""
    return any(-1 <= tokens - 2**power <= 5 for power in range(8, 21))
