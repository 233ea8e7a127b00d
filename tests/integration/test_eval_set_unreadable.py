"""A candidate, an item or a version that can't be read costs only itself."""

import pytest
from msgspec.structs import replace

from driftline.evalsets.private.reports import REPORTS
from tests.support.reviewing import Reviewer, config, questions
from tests.support.running import running

BODIES = ["{", "null", "[]", '{"id": 7}', "@[999999]"]


@pytest.fixture
def service():
    with running(config(eval_set="size: 6")) as service:
        service.post(questions(10, user="u1"))
        reviewer = Reviewer(service)
        reviewer.accept(8)
        reviewer.refresh()
        yield service


def set_aside(service):
    return [kind for (kind,) in service.app.store.rows("SELECT kind FROM set_aside")]


def all_goes_on(service):
    service.app.sets.step()
    for page in ("/sets/b", "/sets/b?version=1", "/review/b"):
        assert service.http.get(page).status_code == 200
    assert Reviewer(service).refresh()["version"] == 2
    assert service.http.post("/api/v1/forget", json={"users": ["u1"]}).status_code == 200
    assert all(item["forgotten"] for version in (1, 2) for item in Reviewer(service).items(version))


def test_items_leave_gaps(service):
    for position, body in enumerate(BODIES):
        service.app.store.rows("UPDATE items SET item = ? WHERE position = ?", body, position)
    assert [item.get("forgotten", False) for item in Reviewer(service).items()] == [True] * 5 + [False]
    assert set_aside(service) == ["item"] * 5
    all_goes_on(service)


def test_candidates_are_offered_again(service):
    store = service.app.store
    held = [
        store.rows("SELECT id FROM candidates WHERE state = ?", s) for s in ("verified", "waiting", "used")
    ]
    ids = [held[0][0], *held[1], *held[2][:2]]
    for (id,), body in zip(ids, BODIES, strict=True):
        store.rows("UPDATE candidates SET candidate = ? WHERE id = ?", body, id)
    service.post(questions(1, 10))
    assert {item["id"] for item in Reviewer(service).queue()} > {id for (id,) in ids[:3]}
    assert set_aside(service) == ["candidate"] * 5
    all_goes_on(service)


def test_a_version_is_rebuilt_from_its_items(service):
    before = Reviewer(service).get("sets/1")
    service.app.store.rows("UPDATE documents SET body = '{}' WHERE kind IN ('version', 'refresh_report')")
    after = Reviewer(service).get("sets/1")
    assert (after["hash"], after["items"]) == (before["hash"], before["items"])
    assert "version" in set_aside(service)
    all_goes_on(service)


def test_a_report_of_no_version_is_set_aside(service):
    store, key = service.app.store, "private/1/b"
    REPORTS.put(store, {key: replace(REPORTS.get(store, key), version=99, state="running")})
    service.app.sets.summary("b")
    service.app.sets.step()
    assert set_aside(service) == ["refresh_report"]
    all_goes_on(service)


@pytest.mark.parametrize("size", [0, 10**6])
def test_a_version_of_the_wrong_size_is_rebuilt(tmp_path, size):
    with running(config(), tmp_path) as service:
        Reviewer(service).call("POST", "sets", json=questions(3))
        sql = "UPDATE documents SET body = replace(body, '\"size\":3', ?) WHERE kind = 'version'"
        service.app.store.rows(sql, f'"size":{size}')
    with running(config(), tmp_path) as service:
        assert Reviewer(service).get("sets/1/card")["forgotten"] == 0
        assert (len(Reviewer(service).items()), set_aside(service)) == (3, ["version"])
