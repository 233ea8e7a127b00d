import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from driftline.models.failures import CallError
from tests.support.endpoints import endpoint_on, outcome


def test_calls_in_flight_end_with_the_endpoints_and_none_starts_later():
    arrived, over = threading.Semaphore(0), threading.Event()

    def hang(body):
        arrived.release()
        over.wait(60)
        return "too late"

    with ThreadPoolExecutor(3) as callers:
        with endpoint_on(hang, concurrency=3) as (endpoint, server):
            calls = [callers.submit(outcome, endpoint) for _ in range(3)]
            assert all(arrived.acquire(timeout=30) for _ in calls)
        assert [call.result(30) for call in calls] == ["stopped"] * 3
    over.set()
    with pytest.raises(CallError, match="stopped"):
        endpoint.line.post(b"{}")
    assert len(server.requests) == 3
