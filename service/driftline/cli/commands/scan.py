"""`driftline scan`"""

from pathlib import Path
from typing import Annotated

import typer

from driftline.cli import options


def command(
    files: options.Files,
    config: options.ConfigPath = None,
    columns: options.Map = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Keep the samples and incidents in this folder.")
    ] = None,
    sampled: Annotated[
        bool, typer.Option("--sampled", help="Apply the hourly budget, as the service does.")
    ] = False,
    fail_on_drift: Annotated[
        bool, typer.Option("--fail-on-drift", help="Exit with 1 on a ticket or a page; 2 if a judge failed.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Score trace files and look for drift in them.

    It runs the service's own pipeline in time order, and takes every trace unless `--sampled`. It asks no
    anchors, and judges neither the traces' age nor jumps in their failures.
    """
    from driftline.cli.gate import require_judges
    from driftline.cli.report import print_status
    from driftline.cli.terminal import console, print_json, stages
    from driftline.config import load_config
    from driftline.library.scanning import scan

    settings = load_config(config)
    with stages() as progress:
        status = scan(files, settings, data_dir=data_dir, sampled=sampled, columns=columns, progress=progress)
    if as_json:
        print_json(status)
    else:
        print_status(console(), status)
    if fail_on_drift and status.drifted:
        raise typer.Exit(1)
    if fail_on_drift:
        require_judges(status, settings)
