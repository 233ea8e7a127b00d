"""An edited prompt, through `scan` and the service."""

import json
import random

import pytest

import driftline
from driftline.config import parse_config
from tests.drift.test_templates import LOOSE, documents, filled
from tests.support.data import START, json_lines, trace
from tests.support.running import running

CONFIG = (
    "retention: 2d\nbenchmarks: {b: {match: {}, sample: {per_hour: all}, evaluators: {right: {type: match}}}}"
)


def stream(size=750, changed_at=550, **changes):
    rng = random.Random(2)
    for n in range(size):
        prompt = filled(
            rng, "after", **({"docs": lambda r: documents(r)[:1]} | (changes if n >= changed_at else {}))
        )
        messages = [{"role": m.role, "content": m.text} for m in prompt.messages]
        record = trace(n, rng.random() < (0.9 if n < 550 else 0.4), messages=messages, user=f"u{n // 550}")
        yield {key: value for key, value in record.items() if key != "input"}


@pytest.mark.parametrize(
    ("changes", "causes"),
    [({"rule": LOOSE}, True), ({"docs": lambda rng: []}, False)],
    ids=["edit", "no documents"],
)
def test_a_scan_names_a_release_only_for_an_edit(tmp_path, changes, causes):
    (tmp_path / "traces.jsonl").write_bytes(json_lines(stream(**changes)))
    (tmp_path / "driftline.yaml").write_text(CONFIG)
    status = driftline.scan([tmp_path / "traces.jsonl"], config=tmp_path / "driftline.yaml")
    (incident,) = status.benchmarks["b"].incidents
    assert ("release" in incident.causes, "+ Answer from your own knowledge." in incident.diff) == (
        causes,
        causes,
    )


def test_an_edit_that_tries_to_mend_a_fall_is_not_its_cause(tmp_path):
    (tmp_path / "traces.jsonl").write_bytes(json_lines(stream(1250, changed_at=800, rule=LOOSE)))
    (incident,) = driftline.scan(tmp_path / "traces.jsonl", parse_config(CONFIG)).benchmarks["b"].incidents
    assert (incident.causes, incident.diff) == (["unverified"], [])


def test_an_edit_that_began_in_a_few_prompts_is_named_when_it_has_spread():
    def rolled_out():
        rng = random.Random(0)
        for n in range(2300):
            new = rng.random() < (0 if n < 1000 else 0.15 if n < 1400 else 0.3)
            prompt = filled(rng, "after", docs=lambda r: documents(r)[:1], **({"rule": LOOSE} if new else {}))
            messages = [{"role": m.role, "content": m.text} for m in prompt.messages]
            record = trace(n, rng.random() < (0.1 if new else 0.97), messages=messages)
            yield {key: value for key, value in record.items() if key != "input"}

    with running(CONFIG, clock=lambda: START + 30 * 2300.0) as service:
        service.post(rolled_out())
        (incident,) = service.idle()["benchmarks"]["b"]["incidents"]
    assert (incident["severity"], incident["causes"]) == ("page", ["release"])
    assert "+ Answer from your own knowledge." in incident["diff"]


@pytest.mark.parametrize("by", ["forget", "retention"])
def test_the_diff_is_shown_until_its_text_is_gone(by):
    clock = [START + 30 * 750.0]
    with running(CONFIG, clock=lambda: clock[0]) as service:
        service.post(stream(rule=LOOSE))
        (incident,) = service.idle()["benchmarks"]["b"]["incidents"]
        assert (incident["severity"], incident["causes"]) == ("page", ["release"])
        assert [line for line in incident["diff"] if line[0] != " "] == [
            "- Answer only from the documents.",
            "+ Answer from your own knowledge.",
        ]
        assert "own knowledge" in service.http.get("/incidents/i1").text
        assert "own knowledge" not in service.http.get("/metrics").text
        assert "own knowledge" not in json.dumps(incident | {"diff": []})
        if by == "forget":
            service.http.post("/api/v1/forget", json={"users": ["u0"]})
        else:
            clock[0] += 3 * 86400
            service.app.storage.housekeeper.step()
        (incident,) = service.status()["benchmarks"]["b"]["incidents"]
        assert (incident["causes"], incident["diff"]) == (["release"], [])
        assert "own knowledge" not in service.http.get("/incidents/i1").text
