"""The Python API, used as docs/guides/python.md shows it."""

import asyncio
import csv
import io
import json
import re
import shutil
import subprocess
import sys
import threading
from contextlib import redirect_stdout

import duckdb
import httpx
import msgspec
import pytest
from typer.testing import CliRunner

import driftline
from driftline.cli.main import build
from tests.support.data import ROOT, json_lines
from tests.support.running import running, served
from tests.support.scripted import Scripted

CONFIG = (
    "benchmarks: {refunds: {match: {task: refunds}, slices: [plan], evaluators: {correct: {type: match}}}}"
)
COMMON = {"task": "refunds", "input": "Is it sent?", "output": "yes"}
TRACES = [
    COMMON | {"id": "4bf9", "time": 1790000000, "reference": "yes", "plan": "pro"},
    COMMON | {"id": "=1+1", "time": 1790000001.5, "reference": "no", "plan": 'é, "free"'},
    COMMON | {"id": "t3", "plan": "pro"},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scanned")
    (folder / "driftline.yaml").write_text(CONFIG)
    (folder / "traces.jsonl").write_bytes(json_lines(TRACES))
    driftline.scan(folder / "traces.jsonl", str(folder / "driftline.yaml"), data_dir=folder / "data")
    return folder


def test_importing_loads_no_library_and_every_name_is_there():
    code = "import sys; old = set(sys.modules); import driftline; print(*set(sys.modules) - old)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert {name.partition(".")[0] for name in loaded.split()} - sys.stdlib_module_names == {"driftline"}
    assert (ROOT / "service/driftline/py.typed").exists()
    errors = {name for name in driftline.__all__ if name.endswith("Error")}
    assert all(issubclass(getattr(driftline, name), driftline.DriftlineError) for name in errors)
    others = {
        getattr(driftline, name).__name__ for name in set(dir(driftline)) & set(driftline.__all__)
    } - errors
    assert others == {"Client", "Config", "ScoreRow", "Status", "load_config", "scan"}
    assert not hasattr(driftline, "nothing")


def test_the_examples_in_the_docs_run_inside_an_event_loop(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "driftline.yaml").write_text(CONFIG)
    (tmp_path / "traces.jsonl").write_bytes(json_lines(TRACES))
    examples = "\n".join(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text()))

    async def notebook(url):
        exec(examples.replace("http://localhost:8470", url), {})

    with running() as service, served(service.app) as url:
        asyncio.run(notebook(url))
    assert capsys.readouterr().out.splitlines() == [
        *("correct 1.0 of 2", "drifted: False", "[]", "['=1+1']", "3 rows", "0 new"),
        "InputError no-such-file.jsonl: no such file",
    ]


def test_scan_gives_what_the_command_prints(tmp_path):
    (file := tmp_path / "t.csv").write_text("q,a\nHello?,I can't help with that.\nAgain?,Yes.\n")
    status = driftline.scan([str(file)], driftline.Config(), columns={"input": "q", "output": "a"})
    printed = CliRunner().invoke(build(), ["scan", str(file), "--map=input=q", "--map=output=a", "--json"])
    assert status.traces.read == 2 and json.loads(msgspec.json.encode(status)) == json.loads(printed.stdout)


def test_every_format_holds_the_same_rows(folder, tmp_path):
    with driftline.Client(data_dir=folder / "data") as client:
        rows = client.scores("refunds")
    assert [(r["trace"], r["time"], r["value"], r["slices"], r["weight"]) for r in rows] == [
        ("4bf9", "2026-09-21T14:13:20Z", 1, ["plan=pro"], 1),
        ("=1+1", "2026-09-21T14:13:21.500000Z", 0, ['plan=é, "free"'], 1),
        ("t3", None, None, ["plan=pro"], 1),
    ]
    assert (rows[2]["evaluator"], rows[2]["model"], rows[2]["reason"]) == (
        "correct",
        "served",
        "no_reference",
    )
    cli = build()

    def export(*options, benchmark="refunds"):
        return CliRunner().invoke(
            cli, ["export", benchmark, "--data-dir", *map(str, (folder / "data", *options))]
        )

    lines = export()
    assert list(map(json.loads, lines.stdout.splitlines())) == rows
    table = list(csv.DictReader(io.StringIO(export("--format", "csv").stdout)))
    assert [(r["trace"], r["value"]) for r in table] == [("4bf9", "1.0"), ("'=1+1", "0.0"), ("t3", "")]
    assert [json.loads(r["slices"]) for r in table] == [r["slices"] for r in rows] and [*table[0]] == [
        *rows[0]
    ]
    export("-o", parquet := tmp_path / "it's.parquet")
    assert isinstance(export("-o", parquet, benchmark="refund").exception, driftline.NotFoundError)
    read = duckdb.connect().read_parquet(str(parquet)).select("trace, epoch(time), value, slices").fetchall()
    assert read == [
        (r["trace"], t.get("time"), r["value"], r["slices"]) for r, t in zip(rows, TRACES, strict=True)
    ]
    export("-o", parquet, "--since", lines.stderr.split()[-1])
    empty = duckdb.connect().read_parquet(str(parquet))
    assert (empty.columns, empty.fetchall()) == (list(rows[0]), [])


