"""`driftline check`"""

import os
from itertools import chain

import typer

from driftline.cli import options

_MARKS = {"ok": ("ok", "green"), "warning": ("warn", "yellow"), "failed": ("FAIL", "bold red")}


def command(
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Test the config, the broker, the topics' format and each model. Makes one short call to each."""
    from rich.text import Text

    from driftline.cli.checks.broker import check_kafka
    from driftline.cli.checks.endpoints import check_models
    from driftline.cli.checks.local import check_config, check_folder, check_service
    from driftline.cli.terminal import console, print_json
    from driftline.config import load_config

    settings, out, findings = load_config(config), console(), []
    for finding in chain(
        check_config(settings, os.environ),
        check_service(url) if url else check_folder(data_dir),
        check_kafka(settings, settings.kafka, os.environ) if settings.kafka else (),
        check_models(settings.models, os.environ),
    ):
        findings.append(finding)
        if not as_json:
            mark, style = _MARKS[finding.result]
            line = Text.assemble((f"{mark:6}", style), (f"{finding.subject}: ", "bold"), finding.message)
            out.print(line, soft_wrap=True)
            if finding.fix:
                out.print(f"      fix: {finding.fix}", soft_wrap=True)
    passed = all(finding.result != "failed" for finding in findings)
    if as_json:
        print_json({"ok": passed, "findings": findings})
    if not passed:
        raise typer.Exit(1)
