"""Commands on a data folder whose service is not running: they need its hash key, and no model's key."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from driftline.cli.main import build
from driftline.errors import ConflictError
from driftline.store import Store
from driftline.store.keys import FINGERPRINT
from driftline.store.samples import traces_of
from tests.support.data import json_lines
from tests.support.running import running, served
from tests.support.scripted import Scripted

CONFIG = """
models:
  pinned: {base_url: "http://127.0.0.1:1/v1", model: m, api_key_env: A_KEY_THAT_IS_UNSET}
benchmarks:
  b: {match: {}, evaluators: {correct: {type: match}}}
  other: {controls: [pinned]}
"""
KEY = {"DRIFTLINE_HASH_KEY": "the service's key"}
OTHER_KEY = {"DRIFTLINE_HASH_KEY": "another"}
ITEMS = [{"id": "i", "input": "Is a@example.org an address?", "reference": "yes"}]
TRACES = [{"id": f"t{n}", "user": f"u{n}", "input": f"Is {n} odd?", "output": "no"} for n in range(3)]
NEED_THE_KEY = [
    "forget --user u1",
    "forget --conversation c",
    "forget --trace t1",
    "set import b items.jsonl --redact",
    "set review b",
    "set export b",
    "scan traces.jsonl --data-dir driftline-data",
]
NEED_NO_KEY = ["status", "pins", "pins --reset pinned", "compare b --list", "compare b -m pinned --dry-run"]
CLI = build()


def run(command, environ=None):
    return CliRunner().invoke(CLI, command, env={"DRIFTLINE_HASH_KEY": None} | (environ or {}))


def texts(folder):
    with closing(Store(folder)) as store:
        return len(traces_of(store, [1, 2, 3]))


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("written")
    with running(CONFIG, folder / "driftline-data", environ=KEY | {"A_KEY_THAT_IS_UNSET": "k"}) as service:
        service.post(TRACES)
        assert service.http.post("/api/v1/benchmarks/b/sets", json={"items": ITEMS}).is_success
    (folder / "driftline.yaml").write_text(CONFIG)
    (folder / "items.jsonl").write_text(json.dumps(ITEMS[0]))
    (folder / "traces.jsonl").write_text(json.dumps(TRACES[0]))
    return folder


@pytest.fixture
def data(written, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(written, tmp_path / "copy"))
    return tmp_path / "copy/driftline-data"


@pytest.mark.parametrize("fault", ["missing", "changed", "stray file", "missing, and no fingerprint"])
def test_what_needs_the_hash_key_refuses_any_other(data, fault):
    if fault == "stray file":
        (data / "hash.key").write_text("what the release made when the variable was missing")
    if "no fingerprint" in fault:
        with closing(Store(data)) as store:
            FINGERPRINT.delete(store)
    environ = {"A_KEY_THAT_IS_UNSET": "scan may call models"} | (OTHER_KEY if fault == "changed" else {})
    for command in NEED_THE_KEY if fault == "missing" else NEED_THE_KEY[::6]:
        assert "set DRIFTLINE_HASH_KEY as the service has it" in str(run(command, environ).exception), command
    assert (data / "hash.key").exists() == (fault == "stray file")
    assert texts(data) == 3
    assert "removed the text of 1 samples" in run("forget --user u1", KEY).stdout
    assert texts(data) == 2


def test_forget_says_what_was_stored_under_another_key_until_that_is_back(data):
    def serve(key, traces=()):
        with running(CONFIG, data, environ=key | {"A_KEY_THAT_IS_UNSET": "k"}) as service:
            if traces:
                service.post(traces)
            return " ".join(service.idle()["problems"])

    assert "the hash key changed at this start" in serve({})
    assert "can't reach 3 samples by this id" in (said := run("forget --user u1").stdout)
    assert "no stored text" not in said and "can't reach" not in run("forget --trace t2").stdout
    serve(OTHER_KEY, [TRACES[0] | {"id": "later"}])
    assert "an earlier one again" in serve(KEY)
    done = json.loads(run("forget --user u1 --json", KEY).stdout)
    assert (done["samples"], done["under_other_keys"]) == (1, 1)


def test_a_broken_config_keeps_nobody_from_a_running_service(data, caplog):
    environ = KEY | {"A_KEY_THAT_IS_UNSET": "k"}
    with running(CONFIG, data, environ=environ) as service, served(service.app) as url:
        service.app.store.announce(url)
        Path("driftline.yaml").write_text(CONFIG + "retension: 3d")
        for command in ["status", f"status --url {url}", "pins", "forget --user u1"]:
            caplog.clear()
            assert (result := run(command)).exception is None, command
            assert "retension" in caplog.text + result.stderr
    assert texts(data) == 2
    assert "retension" in str(run("forget --user u2", KEY).exception)


def test_forgetting_an_imported_item_says_that_its_text_was_removed(data):
    first, _ = run("forget --trace i", KEY).stdout.splitlines()
    assert first == "removed the text and left 1 gaps in version 1 of the eval set of b"


def test_what_needs_no_key_works_without_any_and_makes_none(data):
    for command in [*NEED_NO_KEY, "backup copy", "restore copy --data-dir restored"]:
        assert run(command).exception is None, command
    assert not list(data.parent.rglob("hash.key"))
    assert "not here" in str(run("forget --user u1 --data-dir restored").exception)


def test_only_a_command_that_calls_models_needs_their_keys(data):
    for command in ["set import b items.jsonl", "set review b", "set export b", "set list b"]:
        assert run(command, KEY).exception is None, command
    assert "A_KEY_THAT_IS_UNSET is not set" in str(run("compare b -m pinned", KEY).exception)
    assert json.loads(run("compare b --list --json").stdout) == []
    assert isinstance(run("set refresh b", KEY).exception, ConflictError)  # nothing is verified
    with Scripted(lambda request: "yes") as endpoint:
        free = f"models:\n  free: {{base_url: '{endpoint.url}', model: m}}"
        Path("driftline.yaml").write_text(CONFIG.replace("models:", free))
        assert run("compare b -m free").exception is None


def test_a_store_that_an_import_made_knows_its_key(data):
    assert run("set import b items.jsonl --data-dir new", KEY).exception is None
    assert "is not the hash key" in str(run("forget --user u --data-dir new", OTHER_KEY).exception)


@pytest.mark.parametrize("environ", [OTHER_KEY, {}])
def test_serving_changes_the_key_and_says_so_until_the_next_start(data, environ):
    with running("", data, environ=environ) as service:
        (problem,) = service.status()["problems"]
        assert "the hash key changed" in problem
        assert service.http.post("/api/v1/traces", content=json_lines(TRACES)).json()["duplicates"] == 0
    with running("", data, environ=environ) as service:
        assert service.status()["problems"] == []
    assert "is not the hash key" in str(run("forget --user u1", KEY).exception)
    assert run("forget --user u1", environ).exception is None
