"""`driftline accept`"""

from typing import Annotated
from urllib.parse import quote

import typer

from driftline.cli import options


def command(
    incident: Annotated[str, typer.Argument(help="An id from `driftline status`, such as i3.")],
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Close an incident, and take its new level as normal."""
    from driftline.cli.client import connect
    from driftline.cli.report import incident_line
    from driftline.cli.terminal import console, print_json
    from driftline.config import load_config
    from driftline.drift.views import IncidentView

    load_config(config)  # only checked: the store knows what was last watched
    with connect(url, data_dir) as client:
        closed = client.call(IncidentView, "POST", f"/api/v1/incidents/{quote(incident, safe='')}/accept")
    if as_json:
        print_json(closed)
    else:
        console().print(incident_line(closed))
