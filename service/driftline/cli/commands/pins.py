"""`driftline pins`"""

from typing import Annotated
from urllib.parse import quote

import typer

from driftline.cli import options


def command(
    reset: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Take a new pin of this model, as it now answers.")
    ] = None,
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Show whether each control and judge is still the model that it was."""
    from driftline.cli.client import connect
    from driftline.cli.terminal import print_json
    from driftline.config import load_config
    from driftline.scoring.pins import PinView

    method, path = ("GET", "") if reset is None else ("POST", f"/{quote(reset, safe='')}/reset")
    with connect(url, data_dir, load_config(config)) as client:
        found = client.call(dict[str, list[PinView]], method, f"/api/v1/pins{path}")
    if as_json:
        print_json(found)
        return
    if not found["pins"]:
        print("The config has no pinned control or judge.")
    for pin in found["pins"]:
        if pin.broken_at:
            print(f"{pin.model}: broken since {_minute(pin.broken_at)}: {pin.reason}")
            print(f"  Put the old model back, or run: driftline pins --reset '{pin.model}'")
        elif pin.taken_at:
            name = f" as {', '.join(pin.names)}" if pin.names else ""
            probed = f"last probed {_minute(pin.checked_at)}" if pin.checked_at else "not probed"
            print(f"{pin.model}: held{name} since {_minute(pin.taken_at)}; {probed}")
        else:
            print(f"{pin.model}: waiting; the running service takes a pin from its next answers")
        for note in pin.notes:
            print(f"  Note: {note}.")


def _minute(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"
