"""One endpoint on a scripted server."""

from contextlib import contextmanager

from driftline.config import ModelConfig
from driftline.models import Endpoints
from driftline_evaluators import Message, ModelError
from tests.support.scripted import Scripted

HELLO = [Message("user", "Hello")]
KEY = "sk-planted-0123456789"


def in_turn(*replies):
    """A script that gives these replies in order, and the last one from then on."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@contextmanager
def endpoint_on(script, path="/v1", **settings):
    with Scripted(script) as server:
        address = server.url.removesuffix("/v1") + path
        config = ModelConfig(**{"base_url": address, "model": "m", "api_key_env": "KEY"} | settings)
        endpoints = Endpoints({"m": config}, {"KEY": KEY})
        try:
            yield endpoints["m"], server
        finally:
            endpoints.close()


def outcome(endpoint, **options):
    """The answer's text, or the reason of the failure."""
    try:
        return endpoint.ask(HELLO, **options).text
    except ModelError as error:
        return error.reason
