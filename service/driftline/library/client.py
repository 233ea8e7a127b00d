"""Reads a running service, or a data folder."""

from collections.abc import Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

from driftline.drift.status import Status
from driftline.drift.views import IncidentView
from driftline.errors import InputError, NotFoundError
from driftline.library.connection import Connection, connect, path
from driftline.library.output import format_of, optional_path, write_result
from driftline.scoring.export import ScorePage, ScoreRow


class Exported(NamedTuple):
    """Give `cursor` as `since` to get only what is new."""

    rows: int
    cursor: str


class Client:
    """Give the `url` of a service, or a `data_dir`. Without `token`, DRIFTLINE_TOKEN is sent.

    If a service owns the folder, that service is asked. Otherwise the client owns the folder until it
    is closed, and no service can start on it. Every failure is a DriftlineError.
    """

    def __init__(
        self, url: str | None = None, token: str | None = None, *, data_dir: str | PathLike[str] | None = None
    ) -> None:
        if bool(url) == (data_dir is not None) or not isinstance(url, str | None):
            raise InputError("give a Client either the URL of a service, or data_dir=FOLDER")
        self._closing = ExitStack()
        self._open: Connection | None = self._closing.enter_context(
            connect(url, optional_path(data_dir, "data_dir") or Path(), token=token)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._open = None
        self._closing.close()

    @property
    def _connection(self) -> Connection:
        if self._open is None:
            raise InputError("this client is closed")
        return self._open

    def status(self) -> Status:
        return self._connection.call(Status, "GET", "/api/v1/status")

    def scores(self, benchmark: str, since: str | None = None) -> list[ScoreRow]:
        """One row for each stored score, all in memory. `score_pages` holds a page at a time."""
        return [row for page in self.score_pages(benchmark, since) for row in page.rows]

    def score_pages(self, benchmark: str, since: str | None = None) -> Iterator[ScorePage]:
        """At least one page. Give the last one's `cursor` as `since` to get only what is new."""
        while True:
            query = {"since": since} if since else {}
            page = self._connection.call(ScorePage, "GET", path(benchmark, "scores"), params=query)
            yield page
            if not page.more:
                return
            since = page.cursor

    def export(
        self,
        benchmark: str,
        file: str | PathLike[str] | None,
        format: str | None = None,
        since: str | None = None,
    ) -> Exported:
        """Write the scores to `file`, or without one to standard output, a page at a time.

        `format` is `jsonl`, `csv` or `parquet`; by default the file's ending, else `jsonl`.
        """
        from driftline.web.score_files import FORMATS

        target = optional_path(file, "file")
        if (format := format or format_of(target, FORMATS, "jsonl", "scores")) not in FORMATS:
            raise InputError(f"there is no format '{format}'; there are {', '.join(FORMATS)}")
        done = Exported(0, "")

        def pages() -> Iterator[list[ScoreRow]]:
            nonlocal done
            for page in self.score_pages(benchmark, since):
                done = Exported(done.rows + len(page.rows), page.cursor)
                yield page.rows

        write_result(FORMATS[format](pages()), target)
        return done

    def incident(self, id: str) -> IncidentView:
        """With more of the anchors that got worse than the status has, and their whole text."""
        return self._connection.call(IncidentView, "GET", f"/api/v1/incidents/{quote(str(id), safe='')}")

    def reload(self) -> list[str]:
        """Have the service read its config file again, and return the keys that changed."""
        try:
            return self._connection.call(dict[str, list[str]], "POST", "/api/v1/reload")["changed"]
        except NotFoundError:
            raise NotFoundError("no service is running here, so there is nothing to reload") from None

    def accept(self, id: str) -> IncidentView:
        """Close an incident, and take its new level as normal."""
        return self._connection.call(
            IncidentView, "POST", f"/api/v1/incidents/{quote(str(id), safe='')}/accept"
        )
