"""No stored row stops a start, a worker, a page or a scrape. The models are simulated."""

import json
import os
import random
import shutil
from contextlib import closing

import httpx
import pytest

from driftline.clock import DAY
from driftline.store import Store
from tests.store.formats import generate
from tests.store.formats.shapes import COLUMNS, STATES, stored_shapes
from tests.support.data import START
from tests.support.running import running, sampled

NOT_JSON = ["", "{", '{"a":', "\x01", "null", "@[999999]", "@x", "[" * 5000]
ODD = {
    bool: [None, 2],
    int: [None, -1, 0, 10**6, 2**70, "1"],
    float: [None, -1.0, 0.0, 1e308, -1e308, "nan"],
    str: [None, "", "other", 1],
    list: [None, [], [None], {}],
    dict: [None, {}, []],
    type(None): [0, "", [], {}],
}
PATHS = [
    *("/", "/metrics", "/benchmarks/b", "/samples/b", "/sample/86", "/incidents/i1", "/review/b"),
    *(f"/api/v1/benchmarks/b/{path}" for path in ("review", "sets", "sets/1", "sets/latest")),
]


def service_on(folder, models, clock):
    options = {"clock": lambda: clock[0], "transport": httpx.MockTransport(models)}
    return running(generate.CONFIG, folder, environ=generate.ENVIRON, **options)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A folder with one of everything, and its time."""
    folder, models, clock = tmp_path_factory.mktemp("whole"), generate.Models(), [START]
    with service_on(folder, models, clock) as service:
        generate.fill(service, models, clock)
    with closing(Store(folder)) as store:
        store.rows("DELETE FROM set_aside")
    return folder, clock[0]


def altered(value, draw):
    """`value`, with one thing in it changed or taken out."""
    if isinstance(value, dict | list) and value and draw.random() < 0.9:
        key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if draw.random() < 0.1:
            del value[key]
        else:
            value[key] = altered(value[key], draw)
        return value
    return draw.choice(ODD[type(value)])


def damage(store, name, draw, spoil):
    """Replace about half of the values of one kind, and return the new ones."""
    table, _, column = (
        name if name in COLUMNS else "states.body" if name in STATES else "documents.body"
    ).partition(".")
    where = "" if name in COLUMNS else f"WHERE kind = '{name}'"
    rows = store.texts(f"SELECT rowid, {column} FROM {table} {where} ORDER BY rowid")
    chosen = {row: spoil(body) for row, body in draw.sample(rows, min((len(rows) + 1) // 2, 10))}
    for row, body in chosen.items():
        store.rows(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", body, row)
    return list(chosen.values())


def live_on(folder, now):
    """Every worker gets work. Return the last status, and what was set aside."""
    clock = [now]
    with service_on(folder, generate.Models(), clock) as service:
        app, before = service.app, sampled(service.status())

        def settle():
            return service.until(lambda status: app.dead_workers() or not status["pending"])

        for first, output in ((300, "yes"), (400, "no")):
            assert service.post(generate.traffic(25, first, output))["accepted"] == 25
            settle()
            for path in PATHS:
                assert service.http.get(path).status_code in (200, 404), path
            clock[0] += DAY
            for worker in app.workers:
                worker.wake()
        assert service.http.post("/api/v1/forget", json={"users": ["u410"]}).json()["samples"] == 1
        status = settle()
        assert (app.dead_workers(), app.store.failures) == ([], 0)
        assert sampled(status) == before + 50
        return status, sum(service.metric("driftline_set_aside_rows"))


def test_with_nothing_damaged_nothing_is_set_aside(whole, tmp_path):
    folder = shutil.copytree(whole[0], tmp_path / "data")
    status, aside = live_on(folder, whole[1])
    assert (status["problems"], aside) == ([], 0)


@pytest.mark.parametrize("third", range(3))
def test_what_is_no_json_is_set_aside_counted_and_shown(whole, tmp_path, third):
    folder, draw = shutil.copytree(whole[0], tmp_path / "data"), random.Random(third)
    with closing(Store(folder)) as store:
        for name in sorted(stored_shapes())[third::3]:
            damage(store, name, draw, lambda body: draw.choice(NOT_JSON))
    status, aside = live_on(folder, whole[1])
    assert aside > 0 and any("set aside" in problem for problem in status["problems"])


def test_impossible_scores_are_unscored(whole, tmp_path):
    folder = shutil.copytree(whole[0], tmp_path / "data")
    with closing(Store(folder)) as store:
        for seq, value in enumerate(["nan", "inf", "-1", "2"], 80):
            store.rows("UPDATE scores SET value = ?::DOUBLE WHERE seq = ?", value, seq)
        ((count,),) = store.rows("SELECT count(*) FROM scores WHERE seq BETWEEN 80 AND 83")
    status, aside = live_on(folder, whole[1])
    assert aside == count > 0
    assert all(0 <= score["window"]["mean"] <= 1 for score in status["benchmarks"]["b"]["scores"])


def test_jobs_that_can_never_be_right_hold_nothing_up(whole, tmp_path):
    folder = shutil.copytree(whole[0], tmp_path / "data")
    with closing(Store(folder)) as store:
        store.insert("jobs", [(1, "b", "served", "", "pinned"), (240, "b", "pinned", "", "pinned")])
    status, aside = live_on(folder, whole[1])
    assert aside == 1
    counts = {(s["evaluator"], s["scored"] + s["unscored"]) for s in status["benchmarks"]["b"]["scores"]}
    assert counts == {("right", sampled(status)), ("kind", sampled(status)), ("liked", 1)}  # one has a vote


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("totals", {"revised": 2**70}),
        ("plan", {"window": 2**70}),
        ("version", {"created_at": 1e308}),
        ("cells.cell", {"position": 2**70}),
    ],
)
def test_a_number_that_nothing_can_hold_is_set_aside(whole, tmp_path, name, wrong):
    folder = shutil.copytree(whole[0], tmp_path / "data")
    with closing(Store(folder)) as store:
        damage(store, name, random.Random(0), lambda body: json.dumps(json.loads(body) | wrong))
    assert live_on(folder, whole[1])[1] > 0


SEEDS = range(*map(int, os.environ.get("DAMAGE_SEEDS", "3,200").split(",")))


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(n, marks=pytest.mark.slow) for n in SEEDS)])
def test_no_value_in_any_row_stops_anything(whole, tmp_path, seed):
    folder, draw = shutil.copytree(whole[0], tmp_path / "data"), random.Random(seed)
    with closing(Store(folder)) as store:
        for name in sorted(stored_shapes()):
            if draw.random() < 0.5:
                damage(store, name, draw, lambda body: json.dumps(altered(json.loads(body), draw)))
    live_on(folder, whole[1])
