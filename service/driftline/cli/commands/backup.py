"""`driftline backup`"""

from pathlib import Path
from typing import Annotated

import typer

from driftline.cli import options


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder for the backup.")],
    config: options.ConfigPath = None,
    data_dir: options.DataDir = options.DEFAULT_DATA_DIR,
    url: options.Url = None,
    as_json: options.Json = False,
) -> None:
    """Copy the store and its hash key. The service may be running."""
    from driftline.cli import backups

    # The config is not read: a mistake in it must not stop a backup.
    with backups.explaining_files(folder):
        manifest = backups.take(folder, data_dir, url)
    backups.report(f"Backed up to {folder}", manifest, as_json)
