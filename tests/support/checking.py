"""Runs `driftline check` in this process."""

import json

from typer.testing import CliRunner

from driftline.cli.main import build


def check(folder, config, *arguments, env=None):
    (folder / "driftline.yaml").write_text(config)
    options = ["check", "-c", folder / "driftline.yaml", "--data-dir", folder / "data", *arguments]
    return CliRunner().invoke(build(), list(map(str, options)), env=env, catch_exceptions=False)


def troubles(folder, config, *arguments, env=None):
    """The exit status, and the findings that are not ok."""
    result = check(folder, config, "--json", *arguments, env=env)
    report = json.loads(result.stdout)
    assert report["ok"] == (result.exit_code == 0)
    assert all(finding["fix"] for finding in report["findings"] if finding["result"] == "failed")
    found = [f for f in report["findings"] if f["result"] != "ok" and "MiB is free" not in f["message"]]
    return result.exit_code, found
