import asyncio
import gzip

import httpx
import pytest
from fastapi import APIRouter, Request

from driftline.errors import StoreError
from driftline.traces.limits import MAX_BODY_BYTES
from driftline.web import overload
from driftline.web.access import Access
from driftline.web.api import create_api
from tests.support.data import json_lines, trace
from tests.support.running import running, sampled


class Held:
    """An app whose ingest route works until it is let go."""

    def __init__(self):
        self.at_work, self.go = 0, asyncio.Event()
        router = APIRouter()
        router.get("/api/v1/status")(lambda: "fine")

        @router.post("/api/v1/traces")
        async def take(request: Request):
            await request.body()
            self.at_work += 1
            await self.go.wait()

        transport = httpx.ASGITransport(create_api(Access({}), [router]))
        self.http = httpx.AsyncClient(transport=transport, base_url="http://localhost")

    async def send(self, count, content=b"{}", **request):
        posts = [self.http.post("/api/v1/traces", content=content, **request) for _ in range(count)]
        tasks = [asyncio.create_task(post) for post in posts]
        for _ in range(100):
            await asyncio.sleep(0)
        return tasks


async def statuses(tasks):
    return [response.status_code for response in await asyncio.gather(*tasks)]


def test_a_burst_waits_and_what_does_not_fit_the_queue_gets_503(monkeypatch):
    monkeypatch.setattr(overload, "MAX_WAITING", 8)
    monkeypatch.setattr(overload, "WAIT_S", 600)

    async def run():
        app = Held()
        tasks = await app.send(43)
        assert app.at_work == 32
        assert (await app.http.get("/api/v1/status")).status_code == 200
        assert 1 <= int((await tasks[-1]).headers["retry-after"]) <= 5
        app.go.set()
        assert await statuses(tasks) == [200] * 40 + [503] * 3

    asyncio.run(run())


def test_a_long_wait_gets_503_and_all_room_comes_back(monkeypatch):
    monkeypatch.setattr(overload, "WAIT_S", 0.01)

    async def run():
        app = Held()
        for _ in range(2):
            app.at_work = 0
            tasks = await app.send(35)
            assert await statuses(tasks[32:]) == [503] * 3
            assert app.at_work == 32
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    asyncio.run(run())


def test_a_compressed_body_takes_the_room_that_it_could_fill():
    async def run():
        app = Held()
        tasks = await app.send(3, bytes(70_000), headers={"content-encoding": "gzip"})
        assert app.at_work == 2
        app.go.set()
        await statuses(tasks)

    asyncio.run(run())


def test_a_sender_that_stalls_gets_408(monkeypatch):
    monkeypatch.setattr(overload, "UPLOAD_S", 0.01)

    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    async def run():
        assert await statuses(await Held().send(1, stalled())) == [408]

    asyncio.run(run())


@pytest.fixture(scope="module")
def service():
    with running() as started:
        yield started


def test_the_size_limit_holds_after_decompression(service):
    body, headers = gzip.compress(bytes(2**20)) * (MAX_BODY_BYTES // 2**20 + 1), {"content-encoding": "gzip"}
    assert len(body) < 2**17
    assert service.http.post("/api/v1/traces", content=body, headers=headers).status_code == 413


def test_a_failing_store_gets_503_and_the_retry_is_kept(service, monkeypatch):
    def fail(*arguments):
        raise StoreError("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(service.app.ledger, "add", fail)
        response = service.http.post("/api/v1/traces", content=json_lines([trace(1)]))
    assert (response.status_code, response.headers["retry-after"]) == (503, "5")
    service.post([trace(1)])
    assert sampled(service.idle()) == 1
