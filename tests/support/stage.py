"""A shop on an injected clock, with a few anchors and models that answer in this process."""

import json
from contextlib import contextmanager

import httpx

from driftline.clock import DAY
from tests.support.data import START
from tests.support.running import running
from tests.support.scripted import completion
from tests.support.shop import RULE, Shop, outline

PAGE = (["served"], "page")


class OnItsOwnClock:
    """Runs the service for a simulated app, which gives `now`, `respond` and `traces`."""

    @contextmanager
    def running(self, config, folder):
        options = {"clock": lambda: self.now, "transport": httpx.MockTransport(self.respond)}
        with running(config, folder, **options) as self.service:
            yield self.service

    def send(self, count, **fields):
        self.service.post(self.traces(count, **fields))
        return self.service.idle()

    def wait(self, seconds=DAY):
        self.now += seconds
        self.service.app.monitor.step()
        return self.service.idle()


class Stage(Shop, OnItsOwnClock):
    """`refused` maps a model to the status that it answers with, and `names` to the name that it reports."""

    def __init__(self):
        super().__init__()
        self.now, self.refused, self.skill = START, {}, {"prod": 1.0, "pinned": 1.0}
        self.names = {}

    def respond(self, request):
        body = json.loads(request.content)
        if status := self.refused.get(body["model"]):
            return httpx.Response(status)
        return httpx.Response(200, json=completion(self(body)) | self._name_of(body["model"]))

    def _name_of(self, model):
        return {"model": self.names[model]} if model in self.names else {}

    def serving(self, folder=None, evaluator=RULE, size=50, controls="[]"):
        config = self.config("http://simulated", evaluator, f"{{size: {size}, repeats: 1}}", controls)
        return self.running(config, folder)

    def until_found(self):
        return next(status for status in (self.wait() for _ in range(3)) if outline(status))


def anchors(status):
    return status["benchmarks"]["shop"]["anchors"], status["benchmarks"]["shop"]["anchor_set"]["version"]