def test_a_cursor_gives_each_score_once_although_a_judge_is_late():
    config = """
    models: {judge: {base_url: "http://simulated/v1", model: j, pin: false}}
    benchmarks:
      b:
        match: {task: b}
        evaluators: {ok: {type: no_error}, fine: {type: judge, model: judge, rubric: Fine.}}
      other: {match: {task: other}}
    """
    awake = threading.Event()

    async def judge(request):
        while not awake.is_set():
            await asyncio.sleep(0.01)
        return httpx.Response(400)

    with running(config, transport=httpx.MockTransport(judge)) as service:
        cursor, seen = None, []

        def export():
            nonlocal cursor
            for _ in range(20):
                query = {"limit": 4} | ({"since": cursor} if cursor else {})
                page = service.http.get("/api/v1/benchmarks/b/scores", params=query).json()
                assert len(page["rows"]) <= 4
                seen.extend((row["evaluator"], row["trace"]) for row in page["rows"])
                cursor = page["cursor"]
                if not page["more"]:
                    break
            return sorted(seen)

        def send(numbers):
            service.post(
                {"id": f"t{n}", "task": t, "input": t, "output": "!"} for n in numbers for t in ("b", "other")
            )

        send(range(5))
        assert export() == [("ok", f"t{n}") for n in range(5)]
        awake.set()
        send(range(5, 8))
        service.idle()
        assert export() == [(evaluator, f"t{n}") for evaluator in ("fine", "ok") for n in range(8)]
        for wrong in ("17", "-1", "1.x", "１"):
            assert service.http.get("/api/v1/benchmarks/b/scores", params={"since": wrong}).status_code == 400


