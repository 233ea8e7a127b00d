"""`driftline calibrate`"""

from typing import Annotated
from urllib.parse import quote

import typer

from driftline.cli import options


def command(
    benchmark: Annotated[str, typer.Argument(metavar="BENCHMARK", help="The benchmark's name.")],
    evaluator: Annotated[str, typer.Argument(metavar="EVALUATOR", help="One of its judges, or a rule.")],
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Hold a judge against people's labels: agreement, kappa and the corrected score."""
    from driftline.cli.client import connect
    from driftline.cli.comparing.follow import path
    from driftline.cli.setreport import print_calibration
    from driftline.cli.terminal import console, print_json
    from driftline.config import load_config
    from driftline.evalsets.private.calibrating import Calibration

    with connect(url, data_dir, load_config(config)) as client:
        result = client.call(Calibration, "GET", path(benchmark, f"calibration/{quote(evaluator, safe='')}"))
    if as_json:
        print_json(result)
    else:
        print_calibration(console(), result)
