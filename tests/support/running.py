"""Ways to run Driftline: as a command, as a service in its own process, and as a service in this one."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import httpx
import uvicorn
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from driftline.app import App
from driftline.config import parse_config
from driftline.web.server import listen, local_url
from tests.support.data import json_lines
from tools.servers.process import Server, free_port, wait_for

COMMAND = [sys.executable, "-m", "driftline"]


def driftline(*arguments, stdin=None, cwd=None, env=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, capture_output=True, text=True, cwd=cwd, env=os.environ | (env or {})
    )


class Api:
    """What a user does over HTTP. `http` is an httpx client."""

    def post(self, traces):
        response = self.http.post("/api/v1/traces", content=json_lines(traces))
        assert response.status_code == 200, response.text
        return response.json()

    def status(self):
        return self.http.get("/api/v1/status").json()

    def until(self, condition, what="a status", timeout=90):
        """The first status that meets `condition`."""
        return wait_for(lambda: condition(status := self.status()) and status, what, timeout)

    def idle(self):
        return self.until(lambda status: status["pending"] == 0, "no pending work")

    def metric(self, name, **labels):
        """The values of the samples that have these labels."""
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        return [
            s.value
            for f in families
            for s in f.samples
            if s.name == name and labels.items() <= s.labels.items()
        ]


def score(status, benchmark, evaluator, model="served"):
    scores = status["benchmarks"][benchmark]["scores"]
    return next(s for s in scores if (s["evaluator"], s["model"]) == (evaluator, model))


def sampled(status):
    return sum(benchmark["sampled"] for benchmark in status["benchmarks"].values())


class Service(Server, Api):
    """`driftline serve`, with its config, log and data in `folder`."""

    def __init__(self, folder, config="", *arguments, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "driftline.yaml").write_text(config)
        port, self.data = free_port(), folder / "driftline-data"
        command = [*COMMAND, "serve", "--port", port, *arguments]
        super().__init__(command, port, folder / "driftline.log", os.environ | (env or {}))
        self.http = httpx.Client(base_url=self.url, timeout=60)

    def ready(self):
        with suppress(httpx.HTTPError):
            return self.http.get("/readyz").is_success
        return False


class InProcess(Api):
    def __init__(self, app):
        self.app = app
        self.http = TestClient(app.api, base_url="http://localhost")


@contextmanager
def running(config="", data_dir=None, *, environ=None, **options):
    """The service in this process. `options` go to App."""
    with App(parse_config(config), data_dir, environ=environ or {}, **options) as app:
        app.start()
        yield InProcess(app)
        assert not app.dead_workers()


@contextmanager
def served(app):
    """The address at which a service in this process then listens."""
    with listen("127.0.0.1", 0) as listener:
        server = uvicorn.Server(uvicorn.Config(app.api, log_config=None, lifespan="off"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield local_url(listener)
        finally:
            server.should_exit = True
            thread.join()
