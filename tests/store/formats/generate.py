"""Freezes a small store of today's format, with one of everything in it. Its traffic and models are made up.

Run it when a format is added. The file of a format that has been released is never made again.
"""

import json
import tempfile
from pathlib import Path

import httpx

from driftline.clock import DAY
from driftline.drift.detection import controls
from driftline.evalsets.private.forgetting import SCRUB_DUE
from driftline.scoring.restores import note_restore
from driftline.store import unreadable
from driftline.store.bookmarks import Bookmark, Bookmarks
from driftline.store.consumer import StoredBacklog, member_name
from driftline.store.database import RESTORED
from driftline.topics import learning
from tests.store.formats import frozen, shapes
from tests.support.data import START, json_lines, prose
from tests.support.reviewing import Reviewer, questions
from tests.support.running import running
from tests.support.scripted import completion, verdict
from tests.traces.exports import span
from tools.servers.process import wait_for

ENVIRON = {"DRIFTLINE_HASH_KEY": "a key for the frozen stores"}
CONFIG = """
retention: 10d
notify: [{webhook: "http://simulated/hook"}]
models:
  prod: {base_url: "http://simulated/v1", model: prod, budget: {calls_per_day: 100000}}
  pinned: {base_url: "http://simulated/v1", model: pinned, retries: 0, pin: {every: 2s}}
benchmarks:
  b:
    match: {}
    slices: [plan]
    sample: {per_hour: 3600, window: 20}
    served: prod
    controls: [pinned]
    anchors: {size: 8, repeats: 1}
    eval_set: {size: 8}
    protocol: {on_new_model: true, shots: 1}
    evaluators:
      right: {type: match}
      kind: {type: judge, model: pinned, rubric: It says yes.}
      liked: {type: feedback}
"""


class Models:
    """They say yes, and as judges they pass a yes."""

    def __init__(self):
        self.away = False

    def __call__(self, request):
        if self.away:
            raise httpx.ConnectError("away")
        body = json.loads(request.content)
        if "response_format" not in body:
            return httpx.Response(200, json=completion("yes"))
        passes = json.loads(body["messages"][1]["content"])["answer"] == "yes"
        return httpx.Response(200, json=completion(verdict("pass" if passes else "fail")))


def traffic(count, first, output="yes"):
    fields = {"reference": "yes", "model": "prod", "latency_s": 1.0, "input_tokens": 9, "output_tokens": 1}
    return questions(count, first, output=output, user=lambda n: f"u{n}", plan="pro", **fields)


def fill(service, models, clock):
    def call(path, **request):
        service.http.post(path, **request).raise_for_status()
        return service.idle()

    app, reviewer = service.app, Reviewer(service)
    items = [{"id": f"i{n}", "input": f"Is {n} a number?", "reference": "yes"} for n in range(6)]
    call("/api/v1/benchmarks/b/sets", json={"items": items[:4], "examples": items[4:]})
    call("/api/v1/benchmarks/b/runs", json={"models": ["prod"]})
    call("/api/v1/traces", content=json_lines(traffic(60, 0)))
    clock[0] += 9 * DAY
    status = call("/api/v1/traces", content=json_lines(traffic(25, 60, "no")))
    call(f"/api/v1/incidents/{status['benchmarks']['b']['incidents'][0]['id']}/accept")
    reviewer.accept(3)
    reviewer.refresh()
    reviewer.accept(1)
    call("/api/v1/forget", json={"users": ["u84"]})
    clock[0] += 2 * DAY
    call(
        "/api/v1/traces",
        content=json_lines(t | {"conversation": "c", "input": prose(0, 5000)} for t in traffic(1, 85)),
    )
    said = [{"feedback_for": id, "value": False, "comment": "Too short."} for id in ("t85", "lost")]
    late = [{"feedback_for": "t88", "reference": "yes"}, *(t | {"reference": None} for t in traffic(1, 88))]
    call("/api/v1/traces", content=json_lines(said + late))
    # A second fall stays open, and is long enough for a ticket and its notification.
    call("/api/v1/traces", content=json_lines(traffic(60, 100) + traffic(80, 160, "no")))
    wait_for(lambda: app.pins.pins["pinned"].recorded, "the probes")
    app.housekeeper.step()
    app.sets.step()
    app.comparisons.step()
    service.idle()
    models.away, controls.LONGEST_WAIT_S = True, 0  # or the served series may wait for the control
    service.post(traffic(2, 86))
    service.until(lambda status: status["pending"] == 4 and status["problems"])
    service.http.post("/v1/traces", json={"resourceSpans": [{"scopeSpans": [{"spans": [span(1)]}]}]})
    # What only a broker, a crash in the middle of forgetting, or a damaged row leaves behind.
    Bookmarks(app.store, app.clock, Bookmark(1, app.hasher.fingerprint, ["b"])).move({"samples/0": 7})
    member_name(app.store)
    StoredBacklog(app.store, "driftline").set({"traces/0": 7})
    StoredBacklog(app.store, "driftline").set_topic_ids({"traces": "5c0c2d1e-7b1a-4f43-9d55-0e6f3a8b2c47"})
    SCRUB_DUE.put(app.store, {"": True})
    unreadable.set_aside(app.store, "text", 1, "{")
    app.monitor.catch_up()
    app.monitor.save()


def main():
    learning.GROWTH = {50: 4} | learning.GROWTH  # so that so few samples have topics
    models, clock = Models(), [START]
    options = {"environ": ENVIRON, "clock": lambda: clock[0], "transport": httpx.MockTransport(models)}
    outlines = {name: shapes.outline(shape) for name, shape in shapes.stored_shapes().items()}
    with tempfile.TemporaryDirectory() as folder, running(CONFIG, Path(folder), **options) as service:
        fill(service, models, clock)
        Path(folder, RESTORED).touch()
        note_restore(service.app.store, 1, 0, 0)
        header = {
            "config": CONFIG,
            "environ": ENVIRON,
            "now": clock[0],
            "sent": traffic(1, 83, "no"),
            "benchmark": service.status()["benchmarks"]["b"],
            "sets": [Reviewer(service).get(f"sets/{number}") for number in (1, 2)],
        }
        print(frozen.write(service.app.store, header, outlines))


if __name__ == "__main__":
    main()