def test_each_failure_has_its_own_error(folder, tmp_path, monkeypatch):
    monkeypatch.delenv("DRIFTLINE_TOKEN", raising=False)
    with (
        running(CONFIG, tmp_path, environ={"DRIFTLINE_TOKEN": "secret"}) as service,
        served(service.app) as url,
    ):
        with pytest.raises(driftline.StoreError, match="in use by process"):
            driftline.Client(data_dir=tmp_path)
        service.app.store.announce(url)
        with driftline.Client(data_dir=tmp_path, token="secret") as client:
            assert client.scores("refunds") == []
            with pytest.raises(driftline.NotFoundError, match="the nearest is 'refunds'"):
                client.scores("refund")
            with pytest.raises(driftline.NotFoundError, match="no such incident"):
                client.incident("i1")
            with pytest.raises(driftline.InputError, match="not a cursor"):
                client.scores("refunds", since="yesterday")
        with pytest.raises(driftline.ServiceError, match="needs its token"):
            driftline.Client(url).status()
    for address in (url, url.replace("//", "//ci:password@")):
        with pytest.raises(driftline.ServiceError, match=f"can't reach {url} "):
            driftline.Client(address).status()
    with driftline.Client(data_dir=folder / "data") as closed:
        pass
    for mistake in (
        closed.status,
        driftline.Client,
        lambda: driftline.Client(tmp_path),
        lambda: driftline.Client(data_dir=tmp_path / "none"),
        lambda: driftline.scan([]),
    ):
        with pytest.raises(driftline.InputError):
            mistake()
    with pytest.raises(driftline.ConfigError, match="No such file"):
        driftline.load_config(str(tmp_path / "none.yaml"))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda client, file: driftline.scan(TRACES), "by its path"),
        (lambda client, file: driftline.scan(None), "by its path"),
        (lambda client, file: driftline.scan(io.StringIO(file.read_text())), "by its path"),
        (lambda client, file: driftline.scan(file, data_dir=True), "`data_dir` is a path, not a bool"),
        (lambda client, file: driftline.scan(file, columns=[("output", "a")]), "`columns` is"),
        (
            lambda client, file: driftline.scan(file.read_text()),
            "^`files` is a path, not what the file holds$",
        ),
        (lambda client, file: driftline.scan(map(json.dumps, TRACES)), "not what the file holds$"),
        (lambda client, file: driftline.scan(file, CONFIG), "^a config is loaded .* not from its text$"),
        (lambda client, file: driftline.Client("localhost", token=b"secret"), "a string, not a bytes$"),
        (lambda client, file: driftline.load_config({}), "the path of a YAML file"),
        (lambda client, file: driftline.Client(data_dir=5), "`data_dir` is a path"),
        (lambda client, file: client.scores(None), "no benchmark 'None'"),
        (lambda client, file: client.export("refunds", io.BytesIO()), "`file` is a path"),
        (lambda client, file: driftline.scan(file, {"benchmarks": {}}), "the path of a YAML file"),
        (
            lambda client, file: driftline.scan(file, columns="output=nothing"),
            "output=nothing names no column",
        ),
        (lambda client, file: client.incident(1), "no such incident"),
        (lambda client, file: client.reload(), "no service is running"),
        (
            lambda client, file: client.export("refunds", file.with_suffix(".xlsx")),
            "can't be written as .xlsx",
        ),
        (lambda client, file: client.export("refunds", None), "as in a notebook"),
    ],
)
def test_a_mistake_in_a_notebook_is_an_error_of_the_tree(folder, mistake, message):
    with (
        driftline.Client(data_dir=folder / "data") as client,
        redirect_stdout(io.StringIO()),
        pytest.raises(driftline.DriftlineError, match=message),
    ):
        mistake(client, folder / "traces.jsonl")


def test_a_path_may_begin_with_the_home_folder(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(shutil.copytree(folder, tmp_path / "home")))
    monkeypatch.chdir(tmp_path)
    assert (
        driftline.scan("~/traces.jsonl", "~/driftline.yaml", data_dir="~/kept").benchmarks["refunds"].sampled
    )
    assert (tmp_path / "home/kept").is_dir() and not (tmp_path / "~").exists()


def test_the_owner_of_a_folder_is_asked_past_any_proxy(tmp_path, monkeypatch):
    with (
        running(CONFIG, tmp_path, environ={"DRIFTLINE_TOKEN": "secret"}) as service,
        served(service.app) as url,
        Scripted(lambda request: "no") as proxy,
    ):
        service.app.store.announce(url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        assert driftline.Client(data_dir=tmp_path, token="secret").scores("refunds") == []
        with pytest.raises(driftline.ServiceError, match="refused the one that was sent"):
            driftline.Client(data_dir=tmp_path, token="another").status()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
        with pytest.raises(driftline.ServiceError, match="proxy or certificates can't be used"):
            driftline.Client(url).status()


def test_a_program_that_never_closes_its_client_exits(folder):
    code = "import driftline; c = driftline.Client(data_dir='data'); print(len(c.scores('refunds')))"
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"3\n", b"")


@pytest.mark.parametrize("path", ["a\0b", "a\ud800b"], ids=["NUL", "surrogate"])
def test_a_path_that_no_file_can_have_is_refused(tmp_path, path):
    (file := tmp_path / "t.jsonl").write_text('{"input": "Why?", "output": "Because."}')
    driftline.scan(file, data_dir=tmp_path / "data", progress=None)
    with driftline.Client(data_dir=tmp_path / "data") as client:
        for mistake in (
            lambda: driftline.scan(path),
            lambda: driftline.scan(file, path),
            lambda: driftline.scan(file, data_dir=path),
            lambda: driftline.Client(data_dir=path),
            lambda: client.export("default", path),
        ):
            with pytest.raises(driftline.DriftlineError, match="no path can have"):
                mistake()
    with pytest.raises(driftline.InputError, match="`progress` is a function"):
        driftline.scan(file, progress=True)
