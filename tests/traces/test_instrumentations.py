"""What providers' SDKs and frameworks really record, cut down to the keys that matter."""

import pytest

from tests.traces.providers import generation, run
from tests.traces.reading import one

ASK = {"model": "m", "messages": [{"role": "user", "content": "Where?"}]}
ANSWER = {"role": "assistant", "content": "In Oslo."}


@pytest.mark.parametrize("limit", ["max_tokens", "max_completion_tokens"])
def test_without_a_finish_reason_an_answer_as_long_as_its_limit_is_cut_off(limit):
    def finish(tokens, answer=ANSWER):
        fields = {"modelParameters": {limit: 50}, "usageDetails": {"input": 30, "output": tokens}}
        return one(generation(ASK, answer, **fields)).finish_reason

    assert (finish(50), finish(49)) == ("length", "stop")
    assert finish(50, ANSWER | {"finish_reason": "stop"}) == "stop"


def langchains(content, **fields):
    message = {"lc": 1, "id": ["langchain", "AIMessage"], "kwargs": {"content": content} | fields}
    return {"generations": [[{"text": "", "message": message}]]}


@pytest.mark.parametrize(
    ("details", "finish"),
    [
        ({"finish_reason": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "length"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "content_filter"),
        ({"prompt_feedback": {"block_reason": "SAFETY"}}, "content_filter"),
        ({"prompt_feedback": {"block_reason": 0}, "finish_reason": "STOP"}, "stop"),
        ({"prompt_feedback": {"block_reason": "BLOCK_REASON_UNSPECIFIED"}}, "stop"),
    ],
)
def test_langchains_metadata_says_why_a_reply_ended(details, finish):
    assert one(run(ASK, langchains("In", response_metadata=details))).finish_reason == finish


def test_an_incomplete_item_without_its_response_is_cut_off():
    item = ANSWER | {"type": "message", "status": "incomplete"}
    assert one(generation(ASK, [item])).finish_reason == "length"
    filtered = {"object": "response", "output": [item], "incomplete_details": {"reason": "content_filter"}}
    assert one(generation(ASK, filtered)).finish_reason == "content_filter"
