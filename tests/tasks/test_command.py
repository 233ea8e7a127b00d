import json

from typer.testing import CliRunner

from driftline.cli.main import build
from driftline.config import parse_config
from tests.support.data import json_lines
from tests.tasks.mix import MIXES, mix


def run(*arguments, stdin=None):
    result = CliRunner().invoke(build(), list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_scan_takes_the_same_groups_with_the_printed_config(tmp_path):
    traces, config = tmp_path / "traces.jsonl", tmp_path / "tasks.yaml"
    sizes = dict(zip(MIXES["five data sets"], [20, 30, 40, 50, 60], strict=True))
    traces.write_bytes(json_lines(mix({k: (*v, sizes[k]) for k, v in MIXES["five data sets"].items()})))
    config.write_text(run("tasks", traces, "--yaml"))
    groups = {task["name"]: task["traces"] for task in json.loads(run("tasks", traces, "--json"))["tasks"]}
    status = json.loads(run("scan", traces, "-c", config, "--json"))
    assert {name: b["sampled"] for name, b in status["benchmarks"].items()} == groups
    assert sorted(groups.values()) == [20, 30, 40, 50, 60]
    assert run("tasks", traces).endswith(config.read_text())
    assert run("tasks", traces, "--yaml", "--top", 3).count("match:") == 3


def test_nothing_personal_and_no_control_character_is_printed():
    system = "Escalate to ada.lovelace@engines.test, and bill 4111 1111 1111 1111. \x1b[31mStay [bold]calm."
    raw = mix({"a": ("banking", system, "{x}")}, 30)
    raw += [
        {"task": "for grace.hopper@engines.test", "input": "Hello"},
        {"task": 'no: "\x9b#', "input": "Hello"},
    ]
    for flags in ([], ["--json"], ["--yaml"]):
        printed = run("tasks", "-", *flags, stdin=json_lines(raw))
        assert "escalate" in printed.lower()
        assert not any(secret in printed for secret in ("lovelace", "hopper", "engines", "4111", "\x1b"))
        assert flags == ["--json"] or "\x9b" not in printed


def test_in_an_ascii_locale_the_printed_config_still_spells_the_wording():
    raw = json_lines(mix({"a": ("banking", "", "Переведи на русский: {x}")}, 20))
    printed = (
        CliRunner(charset="ascii").invoke(build(), ["tasks", "-"], input=raw, catch_exceptions=False).stdout
    )
    (benchmark,) = parse_config(printed[printed.index("benchmarks:") :]).benchmarks.values()
    assert benchmark.match == {"prompt.has_all": ["Переведи на русский:"]}
