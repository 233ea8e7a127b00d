"""`driftline status`"""

from driftline.cli import options


def command(
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Show scores and incidents, from a running service or a data folder."""
    from driftline.cli.client import connect
    from driftline.cli.report import print_status
    from driftline.cli.terminal import console, print_json
    from driftline.config import load_config
    from driftline.drift.status import Status

    load_config(config)  # only checked: the store knows what was last watched
    with connect(url, data_dir) as client:
        status = client.call(Status, "GET", "/api/v1/status")
    if as_json:
        print_json(status)
    else:
        print_status(console(), status)
