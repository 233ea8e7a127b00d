"""An incident's life, through the service in this process."""

import random

import pytest

from tests.support.data import trace
from tests.support.running import running, score

CONFIG = """
benchmarks:
  b: {match: {}, slices: [plan], sample: {per_hour: all}, evaluators: {correct: {type: match}}}
"""


class Stream:
    def __init__(self):
        self.rng, self.n = random.Random(1), 0

    def send(self, service, count, level, **fields):
        """The incidents after `count` more traces. A field can be a function of the random source."""
        numbers, self.n = range(self.n + 1, self.n + count + 1), self.n + count
        service.post(
            trace(
                n,
                self.rng.random() < level,
                **{k: v(self.rng) if callable(v) else v for k, v in fields.items()},
            )
            for n in numbers
        )
        return service.idle()["benchmarks"]["b"]["incidents"]


@pytest.fixture
def service():
    with running(CONFIG) as service:
        yield service


def test_a_fall_pages_and_closes_when_it_recovers(service):
    stream = Stream()
    assert stream.send(service, 1200, 0.85) == []
    assert [incident["severity"] for incident in stream.send(service, 500, 0.55)] == ["ticket"]
    (incident,) = stream.send(service, 1100, 0.55)
    assert (incident["state"], incident["severity"], incident["causes"]) == ("open", "page", ["unverified"])
    assert abs(int(incident["began_at"][1:]) - 1201) < 30
    assert (incident["before"], incident["after"]) == pytest.approx((0.85, 0.55), abs=0.05)
    assert incident["details"] == ["no anchors could tell: the benchmark names no `served` model"]
    assert service.metric("driftline_incident", severity="page", cause="unverified") == [1]
    (incident,) = stream.send(service, 500, 0.85)
    assert (incident["state"], incident["closed_by"]) == ("closed", "recovered")
    assert (service.metric("driftline_incident"), set(service.metric("driftline_drift"))) == ([], {0})
    assert service.http.post("/api/v1/incidents/i1/accept").status_code == 409
    assert [i["state"] for i in stream.send(service, 300, 0.55)] == ["closed", "open"]


def test_accepting_a_series_accepts_its_slices(service):
    stream, plan = Stream(), lambda rng: rng.choice(("free", "pro"))
    stream.send(service, 1200, 0.9, plan=plan)
    found = {incident["slice"]: incident["id"] for incident in stream.send(service, 400, 0.5, plan=plan)}
    assert found.keys() == {None, "plan=free", "plan=pro"}
    assert service.http.post(f"/api/v1/incidents/{found[None]}/accept").json()["closed_by"] == "accepted"
    assert {i["state"] for i in stream.send(service, 1000, 0.5, plan=plan)} == {"closed"}
    assert service.http.post(f"/api/v1/incidents/{found['plan=pro']}/accept").status_code == 200
    assert service.http.post("/api/v1/incidents/i9/accept").status_code == 404


def test_the_report_says_what_changed_in_the_traffic(service):
    stream = Stream()
    stream.send(service, 1200, 0.9, plan=lambda rng: rng.choice(("free", "pro")), release="1.4")
    found = stream.send(
        service, 300, 0.5, plan="pro", release="1.5", input=lambda rng: f"{rng.random():.3f}" * 20
    )
    incident = next(i for i in found if i["slice"] is None)
    assert incident["changes"] == [{"field": "release", "from": "1.4", "to": "1.5"}]
    assert [drop["slice"] for drop in incident["slices"]] == ["plan=pro"]
    shifts = {shift["what"]: (shift["before"], shift["after"]) for shift in incident["shifts"]}
    assert shifts["plan=pro"] == pytest.approx((0.5, 1.0), abs=0.06)
    assert shifts["input_chars"] == (13, 100)


def test_latency_and_cost_that_triple_are_tickets(service):
    def usage(factor):
        return {
            "model": "gpt-4o",
            "latency_s": lambda rng: factor * rng.lognormvariate(0, 0.3),
            "input_tokens": lambda rng: factor * rng.randint(800, 1200),
            "output_tokens": 0,
        }

    stream = Stream()
    assert stream.send(service, 1000, 1.0, **usage(1)) == []
    found = {incident["measure"]: incident for incident in stream.send(service, 400, 1.0, **usage(3))}
    assert {name: i["severity"] for name, i in found.items()} == {"latency": "ticket", "cost": "ticket"}
    assert (found["latency"]["before"], found["latency"]["after"]) == pytest.approx((1, 3), rel=0.1)
    assert found["cost"]["after"] == pytest.approx(3 * found["cost"]["before"], rel=0.1)
    assert found["latency"]["summary"].startswith("latency rose from about")


@pytest.mark.parametrize(
    ("count", "level", "rise"),
    [(1000, 10, 2), (20, 10, 5), (3000, 1, 3)],
    ids=["later", "at once", "once it is over"],
)
def test_latency_that_rises_after_an_accepted_rise_is_a_ticket_again(service, count, level, rise):
    def slow(factor):
        return {"latency_s": lambda rng: factor * rng.lognormvariate(0, 0.3)}

    stream = Stream()
    stream.send(service, 500, 1.0, **slow(1))
    (first,) = stream.send(service, 200, 1.0, **slow(10))
    service.http.post(f"/api/v1/incidents/{first['id']}/accept").raise_for_status()
    for _ in range(4):
        stream.send(service, count // 4, 1.0, **slow(level))
    (second,) = (i for i in stream.send(service, 600, 1.0, **slow(level * rise)) if i["state"] == "open")
    assert (second["before"], second["after"]) == pytest.approx((level, level * rise), rel=0.1)
    assert second["severity"] == "ticket"


def test_an_accepted_model_is_not_tried_again_when_it_returns(tmp_path):
    stream = Stream()
    with running(CONFIG, tmp_path) as service:
        stream.send(service, 600, 0.95, model="chat")
        (first,) = stream.send(service, 150, 0.5, model="batch")
        service.http.post(f"/api/v1/incidents/{first['id']}/accept").raise_for_status()
        stream.send(service, 300, 0.95, model="chat")
    with running(CONFIG, tmp_path) as service:
        for _ in range(15):
            stream.send(service, 5, 0.3, model="batch")
            found = stream.send(service, 40, 1.0, model="chat")
    assert [incident["id"] for incident in found] == [first["id"]]


def test_a_restart_in_mid_fall_gives_the_incident_of_an_unbroken_run(service, tmp_path):
    def outline(incidents):
        return [{key: i[key] for key in ("began_at", "triggered_at", "severity", "drop")} for i in incidents]

    unbroken, broken = Stream(), Stream()
    for count, level in ((1000, 0.85), (40, 0.55), (60, 0.55), (1520, 0.55)):
        expected = unbroken.send(service, count, level)
        with running(CONFIG, tmp_path) as restarted:
            assert outline(broken.send(restarted, count, level)) == outline(expected)
            assert score(restarted.status(), "b", "correct") == score(service.status(), "b", "correct")
    assert expected[0]["severity"] == "page"
