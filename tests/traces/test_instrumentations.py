"""What providers' SDKs and frameworks really record, cut down to the keys that matter."""

import pytest

from tests.traces.providers import generation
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
